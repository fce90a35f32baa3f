/** Systems to solve, the ways to solve them, and an independent judge of the results. */

import { describe, expect } from 'vitest';
import { type CsrMatrix, type DType, fromTriplets, type Matrix, type SolveResult } from '../../dist/index.js';
import { epsilonOf, isComplex, partsOf, type Values, zeros } from '../../dist/matrix/dtype.js';
import { times } from '../conformance/reference/products.js';
import { Numbers } from '../conformance/reference/sums.js';
import { uniform } from '../support/random.js';
import type { Target } from '../support/targets.js';
import { describeAtLength } from './precision.js';

/** Options that choose CG with Jacobi, a back end, and one of its paths. */
export interface Route {
  readonly method: 'cg';
  readonly preconditioner: 'jacobi';
  readonly backend: Target;
  readonly onChip: boolean;
}

export const pathOf = ({ onChip }: Route) => (onChip ? 'on-chip' : 'streaming');

/** Declares a suite for each back end, and on CUDA for both paths. */
export function describeRoutes(title: string, body: (route: Route) => void, declare = describeAtLength): void {
  declare(title, (backend) => {
    for (const onChip of backend === 'cuda' ? [true, false] : [false]) {
      const route = { method: 'cg', preconditioner: 'jacobi', backend, onChip } as const;
      describe(pathOf(route), () => body(route));
    }
  });
}

interface NetworkOptions {
  /** Added to the diagonal. The smaller it is, the more iterations CG takes. */
  readonly shift?: number;
  /** The weights lie between 1 and this. */
  readonly contrast?: number;
  /** A node is joined to those that come this many places after it. */
  readonly reach?: readonly number[];
}

/** The Laplacian of a weighted graph, shifted: Hermitian and positive definite, with phases if the type is complex. */
export function network(dtype: DType, n: number, options: NetworkOptions = {}): CsrMatrix {
  const { shift = 0.2, contrast = 4, reach = [1, 17] } = options;
  const next = uniform(n);
  const [rowIdx, colIdx, values]: number[][] = [[], [], []];
  const put = (i: number, j: number, re: number, im = 0) => {
    rowIdx.push(i);
    colIdx.push(j);
    values.push(...(isComplex(dtype) ? [re, im] : [re]));
  };
  for (let i = 0; i < n; i++) {
    put(i, i, shift);
    for (const j of reach.map((step) => i + step).filter((other) => other < n)) {
      const [weight, phase] = [contrast ** next(), isComplex(dtype) ? next() : 0];
      put(i, j, -weight * Math.cos(phase), -weight * Math.sin(phase));
      put(j, i, -weight * Math.cos(phase), weight * Math.sin(phase));
      put(i, i, weight);
      put(j, j, weight);
    }
  }
  return fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values, dtype });
}

/** So badly conditioned that CG without a preconditioner goes on for many thousands of iterations. */
export const endless = (dtype: 'f32' | 'f64' = 'f64'): CsrMatrix =>
  network(dtype, 400, { shift: 1e-3, contrast: dtype === 'f64' ? 1e10 : 1e3, reach: [1] });

export function norm(values: ArrayLike<number>): number {
  const all = Float64Array.from(values);
  const largest = all.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return largest === 0 ? 0 : largest * Math.sqrt(all.reduce((sum, value) => sum + (value / largest) ** 2, 0));
}

export function distance(x: ArrayLike<number>, y: ArrayLike<number>): number {
  return norm(Float64Array.from(x, (value, k) => value - y[k]));
}

export function product(A: Matrix, x: ArrayLike<number>, transpose?: 'conjugate'): Values {
  const y = zeros(A.dtype, transpose ? A.cols : A.rows);
  y.set(times(A, new Numbers(x, isComplex(A.dtype)), { transpose }).values);
  return y;
}

export interface Tolerance {
  readonly rtol?: number;
  readonly atol?: number;
  /** A user's operator is trusted as it computes, which is in the precision of its type. */
  readonly trusted?: boolean;
}

/** The first promise: x is finite, `residual` is the true one, and a status claims only what x achieves. */
export function expectHonest(A: Matrix, b: ArrayLike<number>, result: SolveResult, tolerance: Tolerance = {}): void {
  const { rtol = A.values instanceof Float32Array ? 1e-5 : 1e-8, atol = 0, trusted = false } = tolerance;
  expect(result.x).toHaveLength(A.cols * partsOf(A.dtype));
  expect(result.x.every(Number.isFinite)).toBe(true);
  expect(result.converged).toBe(result.status === 'converged');
  // An x that has converged gets advice only on what its residual cannot show.
  if (!result.converged) expect(result.advice).toBeTruthy();
  else if (result.advice !== undefined)
    expect(result.advice).toMatch(/^(The condition number|Small entries|A is singular)/);
  expect(result.history).toHaveLength(result.iterations + 1);

  const Ax = times(A, new Numbers(result.x, isComplex(A.dtype)));
  const [residual, bNorm] = [distance(b, Ax.values), norm(b)];
  // What rounding may do to one evaluation of the residual, the solver's or this one.
  const rounding = (trusted ? epsilonOf(A.dtype) : Number.EPSILON) * (norm(Ax.size) + bNorm);
  const stored = 4 * epsilonOf(A.dtype) * residual;
  expect(Math.abs(result.residual * bNorm - residual)).toBeLessThanOrEqual(rounding + stored * Math.sqrt(A.rows));
  if (result.converged) expect(residual).toBeLessThanOrEqual(Math.max(rtol * bNorm, atol) + rounding);
  if (result.status !== 'least-squares') return;
  const r = new Numbers(
    Float64Array.from(b, (value, k) => value - Ax.values[k]),
    Ax.complex,
  );
  const gradient = norm(times(A, r, { transpose: 'conjugate' }).values);
  expect(gradient).toBeLessThanOrEqual(norm(A.values) * (rtol * residual + rounding));
}

export function expectSolved(A: Matrix, b: ArrayLike<number>, result: SolveResult, tolerance?: Tolerance): void {
  expect(result.status).toBe('converged');
  expectHonest(A, b, result, tolerance);
}

/** The history ends with the residual of x, but for the rounding of the precision that the iteration ran in. */
export function expectTracked({ residual, history, iterations }: SolveResult, backend: Target): void {
  const drift = backend === 'webgpu' ? Math.min(8 * epsilonOf('f32'), 0.01 * residual) : 0;
  expect(Math.abs(residual - history[iterations])).toBeLessThan(5e-5 * history[iterations] + drift);
}

/** What two runs of one solve must share, bit for bit. */
export function essence({ x, status, iterations, residual, history }: SolveResult) {
  return { x, status, iterations, residual, history };
}
