/**
 * The sparse product, a row at a time: row i of AB sums the rows of B that row i of A names (Gustavson, 1978, "Two fast
 * algorithms for sparse matrices"). A first pass finds the pattern, so the result is allocated once and at its size.
 */

import { checkedCsr, withType } from './convert.js';
import { isComplex, partsOf, type Values } from './dtype.js';
import { allocateCsr, misfit, pairOf, resultType } from './operands.js';
import { ProductPattern } from './product-pattern.js';
import { recycled, recycledCopy } from './recycling.js';
import { atOnce, eachOf, type Steps } from './steps.js';
import { type CsrMatrix, MAX_INDEX, type Matrix } from './types.js';

/** The first pass keeps its columns up to this count, and the rest are found again. So a refusal needs little memory. */
const MOST_KEPT_ENTRIES = 2 ** 25;

function longestRow({ rows, rowPtr }: CsrMatrix): number {
  let longest = 0;
  for (let i = 0; i < rows; i++) longest = Math.max(longest, rowPtr[i + 1] - rowPtr[i]);
  return longest;
}

/** A row of AB is no shorter than any row of B in it. That shows at once the product of a dense column and a dense row. */
function leastEntries(A: CsrMatrix, { rowPtr }: CsrMatrix): number {
  let entries = 0;
  for (let i = 0, k = 0; i < A.rows; i++) {
    let longest = 0;
    for (; k < A.rowPtr[i + 1]; k++) longest = Math.max(longest, rowPtr[A.colIdx[k] + 1] - rowPtr[A.colIdx[k]]);
    entries += longest;
  }
  return entries;
}

/** `sums` holds one row of C while it is summed, in double precision. It is cleared as it is read. */
type RowSums = (A: CsrMatrix, B: CsrMatrix, C: CsrMatrix, sums: Float64Array, from: number, to: number) => void;

const sumRealRows: RowSums = (A, { rowPtr, colIdx, values }, C, sums, from, to) => {
  const { rowPtr: startsOfA, colIdx: columnsOfA, values: valuesOfA } = A;
  const { rowPtr: startsOfC, colIdx: columns, values: results } = C;
  for (let i = from, k = startsOfA[from], at = startsOfC[from]; i < to; i++) {
    for (const endOfRow = startsOfA[i + 1]; k < endOfRow; k++) {
      const factor = valuesOfA[k];
      for (let q = rowPtr[columnsOfA[k]], end = rowPtr[columnsOfA[k] + 1]; q < end; q++) {
        sums[colIdx[q]] += factor * values[q];
      }
    }
    for (const end = startsOfC[i + 1]; at < end; at++) {
      const j = columns[at];
      results[at] = sums[j];
      sums[j] = 0;
    }
  }
};

const sumComplexRows: RowSums = (A, { rowPtr, colIdx, values }, C, sums, from, to) => {
  for (let i = from; i < to; i++) {
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
      const [re, im] = [A.values[2 * k], A.values[2 * k + 1]];
      for (let q = rowPtr[A.colIdx[k]], end = rowPtr[A.colIdx[k] + 1]; q < end; q++) {
        sums[2 * colIdx[q]] += re * values[2 * q] - im * values[2 * q + 1];
        sums[2 * colIdx[q] + 1] += re * values[2 * q + 1] + im * values[2 * q];
      }
    }
    for (let at = C.rowPtr[i]; at < C.rowPtr[i + 1]; at++) {
      const j = C.colIdx[at];
      C.values[2 * at] = sums[2 * j];
      C.values[2 * at + 1] = sums[2 * j + 1];
      sums[2 * j] = sums[2 * j + 1] = 0;
    }
  }
};

/** @internal `matmul` of checked matrices, in steps. */
export function* multiplying(A: CsrMatrix, B: CsrMatrix): Steps<CsrMatrix> {
  const dtype = resultType(pairOf(A, B));
  if (A.cols !== B.rows) throw misfit(...pairOf(A, B), 'a product needs a row of B for each column of A');
  const least = A.rows * longestRow(B) > MAX_INDEX ? leastEntries(A, B) : 0;
  const pattern = yield* ProductPattern.of(A, B);
  const ranges: { from: number; to: number; columns?: Int32Array }[] = [];
  let entries = least > MAX_INDEX ? least : 0;
  for (let from = 0; from < A.rows && entries <= MAX_INDEX; ) {
    const { to, columns } = pattern.listFrom(from);
    entries += columns.length;
    ranges.push({ from, to, columns: entries <= MOST_KEPT_ENTRIES ? recycledCopy(columns) : undefined });
    from = to;
    yield;
  }
  const C = allocateCsr(dtype, A.rows, B.cols, entries);
  C.rowPtr.set(pattern.rowPtr);
  const [left, right, sums] = [withType(A, dtype), withType(B, dtype), recycled(Float64Array, B.cols * partsOf(dtype))];
  const sumRows = isComplex(dtype) ? sumComplexRows : sumRealRows;
  yield* eachOf(ranges, ({ from, to, columns }) => {
    C.colIdx.set(columns ?? pattern.listFrom(from).columns, C.rowPtr[from]);
    sumRows(left, right, C, sums, from, to);
  });
  return C;
}

/** The product AB as CSR, and complex if either is. An entry that cancels stays, so the pattern follows from theirs. */
export function matmul<V extends Values>(A: Matrix<V>, B: Matrix): CsrMatrix<V>;
export function matmul(A: Matrix, B: Matrix): CsrMatrix {
  const left = checkedCsr('A', A);
  return atOnce(multiplying(left, B === A ? left : checkedCsr('B', B)));
}
