export { abandon, begin, chunksRun, initialise, serve, takeTurn } from './schedule';
