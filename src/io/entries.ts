/** Collects the entries of a sparse matrix as a file lists them, and completes a matrix given by one triangle. */
import { compress, type Triplets } from '../matrix/compress.js';
import { partsOf, type Values } from '../matrix/dtype.js';
import { findEntry } from '../matrix/pattern.js';
import type { CsrMatrix } from '../matrix/types.js';
import { allocateValues, grown, nextCapacity } from './arrays.js';
import { parseError } from './errors.js';
import { checkShape } from './limits.js';
import type { Shape } from './reading.js';
import { regroup } from './regroup.js';
import type { Lines } from './text/lines.js';

/** What a file declares. All but `general` store one triangle. */
export type Symmetry = 'general' | 'symmetric' | 'skew-symmetric' | 'hermitian';

/** The real (0) or imaginary (1) part of an entry's mirror image. Negating never makes a negative zero. */
export function mirrored(value: number, part: number, symmetry: Symmetry): number {
  return symmetry === 'skew-symmetric' || (part === 1 && symmetry === 'hermitian') ? 0 - value : value;
}

/** Throws if a matrix that is declared to have a symmetry is not square. */
export function checkSquare({ rows, cols }: Shape, symmetry: Symmetry, lines: Lines): void {
  if (symmetry !== 'general' && rows !== cols) {
    throw lines.error(`a ${symmetry} matrix must be square, not ${rows} x ${cols}`);
  }
}

/** Throws unless an index, counted from 1, is in range. */
export function checkIndex(index: number, count: number, axis: 'row' | 'column', lines: Lines): void {
  if (index === 0) throw lines.error(`${axis} index 0 is out of range: indices start at 1 in this format`);
  if (index < 0 || index > count) throw lines.error(`${axis} index ${index} is out of range for ${count} ${axis}s`);
}

/** The error for an entry that a symmetric file stores with its mirror image. */
export function bothTriangles(i: number, j: number, symmetry: Symmetry): Error {
  return parseError(
    `entries (${i + 1}, ${j + 1}) and (${j + 1}, ${i + 1}) are both stored, but a ${symmetry} file holds ` +
      'one triangle; if it holds the whole matrix, declare it as general',
  );
}

/** Triplets, counted from 0, which a reader writes in place. */
export class Entries {
  rowIdx = new Int32Array(0);
  colIdx = new Int32Array(0);
  values: Values;
  count = 0;
  readonly #shape: Shape;
  readonly #symmetry: Symmetry;
  readonly #most: number;
  readonly #maxBytes: number;

  constructor({ dtype, rows, cols }: Shape, symmetry: Symmetry, declared: number, maxBytes: number) {
    this.#shape = { dtype, rows, cols };
    this.#symmetry = symmetry;
    this.#most = symmetry === 'general' ? declared : 2 * declared;
    this.#maxBytes = maxBytes;
    this.values = allocateValues(dtype, 0);
  }

  /** Makes room for `count` entries in all, which is no more than declared. */
  reserve(count: number): void {
    if (count <= this.rowIdx.length) return;
    const capacity = nextCapacity(count, this.#most);
    this.rowIdx = grown(this.rowIdx, capacity);
    this.colIdx = grown(this.colIdx, capacity);
    this.values = grown(this.values, capacity * partsOf(this.#shape.dtype));
  }

  #triplets(): Triplets {
    return {
      ...this.#shape,
      rowIdx: this.rowIdx.subarray(0, this.count),
      colIdx: this.colIdx.subarray(0, this.count),
      values: this.values.subarray(0, this.count * partsOf(this.#shape.dtype)),
    };
  }

  /** Entries may lie in either triangle, but mirroring one that is in both would double it. */
  #refuseBothTriangles(): void {
    const stored = compress(this.#triplets());
    for (let k = 0; k < this.count; k++) {
      const [i, j] = [this.rowIdx[k], this.colIdx[k]];
      if (i !== j && findEntry(stored, j, i) >= 0) throw bothTriangles(i, j, this.#symmetry);
    }
  }

  #mirror(): void {
    const stored = this.count;
    let [below, above] = [0, 0];
    for (let k = 0; k < stored; k++) {
      if (this.rowIdx[k] > this.colIdx[k]) below++;
      else if (this.rowIdx[k] < this.colIdx[k]) above++;
    }
    checkShape(this.#shape, this.#maxBytes, stored + below + above);
    if (below > 0 && above > 0) this.#refuseBothTriangles();
    this.reserve(stored + below + above);
    const { rowIdx, colIdx, values } = this;
    const parts = partsOf(this.#shape.dtype);
    for (let k = 0; k < stored; k++) {
      if (rowIdx[k] === colIdx[k]) continue;
      const at = this.count++;
      rowIdx[at] = colIdx[k];
      colIdx[at] = rowIdx[k];
      for (let part = 0; part < parts; part++) {
        values[at * parts + part] = mirrored(values[k * parts + part], part, this.#symmetry);
      }
    }
  }

  /** Throws if entry k, which the line taken last has completed, contradicts the symmetry. */
  checkDiagonal(k: number, lines: Lines): void {
    if (this.#symmetry !== 'skew-symmetric' || this.rowIdx[k] !== this.colIdx[k]) return;
    const parts = partsOf(this.#shape.dtype);
    if (this.values.subarray(k * parts, (k + 1) * parts).some((part) => part !== 0)) {
      throw lines.error('the diagonal of a skew-symmetric matrix must be zero');
    }
  }

  /** Uses the entries up. */
  toCsr(): CsrMatrix {
    if (this.#symmetry !== 'general') this.#mirror();
    return regroup(this.#triplets());
  }
}
