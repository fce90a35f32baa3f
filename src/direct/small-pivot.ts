import { type DType, isSingle } from '../matrix/dtype.js';

/** Rounding leaves up to ε·n of the last pivot of a free Laplacian, and ε·n² of that of a free plate's rotation. */
export function smallPivotOf(dtype: DType, n: number): number {
  return isSingle(dtype) ? 4e-3 : Math.min(Math.max(1e-7, Number.EPSILON * n * n), 1e-4);
}
