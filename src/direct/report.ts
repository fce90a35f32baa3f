/** What a caller is told of factors. The published declarations reach this file, so it imports none of the work. */
import type { Complex } from '../matrix/dtype.js';

export type OrderingName = 'minimum-degree' | 'nested-dissection' | 'natural';

/** How many eigenvalues of a Hermitian matrix have each sign. */
export interface Inertia {
  readonly positive: number;
  readonly negative: number;
  readonly zero: number;
}

export interface Determinant {
  /** log|det A|, which is −∞ for a singular A. */
  readonly logDeterminant: number;
  /** det A / |det A|, or 0 for a singular A. A pair for the complex types. */
  readonly determinantSign: number | Complex;
  /** For `cholesky`, and for `ldl` unless A is complex symmetric. */
  readonly inertia?: Inertia;
}

/** The size of a direct method's factors, and what they show of A. */
export interface FactorFacts extends Determinant {
  /** The entries of the factors, with those that delayed pivots add and without the zeros that merged fronts store. */
  readonly nnz: number;
  readonly flops: number;
  readonly bytes: number;
  readonly ordering: OrderingName | 'given';
  /** On a GPU: how many pivots were too small and were replaced, if any. Refinement mends x, but there is no inertia. */
  readonly perturbedPivots?: number;
}
