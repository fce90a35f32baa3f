/** What the entries of A and M on the host say about the matrices A − σM. */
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

/** Of the rows of A that have mass, each over its entry on the diagonal of M. */
export interface Bounds {
  /** Gershgorin's bounds, which hold if M is diagonal. */
  lowest: number;
  highest: number;
  /** The least and the largest size of a row that is not empty. */
  least: number;
  most: number;
  lowestDiagonal: number;
  highestDiagonal: number;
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

/** factor·(A − σM), which has one pattern for all shifts. That is mostly A's own, which takes a quarter of the time. */
export function* shifted({ A, M }: Entries, shift: number, factor: number): Steps<CsrMatrix> {
  const [K, parts] = [{ ...A, values: zeros(A.dtype, A.colIdx.length) }, partsOf(A.dtype)];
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

function realDiagonal({ rowPtr, colIdx, values }: CsrMatrix, parts: number, i: number): number {
  for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) if (colIdx[k] === i) return values[parts * k];
  return 0;
}

/** Scales of a Hermitian K, if its diagonal is strong enough for an order that was chosen without its values. */
export function* diagonalScales(K: CsrMatrix): Steps<Scales | undefined> {
  const { rows, rowPtr, colIdx, values, dtype } = K;
  const [parts, scales] = [partsOf(dtype), new Float64Array(rows)];
  const isStrong = (first: number, end: number): boolean => {
    for (let i = first, scale = 1; i < end; i++) {
      const size = Math.abs(realDiagonal(K, parts, i));
      if (!(size > 0 && size < Infinity)) return false;
      while (size * scale * scale >= 2) scale /= 2;
      while (size * scale * scale < 0.5) scale *= 2;
      scales[i] = scale;
      for (let k = rowPtr[i]; colIdx[k] < i; k++) {
        if (sizeAt(values, parts, k) * scale * scales[colIdx[k]] > LARGEST_SCALED) return false;
      }
    }
    return true;
  };
  for (const [first, end] of rowRangesOf(rowPtr, parts)) {
    if (!isStrong(first, end)) return undefined;
    yield;
  }
  return { rowScale: scales, columnScale: scales };
}

export function* boundsOf({ A, M }: Entries): Steps<Bounds> {
  const [{ rowPtr, colIdx, values }, parts] = [A, partsOf(A.dtype)];
  const found: Bounds = {
    lowest: Infinity,
    highest: -Infinity,
    least: Infinity,
    most: 0,
    lowestDiagonal: Infinity,
    highestDiagonal: -Infinity,
  };
  const visit = (first: number, end: number): void => {
    for (let i = first; i < end; i++) {
      const mass = realDiagonal(M, parts, i);
      if (mass === 0) continue;
      let centre = 0;
      let radius = 0;
      for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
        if (colIdx[k] === i) centre = values[parts * k] / mass;
        else radius += sizeAt(values, parts, k);
      }
      radius /= mass;
      found.lowest = Math.min(found.lowest, centre - radius);
      found.highest = Math.max(found.highest, centre + radius);
      found.least = Math.min(found.least, Math.abs(centre) + radius || Infinity);
      found.most = Math.max(found.most, Math.abs(centre) + radius);
      found.lowestDiagonal = Math.min(found.lowestDiagonal, centre);
      found.highestDiagonal = Math.max(found.highestDiagonal, centre);
    }
  };
  for (const [first, end] of rowRangesOf(rowPtr, parts)) yield visit(first, end);
  return found.most > 0 ? found : { ...found, least: 1, most: 1 };
}
