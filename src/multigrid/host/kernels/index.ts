export {
  claimNeighbours,
  joinRoots,
  layTentative,
  multiplyModes,
  numberAggregates,
  pickRoots,
  scaleMode,
  subtractMode,
} from './aggregate';
export { countColumns, multiplyRows, scatterColumns } from './multiply';
export { coupleRows, linkRows, scaleRows, smoothRows, weighRows } from './strength';
