/**
 * A bound on how far the newest block of the Lanczos method is from orthogonal to the basis, by the recurrence that Grimes,
 * Lewis and Simon (1994) give for partial reorthogonalization. It spares about every other pass over the basis.
 */
import type { Steps } from '../matrix/steps.js';
import { decompose } from './small/eigenpairs.js';
import type { SmallMatrix } from './small/matrix.js';

/** The loss that is allowed: in roundings, and as a share of the residual that is the goal. The vectors inherit it. */
const ALLOWED = { roundings: 1e5, ofGoal: 0.01 };

/** The least and the largest singular value. A block that has lost a vector has the least 0. */
function* extremesOf(B: SmallMatrix): Steps<[least: number, largest: number]> {
  const { values } = yield* decompose(yield* B.adjoint().times(B));
  return [B.rows < B.cols ? 0 : Math.sqrt(Math.max(0, values[0])), Math.sqrt(values[values.length - 1])];
}

export class LossOfOrthogonality {
  readonly #epsilon: number;
  readonly #allowed: number;
  /** What a step adds to the loss. Solves with an ill-conditioned matrix add more than ε, so it follows the measurements. */
  #noise: number;
  #isCalibrated = false;
  /** An estimate of the operator's norm. */
  #norm = 0;
  /** Of the last block and the one before it, and the singular values of what couples them. */
  #last = 1;
  #earlier = 1;
  #coupling: readonly [least: number, largest: number] = [0, 0];

  constructor(epsilon: number, goal: number) {
    this.#epsilon = this.#noise = epsilon;
    this.#allowed = Math.min(ALLOWED.roundings * epsilon, ALLOWED.ofGoal * goal);
  }

  /** The loss of the next block, before it is normalized. */
  get #next(): number {
    return this.#norm * (this.#last + this.#noise) + this.#coupling[1] * this.#earlier;
  }

  /** A guess from the last coupling. `removed` are the norms that the recurrence has taken out of the next block. */
  mayGrowTooLarge(removed: readonly number[]): boolean {
    this.#norm = Math.max(this.#norm, ...removed);
    return !(this.#isCalibrated && this.#next < this.#allowed * this.#coupling[0]);
  }

  *hasGrownTooLarge(B: SmallMatrix): Steps<boolean> {
    return !(this.#next < this.#allowed * (yield* extremesOf(B))[0]);
  }

  /** `measured` is what a pass over the whole basis has taken out of the next block, if there was one. */
  *advance(B: SmallMatrix, measured: number | undefined): Steps {
    const coupling = yield* extremesOf(B);
    if (measured !== undefined && this.#earlier < 1) {
      this.#noise *= Math.max(1, measured / this.#next);
      this.#isCalibrated = true;
    }
    const next = measured === undefined ? this.#next / coupling[0] : this.#epsilon;
    [this.#earlier, this.#last, this.#coupling] = [this.#last, next, coupling];
  }

  /** After a restart, the recurrence starts afresh. */
  forget(): void {
    this.#last = this.#earlier = 1;
  }
}
