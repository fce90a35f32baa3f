/** Keeps some rows of a matrix as its entries stream by, for a process that must not hold them all. */
import { compress } from '../matrix/compress.js';
import { partsOf, type Values } from '../matrix/dtype.js';
import { findEntry } from '../matrix/pattern.js';
import type { RowRange } from '../matrix/rows.js';
import type { CsrMatrix } from '../matrix/types.js';
import { allocateValues, grown } from './arrays.js';
import { bothTriangles, mirrored, type Symmetry } from './entries.js';
import { checkShape } from './limits.js';
import type { Portion, Shape } from './reading.js';
import { regroup } from './regroup.js';

const FIRST_CAPACITY = 1024;

/** The kept rows, with all columns. */
export interface KeptRows extends CsrMatrix {
  /** The rows of the whole matrix. */
  readonly allRows: number;
}

/** Takes the stored entries in any order, and completes a matrix that is given by one triangle. */
export class RowFilter {
  readonly #shape: Shape;
  readonly #range: RowRange;
  readonly #symmetry: Symmetry;
  readonly #maxBytes: number;
  /** One row serves as a column. */
  readonly #transposes: boolean;
  #rowIdx = new Int32Array(0);
  /** A mirror image's is complemented. */
  #colIdx = new Int32Array(0);
  #values: Values;
  #count = 0;
  #hasBelow = false;
  #hasAbove = false;

  constructor({ dtype, rows, cols }: Shape, portion: Portion, symmetry: Symmetry = 'general') {
    this.#transposes = rows === 1 && cols > 1 && cols === portion.rows;
    this.#shape = this.#transposes ? { dtype, rows: cols, cols: 1 } : { dtype, rows, cols };
    this.#range = portion.keep(this.#shape.rows);
    this.#symmetry = symmetry;
    this.#maxBytes = portion.maxBytes;
    this.#values = allocateValues(dtype, 0);
    checkShape(this.#kept(), this.#maxBytes, 0);
  }

  /** Whether the entry or its mirror image is kept. */
  wants(i: number, j: number): boolean {
    return this.#keeps(this.#transposes ? j : i) || (this.#symmetry !== 'general' && this.#keeps(j));
  }

  /** Takes entry (i, j), which is value number `at` of `values`. */
  add(i: number, j: number, values: Values, at: number): void {
    if (this.#transposes) this.#push(j, i, values, at);
    else this.#push(i, j, values, at);
    if (this.#symmetry === 'general' || i === j) return;
    this.#push(j, ~i, values, at);
    if (i > j) this.#hasBelow = true;
    else this.#hasAbove = true;
  }

  /** The same for a dense matrix, whose zeros are no entries. */
  addUnlessZero(i: number, j: number, values: Values, at: number): void {
    const parts = partsOf(this.#shape.dtype);
    if (!Object.is(values[at * parts], 0) || !Object.is(values[(at + 1) * parts - 1], 0)) this.add(i, j, values, at);
  }

  /** Uses the entries up. */
  finish(): KeptRows {
    const [rowIdx, colIdx] = [this.#rowIdx.subarray(0, this.#count), this.#colIdx.subarray(0, this.#count)];
    const values = this.#values.subarray(0, this.#count * partsOf(this.#shape.dtype));
    if (this.#hasBelow && this.#hasAbove) this.#refuseBothTriangles(rowIdx, colIdx, values);
    for (let k = 0; k < colIdx.length; k++) if (colIdx[k] < 0) colIdx[k] = ~colIdx[k];
    return { ...regroup({ ...this.#kept(), rowIdx, colIdx, values }), allRows: this.#shape.rows };
  }

  #kept(): Shape {
    return { ...this.#shape, rows: this.#range.end - this.#range.start };
  }

  #keeps(row: number): boolean {
    return row >= this.#range.start && row < this.#range.end;
  }

  #push(row: number, column: number, values: Values, at: number): void {
    if (!this.#keeps(row)) return;
    const [k, parts] = [this.#count++, partsOf(this.#shape.dtype)];
    if (k === this.#rowIdx.length) this.#grow();
    this.#rowIdx[k] = row - this.#range.start;
    this.#colIdx[k] = column;
    for (let part = 0; part < parts; part++) {
      const value = values[at * parts + part];
      this.#values[k * parts + part] = column < 0 ? mirrored(value, part, this.#symmetry) : value;
    }
  }

  #grow(): void {
    checkShape(this.#kept(), this.#maxBytes, this.#count);
    const capacity = Math.max(FIRST_CAPACITY, Math.ceil(1.5 * this.#count));
    this.#rowIdx = grown(this.#rowIdx, capacity);
    this.#colIdx = grown(this.#colIdx, capacity);
    this.#values = grown(this.#values, capacity * partsOf(this.#shape.dtype));
  }

  #refuseBothTriangles(rowIdx: Int32Array, colIdx: Int32Array, values: Values): void {
    const all = compress({ ...this.#kept(), rowIdx, colIdx, values });
    colIdx.forEach((column, k) => {
      const isBoth = column >= 0 && findEntry(all, rowIdx[k], ~column) >= 0;
      if (isBoth) throw bothTriangles(rowIdx[k] + this.#range.start, column, this.#symmetry);
    });
  }
}
