/** The matrices A − σM on the host, which all have one pattern. */
import { rowRangesOf } from '../device/bands.js';
import type { Scales } from '../device/factors.js';
import { type DType, madeComplex, partsOf, zeros } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { sizeAt } from '../system/rows.js';

/** No entry of a definite matrix is larger than this once its diagonal is between 1/2 and 2. */
const LARGEST_SCALED = 2;

/** Upper bounds of the eigenvalues' sizes, and Gershgorin's bounds, which hold if M is diagonal. */
export interface Bounds {
  readonly lowest: number;
  readonly highest: number;
  /** The least and the largest size of a row of A over the diagonal of M, leaving out zeros. */
  readonly least: number;
  readonly most: number;
  /** The range of the diagonal of A. */
  readonly diagonals: readonly [number, number];
}

export function diagonalMatrix(entries: Float64Array, dtype: DType): CsrMatrix {
  const rows = entries.length;
  const rowPtr = new Int32Array(rows + 1).map((_, i) => i);
  const values = partsOf(dtype) === 2 ? madeComplex(entries, dtype) : entries;
  return { format: 'csr', dtype, rows, cols: rows, rowPtr, colIdx: rowPtr.subarray(0, rows), values };
}

export class ShiftedMatrices {
  readonly #A: CsrMatrix;
  readonly #M: CsrMatrix;
  /** The union of their patterns, with the whole diagonal. Its values are those of the last shift. */
  readonly #sum: CsrMatrix;
  /** Where each entry of A, of M and of the diagonal is in that. */
  readonly #places: readonly [Int32Array, Int32Array, Int32Array];

  /** The sums are of type `dtype`. */
  static *of(A: CsrMatrix, M: CsrMatrix, dtype: DType): Steps<ShiftedMatrices> {
    const { rows } = A;
    const [ofA, ofM, ofDiagonal] = [A.colIdx.length, M.colIdx.length, rows].map((length) => new Int32Array(length));
    const [rowPtr, colIdx] = [new Int32Array(rows + 1), new Int32Array(ofA.length + ofM.length + rows)];
    const merge = (first: number, end: number): void => {
      const [aPtr, aIdx, mPtr, mIdx] = [A.rowPtr, A.colIdx, M.rowPtr, M.colIdx];
      for (let i = first, at = rowPtr[first]; i < end; rowPtr[++i] = at) {
        for (let a = aPtr[i], m = mPtr[i], own = i; ; at++) {
          const inA = a < aPtr[i + 1] ? aIdx[a] : rows;
          const inM = m < mPtr[i + 1] ? mIdx[m] : rows;
          const j = Math.min(inA, inM, own);
          if (j === rows) break;
          colIdx[at] = j;
          if (j === inA) ofA[a++] = at;
          if (j === inM) ofM[m++] = at;
          if (j !== own) continue;
          ofDiagonal[i] = at;
          own = rows;
        }
      }
    };
    for (const [first, end] of rowRangesOf(A.rowPtr, 1)) yield merge(first, end);
    const sum = { ...A, dtype, rowPtr, colIdx: colIdx.subarray(0, rowPtr[rows]), values: zeros(dtype, rowPtr[rows]) };
    return new ShiftedMatrices(A, M, sum, [ofA, ofM, ofDiagonal]);
  }

  private constructor(A: CsrMatrix, M: CsrMatrix, sum: CsrMatrix, places: readonly [Int32Array, Int32Array, Int32Array]) {
    this.#A = A;
    this.#M = M;
    this.#sum = sum;
    this.#places = places;
  }

  /** αA + βM, which is good until the next call. */
  *sum(alpha: number, beta: number): Steps<CsrMatrix> {
    const { values, dtype } = this.#sum;
    const parts = partsOf(dtype);
    values.fill(0);
    for (const [k, factor] of [alpha, beta].entries()) {
      const [places, given] = [this.#places[k], [this.#A, this.#M][k].values];
      yield* inRanges(places.length, STEP_ELEMENTS, (from, to) => {
        for (let at = from; at < to; at++) values[parts * places[at]] += factor * given[parts * at];
        for (let at = from; parts === 2 && at < to; at++) values[2 * places[at] + 1] += factor * given[2 * at + 1];
      });
    }
    return this.#sum;
  }

  /** Scales of the last sum, if its diagonal is strong enough for an order that was chosen without its values. */
  *diagonalScales(): Steps<Scales | undefined> {
    const [{ rows, rowPtr, colIdx, values, dtype }, diagonal] = [this.#sum, this.#places[2]];
    const [parts, scales] = [partsOf(dtype), new Float64Array(rows)];
    const isStrong = (first: number, end: number): boolean => {
      for (let i = first, scale = 1; i < end; i++) {
        const size = Math.abs(values[parts * diagonal[i]]);
        if (!(size > 0 && size < Infinity)) return false;
        while (size * scale * scale >= 2) scale /= 2;
        while (size * scale * scale < 0.5) scale *= 2;
        scales[i] = scale;
        for (let k = rowPtr[i]; k < diagonal[i]; k++) {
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

  /** Over the rows that have mass. */
  *bounds(): Steps<Bounds> {
    const [{ rowPtr, colIdx, values, dtype }, M] = [this.#A, this.#M];
    const parts = partsOf(dtype);
    const found = { lowest: Infinity, highest: -Infinity, least: Infinity, most: 0, low: Infinity, high: -Infinity };
    const visit = (first: number, end: number): void => {
      for (let i = first; i < end; i++) {
        let mass = 0;
        for (let k = M.rowPtr[i]; k < M.rowPtr[i + 1]; k++) if (M.colIdx[k] === i) mass = M.values[partsOf(M.dtype) * k];
        if (mass === 0) continue;
        let centre = 0;
        let radius = 0;
        for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
          if (colIdx[k] === i) centre = values[parts * k] / mass;
          else radius += sizeAt(values, parts, k) / mass;
        }
        found.lowest = Math.min(found.lowest, centre - radius);
        found.highest = Math.max(found.highest, centre + radius);
        found.least = Math.min(found.least, Math.abs(centre) + radius || Infinity);
        found.most = Math.max(found.most, Math.abs(centre) + radius);
        found.low = Math.min(found.low, centre);
        found.high = Math.max(found.high, centre);
      }
    };
    for (const [first, end] of rowRangesOf(rowPtr, parts)) yield visit(first, end);
    const { low, high, ...bounds } = found;
    return { ...bounds, ...(found.most === 0 && { least: 1, most: 1 }), diagonals: [low, high] };
  }
}
