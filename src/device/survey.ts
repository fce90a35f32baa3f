/**
 * What one pass over the rows of a matrix finds. `system/survey.ts` defines it on the host, and a back end may do the
 * same on its device. The size of an entry is its modulus, and that of a row is its largest entry's.
 */
import { recycled } from '../matrix/recycling.js';

/** Rounding accounts for this many ε of the sizes of a sum's terms. */
export const ROUNDINGS = 100;

/** A diagonal entry dwarfs the rest of its row if they come to no more than this share of it. */
export const DWARFED = 1e-10;

export const MOST_OFF_DIAGONAL = 8;

/** The fields that add up over the rows. Kernels write them in this order. */
export const SUMMED = [
  'positiveDiagonals',
  'negativeDiagonals',
  /** Stored or not. */
  'zeroDiagonals',
  /** Rows with no entry but zeros. */
  'emptyRows',
  /** Rows whose diagonal entry dwarfs the rest, as in a unit row or beside a penalty. */
  'loneDiagonals',
  /** Rows that sum to zero, to rounding. Empty ones do. */
  'balancedRows',
  /** The squares of the rows' lengths. */
  'lengthSquares',
  /** The real part of a row's sum over its diagonal entry, held between −1 and 1; and its square. */
  'excess',
  'excessSquares',
  /** The sizes of a row's other entries over that of its diagonal entry, up to `MOST_OFF_DIAGONAL`. */
  'offDiagonal',
] as const;

/** The sizes of the smallest entry, row and diagonal entry that are not zero, or Infinity. */
export const LEAST = ['smallestEntry', 'smallestRow', 'smallestDiagonal'] as const;

export interface Survey extends Record<(typeof SUMMED)[number] | (typeof LEAST)[number], number> {
  /** The size of the largest entry. It is not finite if any entry is not. */
  largest: number;
}

/** The size of each row, and of its diagonal entry. */
export interface RowSizes {
  readonly rows: Float64Array;
  readonly diagonals: Float64Array;
}

/** The survey of all the rows that the parts cover. */
export function mergeSurveys(parts: readonly Survey[]): Survey {
  const whole = { largest: parts.reduce((most, part) => Math.max(most, part.largest), 0) } as Survey;
  for (const key of SUMMED) whole[key] = parts.reduce((sum, part) => sum + part[key], 0);
  for (const key of LEAST) whole[key] = parts.reduce((least, part) => Math.min(least, part[key]), Infinity);
  return whole;
}

export function emptySizes(rows: number): RowSizes {
  return { rows: recycled(Float64Array, rows), diagonals: recycled(Float64Array, rows) };
}
