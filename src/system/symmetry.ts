/**
 * The test of symmetry. An entry matches its mirror image if they differ by no more than rounding, beside the smaller of
 * the two rows' sizes. Assembled matrices are often unsymmetric by 2ε, and a test by norms would miss real asymmetry
 * beside a large row.
 */
import { rowRangesOf } from '../device/bands.js';
import { ROUNDINGS } from '../device/survey.js';
import { epsilonOf, partsOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { modulus, sizeAt } from './rows.js';

/** What the real and the imaginary part of an entry are multiplied by in its mirror image. */
const MIRRORS = { hermitian: [1, -1], symmetric: [1, 1], 'skew-symmetric': [-1, -1] } as const;

export type Symmetry = keyof typeof MIRRORS;

/**
 * Whether a square matrix has the symmetry. Rows are sorted, so the entries below the diagonal are met in their order,
 * and `next` holds each row's first that has not been.
 */
export function* hasSymmetry(A: CsrMatrix, symmetry: Symmetry, rowSizes: Float64Array): Steps<boolean> {
  const { rowPtr, colIdx, values } = A;
  const [parts, rounding] = [partsOf(A.dtype), ROUNDINGS * epsilonOf(A.dtype)];
  const [realSign, imaginarySign] = MIRRORS[symmetry];
  const next = rowPtr.slice(0, A.rows);
  const isNegligible = (gap: number, i: number, j: number): boolean =>
    gap <= rounding * Math.min(rowSizes[i], rowSizes[j]);
  const matches = (first: number, end: number): boolean => {
    for (let i = first; i < end; i++) {
      for (let k = next[i], last = rowPtr[i + 1]; k < last; k++) {
        const j = colIdx[k];
        let mirror = j === i ? k : -1;
        if (j > i) {
          let at = next[j];
          for (const stop = rowPtr[j + 1]; at < stop && colIdx[at] <= i; at++) {
            if (colIdx[at] === i) mirror = at;
            else if (!isNegligible(sizeAt(values, parts, at), j, colIdx[at])) return false;
          }
          next[j] = at;
        }
        const re = values[parts * k] - (mirror < 0 ? 0 : realSign * values[parts * mirror]);
        const im = parts === 1 ? 0 : values[2 * k + 1] - (mirror < 0 ? 0 : imaginarySign * values[2 * mirror + 1]);
        if ((re !== 0 || im !== 0) && !isNegligible(modulus(re, im), i, j)) return false;
      }
    }
    return true;
  };
  for (const [first, end] of rowRangesOf(rowPtr, parts)) {
    if (!matches(first, end)) return false;
    yield;
  }
  return true;
}
