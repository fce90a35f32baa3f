/** What the Lanczos method needs of (A − σM)⁻¹. */
import type { Measure } from './convergence.js';
import type { Eigenproblem, Side } from './problem.js';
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
  /** Present while the shift lies beyond the wanted eigenvalues. */
  readonly enclosure?: Enclosure;
}

/** The interval from the first shift to the present one. */
export interface Enclosure {
  readonly length: number;
  /** The eigenvalues in it. */
  readonly count: number;
}

/** How many pairs are to be found. The count of an enclosure proves something only if all of its pairs are known. */
export function soughtWith({ enclosure }: Inverse, { k }: Eigenproblem): number {
  return enclosure?.count ?? k;
}

export interface Counter {
  /** The least size of a row of A that is not empty, over its mass. */
  readonly leastRow: number;
  /**
   * Moves the shift to about `distance` short of `value`, but past no eigenvalue that is not among the `known`. Returns
   * whether it has come much closer.
   */
  approach(value: number, distance: number, known: readonly number[]): Promise<boolean>;
  /** Moves the shift there if from `least` to `most` eigenvalues lie short of it, and returns whether it has. */
  enclose(shift: number, least: number, most: number): Promise<boolean>;
  /**
   * How many eigenvalues that are clearly better than the worst of these pairs are not among them, up to as many. `caution` multiplies
   * the allowance for rounding. Unless an enclosure has given the answer, there is no inverse until `restore`.
   */
  countMissing(measures: readonly Measure[], caution: number): Promise<number>;
  /** Moves the first shift further from any eigenvalue that spoils the solves by being too near. */
  retreat(): Promise<void>;
  /** Goes back to the last shift of `approach` if all that it has passed are still `known`, and else to the first. */
  restore(known: readonly number[]): Promise<void>;
}
