/**
 * The passes over the entries of a square CSR matrix that its transformation needs. `system/` defines them on the host. A
 * device that makes them too spares the host a download and an upload of the entries, so that only vectors move.
 */
import type { Values } from '../matrix/dtype.js';
import type { WorkContext } from '../runtime/context.js';

/** Powers of two, with which a matrix has entries near 1. They are one array if the scaling is symmetric. */
export interface Scales {
  readonly rows: Float64Array;
  readonly columns: Float64Array;
}

export interface FixingRows {
  /** For a row that only fixes its unknown, the sum of the sizes of its other entries. For any other, −1. */
  readonly rests: Float64Array;
  /** The diagonal entries. */
  readonly pivots: Values;
}

/** How a new matrix comes from the entries. */
export interface Derivation {
  /** An unknown whose role is not zero keeps only `placeholder` in its row and column, on the diagonal. */
  readonly elimination?: { readonly roles: Float64Array; readonly placeholder: number };
  readonly scales?: Scales;
}

export type Side = 'rows' | 'columns';

export interface EntryPasses<Resident> {
  fixingRows(context: WorkContext): Promise<FixingRows>;
  /**
   * For each index, the largest scaled entry in its row or its column or both. With `ofLarger`, an entry counts only for
   * the larger of its two scales.
   */
  largest(
    sides: readonly Side[],
    scales: Scales,
    ofLarger: boolean,
    into: Float64Array,
    context: WorkContext,
  ): Promise<void>;
  /** The caller owns the result. */
  derive(derivation: Derivation, context: WorkContext): Promise<{ readonly resident: Resident; readonly nnz: number }>;
}
