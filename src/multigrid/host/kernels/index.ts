export * from '../../../runtime/kernels/exports';
export { claimNeighbours, layTentative, multiplyModes, numberAggregates, pickRoots, scaleMode } from './aggregate';
export * from './loops';
export { productTask } from './product';
export { countColumns, scatterColumns } from './transpose';
