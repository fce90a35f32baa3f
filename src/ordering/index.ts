/** Graph work on the pattern of a square matrix. `direct/analysis` puts the rest of this folder together. */
export { type Prediction, predictFactors } from './growth.js';
export { loadOrdering, type OrderingModule } from './module.js';
