export * from '../../../runtime/kernels/exports';
export * from './loops';
export { productTask } from './product';
