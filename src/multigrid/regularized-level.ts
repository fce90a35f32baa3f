/**
 * Makes a singular level regular. Its rounding errors come from the Galerkin products, so a factorization cannot bound
 * them. Instead each null vector is found by a solve, and a row where it is large gets its size added to its diagonal.
 * The inverse is then a generalized inverse of the level, and as definite as that.
 */
import type { HostRows } from '../device/sparse-editing.js';
import type { Factors } from '../direct/factorization.js';
import { randomValues } from '../gallery/random.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';

/** In double precision. Every row has a diagonal entry, which is shifted from the start if it is rounding noise. */
export class RegularizedLevel {
  readonly A: CsrMatrix;
  readonly sizes: Float64Array;
  readonly #diagonals: Int32Array;
  readonly #noise: number;
  readonly #sign: number;

  constructor({ rowPtr, colIdx, values }: HostRows, given: Float64Array, noise: number) {
    const rows = given.length;
    const [starts, columns] = [new Int32Array(rows + 1), new Int32Array(colIdx.length + rows)];
    const entries = new Float64Array(columns.length);
    this.#diagonals = new Int32Array(rows);
    for (let i = 0, added = 0; i < rows; i++) {
      const end = rowPtr[i + 1];
      let right = rowPtr[i];
      while (right < end && colIdx[right] < i) right++;
      const lacks = Number(right === end || colIdx[right] > i);
      for (let k = rowPtr[i]; k < end; k++) {
        const at = k + added + (k < right ? 0 : lacks);
        columns[at] = colIdx[k];
        entries[at] = values[k];
      }
      columns[right + added] = i;
      this.#diagonals[i] = right + added;
      added += lacks;
      starts[i + 1] = end + added;
    }
    const arrays = { colIdx: columns.subarray(0, starts[rows]), values: entries.subarray(0, starts[rows]) };
    this.A = { format: 'csr', dtype: 'f64', rows, cols: rows, rowPtr: starts, ...arrays };
    const largest = given.reduce((most, size) => Math.max(most, size), 0);
    this.sizes = given.map((size) => size || largest);
    this.#noise = noise;
    this.#sign = this.#diagonals.reduce((sum, k) => sum + Math.sign(entries[k]), 0) < 0 ? -1 : 1;
    for (const [i, k] of this.#diagonals.entries())
      if (!(Math.abs(entries[k]) > noise * given[i])) this.shiftDiagonal(i);
  }

  shiftDiagonal(row: number): void {
    this.A.values[this.#diagonals[row]] += this.#sign * this.sizes[row];
  }

  /** For each row, the first of its connected part. */
  *parts(): Steps<Int32Array> {
    const { rows, rowPtr, colIdx, values } = this.A;
    const first = Int32Array.from({ length: rows }, (_, i) => i);
    const find = (row: number): number => {
      for (; first[row] !== row; row = first[row]) first[row] = first[first[row]];
      return row;
    };
    for (let i = 0; i < rows; i++) {
      for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
        const [one, other] = [find(i), find(colIdx[k])];
        if (values[k] !== 0) first[Math.max(one, other)] = Math.min(one, other);
      }
      if (i % 1024 === 0) yield;
    }
    return first.map((_, i) => find(i));
  }

  /** A row of each part in which the solution v for a random vector has a vᵀAv that is noise. */
  *singularRows(factors: Factors, parts: Int32Array): Steps<number[]> {
    const { rows } = this.A;
    const roots = this.sizes.map(Math.sqrt);
    const [b, v] = [randomValues('f64', rows, 1).map((value, i) => value * roots[i]), new Float64Array(rows)];
    yield* factors.solve(b, v);
    const [energies, squares, largest] = [new Float64Array(rows), new Float64Array(rows), parts.slice()];
    for (let i = 0; i < rows; i++) {
      energies[parts[i]] += v[i] * b[i];
      v[i] = Math.abs(v[i] * roots[i]);
      squares[parts[i]] += v[i] * v[i];
      if (v[i] > v[largest[parts[i]]]) largest[parts[i]] = i;
    }
    return [...largest.filter((_, i) => parts[i] === i && Math.abs(energies[i]) <= this.#noise * squares[i])];
  }
}
