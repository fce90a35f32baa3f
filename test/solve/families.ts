/** Well-conditioned systems of each kind that a method is meant for. */

import { describe } from 'vitest';
import type { CsrMatrix, DType, Values } from '../../dist/index.js';
import { type Complex, isComplex } from '../../dist/matrix/dtype.js';
import { visitEntries } from '../conformance/reference/products.js';
import { Numbers } from '../conformance/reference/sums.js';
import { type Entry, fromEntries } from '../support/matrices.js';
import { randomVector, uniform } from '../support/random.js';
import type { Target } from '../support/targets.js';
import { describeAtLength, typesOn } from './precision.js';
import { network } from './systems.js';

export const SQUARE_METHODS = ['cg', 'minres', 'bicgstab', 'gmres'] as const;
export const METHODS = [...SQUARE_METHODS, 'lsqr'] as const;
export type Method = (typeof METHODS)[number];

/** A matrix with what `change` makes of each entry of A. */
export function reshaped(
  A: CsrMatrix,
  change: (i: number, j: number, ...value: Complex) => Entry[],
  { rows, cols }: { rows: number; cols: number } = A,
): CsrMatrix {
  const [values, entries] = [new Numbers(A.values, isComplex(A.dtype)), [] as Entry[]];
  visitEntries(A, (i, j, k) => entries.push(...change(i, j, values.re(k), values.im(k))));
  return fromEntries(A.dtype, rows, cols, entries);
}

export const scaledBy = (A: CsrMatrix, scale: number): CsrMatrix => ({
  ...A,
  values: A.values.map((value) => value * scale),
});

export const definite = (dtype: DType, n: number, reach?: number[]) => network(dtype, n, { shift: 2, reach });

/** Hermitian, and every third entry of the diagonal is negative. */
export function indefinite(dtype: DType, n: number): CsrMatrix {
  return reshaped(network(dtype, n, { shift: 4 }), (i, j, re, im) => [[i, j, i === j && i % 3 === 1 ? -re : re, im]]);
}

/** The upper triangle is weaker than the lower, and a complex diagonal is not real. */
export function nonsymmetric(dtype: DType, n: number, reach?: number[]): CsrMatrix {
  return reshaped(network(dtype, n, { shift: 0.5, reach }), (i, j, re, im) => [
    i < j ? [i, j, 0.3 * re, 0.3 * im] : [i, j, re, i === j ? 0.2 * re : im],
  ]);
}

/** Its rows are rotated, so that the diagonal is empty and the eigenvalues surround zero. */
export function withoutDiagonal(dtype: DType, n: number): CsrMatrix {
  return reshaped(nonsymmetric(dtype, n), (i, j, re, im) => [[(i + 5) % n, j, re, im]]);
}

/** Of full rank. */
export function rectangular(dtype: DType, rows: number, cols: number): CsrMatrix {
  const [next, entries] = [uniform(rows), [] as Entry[]];
  for (let k = 0; k < Math.max(rows, cols); k++) {
    entries.push([k % rows, k % cols, 3 + next(), next()]);
    entries.push([Math.floor(next() * rows), Math.floor(next() * cols), 2 * next() - 1, 2 * next() - 1]);
  }
  return fromEntries(dtype, rows, cols, entries);
}

const FAMILIES = { cg: definite, minres: indefinite, bicgstab: nonsymmetric, gmres: nonsymmetric };

/** The most general kind of system that the method takes, and the options that name it. */
export function problemFor(method: Method, dtype: DType = 'f64', n = 150) {
  const A = method === 'lsqr' ? rectangular(dtype, n, n + 31) : FAMILIES[method](dtype, n);
  const options = { method, preconditioner: method === 'lsqr' ? 'none' : 'jacobi', restart: 7 } as const;
  return { A, b: randomVector(dtype, n, 1) as Values, options };
}

/** Declares a suite for each back end, and each type that it computes in. */
export function describeTypes(title: string, body: (backend: Target, dtype: DType) => void): void {
  describeAtLength(title, (backend) => describe.each(typesOn(backend))('in %s', (dtype) => body(backend, dtype)));
}
