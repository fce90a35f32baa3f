import { checkOptions } from './arguments.js';
import { asComplex } from './coefficient.js';
import { checkedCsr, withType } from './convert.js';
import { type Complex, isComplex, type Values } from './dtype.js';
import { allocateCsr, misfit, pairOf, resultType } from './operands.js';
import { atOnce, inRanges, rowsOfAStep, type Steps } from './steps.js';
import type { CsrMatrix, Matrix } from './types.js';

/** The coefficients of αA + βB. One that is given as `[re, im]` makes the sum complex. */
export interface AddOptions {
  /** Default 1. */
  readonly alpha?: number | Complex;
  /** Default 1. */
  readonly beta?: number | Complex;
}

/** Returns the entries in the union of two patterns in some rows, and writes that to C if it is given. */
function merge(A: CsrMatrix, B: CsrMatrix, from: number, to: number, C?: CsrMatrix): number {
  let at = C?.rowPtr[from] ?? 0;
  for (let i = from, p = A.rowPtr[i], q = B.rowPtr[i]; i < to; i++) {
    for (const endA = A.rowPtr[i + 1], endB = B.rowPtr[i + 1]; p < endA || q < endB; at++) {
      const inA = p < endA ? A.colIdx[p] : A.cols;
      const inB = q < endB ? B.colIdx[q] : A.cols;
      if (inA <= inB) p++;
      if (inB <= inA) q++;
      if (C) C.colIdx[at] = Math.min(inA, inB);
    }
    if (C) C.rowPtr[i + 1] = at;
  }
  return at;
}

/** Adds a multiple of some rows of A to C, whose pattern contains A's. */
function addTo(
  { dtype, rowPtr, colIdx, values }: CsrMatrix,
  [re, im]: Complex,
  A: CsrMatrix,
  from: number,
  to: number,
): void {
  const [given, hasTwoParts] = [A.values, isComplex(dtype)];
  for (let i = from, k = A.rowPtr[i]; i < to; i++) {
    for (let at = rowPtr[i]; k < A.rowPtr[i + 1]; k++, at++) {
      while (colIdx[at] < A.colIdx[k]) at++;
      if (hasTwoParts) {
        values[2 * at] += re * given[2 * k] - im * given[2 * k + 1];
        values[2 * at + 1] += re * given[2 * k + 1] + im * given[2 * k];
      } else values[at] += re * given[k];
    }
  }
}

/** @internal `add` of checked matrices, in steps. */
export function* adding(A: CsrMatrix, B: CsrMatrix, options: AddOptions = {}): Steps<CsrMatrix> {
  if (B.rows !== A.rows || B.cols !== A.cols) throw misfit(...pairOf(A, B), 'a sum needs equal shapes');
  const dtype = resultType(pairOf(A, B), Array.isArray(options.alpha) || Array.isArray(options.beta));
  const [alpha, beta] = [asComplex('alpha', options.alpha ?? 1, dtype), asComplex('beta', options.beta ?? 1, dtype)];
  const step = rowsOfAStep(A.rows, A.colIdx.length + B.colIdx.length);
  let entries = 0;
  yield* inRanges(A.rows, step, (from, to) => {
    entries += merge(A, B, from, to);
  });
  const [C, first, second] = [allocateCsr(dtype, A.rows, A.cols, entries), withType(A, dtype), withType(B, dtype)];
  yield* inRanges(A.rows, step, (from, to) => {
    merge(A, B, from, to, C);
    addTo(C, alpha, first, from, to);
    addTo(C, beta, second, from, to);
  });
  return C;
}

/** αA + βB as CSR, and complex if any of the four is. The pattern is the union of the two, whatever cancels. */
export function add<V extends Values>(A: Matrix<V>, B: Matrix, options?: AddOptions): CsrMatrix<V>;
export function add(A: Matrix, B: Matrix, options: AddOptions = {}): CsrMatrix {
  checkOptions(options, ['alpha', 'beta']);
  return atOnce(adding(checkedCsr('A', A), checkedCsr('B', B), options));
}
