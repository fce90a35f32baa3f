/** Matrices of each kind, and short ways to factor them and to check a solve. */
import { analyse } from '../../dist/direct/analysis/index.js';
import type { AnalysisOptions } from '../../dist/direct/analysis/types.js';
import type { Factorization, SubstitutionOptions } from '../../dist/direct/factorization.js';
import { loadFactorizer } from '../../dist/direct/index.js';
import { type CsrMatrix, type DType, fromTriplets, type Values } from '../../dist/index.js';
import { isComplex, partsOf } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { loadOrdering } from '../../dist/ordering/index.js';
import { platform } from '../../dist/runtime/node-platform.js';
import { randomVector, uniform } from '../support/random.js';

// The threads that a test asks for are to run on any machine, and a BLAS only where a test names one.
Object.assign(platform, { cores: 4 });
process.env.SPARSOLVE_BLAS = 'none';

export const ORDERING = await loadOrdering();

export const STRUCTURES = ['definite', 'hermitian', 'symmetric', 'general'] as const;
export type Structure = (typeof STRUCTURES)[number];
const KINDS = { definite: 'cholesky', hermitian: 'ldl', symmetric: 'ldl', general: 'lu' } as const;

export type Edges = [number, number][];

export function randomEdges(n: number, perRow: number, seed: number): Edges {
  const next = uniform(seed);
  return Array.from({ length: Math.round(n * perRow) }, () => [Math.floor(next() * n), Math.floor(next() * n)]);
}

export function gridEdges(...sides: number[]): Edges {
  const edges: Edges = [];
  const n = sides.reduce((a, b) => a * b);
  let stride = 1;
  for (const side of sides) {
    for (let i = 0; i < n; i++) if (Math.floor(i / stride) % side > 0) edges.push([i, i - stride]);
    stride *= side;
  }
  return edges;
}

export type Entry = [row: number, column: number, real: number, imaginary?: number];

export function fromEntries(n: number, entries: Entry[], dtype: DType = 'f64'): CsrMatrix {
  const values = entries.flatMap(([, , real, imaginary = 0]) => (isComplex(dtype) ? [real, imaginary] : [real]));
  const [rowIdx, colIdx] = [entries.map(([i]) => i), entries.map(([, j]) => j)];
  return fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values, dtype });
}

/**
 * Random values on the edges. Unless it is definite, the diagonal is `diagonal` times as large as they are, so a small
 * one forces pivoting. A general matrix lacks a fifth of the entries that mirror the edges.
 */
export function randomMatrix(structure: Structure, dtype: DType, n: number, edges: Edges, seed: number, diagonal = 1) {
  const next = uniform(seed);
  const draw = (): [number, number] => [2 * next() - 1, isComplex(dtype) ? 2 * next() - 1 : 0];
  const isHermitian = structure === 'definite' || structure === 'hermitian';
  const sums = new Float64Array(n);
  const entries: Entry[] = [];
  for (const [i, j] of edges.filter(([i, j]) => i !== j)) {
    const [re, im] = draw();
    entries.push([i, j, re, im]);
    if (structure !== 'general') entries.push([j, i, re, isHermitian ? -im : im]);
    else if (next() < 0.8) entries.push([j, i, ...draw()]);
    for (const k of [i, j]) sums[k] += Math.hypot(re, im);
  }
  for (let i = 0; i < n; i++) {
    const [re, im] = draw();
    const size = sums[i] > 0 ? diagonal : 1;
    if (structure === 'definite') entries.push([i, i, sums[i] + 0.1 + Math.abs(re)]);
    else entries.push([i, i, size * (re + Math.sign(re)), isHermitian ? 0 : size * im]);
  }
  return fromEntries(n, entries, dtype);
}

export interface Options {
  ordering?: AnalysisOptions['ordering'];
  threads?: number;
  /** What to tell the loader, in place of the true count. */
  flops?: number;
}

export async function prepare(A: CsrMatrix, structure: Structure, { ordering, threads = 1, flops }: Options = {}) {
  const analysis = atOnce(analyse(ORDERING, A, { kind: KINDS[structure], ordering, threads: 1 }));
  const factorizer = await loadFactorizer(A.dtype, flops ?? analysis.flops);
  const factors = atOnce(factorizer(A, analysis, { complexSymmetric: structure === 'symmetric', threads }));
  return { analysis, factors };
}

export async function factor(A: CsrMatrix, structure: Structure, options?: Options): Promise<Factorization> {
  const { analysis, factors } = await prepare(A, structure, options);
  const failure = atOnce(factors.factor(A, analysis.scaling));
  if (failure) throw new Error(`indefinite at row ${failure.indefiniteRow}`);
  return factors;
}

export function solve(factors: Factorization, b: Values, options?: SubstitutionOptions): Float64Array {
  const x = new Float64Array(b.length).fill(Number.NaN);
  atOnce(factors.solve(b, x, options));
  return x;
}

/** A times each of the vectors in x, in double precision. */
export function times(A: CsrMatrix, x: Values, transpose?: SubstitutionOptions['transpose']): Float64Array {
  const parts = partsOf(A.dtype);
  const y = new Float64Array(x.length);
  for (let start = 0; start < x.length; start += A.rows * parts) {
    for (let i = 0; i < A.rows; i++) {
      for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
        const from = start + parts * (transpose ? i : A.colIdx[k]);
        const to = start + parts * (transpose ? A.colIdx[k] : i);
        const re = A.values[k * parts];
        y[to] += re * x[from];
        if (parts === 1) continue;
        const im = (transpose === 'conjugate' ? -1 : 1) * A.values[2 * k + 1];
        y[to] -= im * x[from + 1];
        y[to + 1] += re * x[from + 1] + im * x[from];
      }
    }
  }
  return y;
}

export const largest = (x: Values) => (x as Float64Array).reduce((most, value) => Math.max(most, Math.abs(value)), 0);

export const distance = (x: Values, exact: Values) =>
  largest(Float64Array.from(x, (value, k) => value - exact[k])) / largest(exact);

/** The error of solving for random vectors, after some steps of refinement. */
export function errorOfSolve(A: CsrMatrix, factors: Factorization, options: SubstitutionOptions = {}, steps = 0) {
  const exact = Float64Array.from(randomVector(A.dtype, A.rows * (options.columns ?? 1), 7));
  const b = times(A, exact, options.transpose);
  let x = solve(factors, b, options);
  for (let step = 0; step < steps; step++) {
    const product = times(A, x, options.transpose);
    const correction = solve(
      factors,
      b.map((value, k) => value - product[k]),
      options,
    );
    x = x.map((value, k) => value + correction[k]);
  }
  return distance(x, exact);
}
