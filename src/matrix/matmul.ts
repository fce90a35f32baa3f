/**
 * The sparse product, a row at a time: row i of AB sums the rows of B that row i of A names (Gustavson, 1978, "Two fast
 * algorithms for sparse matrices"). A first pass counts, so the result is allocated once and at its size.
 */

import { checkedCsr, withType } from './convert.js';
import { isComplex, partsOf, type Values } from './dtype.js';
import { allocateCsr, misfit, pairOf, resultType } from './operands.js';
import { recycled } from './recycling.js';
import { sortIndices } from './sort.js';
import { atOnce, inRanges, rangesOf, rowsOfAStep, type Steps } from './steps.js';
import { type CsrMatrix, MAX_INDEX, type Matrix } from './types.js';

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

/** `lastRow` holds for each column the last row that had it, counted from 1. */
function countEntries(
  A: CsrMatrix,
  { rowPtr, colIdx }: CsrMatrix,
  lastRow: Int32Array,
  from: number,
  to: number,
): number {
  const { rowPtr: startsOfA, colIdx: columnsOfA } = A;
  let entries = 0;
  for (let row = from + 1, k = startsOfA[from]; row <= to; row++) {
    for (const endOfRow = startsOfA[row]; k < endOfRow; k++) {
      for (let q = rowPtr[columnsOfA[k]], end = rowPtr[columnsOfA[k] + 1]; q < end; q++) {
        const j = colIdx[q];
        entries += +(lastRow[j] !== row);
        lastRow[j] = row;
      }
    }
  }
  return entries;
}

/** One row of the product while it is summed. It is cleared as it is read. */
interface Accumulator {
  /** In double precision, for each column. */
  readonly sums: Float64Array;
  /** A bit for each column that the row has. */
  readonly bits: Int32Array;
  /** The words of `bits` that are not zero. Sorting these takes a fraction of the time of sorting the columns. */
  readonly words: Int32Array;
}

/** Adds the terms of a complex row. */
function addComplexTerms(A: CsrMatrix, { rowPtr, colIdx, values }: CsrMatrix, i: number, sums: Float64Array): void {
  for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
    const [re, im] = [A.values[2 * k], A.values[2 * k + 1]];
    for (let q = rowPtr[A.colIdx[k]], end = rowPtr[A.colIdx[k] + 1]; q < end; q++) {
      sums[2 * colIdx[q]] += re * values[2 * q] - im * values[2 * q + 1];
      sums[2 * colIdx[q] + 1] += re * values[2 * q + 1] + im * values[2 * q];
    }
  }
}

function fillRows(
  A: CsrMatrix,
  B: CsrMatrix,
  C: CsrMatrix,
  { sums, bits, words }: Accumulator,
  from: number,
  to: number,
): void {
  const { rowPtr: startsOfA, colIdx: columnsOfA, values: valuesOfA } = A;
  const { rowPtr, colIdx, values } = B;
  const { colIdx: columns, values: results } = C;
  const isReal = !isComplex(C.dtype);
  for (let i = from, k = startsOfA[from], at = C.rowPtr[from]; i < to; C.rowPtr[++i] = at) {
    let count = 0;
    for (const endOfRow = startsOfA[i + 1]; k < endOfRow; k++) {
      const factor = valuesOfA[k];
      for (let q = rowPtr[columnsOfA[k]], end = rowPtr[columnsOfA[k] + 1]; q < end; q++) {
        const j = colIdx[q];
        const word = bits[j >> 5];
        if (word === 0) words[count++] = j >> 5;
        bits[j >> 5] = word | (1 << j);
        if (isReal) sums[j] += factor * values[q];
      }
    }
    if (!isReal) addComplexTerms(A, B, i, sums);
    sortIndices(words, count);
    for (let w = 0; w < count; w++) {
      const place = words[w];
      for (let word = bits[place]; word !== 0; at++) {
        const lowest = word & ((0 - word) | 0);
        const j = (place << 5) | (31 ^ Math.clz32(lowest));
        word ^= lowest;
        columns[at] = j;
        if (isReal) {
          results[at] = sums[j];
          sums[j] = 0;
        } else {
          results[2 * at] = sums[2 * j];
          results[2 * at + 1] = sums[2 * j + 1];
          sums[2 * j] = sums[2 * j + 1] = 0;
        }
      }
      bits[place] = 0;
    }
  }
}

/** @internal `matmul` of checked matrices, in steps. */
export function* multiplying(A: CsrMatrix, B: CsrMatrix): Steps<CsrMatrix> {
  const dtype = resultType(pairOf(A, B));
  if (A.cols !== B.rows) throw misfit(...pairOf(A, B), 'a product needs a row of B for each column of A');
  const [longest, lastRow] = [longestRow(B), recycled(Int32Array, B.cols)];
  const step = rowsOfAStep(A.rows, A.colIdx.length * longest);
  const least = A.rows * longest > MAX_INDEX ? leastEntries(A, B) : 0;
  let entries = least > MAX_INDEX ? least : 0;
  for (const [from, to] of rangesOf(A.rows, step)) {
    if (entries > MAX_INDEX) break;
    entries += countEntries(A, B, lastRow, from, to);
    yield;
  }
  const C = allocateCsr(dtype, A.rows, B.cols, entries);
  const [left, right, length] = [withType(A, dtype), withType(B, dtype), (B.cols >> 5) + 2];
  const row = {
    sums: recycled(Float64Array, B.cols * partsOf(dtype)),
    bits: recycled(Int32Array, length),
    words: recycled(Int32Array, length),
  };
  yield* inRanges(A.rows, step, (from, to) => fillRows(left, right, C, row, from, to));
  return C;
}

/** The product AB as CSR, and complex if either is. An entry that cancels stays, so the pattern follows from theirs. */
export function matmul<V extends Values>(A: Matrix<V>, B: Matrix): CsrMatrix<V>;
export function matmul(A: Matrix, B: Matrix): CsrMatrix {
  const left = checkedCsr('A', A);
  return atOnce(multiplying(left, B === A ? left : checkedCsr('B', B)));
}
