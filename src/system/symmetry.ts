/**
 * The test of symmetry. An entry matches its mirror image if they differ by no more than rounding, beside the smaller of
 * the two rows' sizes. Assembled matrices are often unsymmetric by 2ε, and a test by norms would miss real asymmetry
 * beside a large row.
 */

import { rowRangesOf } from '../device/bands.js';
import { ROUNDINGS } from '../device/survey.js';
import { epsilonOf, partsOf } from '../matrix/dtype.js';
import { recycledCopy } from '../matrix/recycling.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { modulus, sizeAt } from './rows.js';

/** What the real and the imaginary part of an entry are multiplied by in its mirror image. */
const MIRRORS = {
  hermitian: { real: 1, imaginary: -1 },
  symmetric: { real: 1, imaginary: 1 },
  'skew-symmetric': { real: -1, imaginary: -1 },
} as const;

export type Symmetry = keyof typeof MIRRORS;

/**
 * Whether the entries of some rows, from the diagonal on, match their mirror images. Rows are sorted, so the entries below
 * the diagonal are met in their order, and `next` holds each row's first that has not been.
 */
function rowsMatch(
  { rowPtr, colIdx, values, dtype }: CsrMatrix,
  symmetry: Symmetry,
  rowSizes: Float64Array,
  next: Int32Array,
  first: number,
  end: number,
): boolean {
  const parts = partsOf(dtype);
  const rounding = ROUNDINGS * epsilonOf(dtype);
  const { real, imaginary } = MIRRORS[symmetry];
  const isPlain = parts === 1 && real === 1;
  for (let i = first; i < end; i++) {
    for (let k = next[i], last = rowPtr[i + 1]; k < last; k++) {
      const j = colIdx[k];
      let at = next[j];
      const stop = rowPtr[j + 1];
      // Mostly the image is the next of its row, and equal.
      if (isPlain && at < stop && colIdx[at] === i && values[at] === values[k]) {
        next[j] = at + 1;
        continue;
      }
      let mirror = j === i ? k : -1;
      if (j > i) {
        for (; at < stop && colIdx[at] < i; at++) {
          if (!isNegligible(sizeAt(values, parts, at), rounding, rowSizes[j], rowSizes[colIdx[at]])) return false;
        }
        if (at < stop && colIdx[at] === i) mirror = at++;
        next[j] = at;
      }
      const re = values[parts * k] - (mirror < 0 ? 0 : real * values[parts * mirror]);
      const im = parts === 1 ? 0 : values[2 * k + 1] - (mirror < 0 ? 0 : imaginary * values[2 * mirror + 1]);
      if (!isNegligible(parts === 1 ? Math.abs(re) : modulus(re, im), rounding, rowSizes[i], rowSizes[j])) return false;
    }
  }
  return true;
}

function isNegligible(gap: number, rounding: number, rowSize: number, otherSize: number): boolean {
  return gap <= rounding * rowSize && gap <= rounding * otherSize;
}

/** Whether a square matrix has the symmetry. */
export function* hasSymmetry(A: CsrMatrix, symmetry: Symmetry, rowSizes: Float64Array): Steps<boolean> {
  const next = recycledCopy(A.rowPtr);
  for (const [first, end] of rowRangesOf(A.rowPtr, partsOf(A.dtype))) {
    if (!rowsMatch(A, symmetry, rowSizes, next, first, end)) return false;
    yield;
  }
  return true;
}
