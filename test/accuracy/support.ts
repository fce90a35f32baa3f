/** Small systems with known answers, and checks of a result that share no code with the solvers. */
import { expect } from 'vitest';
import { type CsrMatrix, type DType, type SolveResult, transpose, type Values } from '../../dist/index.js';
import { arrayTypeOf, epsilonOf, isComplex, partsOf } from '../../dist/matrix/dtype.js';
import { type Entry, fromEntries, gridEdges, times } from '../direct/support.js';
import { product } from '../solve/systems.js';
import type { Target } from '../support/targets.js';

const ITERATIVE = ['cg', 'minres', 'bicgstab', 'gmres', 'lsqr'] as const;
export const DIRECT = ['direct', 'cholesky', 'ldl', 'lu'] as const;

/** `auto`, and every method that a back end has. */
export const methodsOn = (backend: Target) => ['auto', ...ITERATIVE, ...(backend === 'webgpu' ? [] : DIRECT)] as const;

export const tabulate = (length: number, entry: (i: number) => number) =>
  Float64Array.from({ length }, (_, i) => entry(i));

export function entriesOf({ rows, rowPtr, colIdx, values, dtype }: CsrMatrix): Entry[] {
  const [entries, parts] = [[] as Entry[], partsOf(dtype)];
  for (let i = 0; i < rows; i++) {
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++)
      entries.push([i, colIdx[k], values[parts * k], parts === 2 ? values[2 * k + 1] : 0]);
  }
  return entries;
}

/** diag(rows)·A·diag(columns) */
export function scaled(A: CsrMatrix, rows: (i: number) => number, columns: (j: number) => number = () => 1): CsrMatrix {
  const [entries, parts] = [entriesOf(A), partsOf(A.dtype)];
  const factor = ([i, j]: Entry) => rows(i) * columns(j);
  return { ...A, values: A.values.map((value, k) => value * factor(entries[Math.floor(k / parts)])) };
}

/** The graph Laplacian of a grid whose nodes are numbered from `first`. Its null space is the constants. */
export function gridLaplacian(sides: number[], first = 0): Entry[] {
  return gridEdges(...sides).flatMap(([p, q]): Entry[] => {
    const [i, j, weight] = [first + p, first + q, 1 + ((3 * p + q) % 5) / 4];
    return [
      [i, i, weight],
      [j, j, weight],
      [i, j, -weight],
      [j, i, -weight],
    ];
  });
}

/** A with the given rows replaced by those of `diagonal` times the identity, or with that added to them. */
export function withFixingRows(A: CsrMatrix, rows: number[], diagonal: number, kind: 'unit' | 'penalty'): CsrMatrix {
  const kept = entriesOf(A).filter(([i]) => kind === 'penalty' || !rows.includes(i));
  return fromEntries(A.rows, [...kept, ...rows.map((i): Entry => [i, i, diagonal])], A.dtype);
}

/** The b, in A's type, that x solves for. */
export function loadOf(A: CsrMatrix, x: Values, transposition?: 'transpose' | 'conjugate'): Values {
  return new (arrayTypeOf(A.dtype))(times(A, x, transposition));
}

export function withoutMean(x: ArrayLike<number>): Float64Array {
  const values = Float64Array.from(x);
  const mean = values.reduce((sum, value) => sum + value) / values.length;
  return values.map((value) => value - mean);
}

/** The largest |xᵢ − exactᵢ| / |exactᵢ|. */
export const entrywiseError = (x: ArrayLike<number>, exact: ArrayLike<number>) =>
  Float64Array.from(exact).reduce((most, value, i) => Math.max(most, Math.abs(x[i] / value - 1)), 0);

const sizeOf = (dtype: DType, vector: ArrayLike<number>, i: number) =>
  isComplex(dtype) ? Math.hypot(vector[2 * i], vector[2 * i + 1]) : Math.abs(vector[i]);

/** The largest |rᵢ| / (‖row i‖₁·‖x‖∞ + |bᵢ|). */
function backwardErrorOf(A: CsrMatrix, b: ArrayLike<number>, x: ArrayLike<number>): number {
  const wide = { ...A, dtype: isComplex(A.dtype) ? 'c128' : 'f64', values: Float64Array.from(A.values) } as const;
  const r = product(wide, x).map((value, k) => b[k] - value);
  const xLargest = tabulate(A.cols, (j) => sizeOf(A.dtype, x, j)).reduce((p, q) => Math.max(p, q), 0);
  const norms = new Float64Array(A.rows);
  for (const [i, , re, im] of entriesOf(A)) norms[i] += Math.hypot(re, im);
  return norms.reduce((most, norm, i) => {
    return Math.max(most, sizeOf(A.dtype, r, i) / (norm * xLargest + sizeOf(A.dtype, b, i)) || 0);
  }, 0);
}

/** x is finite, `backwardError` is that of x, and `converged`, `solved`, `status` and `advice` agree. */
export function expectConsistent(A: CsrMatrix, b: ArrayLike<number>, result: SolveResult): void {
  const { x, status, converged, solved, advice, backwardError, history, iterations } = result;
  expect(x.every(Number.isFinite)).toBe(true);
  expect(converged).toBe(status === 'converged');
  if (converged) expect(solved).toBe(true);
  else expect(advice).toEqual(expect.any(String));
  expect(history).toHaveLength(iterations + 1);
  const recomputed = backwardErrorOf(A, b, x);
  const rounding = 4 * Number.EPSILON + 16 * epsilonOf(A.dtype) * recomputed;
  expect(Math.abs(backwardError - recomputed), `backwardError is ${backwardError}`).toBeLessThanOrEqual(rounding);
}

/**
 * The x that minimizes ‖b − Ax‖, for a real A of full column rank. Householder QR with sorted rows and pivoted columns is
 * accurate whatever the rows' weights (Cox and Higham, 1998).
 */
export function denseFit(A: CsrMatrix, b: ArrayLike<number>): Float64Array {
  const n = A.cols;
  const M = Array.from(b, (value) => tabulate(n + 1, (j) => (j === n ? value : 0)));
  for (const [i, j, value] of entriesOf(A)) M[i][j] = value;
  const size = (row: Float64Array) => Math.hypot(...row.subarray(0, n));
  M.sort((p, q) => size(q) - size(p));
  const order = Array.from({ length: n }, (_, j) => j);
  for (let k = 0; k < n; k++) {
    const below = M.slice(k);
    const lengths = order.map((j, at) => (at < k ? -1 : Math.hypot(...below.map((row) => row[j]))));
    const best = lengths.indexOf(Math.max(...lengths));
    [order[k], order[best]] = [order[best], order[k]];
    const v = below.map((row) => row[order[k]] / lengths[best]);
    v[0] += v[0] < 0 ? -1 : 1;
    for (const j of [...order.slice(k), n]) {
      const share = below.reduce((sum, row, i) => sum + v[i] * row[j], 0) / Math.abs(v[0]);
      for (const [i, row] of below.entries()) row[j] -= share * v[i];
    }
  }
  const x = new Float64Array(n);
  for (let k = n - 1; k >= 0; k--)
    x[order[k]] = order.slice(k + 1).reduce((rest, j) => rest - M[k][j] * x[j], M[k][n]) / M[k][order[k]];
  return x;
}

export const transposed = (A: CsrMatrix) => transpose(A) as CsrMatrix;
