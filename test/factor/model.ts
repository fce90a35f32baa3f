/** Dense models in complex double precision, and seeded matrices to compare with them. */

import fc from 'fast-check';
import { fromTriplets } from '../../dist/matrix/construct.js';
import { type Complex, type DType, partsOf, type Values, zeros } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import type { CsrMatrix } from '../../dist/matrix/types.js';
import type { Factors } from '../../dist/preconditioners/factor/factors.js';
import { uniform } from '../support/random.js';

export type Dense = Complex[][];
export type Add = (i: number, j: number, re: number, im?: number) => void;

export { UNWATCHED as alive } from '../../dist/runtime/context.js';
export const EXACT = { dropTolerance: 0, maxFill: Infinity };
export const SHAPES = fc.record({ n: fc.integer({ min: 1, max: 40 }), perRow: fc.nat(12), seed: fc.nat(1e6) });

export const times = ([a, b]: Complex, [c, d]: Complex): Complex => [a * c - b * d, a * d + b * c];
export const minus = ([a, b]: Complex, [c, d]: Complex): Complex => [a - c, b - d];
export const over = (x: Complex, [c, d]: Complex) => times(x, [c / (c * c + d * d), -d / (c * c + d * d)]);
export const distance = (x: Complex, y: Complex) => Math.hypot(...minus(x, y));
export const range = (n: number) => Array.from({ length: n }, (_, i) => i);

/** A real type ignores the imaginary parts. */
export function build(dtype: DType, n: number, fill: (add: Add) => void): CsrMatrix {
  const [rowIdx, colIdx, values]: number[][] = [[], [], []];
  fill((i, j, re, im = 0) => {
    rowIdx.push(i);
    colIdx.push(j);
    values.push(...[re, im].slice(0, partsOf(dtype)));
  });
  return fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values, dtype });
}

/** Strictly diagonally dominant by rows, before any shuffle of its columns, so it is well conditioned. */
export function dominant(
  dtype: DType,
  { n, perRow, seed }: { n: number; perRow: number; seed: number },
  kind: 'plain' | 'hermitian' | 'shuffled' = 'plain',
): CsrMatrix {
  const next = uniform(seed);
  const column = range(n);
  for (let i = n - 1; kind === 'shuffled' && i > 0; i--) {
    const j = Math.floor(next() * (i + 1));
    [column[i], column[j]] = [column[j], column[i]];
  }
  return build(dtype, n, (add) => {
    for (const i of range(n)) {
      add(i, column[i], 1, kind === 'hermitian' ? 0 : next());
      for (const _ of range(perRow)) {
        const [j, re, im] = [Math.floor(next() * n), 2 * next() - 1, 2 * next() - 1];
        if (j === i) continue;
        add(i, column[j], re, im);
        add(i, column[i], Math.hypot(re, im));
        if (kind !== 'hermitian') continue;
        add(j, i, re, -im);
        add(j, j, Math.hypot(re, im));
      }
    }
  });
}

const at = (dtype: DType, x: Values, k: number): Complex =>
  partsOf(dtype) === 1 ? [x[k], 0] : [x[2 * k], x[2 * k + 1]];

export function entriesOf({ dtype, rows, rowPtr, colIdx, values }: CsrMatrix): [number, number, Complex][] {
  return range(rows).flatMap((i) =>
    range(rowPtr[i + 1] - rowPtr[i]).map((k) => [i, colIdx[rowPtr[i] + k], at(dtype, values, rowPtr[i] + k)]),
  ) as [number, number, Complex][];
}

export function toDense(A: CsrMatrix): Dense {
  const result: Dense = range(A.rows).map(() => range(A.rows).map(() => [0, 0]));
  for (const [i, j, value] of entriesOf(A)) result[i][j] = value;
  return result;
}

export function invert(B: Dense): Dense {
  const n = B.length;
  const rows = B.map((row, i) => [...row, ...range(n).map((j): Complex => [Number(i === j), 0])]);
  for (const c of range(n)) {
    rows.push(...rows.splice(c).sort((a, b) => Math.hypot(...b[c]) - Math.hypot(...a[c])));
    const pivotRow = rows[c].map((value) => over(value, rows[c][c]));
    for (const [i, row] of rows.entries()) {
      rows[i] = i === c ? pivotRow : row.map((value, j) => minus(value, times(row[c], pivotRow[j])));
    }
  }
  return rows.map((row) => row.slice(n));
}

export function solveWith(factors: Factors, r: Values): Values {
  const z = r.map(() => Number.NaN);
  atOnce(factors.solve(r, z));
  return z;
}

/** M⁻¹, column by column. */
export function inverseOf(factors: Factors, { dtype, rows }: CsrMatrix): Dense {
  const columns = range(rows).map((j) => {
    const unit = zeros(dtype, rows);
    unit[partsOf(dtype) * j] = 1;
    return solveWith(factors, unit);
  });
  return range(rows).map((i) => columns.map((column) => at(dtype, column, i)));
}

export function largestDifference(B: Dense, C: Dense): number {
  return Math.max(0, ...B.flatMap((row, i) => row.map((value, j) => distance(value, C[i][j]))));
}

export function product({ dtype, rows, rowPtr, colIdx, values }: CsrMatrix, x: Values): Float64Array {
  const parts = partsOf(dtype);
  const y = new Float64Array(parts * rows);
  for (let i = 0; i < rows; i++) {
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      const term = times(at(dtype, values, k), at(dtype, x, colIdx[k]));
      for (let part = 0; part < parts; part++) y[parts * i + part] += term[part];
    }
  }
  return y;
}

/** The true relative residual of Ax = A·1 after some steps of iterative refinement. */
export function refinedResidual(A: CsrMatrix, factors: Factors, steps = 1): number {
  const parts = partsOf(A.dtype);
  const ones = zeros(A.dtype, A.rows).map((_, k) => (k % parts ? 0 : 1));
  const b = product(A, ones);
  const largest = b.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const norm = (v: Values) => Math.sqrt(Float64Array.from(v).reduce((sum, value) => sum + (value / largest) ** 2, 0));
  let [x, r] = [b.map(() => 0), b];
  for (const _ of range(steps)) {
    const z = solveWith(
      factors,
      ones.map((_, k) => r[k]),
    );
    x = x.map((value, k) => value + z[k]);
    r = product(A, x).map((value, k) => b[k] - value);
  }
  return norm(r) / norm(b);
}

export function isFiniteOn(A: CsrMatrix, factors: Factors): boolean {
  return solveWith(factors, zeros(A.dtype, A.rows).fill(1)).every(Number.isFinite);
}

/** Row and column 0 are full. */
export function arrow(n: number): CsrMatrix {
  return build('f64', n, (add) => {
    add(0, 0, n);
    for (let i = 1; i < n; i++) {
      add(i, i, 3);
      add(0, i, 1);
      add(i, 0, 1);
    }
  });
}
