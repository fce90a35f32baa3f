/** The arrays that a family writes into, refused before they are taken if they are too large. */
import { arrayTypeOf, bytesOf, type DType, isComplex, madeComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Keep, RowRange } from '../matrix/rows.js';
import { type CsrMatrix, MAX_INDEX } from '../matrix/types.js';

/** What is known of a matrix before its arrays are taken. */
export type Outline = Pick<CsrMatrix, 'dtype' | 'rows' | 'cols'> & { readonly nnz: number };

/** What was asked for, beside the size. */
export interface Request {
  readonly name: string;
  readonly dtype: DType;
  readonly seed: number;
  readonly selfLoops: boolean;
  readonly maxBytes: number;
  readonly keep: Keep;
  /** Is called before the work, which it may end by throwing. */
  readonly onOutline?: (outline: Outline) => void;
}

/**
 * The kept rows of a matrix. `A.cols` is that of the whole, but its column indices count from column `start`, so they
 * fit 32 bits even where the whole matrix's do not.
 */
export interface Slab extends RowRange {
  readonly A: CsrMatrix;
  /** Of the whole matrix. */
  readonly rows: number;
}

/** Throws unless that many rows and entries are within the limits. */
export function checkSize({ name, dtype, maxBytes }: Request, rows: number, entries: number): void {
  for (const [what, count] of Object.entries({ rows, entries })) {
    if (!(count <= MAX_INDEX)) throw new SparsolveError('too-large', `${name} has more than ${MAX_INDEX} ${what}`);
  }
  const bytes = 4 * (rows + 1) + entries * (4 + bytesOf(dtype));
  if (bytes > maxBytes) {
    throw new SparsolveError('too-large', `${name} needs ${bytes} bytes, but maxBytes is ${maxBytes}`);
  }
}

/** The rows to keep, of which there are not too many. */
export function keptRows(request: Request, rows: number, unit = 1): RowRange {
  const range = request.keep(rows, unit);
  checkSize({ ...request, maxBytes: Infinity }, range.end - range.start, 0);
  return range;
}

/** Real rows of the requested precision, all of whose arrays are still to be filled. */
export function emptySlab(request: Request, range: RowRange, rows: number, cols: number, entries: number): Slab {
  const kept = range.end - range.start;
  checkSize(request, kept, entries);
  request.onOutline?.({ dtype: request.dtype, rows, cols, nnz: entries });
  const values = new (arrayTypeOf(request.dtype))(entries);
  const dtype = values instanceof Float32Array ? 'f32' : 'f64';
  const arrays = { rowPtr: new Int32Array(kept + 1), colIdx: new Int32Array(entries), values };
  return { ...range, rows, A: { format: 'csr', dtype, rows: kept, cols, ...arrays } };
}

/** A real matrix gains zero imaginary parts if the requested type is complex. */
export function withDtype(A: CsrMatrix, dtype: DType): CsrMatrix {
  return isComplex(A.dtype) || !isComplex(dtype) ? A : { ...A, dtype, values: madeComplex(A.values, dtype) };
}
