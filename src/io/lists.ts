/** Collect the numbers of a file that does not say beforehand how many it has, or whether they are complex. */

import type { Triplets } from '../matrix/compress.js';
import { madeComplex, partsOf } from '../matrix/dtype.js';
import { type CsrMatrix, type DenseMatrix, MAX_INDEX } from '../matrix/types.js';
import { grown, packedMatrix } from './arrays.js';
import { Entries, type Symmetry } from './entries.js';
import { checkBytes, checkShape } from './limits.js';
import type { Place } from './text/numbers.js';

const FIRST_CAPACITY = 256;
const GROWTH = 1.5;

/** Values in double precision. They become complex with the first that has an imaginary part, be it zero. */
export class ValueList {
  dtype: 'f64' | 'c128' = 'f64';
  count = 0;
  #values = new Float64Array(0);
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get values(): Float64Array {
    return this.#values.subarray(0, this.count * partsOf(this.dtype));
  }

  makeComplex(): void {
    if (this.dtype === 'c128') return;
    checkBytes('the values', 16 * this.count, this.#maxBytes);
    this.#values = madeComplex(this.values, 'c128') as Float64Array<ArrayBuffer>;
    this.dtype = 'c128';
  }

  push(real: number, imaginary?: number): void {
    if (imaginary !== undefined) this.makeComplex();
    const parts = this.dtype === 'f64' ? 1 : 2;
    const at = parts * this.count++;
    if (at === this.#values.length) {
      checkBytes('the values', 8 * at, this.#maxBytes);
      this.#values = grown(this.#values, parts * Math.max(FIRST_CAPACITY, Math.ceil(GROWTH * this.count)));
    }
    this.#values[at] = real;
    if (parts === 2) this.#values[at + 1] = imaginary ?? 0;
  }

  /** The values as the rows of a matrix. */
  toDense(cols: number, rows = cols && this.count / cols): DenseMatrix {
    return packedMatrix({ dtype: this.dtype, rows, cols }, this.values.slice(), 'row');
  }
}

/** An index as a file gives it, which must be a whole number from `least` up. */
export function indexOf(value: number, what: string, least: number, place: Place): number {
  if (Number.isInteger(value) && value >= least && value <= MAX_INDEX) return value;
  throw place.error(`the ${what} ${value} is not a whole number from ${least} to ${MAX_INDEX}`);
}

/** The entries of a sparse matrix, with the indices that the file gives them. */
export class EntryList {
  rowIdx = new Int32Array(0);
  colIdx = new Int32Array(0);
  /** The greatest indices. */
  lastRow = -1;
  lastColumn = -1;
  readonly #values: ValueList;
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#values = new ValueList(maxBytes);
    this.#maxBytes = maxBytes;
  }

  get count(): number {
    return this.#values.count;
  }

  push(i: number, j: number, real: number, imaginary?: number): void {
    const k = this.count;
    if (k === this.rowIdx.length) {
      checkBytes(`${k} entries`, 12 * k, this.#maxBytes);
      const capacity = Math.max(FIRST_CAPACITY, Math.ceil(GROWTH * k));
      this.rowIdx = grown(this.rowIdx, capacity);
      this.colIdx = grown(this.colIdx, capacity);
    }
    this.rowIdx[k] = i;
    this.colIdx[k] = j;
    if (i > this.lastRow) this.lastRow = i;
    if (j > this.lastColumn) this.lastColumn = j;
    this.#values.push(real, imaginary);
  }

  /** Drops a last entry that is a zero in the corner: MATLAB's way to give the size. */
  dropSizeMark(): void {
    const { values, dtype } = this.#values;
    const k = this.count - 1;
    const isCorner = this.rowIdx[k] === this.lastRow && this.colIdx[k] === this.lastColumn;
    if (isCorner && values.subarray(k * partsOf(dtype)).every((part) => part === 0)) this.#values.count--;
  }

  /** Replaces every index. */
  renumber(row: (index: number) => number, column = row): void {
    for (let k = 0; k < this.count; k++) {
      this.rowIdx[k] = row(this.rowIdx[k]);
      this.colIdx[k] = column(this.colIdx[k]);
    }
  }

  /** Views of the entries, which must by now be counted from 0 and lie within the shape. */
  triplets(rows: number, cols: number): Triplets {
    const { count, dtype, values } = this.#values;
    checkShape({ dtype, rows, cols }, this.#maxBytes, count);
    return {
      dtype,
      rows,
      cols,
      values,
      rowIdx: this.rowIdx.subarray(0, count),
      colIdx: this.colIdx.subarray(0, count),
    };
  }

  /** Uses the entries up. */
  toCsr(rows: number, cols: number, symmetry: Symmetry = 'general'): CsrMatrix {
    const { rowIdx, colIdx, values, ...shape } = this.triplets(rows, cols);
    const { count } = this;
    return Object.assign(new Entries(shape, symmetry, count, this.#maxBytes), {
      rowIdx,
      colIdx,
      values,
      count,
    }).toCsr();
  }
}
