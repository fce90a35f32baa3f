/** What the Lanczos method needs of (A − σM)⁻¹. */
import type { Measure } from './convergence.js';
import type { Side } from './problem.js';
import type { BlockMap } from './space.js';

export interface Inverse {
  readonly shift: number;
  readonly side: Side;
  /** A power of two that keeps the eigenvalues of the inverse, and their squares, in range. */
  readonly unit: number;
  /** Multiplies by the inverse of unit·(A − σM). */
  readonly solve: BlockMap;
  /** How many vectors it should get at a time. */
  readonly width: number;
  /** What only factors offer. */
  readonly counter?: Counter;
}

export interface Counter {
  /**
   * Moves the shift to about `distance` short of `value`, but past no eigenvalue that is not among the `known`. Returns
   * whether it has come much closer.
   */
  approach(value: number, distance: number, known: readonly number[]): Promise<boolean>;
  /**
   * How many eigenvalues that are clearly better than the worst of these pairs are not among them. `caution` multiplies
   * the allowance for rounding. There is no inverse after this, until `restore`.
   */
  countMissing(measures: readonly Measure[], caution: number): Promise<number>;
  /** Moves the first shift further from any eigenvalue that spoils the solves by being too near. */
  retreat(): Promise<void>;
  /** Goes back to the first shift. */
  restore(): Promise<void>;
}
