/** The determinant, the condition number and the inertia, by textbook methods on a dense copy. */
import type { CsrMatrix } from '../../dist/index.js';
import { partsOf } from '../../dist/matrix/dtype.js';

type Pair = [number, number];

const product = ([a, b]: Pair, [c, d]: Pair): Pair => [a * c - b * d, a * d + b * c];
const modulus = ([a, b]: Pair) => Math.hypot(a, b);

function denseOf({ rows, rowPtr, colIdx, values, dtype }: CsrMatrix): Pair[][] {
  const parts = partsOf(dtype);
  return Array.from({ length: rows }, (_, i) => {
    const row = Array.from({ length: rows }, (): Pair => [0, 0]);
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++)
      row[colIdx[k]] = [values[k * parts], parts > 1 ? values[2 * k + 1] : 0];
    return row;
  });
}

const oneNorm = (M: Pair[][]) => Math.max(...M.map((_, j) => M.reduce((sum, row) => sum + modulus(row[j]), 0)));

/** Gauss–Jordan elimination with partial pivoting. */
export function invert(A: CsrMatrix): { logDeterminant: number; sign: Pair; condition: number } {
  const n = A.rows;
  const dense = denseOf(A);
  const M = dense.map((row, i) => [...row, ...row.map((_, j): Pair => [Number(i === j), 0])]);
  let logDeterminant = 0;
  let sign: Pair = [1, 0];
  for (let k = 0; k < n; k++) {
    let best = k;
    for (let i = k; i < n; i++) if (modulus(M[i][k]) > modulus(M[best][k])) best = i;
    [M[k], M[best]] = [M[best], M[k]];
    const [re, im] = M[k][k];
    const size = Math.hypot(re, im);
    logDeterminant += Math.log(size);
    sign = product(sign, best === k ? [re / size, im / size] : [-re / size, -im / size]);
    M[k] = M[k].map((value) => product(value, [re / size ** 2, -im / size ** 2]));
    for (let i = 0; i < n; i++) {
      const factor = M[i][k];
      if (i === k || modulus(factor) === 0) continue;
      M[i] = M[i].map(([a, b], j) => {
        const [c, d] = product(factor, M[k][j]);
        return [a - c, b - d];
      });
    }
  }
  return { logDeterminant, sign, condition: oneNorm(dense) * oneNorm(M.map((row) => row.slice(n))) };
}

/** Of a Hermitian matrix that is not singular. Its real form, with each eigenvalue twice, is rotated to a tridiagonal. */
export function negativeEigenvalues(A: CsrMatrix): number {
  const dense = denseOf(A);
  const M = [
    ...dense.map((row) => [...row.map(([re]) => re), ...row.map(([, im]) => -im)]),
    ...dense.map((row) => [...row.map(([, im]) => im), ...row.map(([re]) => re)]),
  ];
  for (let k = 1; k < M.length; k++) {
    for (let i = k + 1; i < M.length; i++) {
      if (M[i][k - 1] === 0) continue;
      const size = Math.hypot(M[k][k - 1], M[i][k - 1]);
      const [c, s] = [M[k][k - 1] / size, M[i][k - 1] / size];
      [M[k], M[i]] = [M[k].map((a, j) => c * a + s * M[i][j]), M[i].map((b, j) => c * b - s * M[k][j])];
      for (const row of M) [row[k], row[i]] = [c * row[k] + s * row[i], c * row[i] - s * row[k]];
    }
  }
  let negative = 0;
  for (let k = 0, pivot = 1; k < M.length; k++) {
    pivot = M[k][k] - (k > 0 ? M[k][k - 1] ** 2 / pivot : 0) || Number.MIN_VALUE;
    if (pivot < 0) negative++;
  }
  return negative / 2;
}
