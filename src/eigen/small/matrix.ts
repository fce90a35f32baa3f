/** The small dense matrices of an eigensolver: on the host, by columns, in double precision, real or complex. */
import type { Complex } from '../../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../matrix/steps.js';

export type Parts = 1 | 2;

export function range(from: number, to: number): number[] {
  const numbers: number[] = [];
  for (let k = from; k < to; k++) numbers.push(k);
  return numbers;
}

/** Σ conj(xᵢ)·yᵢ over `count` values from the given ones on. */
export function dot(parts: Parts, x: Float64Array, i: number, y: Float64Array, j: number, count: number): Complex {
  const end = (i + count) * parts;
  let re = 0;
  let odd = 0;
  let im = 0;
  let at = i * parts;
  let other = j * parts;
  // Two sums, since an addition must wait for the one before it.
  for (; at + 1 < end; at += 2, other += 2) {
    re += x[at] * y[other];
    odd += x[at + 1] * y[other + 1];
  }
  re += odd + (at < end ? x[at] * y[other] : 0);
  for (let k = 0; parts === 2 && k < 2 * count; k += 2) {
    im += x[2 * i + k] * y[2 * j + k + 1] - x[2 * i + k + 1] * y[2 * j + k];
  }
  return [re, im];
}

/** y += (re + i·im)·x, likewise. */
export function addMultiple(
  parts: Parts,
  y: Float64Array,
  j: number,
  re: number,
  im: number,
  x: Float64Array,
  i: number,
  count: number,
): void {
  const [end, shift] = [re === 0 ? 0 : (j + count) * parts, (i - j) * parts];
  let at = j * parts;
  // Node's engine does not unroll loops, and checks both arrays in each turn.
  for (; at + 3 < end; at += 4) {
    y[at] += re * x[at + shift];
    y[at + 1] += re * x[at + shift + 1];
    y[at + 2] += re * x[at + shift + 2];
    y[at + 3] += re * x[at + shift + 3];
  }
  for (; at < end; at++) y[at] += re * x[at + shift];
  for (let k = 0; im !== 0 && k < 2 * count; k += 2) {
    y[2 * j + k] -= im * x[2 * i + k + 1];
    y[2 * j + k + 1] += im * x[2 * i + k];
  }
}

/** y += Σ Aₖ·Bₖⱼ over the columns k of A from `first` on, where y starts at value `at`. Zeros in B cost nothing. */
export function addCombination(
  y: Float64Array,
  at: number,
  A: SmallMatrix,
  B: SmallMatrix,
  j: number,
  first = 0,
): void {
  const { parts, rows, cols, values: a } = A;
  const [b, column] = [B.values, j * B.rows];
  for (let k = first; k < cols; k++) {
    if (parts === 2 || k + 3 >= cols || b[column + k] === 0 || b[column + k + 1] === 0) {
      const re = B.re(k, j);
      if (parts === 2 || re !== 0) addMultiple(parts, y, at, re, B.im(k, j), a, k * rows, rows);
      continue;
    }
    // Four columns at a time take half the loads and stores.
    const b0 = b[column + k];
    const b1 = b[column + k + 1];
    const b2 = b[column + k + 2];
    const b3 = b[column + k + 3];
    for (let i = at, from = k * rows, end = at + rows; i < end; i++, from++) {
      y[i] += b0 * a[from] + b1 * a[from + rows] + (b2 * a[from + 2 * rows] + b3 * a[from + 3 * rows]);
    }
    k += 3;
  }
}

export class SmallMatrix {
  readonly parts: Parts;
  readonly rows: number;
  readonly cols: number;
  readonly values: Float64Array;

  constructor(parts: Parts, rows: number, cols: number, values: Float64Array = new Float64Array(parts * rows * cols)) {
    this.parts = parts;
    this.rows = rows;
    this.cols = cols;
    this.values = values;
  }

  static diagonal(parts: Parts, entries: readonly number[]): SmallMatrix {
    const D = new SmallMatrix(parts, entries.length, entries.length);
    for (const [k, entry] of entries.entries()) D.values[parts * k * (D.rows + 1)] = entry;
    return D;
  }

  static identity(parts: Parts, size: number): SmallMatrix {
    return SmallMatrix.diagonal(parts, new Array(size).fill(1));
  }

  /** Real entries, with signs and sizes that no symmetry shares. */
  static scrambled(parts: Parts, rows: number, cols: number): SmallMatrix {
    const C = new SmallMatrix(parts, rows, cols);
    for (let k = 0; k < rows * cols; k++) C.values[parts * k] = Math.sin((k + 1) ** 2);
    return C;
  }

  re(i: number, j: number): number {
    return this.values[this.parts * (i + j * this.rows)];
  }

  im(i: number, j: number): number {
    return this.parts === 1 ? 0 : this.values[2 * (i + j * this.rows) + 1];
  }

  largestPart(): number {
    let largest = 0;
    for (let k = 0; k < this.values.length; k++) largest = Math.max(largest, Math.abs(this.values[k]));
    return largest;
  }

  columnNorm(j: number): number {
    return Math.sqrt(dot(this.parts, this.values, j * this.rows, this.values, j * this.rows, this.rows)[0]);
  }

  /** A copy of the rows from `top` up to `bottom`, in the columns listed. */
  slice(top: number, bottom: number, columns: readonly number[] = range(0, this.cols)): SmallMatrix {
    const { parts, rows, values } = this;
    const part = new SmallMatrix(parts, bottom - top, columns.length);
    for (const [k, j] of columns.entries()) {
      part.values.set(values.subarray(parts * (j * rows + top), parts * (j * rows + bottom)), parts * k * part.rows);
    }
    return part;
  }

  columns(listed: readonly number[]): SmallMatrix {
    return this.slice(0, this.rows, listed);
  }

  someRows(listed: readonly number[]): SmallMatrix {
    return this.adjoint().columns(listed).adjoint();
  }

  /** Adds factor·B to the block that starts at (top, left). */
  add(B: SmallMatrix, factor = 1, top = 0, left = 0): this {
    for (let j = 0; j < B.cols; j++) {
      addMultiple(this.parts, this.values, (left + j) * this.rows + top, factor, 0, B.values, j * B.rows, B.rows);
    }
    return this;
  }

  /** A copy with more rows and columns, which hold zeros. */
  enlarged(rows: number, cols = this.cols): SmallMatrix {
    const [{ parts, values }, length, larger] = [this, this.parts * this.rows, new SmallMatrix(this.parts, rows, cols)];
    for (let j = 0; j < this.cols; j++)
      larger.values.set(values.subarray(j * length, (j + 1) * length), parts * j * rows);
    return larger;
  }

  /** A copy with each entry multiplied by a real factor. */
  scaled(factorOf: (i: number, j: number) => number): SmallMatrix {
    const { parts, rows, cols } = this;
    const values = this.values.slice();
    for (let j = 0, at = 0; j < cols; j++) {
      for (let i = 0; i < rows; i++) for (let part = 0; part < parts; part++) values[at++] *= factorOf(i, j);
    }
    return new SmallMatrix(parts, rows, cols, values);
  }

  adjoint(): SmallMatrix {
    const { parts, rows, cols } = this;
    const adjoint = new SmallMatrix(parts, cols, rows);
    for (let j = 0; j < cols; j++) {
      for (let i = 0; i < rows; i++) {
        adjoint.values[parts * (j + i * cols)] = this.re(i, j);
        if (parts === 2) adjoint.values[2 * (j + i * cols) + 1] = -this.im(i, j);
      }
    }
    return adjoint;
  }

  /** Zeros in B cost nothing. */
  *times(B: SmallMatrix): Steps<SmallMatrix> {
    const { parts, rows, values } = this;
    const C = new SmallMatrix(parts, rows, B.cols);
    yield* inRanges(B.cols, Math.ceil((4 * STEP_ELEMENTS) / (1 + values.length)), (from, to) => {
      for (let j = from; j < to; j++) addCombination(C.values, j * rows, this, B, j);
    });
    return C;
  }

  /** An orthonormal basis of the columns by Gram-Schmidt, twice over. A column that adds only rounding is left out. */
  *orthonormalColumns(): Steps<SmallMatrix> {
    const { parts, rows } = this;
    const Q = this.slice(0, rows);
    const kept: number[] = [];
    for (let j = 0; j < Q.cols; j++) {
      const before = Q.columnNorm(j);
      for (const k of [...kept, ...kept]) {
        const [re, im] = dot(parts, Q.values, k * rows, Q.values, j * rows, rows);
        addMultiple(parts, Q.values, j * rows, -re, -im, Q.values, k * rows, rows);
      }
      const after = Q.columnNorm(j);
      if (!(after > 1e-10 * before)) continue;
      for (let at = parts * j * rows; at < parts * (j + 1) * rows; at++) Q.values[at] /= after;
      kept.push(j);
      yield;
    }
    return Q.columns(kept);
  }
}

/** A above B. */
export function stacked(A: SmallMatrix, B: SmallMatrix): SmallMatrix {
  return A.enlarged(A.rows + B.rows).add(B, 1, A.rows);
}
