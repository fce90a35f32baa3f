/** Some consecutive rows of a matrix, as one of several processes holds them. */
import { partsOf, type Values, zeros } from './dtype.js';
import type { CsrMatrix } from './types.js';

/** The rows from `start` up to `end`, which is left out. */
export interface RowRange {
  readonly start: number;
  readonly end: number;
}

/** Chooses the rows to keep, once their number is known. A matrix may come in groups of `unit` rows. */
export type Keep = (rows: number, unit?: number) => RowRange;

/** The whole matrix. */
export const keepAll: Keep = (rows) => ({ start: 0, end: rows });

/** Share number `index` of `count` nearly equal ones, each a whole number of units but for the matrix's end. */
export function shareOf(rows: number, index: number, count: number, unit = 1): RowRange {
  const units = Math.ceil(rows / unit);
  const boundary = (k: number): number =>
    Math.min(rows, unit * (k * Math.floor(units / count) + Math.min(k, units % count)));
  return { start: boundary(index), end: boundary(index + 1) };
}

/** The place of the last element of an ascending list that is at most `value`, or −1. */
export function placeIn(ascending: ArrayLike<number>, value: number): number {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ascending[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function sumOfRow({ dtype, rowPtr, values }: CsrMatrix, i: number, part: number): number {
  const parts = partsOf(dtype);
  let sum = 0;
  for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) sum += values[k * parts + part];
  return sum;
}

/** A·1, summed in double precision. The rows listed in `boundary` go on in those of `coupling`. */
export function rowSums(A: CsrMatrix, rest?: { readonly boundary: Int32Array; readonly coupling: CsrMatrix }): Values {
  const parts = partsOf(A.dtype);
  const sums = zeros(A.dtype, A.rows);
  for (let i = 0, next = 0; i < A.rows; i++) {
    const coupling = rest?.boundary[next] === i ? rest.coupling : undefined;
    for (let part = 0; part < parts; part++) {
      sums[i * parts + part] = sumOfRow(A, i, part) + (coupling ? sumOfRow(coupling, next, part) : 0);
    }
    if (coupling) next++;
  }
  return sums;
}

/** Up to `most` numbers below `count`. The golden ratio spreads them evenly, and in step with no grid. */
export function sampleOf(count: number, most: number): number[] {
  return Array.from({ length: Math.min(count, most) }, (_, k) => Math.floor(((k * 0.618_033_988_749) % 1) * count));
}
