/** Gaussian elimination that discards every entry outside the pattern: what IC(0) and ILU(0) share. */

import { partsOf } from '../../matrix/dtype.js';
import { RowError } from '../../matrix/errors.js';
import { findEntry } from '../../matrix/pattern.js';
import { recycled } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { Scaling } from '../../ordering/matching.js';
import { modulus, multiplyBy, type Parts, setInverse, setScaled, subtractProduct } from './arithmetic.js';
import type { Triangle, Triangles } from './factors.js';
import { each, eachRow, STOP } from './loops.js';

/** A row this many times longer than the one it updates is searched, not scanned, or a hub would cost n². */
const SEARCH_RATIO = 16;

/** The position of each row's diagonal entry, which must not be zero. */
export function* findDiagonal(name: string, A: CsrMatrix): Steps<Int32Array> {
  const positions = recycled(Int32Array, A.rows);
  yield* eachRow(A.rowPtr, (i) => {
    positions[i] = findEntry(A, i, i);
    if (positions[i] < 0 || modulus(partsOf(A.dtype), A.values, positions[i]) === 0) {
      throw new RowError('zero-diagonal', `${name} needs a nonzero diagonal, but A has a zero on it in`, i);
    }
  });
  return positions;
}

/** Room for the entries that the pointers describe. */
export function emptyTriangle(parts: Parts, rowPtr: Int32Array): Triangle {
  const entries = rowPtr[rowPtr.length - 1];
  return { rowPtr, colIdx: recycled(Int32Array, entries), values: recycled(Float64Array, parts * entries) };
}

/** The scaled entries on one side of the diagonal. */
export function* scaledTriangle(
  A: CsrMatrix,
  side: 'lower' | 'upper',
  diagonal: Int32Array,
  { rowScale, columnScale }: Scaling,
): Steps<Triangle> {
  const parts = partsOf(A.dtype);
  const rowPtr = recycled(Int32Array, A.rows + 1);
  yield* eachRow(A.rowPtr, (i, start, end) => {
    rowPtr[i + 1] = rowPtr[i] + (side === 'lower' ? diagonal[i] - start : end - diagonal[i] - 1);
  });
  const triangle = emptyTriangle(parts, rowPtr);
  yield* eachRow(rowPtr, (i, start, end) => {
    for (let k = start, from = side === 'lower' ? A.rowPtr[i] : diagonal[i] + 1; k < end; k++, from++) {
      triangle.colIdx[k] = A.colIdx[from];
      setScaled(parts, triangle.values, k, A.values, from, rowScale[i], columnScale[A.colIdx[from]]);
    }
  });
  return triangle;
}

/** Sees the `length` values of an eliminated row, the pivot at `pivot`, and may change them. False gives up. */
export type Review = (row: Float64Array, length: number, pivot: number) => boolean;

/** Factors in place, `inversePivots` holding the diagonal at first. False if `review` gave up. */
export function eliminateOnPattern(triangles: Triangles, review: Review): Steps<boolean> {
  const { parts, lower, upper, inversePivots } = triangles;
  const n = lower.rowPtr.length - 1;
  const row = recycled(Float64Array, parts * n);
  const columns = recycled(Int32Array, n);
  const slotOf = recycled(Int32Array, n).fill(-1);

  function load({ rowPtr, colIdx, values }: Triangle, i: number, first: number): number {
    let slot = first;
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++, slot++) {
      columns[slot] = colIdx[k];
      setScaled(parts, row, slot, values, k);
    }
    return slot;
  }

  /** Subtracts the multiple of an earlier row that clears the entry in `slot`. Returns the work. */
  function clear(slot: number, length: number): number {
    const { rowPtr, colIdx, values } = upper;
    const start = rowPtr[columns[slot]];
    const end = rowPtr[columns[slot] + 1];
    if (end - start > SEARCH_RATIO * (length - slot)) {
      for (let target = slot + 1; target < length; target++) {
        const k = findEntry(upper, columns[slot], columns[target]);
        if (k >= 0) subtractProduct(parts, row, target, row, slot, values, k);
      }
      return SEARCH_RATIO * (length - slot);
    }
    for (let k = start; k < end; k++) {
      const target = slotOf[colIdx[k]];
      if (target >= 0) subtractProduct(parts, row, target, row, slot, values, k);
    }
    return end - start;
  }

  return each(n, (i) => {
    const pivot = load(lower, i, 0);
    columns[pivot] = i;
    setScaled(parts, row, pivot, inversePivots, i);
    const length = load(upper, i, pivot + 1);
    let work = length;
    for (let slot = 0; slot < length; slot++) slotOf[columns[slot]] = slot;
    for (let slot = 0; slot < pivot; slot++) work += clear(slot, length);
    for (let slot = 0; slot < length; slot++) slotOf[columns[slot]] = -1;
    if (!review(row, length, pivot)) return STOP;
    setInverse(parts, inversePivots, i, row, pivot);
    for (let slot = 0; slot < pivot; slot++) setScaled(parts, lower.values, lower.rowPtr[i] + slot, row, slot);
    for (let slot = pivot + 1, k = upper.rowPtr[i]; slot < length; slot++, k++) {
      multiplyBy(parts, row, slot, inversePivots, i);
      setScaled(parts, upper.values, k, row, slot);
    }
    return work;
  });
}
