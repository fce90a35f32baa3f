/** Passes over the entries of a real matrix, in steps. */

import { rowRangesOf } from '../../device/bands.js';
import { identity } from '../../matrix/diagonal.js';
import type { Values } from '../../matrix/dtype.js';
import { findEntry } from '../../matrix/pattern.js';
import { recycled, recycledCopy } from '../../matrix/recycling.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';

export function entryOf(A: CsrMatrix, i: number, j: number): number {
  const k = findEntry(A, i, j);
  return k < 0 ? 0 : A.values[k];
}

export function* diagonalOf(A: CsrMatrix): Steps<Float64Array> {
  const diagonal = recycled(Float64Array, A.rows);
  yield* inRanges(A.rows, STEP_ELEMENTS / 4, (from, to) => {
    for (let i = from; i < to; i++) diagonal[i] = entryOf(A, i, i);
  });
  return diagonal;
}

/** It takes the array over. */
export function diagonalMatrix(values: Float64Array): CsrMatrix {
  return { ...identity(values.length), values };
}

type Visit<T> = (value: number, i: number, j: number) => T;

function visitRows({ rowPtr, colIdx, values }: CsrMatrix, visit: Visit<unknown>, first: number, end: number): void {
  for (let i = first; i < end; i++) for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) visit(values[k], i, colIdx[k]);
}

export function* visiting(A: CsrMatrix, visit: Visit<unknown>): Steps {
  for (const [first, end] of rowRangesOf(A.rowPtr, 1)) yield visitRows(A, visit, first, end);
}

function mapRows(
  A: CsrMatrix,
  map: Visit<number>,
  { rowPtr, colIdx, values }: CsrMatrix,
  first: number,
  end: number,
): void {
  for (let i = first, next = rowPtr[first]; i < end; rowPtr[++i] = next) {
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
      const value = map(A.values[k], i, A.colIdx[k]);
      if (value === 0) continue;
      colIdx[next] = A.colIdx[k];
      values[next++] = value;
    }
  }
}

/** A new matrix of doubles, without the entries that become zero. */
export function* mapping(A: CsrMatrix, map: Visit<number>): Steps<CsrMatrix> {
  const room = A.colIdx.length;
  const [rowPtr, colIdx, values] = [
    recycled(Int32Array, A.rows + 1),
    recycled(Int32Array, room),
    recycled(Float64Array, room),
  ];
  const mapped: CsrMatrix = { ...A, dtype: 'f64', rowPtr, colIdx, values };
  for (const [first, end] of rowRangesOf(A.rowPtr, 1)) yield mapRows(A, map, mapped, first, end);
  return { ...mapped, colIdx: colIdx.subarray(0, rowPtr[A.rows]), values: values.subarray(0, rowPtr[A.rows]) };
}

export function squaresOf(values: Values): number {
  let sum = 0;
  for (let k = 0; k < values.length; k++) sum += values[k] * values[k];
  return sum;
}

function applyRows(
  { rowPtr, colIdx, values }: CsrMatrix,
  x: Values,
  y: Float64Array,
  first: number,
  end: number,
): void {
  for (let i = first; i < end; i++) {
    let sum = 0;
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) sum += values[k] * x[colIdx[k]];
    y[i] = sum;
  }
}

export function* applying(A: CsrMatrix, x: Values): Steps<Float64Array> {
  const y = recycled(Float64Array, A.rows);
  for (const [first, end] of rowRangesOf(A.rowPtr, 1)) yield applyRows(A, x, y, first, end);
  return y;
}

/** The rows of A ascend, so `cursors` only move forwards along the rows of B. */
function mirrorRows(
  A: CsrMatrix,
  B: CsrMatrix,
  cursors: Int32Array,
  mirrors: Float64Array,
  first: number,
  end: number,
): void {
  const { rowPtr, colIdx, values } = B;
  for (let i = first; i < end; i++) {
    for (let k = A.rowPtr[i], last = A.rowPtr[i + 1]; k < last; k++) {
      const j = A.colIdx[k];
      let at = cursors[j];
      while (at < rowPtr[j + 1] && colIdx[at] < i) at++;
      if (at < rowPtr[j + 1] && colIdx[at] === i) mirrors[k] = values[at++];
      cursors[j] = at;
    }
  }
}

/** For each entry (i, j) of A, the entry (j, i) of B. */
export function* mirroring(A: CsrMatrix, B: CsrMatrix): Steps<Float64Array> {
  const [cursors, mirrors] = [recycledCopy(B.rowPtr), recycled(Float64Array, A.colIdx.length)];
  for (const [first, end] of rowRangesOf(A.rowPtr, 1)) yield mirrorRows(A, B, cursors, mirrors, first, end);
  return mirrors;
}

/** D∘Gᵀ, with the pattern of D. Its product with a vector w is the diagonal of D·diag(w)·G. */
export function* pairing(D: CsrMatrix, G: CsrMatrix): Steps<CsrMatrix> {
  const values = yield* mirroring(D, G);
  yield* inRanges(values.length, STEP_ELEMENTS, (from, to) => {
    for (let k = from; k < to; k++) values[k] *= D.values[k];
  });
  return { ...D, values };
}
