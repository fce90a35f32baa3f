import type { Survey } from '../device/survey.js';
import { unitScale } from '../matrix/dtype.js';
import type { MatrixCopies } from './copies.js';

/** What is known of a matrix before a solver is chosen. It is the same on all ranks that share the matrix. */
export interface MatrixProperties {
  /** Absent for a function. */
  readonly survey?: Survey;
  /** Absent if the caller's choice made the test needless. */
  readonly isHermitian?: boolean;
}

/** A matrix to solve with, on no device in particular. */
export interface Problem {
  readonly A: MatrixCopies;
  readonly properties: MatrixProperties;
}

/** A power of two by which A has entries near 1. As M⁻¹ it changes no iterate, and keeps squares in range. */
export function unitOf({ A, properties }: Problem): number {
  return unitScale(properties.survey?.largest ?? 0, A.shape.dtype);
}

/** An entry that is a smaller share of the largest than this has no place in a single-precision copy. */
export const SINGLE_RANGE = 2 ** -100;
