/**
 * Powers of two that bring the largest entry of each row and column near 1. Many scalings do that, and some leave a
 * well-posed system nearly singular. So where it can, this one starts from the diagonal, which undoes a change of the
 * unknowns' units exactly, and then evens out what is left by Ruiz's iteration (2001).
 */

import { rowRangesOf } from '../device/bands.js';
import type { Scales, Side } from '../device/entry-passes.js';
import type { RowSizes } from '../device/survey.js';
import { type DType, maxExponentOf, partsOf, type Values } from '../matrix/dtype.js';
import { recycled, recycledZeros } from '../matrix/recycling.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { eachInTurns } from '../runtime/event-loop.js';
import { type Communicator, gather } from './communicator.js';
import { type LocalRows, piecesOfRows, sizeAt } from './rows.js';
import { ALIKE } from './transformation.js';

/** A row or column within this factor of 1 is left alone. Scales that are powers of two can do no better. */
const NEAR = 4;

/** Each sweep halves the exponents, of which there are 2,100 at most. */
const MOST_SWEEPS = 12;

/** A scaled diagonal entry counts against a scaling by as many bits as it is smaller than this. */
const WEAK_DIAGONAL = 2 ** -8;

const BITS = new DataView(new ArrayBuffer(8));

/** The power of two that is nearest to a positive number, within the type's range. */
export function nearestPower(value: number, dtype: DType): number {
  const limit = maxExponentOf(dtype);
  BITS.setFloat64(0, value * Math.SQRT2);
  BITS.setUint32(0, Math.max(1023 - limit, Math.min(BITS.getUint16(0) >> 4, 1023 + limit)) << 20);
  BITS.setUint32(4, 0);
  return BITS.getFloat64(0);
}

/** Raises `maxima` to the largest scaled entries of some rows. With `ofLarger`, an entry counts only for its larger scale. */
type Raise = (
  A: CsrMatrix,
  scales: Scales,
  ofLarger: boolean,
  maxima: Float64Array,
  first: number,
  end: number,
) => void;

const byRows: Raise = ({ rowPtr, colIdx, values, dtype }, { rows, columns }, ofLarger, maxima, first, end) => {
  const parts = partsOf(dtype);
  for (let i = first; i < end; i++) {
    const scale = rows[i];
    const most = ofLarger ? scale : Infinity;
    let largest = maxima[i];
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
      const other = columns[colIdx[k]];
      const size = scale * (parts === 1 ? Math.abs(values[k]) : sizeAt(values, parts, k)) * other;
      if (size > largest && other <= most) largest = size;
    }
    maxima[i] = largest;
  }
};

const byColumns: Raise = ({ rowPtr, colIdx, values, dtype }, { rows, columns }, ofLarger, maxima, first, end) => {
  const parts = partsOf(dtype);
  for (let i = first; i < end; i++) {
    const scale = rows[i];
    const least = ofLarger ? scale : 0;
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
      const j = colIdx[k];
      const size = scale * (parts === 1 ? Math.abs(values[k]) : sizeAt(values, parts, k)) * columns[j];
      if (size > maxima[j] && columns[j] >= least) maxima[j] = size;
    }
  }
};

/** The pass that a scaling is found by. */
export type Largest = (sides: readonly Side[], scales: Scales, ofLarger: boolean, into: Float64Array) => Promise<void>;

/** That pass on the host. */
export function largestOf(rows: LocalRows, context: WorkContext): Largest {
  return async (sides, scales, ofLarger, maxima) => {
    maxima.fill(0);
    for (const side of sides) {
      for (const A of piecesOfRows(rows)) {
        await eachInTurns(rowRangesOf(A.rowPtr, partsOf(A.dtype)), context, ([first, end]) =>
          (side === 'rows' ? byRows : byColumns)(A, scales, ofLarger, maxima, first, end),
        );
      }
    }
  };
}

/** A power of two near a positive number, and otherwise 1. */
function powerNear(value: number, dtype: DType): number {
  return value > 0 && value < Infinity ? nearestPower(value, dtype) : 1;
}

/** One step of Ruiz's iteration for the first `count` scales. Returns how many were not yet near enough. */
function rescale(scales: Float64Array, sizes: Float64Array, count: number, isFirst: boolean, dtype: DType): number {
  let changed = 0;
  for (let i = 0; i < count; i++) {
    const size = sizes[i];
    if (!(size > NEAR || (!isFirst && size > 0 && size < 1 / NEAR))) continue;
    scales[i] = powerNear(scales[i] / (isFirst ? size : Math.sqrt(size)), dtype);
    changed++;
  }
  return changed;
}

/** Sets the first `count` scales so that they bring the sizes under `below` to 1. */
function invert(scales: Float64Array, sizes: Float64Array, count: number, below: number, dtype: DType): void {
  for (let i = 0; i < count; i++) if (sizes[i] < below) scales[i] = powerNear(1 / sizes[i], dtype);
}

/** A missing diagonal entry is taken for a tiny one, so that its neighbours decide its scale. */
function scalesFromDiagonal({ diagonals, rows }: RowSizes, count: number, dtype: DType): Float64Array {
  const scales = recycled(Float64Array, rows.length);
  for (let i = 0; i < count; i++) {
    scales[i] = powerNear(1 / Math.sqrt(diagonals[i] > 0 ? diagonals[i] : Number.EPSILON ** 2 * rows[i]), dtype);
  }
  return scales;
}

function weakBitsOf({ rows, columns }: Scales, diagonals: Float64Array, count: number): number {
  let bits = 0;
  for (let i = 0; i < count; i++) {
    const share = (rows[i] * diagonals[i] * columns[i]) / WEAK_DIAGONAL;
    if (share > 0 && share < 1) bits += Math.ceil(-Math.log2(share));
  }
  return bits;
}

/** The largest and the least of the first `count` scales whose rows have entries. */
function extremesOf(scales: Float64Array, rowSizes: Float64Array, count: number): number[] {
  let most = 0;
  let least = Infinity;
  for (let i = 0; i < count; i++) {
    if (rowSizes[i] === 0) continue;
    if (scales[i] > most) most = scales[i];
    if (scales[i] < least) least = scales[i];
  }
  return [most, least];
}

/** The matrix to be scaled. `rows` counts this process's own. */
interface Scaled {
  readonly rows: number;
  readonly dtype: DType;
  readonly sizes: RowSizes;
  readonly largest: Largest;
  readonly communicator: Communicator | undefined;
}

class Equilibration {
  readonly #pass: Largest;
  readonly #sizes: RowSizes;
  readonly #maxima: Float64Array;
  readonly #own: number;
  readonly #dtype: DType;
  readonly #communicator: Communicator | undefined;

  constructor({ rows, dtype, sizes, largest, communicator }: Scaled) {
    this.#pass = largest;
    this.#sizes = sizes;
    this.#maxima = recycled(Float64Array, sizes.rows.length);
    this.#own = rows;
    this.#dtype = dtype;
    this.#communicator = communicator;
  }

  /** The largest scaled entry for each index, in its row or column or both. The next call overwrites them. */
  async #largest(sides: readonly Side[], scales: Scales, ofLarger = false): Promise<Float64Array> {
    await this.#pass(sides, scales, ofLarger, this.#maxima);
    return this.#maxima;
  }

  async #total(own: number): Promise<number> {
    return (await gather(this.#communicator, own)).reduce((whole, part) => whole + part);
  }

  /** The columns of a Hermitian matrix have the sizes of its rows. */
  async symmetric(isHermitian: boolean): Promise<Scales> {
    const powers = scalesFromDiagonal(this.#sizes, this.#own, this.#dtype);
    const scales = { rows: powers, columns: powers };
    await this.#communicator?.share(powers);
    for (let sweep = 0; sweep <= MOST_SWEEPS; sweep++) {
      // Where an entry is too large at first, a small diagonal entry is the cause, and only its index is rescaled.
      const sizes = await this.#largest(isHermitian ? ['rows'] : ['rows', 'columns'], scales, sweep === 0);
      const changed = await this.#total(rescale(powers, sizes, this.#own, sweep === 0, this.#dtype));
      if (changed === 0 && sweep > 0) break;
      await this.#communicator?.share(powers);
    }
    return scales;
  }

  /** Scales the rows, and then those columns that are still far too small. The other way round if not `rowsFirst`. */
  async oneSided(rowsFirst: boolean): Promise<Scales> {
    const ones = (): Float64Array => recycled(Float64Array, this.#maxima.length).fill(1);
    const [first, second] = [ones(), ones()];
    const scales = rowsFirst ? { rows: first, columns: second } : { rows: second, columns: first };
    const sizes = rowsFirst ? this.#sizes.rows : await this.#largest(['columns'], scales);
    invert(first, sizes, this.#own, Infinity, this.#dtype);
    await this.#communicator?.share(first);
    invert(second, await this.#largest([rowsFirst ? 'columns' : 'rows'], scales), this.#own, 1 / NEAR, this.#dtype);
    await this.#communicator?.share(second);
    return scales;
  }

  /** How many bits the scaled diagonal entries are weak by, in all. It shows rows that one large column has taken over. */
  weakness(scales: Scales): Promise<number> {
    return this.#total(weakBitsOf(scales, this.#sizes.diagonals, this.#own));
  }

  /** Whether the scales of the rows and columns that have entries are alike, so that they would change nothing. */
  async areAlike({ rows, columns }: Scales): Promise<boolean> {
    const extremes = [rows, columns].flatMap((scales) => extremesOf(scales, this.#sizes.rows, this.#own));
    const all = await gather(this.#communicator, extremes);
    const spread = (at: number): number =>
      Math.max(...all.map((one) => one[at])) / Math.min(...all.map((one) => one[at + 1]));
    return spread(0) * spread(2) <= ALIKE;
  }
}

/** The scales that suit a definite matrix. They need none of its other entries. */
export function diagonalScales({ diagonals }: RowSizes, dtype: DType): Scales {
  const scales = recycled(Float64Array, diagonals.length);
  for (let i = 0; i < scales.length; i++) scales[i] = powerNear(1 / Math.sqrt(diagonals[i]), dtype);
  return { rows: scales, columns: scales };
}

/** The scales of a square matrix, unless they are all alike. */
export async function equilibrate(A: Scaled, isHermitian: boolean): Promise<Scales | undefined> {
  const work = new Equilibration(A);
  let best = await (isHermitian ? work.symmetric(true) : work.oneSided(true));
  if (!isHermitian) {
    let weakness = await work.weakness(best);
    for (const other of [() => work.symmetric(false), () => work.oneSided(false)]) {
      if (weakness === 0) break;
      const scales = await other();
      const found = await work.weakness(scales);
      if (2 * found < weakness) [best, weakness] = [scales, found];
    }
  }
  return (await work.areAlike(best)) ? undefined : best;
}

function scaleRows(A: CsrMatrix, { rows, columns }: Scales, scaled: Values, first: number, end: number): void {
  const { rowPtr, colIdx, values } = A;
  const shift = partsOf(A.dtype) - 1;
  for (let i = first; i < end; i++) {
    for (let k = rowPtr[i] << shift, last = rowPtr[i + 1] << shift, scale = rows[i]; k < last; k++) {
      scaled[k] = scale * values[k] * columns[colIdx[k >> shift]];
    }
  }
}

/** The equilibrated matrix, which shares the pattern. */
export function* scaledBy(A: CsrMatrix, scales: Scales): Steps<CsrMatrix> {
  const values = recycledZeros(A.dtype, A.colIdx.length);
  for (const [first, end] of rowRangesOf(A.rowPtr, partsOf(A.dtype))) yield scaleRows(A, scales, values, first, end);
  return { ...A, values };
}
