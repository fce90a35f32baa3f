/**
 * Powers of two that bring the largest entry of each row and column near 1. Many scalings do that, and some leave a
 * well-posed system nearly singular. So where it can, this one starts from the diagonal, which undoes a change of the
 * unknowns' units exactly, and then evens out what is left by Ruiz's iteration (2001).
 */
import { rowRangesOf } from '../device/bands.js';
import type { RowSizes } from '../device/survey.js';
import { type DType, maxExponentOf, partsOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { type Communicator, gather } from './communicator.js';
import { type LocalRows, piecesOfRows, sizeAt } from './rows.js';
import { ALIKE, type Scales } from './transformation.js';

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

/** The largest scaled entry of each row and column. With `ofLarger`, an entry counts only for its larger scale. */
function* maximaOf(pieces: readonly CsrMatrix[], { rows, columns }: Scales, ofLarger: boolean): Steps<Scales> {
  const [ofRow, ofColumn] = [new Float64Array(rows.length), new Float64Array(columns.length)];
  for (const { rowPtr, colIdx, values, dtype } of pieces) {
    const parts = partsOf(dtype);
    const visit = (first: number, end: number): void => {
      for (let i = first; i < end; i++) {
        let largest = ofRow[i];
        for (let k = rowPtr[i], last = rowPtr[i + 1], scale = rows[i]; k < last; k++) {
          const j = colIdx[k];
          const size = scale * sizeAt(values, parts, k) * columns[j];
          if (size > largest && (!ofLarger || scale >= columns[j])) largest = size;
          if (size > ofColumn[j] && (!ofLarger || scale <= columns[j])) ofColumn[j] = size;
        }
        ofRow[i] = largest;
      }
    };
    for (const [first, end] of rowRangesOf(rowPtr, parts)) yield visit(first, end);
  }
  return { rows: ofRow, columns: ofColumn };
}

class Equilibration {
  readonly #pieces: readonly CsrMatrix[];
  readonly #sizes: RowSizes;
  readonly #own: number;
  readonly #dtype: DType;
  readonly #communicator: Communicator | undefined;
  readonly #context: WorkContext;

  constructor(rows: LocalRows, sizes: RowSizes, communicator: Communicator | undefined, context: WorkContext) {
    this.#pieces = piecesOfRows(rows);
    this.#sizes = sizes;
    this.#own = rows.block.rows;
    this.#dtype = rows.block.dtype;
    this.#communicator = communicator;
    this.#context = context;
  }

  /** A power of two for each index, or 1 where `scale` gives no positive number. */
  async #powers(scale: (i: number) => number): Promise<Float64Array> {
    const powers = new Float64Array(this.#sizes.rows.length);
    for (let i = 0; i < this.#own; i++) {
      const value = scale(i);
      powers[i] = value > 0 && value < Infinity ? nearestPower(value, this.#dtype) : 1;
    }
    await this.#communicator?.share(powers);
    return powers;
  }

  #maxima(rows: Float64Array, columns: Float64Array, ofLarger = false): Promise<Scales> {
    return inTurns(maximaOf(this.#pieces, { rows, columns }, ofLarger), this.#context);
  }

  async #total(term: (i: number) => number): Promise<number> {
    let sum = 0;
    for (let i = 0; i < this.#own; i++) sum += term(i);
    return (await gather(this.#communicator, sum)).reduce((whole, part) => whole + part);
  }

  async symmetric(): Promise<Scales> {
    const { diagonals, rows: sizes } = this.#sizes;
    // A missing diagonal entry is taken for a tiny one, so that its neighbours decide its scale.
    let scales = await this.#powers((i) => 1 / Math.sqrt(diagonals[i] || Number.EPSILON ** 2 * sizes[i]));
    for (let sweep = 0; sweep <= MOST_SWEEPS; sweep++) {
      // Where an entry is too large at first, a small diagonal entry is the cause, and its index alone gives way.
      const { rows, columns } = await this.#maxima(scales, scales, sweep === 0);
      const sizeOf = (i: number): number => Math.max(rows[i], columns[i]);
      const isOff = (i: number): boolean => sizeOf(i) > NEAR || (sweep > 0 && sizeOf(i) > 0 && sizeOf(i) < 1 / NEAR);
      if ((await this.#total((i) => Number(isOff(i)))) === 0 && sweep > 0) break;
      const before = scales;
      scales = await this.#powers((i) => before[i] / (!isOff(i) ? 1 : sweep === 0 ? sizeOf(i) : Math.sqrt(sizeOf(i))));
    }
    return { rows: scales, columns: scales };
  }

  /** Scales the rows, and then those columns that are still far too small. The other way round if not `rowsFirst`. */
  async oneSided(rowsFirst: boolean): Promise<Scales> {
    const ones = await this.#powers(() => 1);
    const sizes = rowsFirst ? this.#sizes.rows : (await this.#maxima(ones, ones)).columns;
    const first = await this.#powers((i) => 1 / sizes[i]);
    const left = rowsFirst ? (await this.#maxima(first, ones)).columns : (await this.#maxima(ones, first)).rows;
    const second = await this.#powers((i) => (left[i] < 1 / NEAR ? 1 / left[i] : 1));
    return rowsFirst ? { rows: first, columns: second } : { rows: second, columns: first };
  }

  /** How many bits the scaled diagonal entries are weak by, in all. It shows rows that one large column has taken over. */
  weakness({ rows, columns }: Scales): Promise<number> {
    const { diagonals } = this.#sizes;
    return this.#total((i) => {
      const share = (rows[i] * diagonals[i] * columns[i]) / WEAK_DIAGONAL;
      return share > 0 && share < 1 ? Math.ceil(-Math.log2(share)) : 0;
    });
  }

  /** Whether the scales of the rows and columns that have entries are alike, so that they would change nothing. */
  async areAlike({ rows, columns }: Scales): Promise<boolean> {
    const extremes = [0, Infinity, 0, Infinity];
    for (let i = 0; i < this.#own; i++) {
      if (this.#sizes.rows[i] === 0) continue;
      [extremes[0], extremes[1]] = [Math.max(extremes[0], rows[i]), Math.min(extremes[1], rows[i])];
      [extremes[2], extremes[3]] = [Math.max(extremes[2], columns[i]), Math.min(extremes[3], columns[i])];
    }
    const all = await gather(this.#communicator, extremes);
    const spread = (at: number): number =>
      Math.max(...all.map((one) => one[at])) / Math.min(...all.map((one) => one[at + 1]));
    return spread(0) * spread(2) <= ALIKE;
  }
}

/** The scales that suit a definite matrix. They need none of its other entries. */
export function diagonalScales({ diagonals }: RowSizes, dtype: DType): Scales {
  const scales = diagonals.map((size) => (size > 0 ? nearestPower(1 / Math.sqrt(size), dtype) : 1));
  return { rows: scales, columns: scales };
}

/** The scales of a square matrix with the given sizes, unless they are all alike. */
export async function equilibrate(
  rows: LocalRows,
  sizes: RowSizes,
  isHermitian: boolean,
  communicator: Communicator | undefined,
  context: WorkContext,
): Promise<Scales | undefined> {
  const work = new Equilibration(rows, sizes, communicator, context);
  let best = await (isHermitian ? work.symmetric() : work.oneSided(true));
  if (!isHermitian) {
    let weakness = await work.weakness(best);
    for (const other of [() => work.symmetric(), () => work.oneSided(false)]) {
      if (weakness === 0) break;
      const scales = await other();
      const found = await work.weakness(scales);
      if (2 * found < weakness) [best, weakness] = [scales, found];
    }
  }
  return (await work.areAlike(best)) ? undefined : best;
}

/** The equilibrated matrix, which shares the pattern. */
export function* scaledBy(A: CsrMatrix, { rows, columns }: Scales): Steps<CsrMatrix> {
  const [{ rowPtr, colIdx }, parts] = [A, partsOf(A.dtype)];
  const values = A.values.slice();
  const scale = (first: number, end: number): void => {
    for (let i = first; i < end; i++) {
      for (let k = parts * rowPtr[i], last = parts * rowPtr[i + 1]; k < last; k++) {
        values[k] = rows[i] * values[k] * columns[colIdx[parts === 1 ? k : k >> 1]];
      }
    }
  };
  for (const [first, end] of rowRangesOf(rowPtr, parts)) yield scale(first, end);
  return { ...A, values };
}
