/** How many iterations to enqueue before the host looks again. The clock decides that, and never a result. */
import type { Step } from '../device/recording.js';
import { HISTORY_CAPACITY } from '../device/workspace.js';
import { bytesOf } from '../matrix/dtype.js';

/** Short enough for a prompt abort; long enough that the pause between batches costs a GPU under 0.3%. */
const BATCH_MS = 15;

/** Steps that are enqueued after the stop still cost their launches, so a solve's first batches are short. */
const FIRST_BATCH = 16;

/** The passes over a vector that an average command makes. */
const PASSES = 4;

/** A guess at the traffic of some steps, the preconditioner's included. Nothing is known of a step on the host. */
export function bytesMovedBy(steps: readonly Step[]): number {
  return steps.reduce((sum, step) => {
    if (step.kind === 'host') return Infinity;
    if (step.kind === 'scalars') return sum;
    if (step.kind === 'substitute') return sum + step.factors.bytes;
    const { dtype, length } = 'x' in step ? step.x : 'out' in step ? step.out : step.w;
    return sum + ('matrix' in step ? step.matrix.bytes : 0) + PASSES * length * bytesOf(dtype);
  }, 0);
}

export class BatchSizer {
  readonly #stopsForFree: boolean;
  #msPerIteration: number;

  /** `stopsForFree` says that a batch which ends early costs nothing for the rest of its length. */
  constructor(msPerIteration: number, stopsForFree: boolean) {
    this.#msPerIteration = msPerIteration;
    this.#stopsForFree = stopsForFree;
  }

  next(iterationsSoFar: number): number {
    const cautious = this.#stopsForFree ? Infinity : Math.max(FIRST_BATCH, iterationsSoFar / 2);
    return Math.ceil(Math.min(BATCH_MS / this.#msPerIteration, cautious, HISTORY_CAPACITY));
  }

  measured(iterations: number, ms: number): void {
    if (iterations > 0) this.#msPerIteration = ms / iterations;
  }
}
