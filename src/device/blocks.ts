/**
 * Dense products with blocks of vectors, for eigensolvers. A block is a list of vectors of one type and length, which
 * lie anywhere. Small matrices are on the host, by columns, in double precision, and complex if the vectors are.
 */
import type { Span } from './storage.js';

/** No list and no vector may be empty. Calls follow the commands that were submitted before them, and must not overlap. */
export interface BlockOperations {
  /** XᴴY. Short runs are summed in the vectors' precision, and the runs in double. */
  innerProducts(X: readonly Span[], Y: readonly Span[]): Promise<Float64Array>;
  /** Y = XC, with C rounded to the type. No vector is in both blocks. */
  combine(Y: readonly Span[], X: readonly Span[], C: Float64Array): Promise<void>;
}
