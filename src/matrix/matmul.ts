/**
 * The sparse product, a row at a time: row i of AB sums the rows of B that row i of A names (Gustavson, 1978, "Two fast
 * algorithms for sparse matrices"). A first pass counts, so the result is allocated once and at its size.
 */
import { checkedCsr, withType } from './convert.js';
import { isComplex, partsOf, type Values } from './dtype.js';
import { allocateCsr, misfit, pairOf, resultType } from './operands.js';
import { sortIndices } from './sort.js';
import { atOnce, STEP_ELEMENTS, type Steps } from './steps.js';
import { type CsrMatrix, MAX_INDEX, type Matrix } from './types.js';

/**
 * Cuts the rows into steps. Also bounds the entries from below: a row of AB is no shorter than any row of B in it. That
 * shows at once the product of a dense column and a dense row.
 */
function* cutRows(A: CsrMatrix, { rowPtr }: CsrMatrix): Steps<{ cuts: number[]; least: number }> {
  const cuts = [0];
  let least = 0;
  for (let i = 0; i < A.rows; yield) {
    for (let terms = 0; i < A.rows && terms < STEP_ELEMENTS; i++, terms++) {
      let longest = 0;
      for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
        const length = rowPtr[A.colIdx[k] + 1] - rowPtr[A.colIdx[k]];
        longest = Math.max(longest, length);
        terms += length + 1;
      }
      least += longest;
    }
    cuts.push(i);
  }
  return { cuts, least };
}

/** `lastRow` holds for each column the last row that had it, counted from 1. */
function countEntries(
  A: CsrMatrix,
  { rowPtr, colIdx }: CsrMatrix,
  lastRow: Int32Array,
  from: number,
  to: number,
): number {
  let entries = 0;
  for (let row = from + 1, k = A.rowPtr[from]; row <= to; row++) {
    for (const endOfRow = A.rowPtr[row]; k < endOfRow; k++) {
      for (let q = rowPtr[A.colIdx[k]], end = rowPtr[A.colIdx[k] + 1]; q < end; q++) {
        const j = colIdx[q];
        entries += +(lastRow[j] !== row);
        lastRow[j] = row;
      }
    }
  }
  return entries;
}

/** Each row is summed in double precision, in `sums`, which is cleared as it is read. Here `lastRow` counts down from −1. */
function fillRows(
  A: CsrMatrix,
  { rowPtr, colIdx, values }: CsrMatrix,
  C: CsrMatrix,
  lastRow: Int32Array,
  sums: Float64Array,
  from: number,
  to: number,
): void {
  const [hasTwoParts, columns, results] = [isComplex(C.dtype), C.colIdx, C.values];
  for (let row = from + 1, k = A.rowPtr[from], at = C.rowPtr[from]; row <= to; row++) {
    const start = at;
    for (const endOfRow = A.rowPtr[row]; k < endOfRow; k++) {
      const re = A.values[hasTwoParts ? 2 * k : k];
      const im = hasTwoParts ? A.values[2 * k + 1] : 0;
      for (let q = rowPtr[A.colIdx[k]], end = rowPtr[A.colIdx[k] + 1]; q < end; q++) {
        const j = colIdx[q];
        if (lastRow[j] !== -row) {
          lastRow[j] = -row;
          columns[at++] = j;
        }
        if (hasTwoParts) {
          sums[2 * j] += re * values[2 * q] - im * values[2 * q + 1];
          sums[2 * j + 1] += re * values[2 * q + 1] + im * values[2 * q];
        } else sums[j] += re * values[q];
      }
    }
    sortIndices(columns, start, at);
    for (let p = start; p < at; p++) {
      const j = columns[p];
      if (hasTwoParts) {
        results[2 * p] = sums[2 * j];
        results[2 * p + 1] = sums[2 * j + 1];
        sums[2 * j] = sums[2 * j + 1] = 0;
      } else {
        results[p] = sums[j];
        sums[j] = 0;
      }
    }
    C.rowPtr[row] = at;
  }
}

/** @internal `matmul` of checked matrices, in steps. */
export function* multiplying(A: CsrMatrix, B: CsrMatrix): Steps<CsrMatrix> {
  const dtype = resultType(pairOf(A, B));
  if (A.cols !== B.rows) throw misfit(...pairOf(A, B), 'a product needs a row of B for each column of A');
  const { cuts, least } = yield* cutRows(A, B);
  const lastRow = new Int32Array(B.cols);
  let entries = least > MAX_INDEX ? least : 0;
  for (let c = 1; c < cuts.length && entries <= MAX_INDEX; c++, yield)
    entries += countEntries(A, B, lastRow, cuts[c - 1], cuts[c]);
  const C = allocateCsr(dtype, A.rows, B.cols, entries);
  const [left, right, sums] = [withType(A, dtype), withType(B, dtype), new Float64Array(B.cols * partsOf(dtype))];
  for (let c = 1; c < cuts.length; c++) yield fillRows(left, right, C, lastRow, sums, cuts[c - 1], cuts[c]);
  return C;
}

/** The product AB as CSR, and complex if either is. An entry that cancels stays, so the pattern follows from theirs. */
export function matmul<V extends Values>(A: Matrix<V>, B: Matrix): CsrMatrix<V>;
export function matmul(A: Matrix, B: Matrix): CsrMatrix {
  const left = checkedCsr('A', A);
  return atOnce(multiplying(left, B === A ? left : checkedCsr('B', B)));
}
