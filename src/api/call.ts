/** One call of a solver, as the work that serves it sees it. */
import type { AttemptContext } from '../auto/attempts.js';
import type { Choice, Progress } from '../auto/report.js';
import type { Resource } from '../device/resource.js';
import type { Watchers } from './options.js';

/** A set-up is reported once it has lasted this long, and then at this interval. */
const QUIET_MS = 100;

export class SolverCall implements AttemptContext {
  readonly signal: AbortSignal | undefined;
  /** The call ends when this is disposed. */
  owner: Resource | undefined;
  readonly #onProgress: Watchers['onProgress'];
  #choice: Pick<Progress, 'method' | 'preconditioner'> = { method: 'auto', preconditioner: 'auto' };
  #reportedAt = performance.now();

  constructor({ signal, onProgress }: Watchers, owner?: Resource) {
    this.signal = signal ?? undefined;
    this.owner = owner;
    this.#onProgress = onProgress;
  }

  check(): void {
    this.signal?.throwIfAborted();
    this.owner?.use('the solver');
  }

  async wait<T>(pending: T | PromiseLike<T>): Promise<T> {
    return pending;
  }

  begin(choice: Choice): void {
    this.#choice = choice;
  }

  report(fraction?: number): void {
    if (!this.#onProgress || performance.now() - this.#reportedAt < QUIET_MS) return;
    this.#notify({
      iteration: 0,
      residual: 1,
      phase: 'setup',
      ...this.#choice,
      ...(fraction !== undefined && { fraction }),
    });
  }

  readonly onIteration = (iteration: number, residual: number): void => {
    if (this.#onProgress) this.#notify({ iteration, residual, phase: 'solve', ...this.#choice });
  };

  #notify(progress: Progress): void {
    this.#onProgress?.(progress);
    this.#reportedAt = performance.now();
  }
}
