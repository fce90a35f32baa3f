/**
 * What processes that share a matrix need beside the sparse primitives: to take some rows and elements out of an
 * implementation's memory, and to put others in. Numbers cross as doubles, which hold indices and both real types.
 */

/** Rows on the host. */
export interface HostRows {
  readonly rowPtr: Int32Array;
  readonly colIdx: Int32Array;
  readonly values: Float64Array;
}

/**
 * Entries to add: row k of these goes at the end of row `at[k]`. Their columns lie beyond those that are there, in any
 * order. So a result need not be sorted, but can be a factor of a product.
 */
export interface Addition extends HostRows {
  /** Ascending. */
  readonly at: Int32Array;
}

/** Nothing here uses its arguments up. */
export interface SparseEditing<WorkMatrix, WorkArray> {
  pick(array: WorkArray, places: Int32Array): Promise<Float64Array>;
  put(array: WorkArray, places: Int32Array, values: Float64Array): void;
  /** The places, among the first `length`, where an array of indices holds `least` or more. */
  placesOf(indices: WorkArray, length: number, least: number): Promise<Int32Array>;
  /** The first `kept` elements of an array, and then `tail`. */
  extended(array: WorkArray, kept: number, tail: Float64Array): WorkArray;

  /** The rows that have an entry in column `first` or beyond, ascending. In each row, such entries come last. */
  rowsReaching(A: WorkMatrix, first: number): Promise<Int32Array>;
  /** The given rows, whose columns ascend only if those of A do. */
  pickRows(A: WorkMatrix, rows: Int32Array): Promise<HostRows>;
  /** A, cut or padded with zeros to that shape, plus the addition. Entries that are cut come last in their rows. */
  reshaped(A: WorkMatrix | undefined, rows: number, cols: number, addition?: Addition): Promise<WorkMatrix>;
}
