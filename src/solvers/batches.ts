/** How many iterations to enqueue before the host looks again. The clock decides that, and never a result. */
import type { Backend, WholeLoop } from '../device/contract.js';
import type { Step } from '../device/recording.js';
import { HISTORY_CAPACITY } from '../device/workspace.js';
import { bytesOf } from '../matrix/dtype.js';
import type { Iteration } from './method.js';

/** Short enough for a prompt abort; long enough that the pause between batches costs a GPU under 0.3%. */
const BATCH_MS = 15;

/** Steps that are enqueued after the stop still cost their launches, so a solve's first batches are short. */
const FIRST_BATCH = 16;

/** On the host they cost nothing, so there a batch is at least this long, unless someone watches the progress. */
const HOST_BATCH_MS = 2;

/** The first batch of a back end's own loop, in launches: about what 16 recorded iterations of CG have. */
const FIRST_LAUNCHES = 64;

/** A batch covers this share of the iterations that the rate so far predicts, since Krylov methods speed up. */
const TRUSTED = 0.75;

/** A guess at a launch in a browser, where reads can be slow: twice what Dawn takes in Node. */
const LAUNCH_MS = 0.02;

/** From one batch to the next, while the latency of reads hides their work. */
const MOST_GROWTH = 4;

/** The passes over a vector that an average command makes. */
const PASSES = 4;

/** A guess at the traffic of some steps, the preconditioner's included. Nothing is known of a step on the host. */
function bytesMovedBy(steps: readonly Step[]): number {
  return steps.reduce((sum, step) => {
    if (step.kind === 'host') return Infinity;
    if (step.kind === 'scalars') return sum;
    if (step.kind === 'substitute') return sum + step.factors.bytes;
    const { dtype, length } = 'x' in step ? step.x : 'out' in step ? step.out : step.w;
    return sum + ('matrix' in step ? step.matrix.bytes : 0) + PASSES * length * bytesOf(dtype);
  }, 0);
}

/** Sizes each batch from the time that the one before took. */
export class BatchSizer {
  readonly #backend: Backend;
  /** How many launches an iteration costs even after the stop. */
  readonly #launches: number;
  readonly #first: number;
  readonly #leastMs: number;
  #msPerIteration: number;

  constructor(backend: Backend, { step, perStep = 1 }: Iteration, whole: WholeLoop | undefined) {
    this.#backend = backend;
    this.#launches = whole ? Number(!whole.isOnChip) : step.length / perStep;
    this.#first = whole ? FIRST_LAUNCHES / this.#launches : FIRST_BATCH;
    this.#leastMs = backend.traits.isHost && step.every(({ kind }) => kind !== 'host') ? HOST_BATCH_MS : 0;
    this.#msPerIteration = Math.min(Number.MAX_VALUE, 0.002 + bytesMovedBy(step) / perStep / backend.bytesPerMs);
  }

  /** `expected` is a forecast of the iterations that are left. */
  next(iterationsSoFar: number, expected: number, isWatched: boolean): number {
    const { readMs = 0 } = this.#backend;
    // Launches that may be in vain are worth as much time as the read that they would save.
    const least = Math.max(
      this.#first,
      isWatched ? 0 : this.#leastMs && this.#leastMs / this.#msPerIteration,
      readMs && readMs / (this.#launches * LAUNCH_MS),
    );
    const cautious = Math.max(least, Math.min(iterationsSoFar, TRUSTED * expected));
    return Math.ceil(Math.min(Math.max(BATCH_MS, readMs) / this.#msPerIteration, cautious, HISTORY_CAPACITY));
  }

  /** A batch has taken so long, its read included. */
  measured(iterations: number, ms: number): void {
    const { readMs = 0 } = this.#backend;
    // Work that ends within the latency of a read does not show in the time, so batches grow until some does.
    if (iterations > 0) this.#msPerIteration = Math.max(ms - readMs, ms / MOST_GROWTH) / iterations;
  }
}
