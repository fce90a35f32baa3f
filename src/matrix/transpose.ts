import { checkOptions } from './arguments.js';
import { checkMatrix } from './check.js';
import { linesOf, moveToPlaces } from './compress.js';
import { arrayTypeOf, isComplex, type Values } from './dtype.js';
import { recycled } from './recycling.js';
import { atOnce, inRanges, STEP_ELEMENTS, type Steps } from './steps.js';
import type { BsrMatrix, CsrMatrix, DenseMatrix, Matrix, Order } from './types.js';

/** Its stores are scattered, so a step takes fewer elements than one of a copy. */
const STEP = STEP_ELEMENTS / 4;

type Pattern = Pick<CsrMatrix, 'rowPtr' | 'colIdx'>;

function flip(order: Order): Order {
  return order === 'row' ? 'column' : 'row';
}

function countColumns({ colIdx }: Pattern, base: number, counts: Int32Array, from: number, to: number): void {
  for (let k = from; k < to; k++) counts[colIdx[k] - base + 1]++;
}

/** Finds the places in the transpose of the entries from `from` on, which is in `firstRow` or later. Returns the last one's row. */
function placeEntries(
  A: Pattern,
  base: number,
  transposed: Pattern,
  places: Int32Array,
  from: number,
  firstRow: number,
): number {
  const { rowPtr: pointers, colIdx: columns } = A;
  const { rowPtr, colIdx } = transposed;
  let row = firstRow;
  for (let k = from, to = from + places.length; k < to; k++) {
    while (pointers[row + 1] - base <= k) row++;
    const place = rowPtr[columns[k] - base + 1]++ - base;
    places[k - from] = place;
    colIdx[place] = row + base;
  }
  return row;
}

/** A counting sort. Blocks move whole: reading one in the other direction transposes it. */
function* transposeSparse(A: CsrMatrix | BsrMatrix): Steps<CsrMatrix | BsrMatrix> {
  const { base, width } = linesOf(A);
  const [lines, entries] = [A.format === 'csr' ? A.cols : A.blockCols, A.colIdx.length];

  // Pointer j + 1 first counts column j. Then it holds that column's start, and moves to its end as it fills.
  const rowPtr = recycled(Int32Array, lines + 1).fill(base, 0, 1);
  yield* inRanges(entries, STEP, (from, to) => countColumns(A, base, rowPtr, from, to));
  let start = base;
  yield* inRanges(lines, STEP, (from, to) => {
    for (let j = from; j < to; j++) {
      const count = rowPtr[j + 1];
      rowPtr[j + 1] = start;
      start += count;
    }
  });
  const [colIdx, values] = [recycled(Int32Array, entries), recycled<Values>(arrayTypeOf(A.dtype), A.values.length)];
  const places = recycled(Int32Array, Math.min(entries, Math.ceil(STEP / width)));
  let rowReached = 0;
  yield* inRanges(entries, places.length, (from, to) => {
    const some = places.subarray(0, to - from);
    rowReached = placeEntries(A, base, { rowPtr, colIdx }, some, from, rowReached);
    moveToPlaces(A.values.subarray(from * width, to * width), values, some, width);
  });

  const flipped = { rows: A.cols, cols: A.rows, rowPtr, colIdx, values };
  if (A.format === 'csr') return { ...A, ...flipped };
  return { ...A, ...flipped, blockRows: A.blockCols, blockCols: A.blockRows, direction: flip(A.direction) };
}

function transposeDense(A: DenseMatrix): DenseMatrix {
  return { ...A, rows: A.cols, cols: A.rows, order: flip(A.order), values: A.values.slice() };
}

/** @internal `transpose` of a checked matrix, in steps. */
export function* transposing(A: Matrix, conjugate = false): Steps<Matrix> {
  const result = A.format === 'dense' ? transposeDense(A) : yield* transposeSparse(A);
  const { values } = result;
  yield* inRanges(conjugate && isComplex(A.dtype) ? values.length : 0, STEP, (from, to) => {
    for (let k = from + 1; k < to; k += 2) values[k] = -values[k];
  });
  return result;
}

/** Aᵀ, or Aᴴ with `conjugate`, as a new matrix of the same format. */
export function transpose<M extends Matrix>(matrix: M, options: { readonly conjugate?: boolean } = {}): M {
  return atOnce(transposing(checkMatrix('A', matrix), checkOptions(options, ['conjugate']).conjugate)) as M;
}
