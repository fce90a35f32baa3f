import { expect } from 'vitest';
import {
  type CsrMatrix,
  type DType,
  type EigsOptions,
  type EigsResult,
  eigs,
  fromTriplets,
  type HostOperator,
  toCsr,
} from '../../dist/index.js';
import { epsilonOf, isComplex, isSingle } from '../../dist/matrix/dtype.js';
import { norm } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { REAL_GPU } from '../support/targets.js';

export const range = (count: number) => Array.from({ length: count }, (_, k) => k);

/** A real matrix from its entries, which add up. */
export function matrixOf(n: number, entries: (readonly [number, number, number])[]): CsrMatrix {
  const [rowIdx, colIdx, values] = [0, 1, 2].map((k) => entries.map((entry) => entry[k]));
  return fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values });
}

export const link = (i: number, j: number, weight = 1) =>
  [
    [i, i, weight],
    [j, j, weight],
    [i, j, -weight],
    [j, i, -weight],
  ] as const;

/** The symmetric tridiagonal matrix with constant diagonals, and its eigenvalues in the order of their sines. */
export function chain(n: number, diagonal = 2, beside = -1) {
  const A = matrixOf(
    n,
    range(n).flatMap((i) => [
      [i, i, diagonal] as const,
      ...(i > 0
        ? ([
            [i, i - 1, beside],
            [i - 1, i, beside],
          ] as const)
        : []),
    ]),
  );
  return { A, spectrum: range(n).map((j) => diagonal + 2 * beside * Math.cos((Math.PI * (j + 1)) / (n + 1))) };
}

/** The eigenvalues of `laplacian2d` or `laplacian3d`. */
export function gridSpectrum(side: number, dimensions: number): number[] {
  const line = chain(side).spectrum;
  return range(dimensions - 1).reduce((sums) => sums.flatMap((sum) => line.map((value) => sum + value)), line);
}

/** DᴴAD for a diagonal D of phases, which has the same eigenvalues. A real type gets A itself. */
export function inType(A: CsrMatrix, dtype: DType): CsrMatrix {
  const copy = toCsr(A, { dtype });
  for (let i = 0; isComplex(dtype) && i < A.rows; i++) {
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
      const angle = A.colIdx[k] ** 1.5 - i ** 1.5;
      copy.values.set([A.values[k] * Math.cos(angle), A.values[k] * Math.sin(angle)], 2 * k);
    }
  }
  return copy;
}

/** Ax and |A||x|, in double precision, and what the additions of Ax have lost to rounding. */
function times({ rows, rowPtr, colIdx, values, dtype }: CsrMatrix, x: ArrayLike<number>) {
  const parts = isComplex(dtype) ? 2 : 1;
  const [product, lost, terms] = [parts * rows, parts * rows, rows].map((length) => new Float64Array(length));
  const addTo = (at: number, term: number) => {
    const sum = product[at] + term;
    lost[at] += Math.abs(term) > Math.abs(product[at]) ? term - sum + product[at] : product[at] - sum + term;
    product[at] = sum;
  };
  for (let i = 0; i < rows; i++) {
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      const j = parts * colIdx[k];
      const re = values[parts * k] * x[j] - (parts === 2 ? values[2 * k + 1] * x[j + 1] : 0);
      const im = parts === 2 ? values[2 * k] * x[j + 1] + values[2 * k + 1] * x[j] : 0;
      addTo(parts * i, re);
      if (parts === 2) addTo(2 * i + 1, im);
      terms[i] += parts === 2 ? Math.hypot(re, im) : Math.abs(re);
    }
  }
  return { product, lost, terms };
}

export function asFunction(A: CsrMatrix): HostOperator {
  return { rows: A.rows, cols: A.cols, dtype: A.dtype, apply: (x, y) => y.set(times(A, x).product) };
}

export type Options = Omit<EigsOptions, 'M'> & { M?: CsrMatrix };

/** The k values of a spectrum that are asked for, ascending. */
export function wanted(spectrum: readonly number[], { k, which = 'smallest' }: Pick<Options, 'k' | 'which'>): number[] {
  const rank = (value: number) =>
    which === 'smallest' ? value : which === 'largest' ? -value : Math.abs(value - which.near);
  return spectrum
    .toSorted((a, b) => rank(a) - rank(b))
    .slice(0, k)
    .sort((a, b) => a - b);
}

/** Recomputes the test of each pair and the inner products of the vectors, and holds the result to what it claims. */
export function expectHonest(
  A: CsrMatrix,
  { M, k, rtol, fixed = [] }: Options,
  result: EigsResult,
  isFunction = false,
): void {
  const { rows, dtype } = A;
  const [parts, epsilon, held] = [isComplex(dtype) ? 2 : 1, epsilonOf(dtype), new Set(Array.from(fixed))];
  expect(result.vectors).toMatchObject({ format: 'dense', dtype, rows, cols: k, order: 'column', ld: rows });
  expect([...result.values]).toEqual([...result.values].sort((a, b) => a - b));
  const free = (x: Float64Array) => x.map((value, at) => (held.has(Math.floor((at * rows) / x.length)) ? 0 : value));
  const V = range(k).map((j) =>
    Float64Array.from(result.vectors.values.subarray(j * rows * parts, (j + 1) * rows * parts)),
  );
  const images = V.map((v) => (M ? free(times(toCsr(M, { dtype }), v).product) : v));
  const sizes = range(rows).map((i) =>
    norm(Float64Array.from(A.values.subarray(parts * A.rowPtr[i], parts * A.rowPtr[i + 1]))),
  );
  const rowSize = isFunction
    ? Math.sqrt(rows) * Math.max(...sizes)
    : Math.min(Number.MAX_VALUE, ...sizes.filter((size) => size > 0));
  const passing = V.map((v, j) => {
    expect(norm(free(v))).toBe(norm(v));
    const [{ product, lost, terms }, value] = [times(A, v), result.values[j]];
    const residual = norm(free(product.map((part, at) => part - value * images[j][at])));
    const rounding = 100 * epsilon * (norm(free(terms)) + rowSize * norm(v));
    // A GPU adds a long row up as a tree, and so comes nearer to the exact sum than this product does.
    const exact = norm(free(product.map((part, at) => part - value * images[j][at] + lost[at])));
    const apart = Math.min(...[residual, exact].map((reference) => Math.abs(result.residuals[j] - reference)));
    expect(apart).toBeLessThanOrEqual(0.01 * residual + 0.1 * rounding);
    return residual <= (rtol ?? (isSingle(dtype) ? 1e-5 : 1e-8)) * Math.abs(value) * norm(images[j]) + rounding;
  });
  expect(result.converged).toBe(result.status === 'converged');
  expect(result.advice === undefined).toBe(result.converged);
  if (result.converged) expect(passing).not.toContain(false);
  let worst = 0;
  for (const [i, v] of V.entries()) {
    for (const [j, image] of images.slice(0, i + 1).entries()) {
      let [re, im] = [-Number(i === j), 0];
      for (let at = 0; at < v.length; at++) re += v[at] * image[at];
      for (let at = 0; parts === 2 && at < v.length; at += 2) im += v[at] * image[at + 1] - v[at + 1] * image[at];
      worst = Math.max(worst, Math.hypot(re, im));
    }
  }
  expect(worst, 'the loss of orthogonality').toBeLessThan(isSingle(dtype) ? 1e-4 : 1e-10);
}

export function expectValues({ values }: EigsResult, expected: readonly number[], bound: number): void {
  const scale = Math.max(...expected.map(Math.abs)) || 1;
  const errors = expected.map((value, j) => Math.abs(values[j] - value) / scale);
  expect(Math.max(...errors), `found ${values.join(' ')}, not ${expected.join(' ')}`).toBeLessThanOrEqual(bound);
}

/** Solves, and expects the wanted part of a spectrum. `bound` is relative to the largest of that. */
export async function expectSolved(
  A: CsrMatrix,
  options: Options,
  spectrum: readonly number[],
  bound?: number,
): Promise<EigsResult> {
  const result = await eigs(A, options);
  expect(result.status, result.advice).toBe('converged');
  expectHonest(A, options, result);
  expectValues(result, wanted(spectrum, options), bound ?? (isSingle(A.dtype) ? 1e-4 : 1e-9));
  return result;
}

/** All eigenvalues of a small real pencil with a definite M, by Cholesky's factor and Jacobi's rotations. */
export function denseSpectrum(A: CsrMatrix, M?: CsrMatrix): number[] {
  const n = A.rows;
  const full = (B: CsrMatrix) =>
    range(n).map(
      (j) =>
        times(
          B,
          range(n).map((i) => Number(i === j)),
        ).product,
    );
  let H = full(A);
  if (M) {
    const L = full(M);
    for (let j = 0; j < n; j++) {
      for (let i = j; i < n; i++) {
        for (let k = 0; k < j; k++) L[i][j] -= L[i][k] * L[j][k];
        L[i][j] = i === j ? Math.sqrt(L[j][j]) : L[i][j] / L[j][j];
      }
    }
    for (let side = 0; side < 2; side++) {
      for (const row of H)
        for (let i = 0; i < n; i++) row[i] = range(i).reduce((rest, k) => rest - L[i][k] * row[k], row[i]) / L[i][i];
      H = H.map((row, i) => row.map((_, j) => H[j][i]));
    }
  }
  for (let sweep = 0; sweep < 12; sweep++) {
    for (let p = 0; p < n; p++) {
      for (let q = 0; q < p; q++) {
        if (Math.abs(H[p][q]) <= 1e-17 * Math.sqrt(Math.abs(H[p][p] * H[q][q]))) continue;
        const angle = Math.atan((2 * H[p][q]) / (H[p][p] - H[q][q])) / 2;
        const [c, s] = [Math.cos(angle), Math.sin(angle)];
        for (const row of H) [row[p], row[q]] = [c * row[p] + s * row[q], c * row[q] - s * row[p]];
        for (let k = 0; k < n; k++) [H[p][k], H[q][k]] = [c * H[p][k] + s * H[q][k], c * H[q][k] - s * H[p][k]];
      }
    }
  }
  return H.map((row, i) => row[i]);
}

/** Declares a suite for the CPU, and for a real GPU: the stand-in driver would take minutes. Its calls go to that back end. */
export function describeSolvers(
  title: string,
  body: (calls: {
    backend: 'cpu' | 'cuda';
    eigs: (A: CsrMatrix | HostOperator, options: EigsOptions) => Promise<EigsResult>;
    expectSolved: typeof expectSolved;
  }) => void,
): void {
  for (const backend of REAL_GPU ? (['cpu', 'cuda'] as const) : (['cpu'] as const)) {
    describeOnly(backend, `${title} on ${backend}`, () =>
      body({
        backend,
        eigs: (A, options) => eigs(A, { ...options, backend }),
        expectSolved: (A, options, ...rest) => expectSolved(A, { ...options, backend }, ...rest),
      }),
    );
  }
}
