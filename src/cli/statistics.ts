/** What `info` tells about a matrix. */

import { partsOf } from '../matrix/dtype.js';
import { findEntry } from '../matrix/pattern.js';
import { atOnce } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { modulus } from '../system/rows.js';
import { surveyRows } from '../system/survey.js';
import { hasSymmetry, type Symmetry } from '../system/symmetry.js';

/** How a matrix relates to its transpose. */
export interface SymmetryFacts {
  /** Of the values, to rounding. A matrix that is both Hermitian and symmetric is called symmetric. */
  readonly symmetry: Symmetry | 'general';
  /** Whether the mirror image of every stored entry is stored. */
  readonly symmetricPattern: boolean;
  /** The largest magnitude in A − Aᴴ, relative to the largest in A. Not given unless A is square. */
  readonly asymmetry?: number;
}

/** Counts of rows, by their diagonal entry. */
export interface DiagonalFacts {
  readonly positive: number;
  readonly negative: number;
  /** Stored or not. */
  readonly zero: number;
  /** Complex or NaN. */
  readonly other: number;
  /** Rows whose diagonal entry is not zero and, in magnitude, at least the sum of the others. */
  readonly dominantRows: number;
}

/** The parts and the magnitude of entry k, which are zero if k is -1. */
function accessors({ dtype, values }: CsrMatrix): Record<'re' | 'im' | 'abs', (k: number) => number> {
  const parts = partsOf(dtype);
  const re = (k: number): number => (k < 0 ? 0 : values[k * parts]);
  const im = (k: number): number => (k < 0 || parts === 1 ? 0 : values[2 * k + 1]);
  return { re, im, abs: (k) => modulus(re(k), im(k)) };
}

const SYMMETRIES = ['symmetric', 'hermitian', 'skew-symmetric'] as const;

/** The symmetry is the one that solvers find. */
export function symmetryOf(A: CsrMatrix): SymmetryFacts {
  if (A.rows !== A.cols) return { symmetry: 'general', symmetricPattern: false };
  const rowSizes = new Float64Array(A.rows);
  const { largest } = atOnce(surveyRows({ block: A }, { rows: rowSizes }));
  const symmetry = SYMMETRIES.find((kind) => atOnce(hasSymmetry(A, kind, rowSizes))) ?? 'general';
  const { re, im } = accessors(A);
  let [symmetricPattern, largestGap] = [true, 0];
  for (let i = 0, k = 0; i < A.rows; i++) {
    for (; k < A.rowPtr[i + 1]; k++) {
      const mirror = findEntry(A, A.colIdx[k], i);
      symmetricPattern &&= mirror >= 0;
      largestGap = Math.max(largestGap, modulus(re(k) - re(mirror), im(k) + im(mirror)));
    }
  }
  return { symmetry, symmetricPattern, asymmetry: largestGap === 0 ? 0 : largestGap / largest };
}

/** The signs and the dominance of the diagonal. */
export function diagonalOf(A: CsrMatrix): DiagonalFacts {
  const { re, im, abs } = accessors(A);
  const facts = { positive: 0, negative: 0, zero: 0, other: 0, dominantRows: 0 };
  for (let i = 0; i < Math.min(A.rows, A.cols); i++) {
    const at = findEntry(A, i, i);
    const isReal = im(at) === 0 && !Number.isNaN(re(at));
    facts[!isReal ? 'other' : re(at) > 0 ? 'positive' : re(at) < 0 ? 'negative' : 'zero']++;
    let others = 0;
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) if (k !== at) others += abs(k);
    // A diagonal that was computed as the sum of the others may have been rounded down.
    if (abs(at) > 0 && abs(at) >= others * (1 - 1e-12)) facts.dominantRows++;
  }
  return facts;
}

/** Stored zeros count. */
export function rowLengthsOf({ rows, rowPtr }: CsrMatrix): Record<'min' | 'mean' | 'max' | 'empty', number> {
  let [min, max, empty] = [rows > 0 ? Infinity : 0, 0, 0];
  for (let i = 0; i < rows; i++) {
    const length = rowPtr[i + 1] - rowPtr[i];
    min = Math.min(min, length);
    max = Math.max(max, length);
    if (length === 0) empty++;
  }
  return { min, mean: rowPtr[rows] / Math.max(rows, 1), max, empty };
}

/** The norm does not overflow in its squares. */
export function entryFactsOf(
  A: CsrMatrix,
): Record<'storedZeros' | 'nonFinite' | 'bandwidth' | 'frobeniusNorm', number> {
  const { re, im, abs } = accessors(A);
  let [storedZeros, nonFinite, bandwidth, largest] = [0, 0, 0, 0];
  for (let i = 0, k = 0; i < A.rows; i++) {
    for (; k < A.rowPtr[i + 1]; k++) {
      if (abs(k) === 0) storedZeros++;
      if (!Number.isFinite(re(k)) || !Number.isFinite(im(k))) nonFinite++;
      bandwidth = Math.max(bandwidth, Math.abs(A.colIdx[k] - i));
      largest = Math.max(largest, abs(k));
    }
  }
  let squares = 0;
  for (let k = 0; k < A.colIdx.length; k++) squares += (abs(k) / largest) ** 2;
  return { storedZeros, nonFinite, bandwidth, frobeniusNorm: largest * Math.sqrt(squares || 1) };
}
