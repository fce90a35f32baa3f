/** One call of a solver, as the work that serves it sees it. */
import type { AttemptContext } from '../auto/attempts.js';
import type { Choice, Progress } from '../auto/report.js';
import { type Connection, Resource } from '../device/resource.js';
import { unlessAborted } from '../matrix/abort.js';
import { isPromise } from '../runtime/blocking.js';
import type { SystemMatrix } from '../system/shape.js';
import type { Watchers } from './options.js';

/** A set-up is reported once it has lasted this long, and then at this interval. */
const QUIET_MS = 100;

export class SolverCall implements AttemptContext {
  /** The call has ended while a user's function had not. */
  hasAbandonedWait = false;
  readonly keepsChoice: boolean;
  readonly #signal: AbortSignal | undefined;
  readonly #onProgress: Watchers['onProgress'];
  /** The call ends when either is disposed. */
  readonly #solver: Resource | undefined;
  #matrix: Resource | undefined;
  #device: Connection | undefined;
  #choice: Pick<Progress, 'method' | 'preconditioner'> = { method: 'auto', preconditioner: 'auto' };
  #reportedAt = performance.now();
  /** Settles when all promises of `onProgress` have. The first that rejects aborts `#listenerFailure`. */
  #listening: Promise<unknown> | undefined;
  #listenerFailure: AbortController | undefined;
  #isCommitted = false;

  constructor({ signal, onProgress }: Watchers, solver?: Resource, keepsChoice = false) {
    this.keepsChoice = keepsChoice;
    this.#signal = signal ?? undefined;
    this.#onProgress = onProgress;
    this.#solver = solver;
  }

  /** For a call that makes a solver, once its device is known. */
  on(device: Connection): this {
    this.#device = device;
    return this;
  }

  /** The call ends when A is disposed. Until it has, A keeps its memory, which a set-up may be reading in place. */
  reading(A: SystemMatrix): Disposable | undefined {
    this.#matrix = A instanceof Resource ? A : undefined;
    return this.#matrix?.pin();
  }

  check(): void {
    this.#signal?.throwIfAborted();
    this.#listenerFailure?.signal.throwIfAborted();
    this.#solver?.use('the solver');
    this.#matrix?.use('A');
  }

  async wait<T>(pending: T | PromiseLike<T>): Promise<T> {
    if (!isPromise(pending)) return pending;
    let hasSettled = false;
    const watched = Promise.resolve(pending).finally(() => {
      hasSettled = true;
    });
    try {
      return await this.#unlessEnded(watched);
    } finally {
      this.hasAbandonedWait ||= !hasSettled;
    }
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

  /** Absent if nobody listens. */
  get onIteration(): ((iteration: number, residual: number) => void) | undefined {
    if (!this.#onProgress) return undefined;
    return (iteration, residual) => this.#notify({ iteration, residual, phase: 'solve', ...this.#choice });
  }

  /** The work is about to change what the caller sees, so an abort no longer cuts it short. */
  commit(): void {
    this.#isCommitted = true;
  }

  /** What the caller gets of the work. If it `mayLeave`, an abort rejects at once, while the work ends its batch. */
  async outcome<T>(work: Promise<T>, mayLeave: boolean): Promise<T> {
    const result = await (mayLeave && this.#signal ? this.#abortable(work) : work);
    if (this.#listening) await this.listenerSettled();
    return result;
  }

  /** Rejects if a promise of `onProgress` does. */
  async listenerSettled(): Promise<void> {
    if (!this.#listening) return;
    await this.#unlessEnded(this.#listening);
    this.#listenerFailure?.signal.throwIfAborted();
  }

  #abortable<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(work, this.#signal).catch((error: unknown) =>
      this.#isCommitted ? work : Promise.reject(error),
    );
  }

  #unlessEnded<T>(pending: Promise<T>): Promise<T> {
    const signals = [this.#signal, this.#listenerFailure?.signal, this.#device?.closed];
    const waiting = signals.reduce<Promise<T>>(unlessAborted, pending);
    return this.#solver?.unlessDisposed('the solver', waiting) ?? waiting;
  }

  #notify(progress: Progress): void {
    const result = this.#onProgress?.(progress);
    this.#reportedAt = performance.now();
    if (!isPromise(result)) return;
    this.#listenerFailure ??= new AbortController();
    const settled = Promise.resolve(result).catch((error: unknown) => this.#listenerFailure?.abort(error));
    this.#listening = this.#listening?.then(() => settled) ?? settled;
  }
}
