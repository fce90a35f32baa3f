/** Products on the host in double precision, with the sizes of their terms, for set-ups and for least squares. */

import { rowRangesOf } from '../device/bands.js';
import { isComplex, partsOf, type Values } from '../matrix/dtype.js';
import { recycled } from '../matrix/recycling.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { modulus, sizeAt } from './rows.js';

export interface HostProduct {
  /** Ax, or Aᴴx. */
  readonly values: Float64Array;
  /** |A||x|, or |Aᴴ||x|. */
  readonly terms: Float64Array;
}

export function* productOf(A: CsrMatrix, x: Values, adjoint = false): Steps<HostProduct> {
  const { rowPtr, colIdx, values: entries } = A;
  const [parts, length] = [partsOf(A.dtype), adjoint ? A.cols : A.rows];
  const [values, terms] = [recycled(Float64Array, parts * length), recycled(Float64Array, length)];
  const add = (first: number, end: number): void => {
    for (let i = first; i < end; i++) {
      for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
        const to = adjoint ? colIdx[k] : i;
        const from = parts * (adjoint ? i : colIdx[k]);
        let re = entries[parts * k] * x[from];
        let im = 0;
        if (parts === 2) {
          const imaginary = adjoint ? -entries[2 * k + 1] : entries[2 * k + 1];
          re -= imaginary * x[from + 1];
          im = entries[2 * k] * x[from + 1] + imaginary * x[from];
          values[2 * to + 1] += im;
        }
        values[parts * to] += re;
        terms[to] += modulus(re, im);
      }
    }
  };
  for (const [first, end] of rowRangesOf(rowPtr, parts)) yield add(first, end);
  return { values, terms };
}

/** The 2-norm of `count` sizes, which neither overflows nor underflows. */
export function normOf(count: number, size: (i: number) => number): number {
  const largest = largestOf(count, size);
  let squares = 0;
  for (let i = 0; i < count && largest > 0; i++) squares += (size(i) / largest) ** 2;
  return largest * Math.sqrt(squares);
}

export function largestOf(count: number, size: (i: number) => number): number {
  let largest = 0;
  for (let i = 0; i < count; i++) largest = Math.max(largest, size(i));
  return largest;
}

/** The modulus of each value of a vector. */
export function sizesIn(vector: Values, parts: number): (i: number) => number {
  return (i) => sizeAt(vector, parts, i);
}

/** In the fixing rows, x += D⁻¹(b − Ax), or the same with the adjoints. */
export function* meetFixingRows(
  A: CsrMatrix,
  inverses: Values,
  b: Values | undefined,
  x: Values,
  adjoint: boolean,
): Steps {
  const { values: product } = yield* productOf(A, x, adjoint);
  const left = (k: number): number => (b?.[k] ?? 0) - product[k];
  for (let k = 0; k < x.length; k += partsOf(A.dtype)) {
    const im = !isComplex(A.dtype) ? 0 : adjoint ? -inverses[k + 1] : inverses[k + 1];
    x[k] += inverses[k] * left(k) - (im && im * left(k + 1));
    if (isComplex(A.dtype)) x[k + 1] += inverses[k] * left(k + 1) + im * left(k);
  }
}
