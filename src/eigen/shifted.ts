/** The matrices A − σM and their scales, from the entries of A and M on the host. */
import { rowRangesOf } from '../device/bands.js';
import type { Scales } from '../device/factors.js';
import { adding } from '../matrix/add.js';
import { withType } from '../matrix/convert.js';
import { fromDiagonal } from '../matrix/diagonal.js';
import { type DType, partsOf, type Values, zeros } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { sizeAt } from '../system/rows.js';
import type { Pencil } from './pencil.js';

/** No entry of a definite matrix is larger than this once its diagonal is between 1/2 and 2. */
const LARGEST_SCALED = 2;

export interface Entries {
  readonly A: CsrMatrix;
  readonly M: CsrMatrix;
}

export function diagonalMatrix(values: Float64Array, dtype: DType): CsrMatrix {
  return withType(fromDiagonal(values), dtype);
}

/** For a pencil in which neither is a function. */
export async function entriesOf({ problem, space, copies }: Pencil, context: WorkContext): Promise<Entries> {
  const { block: A } = await copies.A.localRows(context);
  if (copies.M) return { A, M: (await copies.M.localRows(context)).block };
  return { A, M: diagonalMatrix(problem.mask ?? new Float64Array(problem.rows).fill(1), space.dtype) };
}

/** Adds factor·M to some rows of K. Returns false if K lacks a place for an entry. */
function addInPlace(
  K: CsrMatrix,
  factor: number,
  { rowPtr, colIdx, values }: CsrMatrix,
  first: number,
  end: number,
): boolean {
  const [parts, places, sums] = [partsOf(K.dtype), K.colIdx, K.values];
  for (let i = first; i < end; i++) {
    for (let k = rowPtr[i], at = K.rowPtr[i], last = K.rowPtr[i + 1]; k < rowPtr[i + 1]; k++) {
      while (at < last && places[at] < colIdx[k]) at++;
      if (at === last || places[at] !== colIdx[k]) return false;
      sums[parts * at] += factor * values[parts * k];
      if (parts === 2) sums[2 * at + 1] += factor * values[2 * k + 1];
    }
  }
  return true;
}

/**
 * factor·(A − σM), which has one pattern for all shifts. That is mostly A's own, which takes a quarter of the time. Its
 * values are then in `into`.
 */
export function* shifted(
  { A, M }: Entries,
  shift: number,
  factor: number,
  into = zeros(A.dtype, A.colIdx.length),
): Steps<CsrMatrix> {
  const [K, parts] = [{ ...A, values: into }, partsOf(A.dtype)];
  for (const [first, end] of rowRangesOf(A.rowPtr, parts)) {
    setMultiple(K.values, factor, A.values, parts * A.rowPtr[first], parts * A.rowPtr[end]);
    if (!addInPlace(K, -shift * factor, M, first, end))
      return yield* adding(A, M, { alpha: factor, beta: -shift * factor });
    yield;
  }
  return K;
}

function setMultiple(to: Values, factor: number, values: Values, first: number, end: number): void {
  for (let k = first; k < end; k++) to[k] = factor * values[k];
}

/** Fills the scales of some rows, after those of the rows before them. Returns whether their diagonal is strong. */
function scaleRows(K: CsrMatrix, scales: Float64Array, first: number, end: number): boolean {
  const { rowPtr, colIdx, values } = K;
  const parts = partsOf(K.dtype);
  for (let i = first, scale = 1; i < end; i++) {
    const last = rowPtr[i + 1];
    let k = rowPtr[i];
    let largest = 0;
    for (; k < last && colIdx[k] < i; k++) {
      const size = (parts === 1 ? Math.abs(values[k]) : sizeAt(values, parts, k)) * scales[colIdx[k]];
      if (size > largest) largest = size;
    }
    const size = k < last && colIdx[k] === i ? Math.abs(values[parts * k]) : 0;
    if (!(size > 0 && size < Infinity)) return false;
    while (size * scale * scale >= 2) scale /= 2;
    while (size * scale * scale < 0.5) scale *= 2;
    if (largest * scale > LARGEST_SCALED) return false;
    scales[i] = scale;
  }
  return true;
}

/** Scales of a Hermitian K, if its diagonal is strong enough for an order that was chosen without its values. */
export function* diagonalScales(K: CsrMatrix): Steps<Scales | undefined> {
  const scales = new Float64Array(K.rows);
  for (const [first, end] of rowRangesOf(K.rowPtr, partsOf(K.dtype))) {
    if (!scaleRows(K, scales, first, end)) return undefined;
    yield;
  }
  return { rowScale: scales, columnScale: scales };
}
