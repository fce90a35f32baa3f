/** Passes over the entries of a real matrix, in steps. */
import { rowRangesOf } from '../../device/bands.js';
import { unitScale } from '../../matrix/dtype.js';
import { findEntry } from '../../matrix/pattern.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';

export function entryOf(A: CsrMatrix, i: number, j: number): number {
  const k = findEntry(A, i, j);
  return k < 0 ? 0 : A.values[k];
}

export function* diagonalOf(A: CsrMatrix): Steps<Float64Array> {
  const diagonal = new Float64Array(A.rows);
  yield* inRanges(A.rows, STEP_ELEMENTS / 4, (from, to) => {
    for (let i = from; i < to; i++) diagonal[i] = entryOf(A, i, i);
  });
  return diagonal;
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
  const [rowPtr, colIdx, values] = [new Int32Array(A.rows + 1), new Int32Array(room), new Float64Array(room)];
  const mapped: CsrMatrix = { ...A, dtype: 'f64', rowPtr, colIdx, values };
  for (const [first, end] of rowRangesOf(A.rowPtr, 1)) yield mapRows(A, map, mapped, first, end);
  return { ...mapped, colIdx: colIdx.subarray(0, rowPtr[A.rows]), values: values.subarray(0, rowPtr[A.rows]) };
}

/** The diagonal of D·diag(weights)·G. */
export function* diagonalOfProduct(D: CsrMatrix, weights: Float64Array, G: CsrMatrix): Steps<Float64Array> {
  const diagonal = new Float64Array(D.rows);
  yield* visiting(D, (value, i, j) => {
    diagonal[i] += value * weights[j] * entryOf(G, j, i);
  });
  return diagonal;
}

/** A times the power of two, of the given sign, that brings its largest entry near 1. */
export function* normalizing(A: CsrMatrix, sign: number): Steps<[block: CsrMatrix, scale: number]> {
  const largest = new Float64Array(1);
  yield* visiting(A, (value) => {
    if (Math.abs(value) > largest[0]) largest[0] = Math.abs(value);
  });
  const scale = sign * unitScale(largest[0], 'f64');
  return [yield* mapping(A, (value) => scale * value), scale];
}
