/** The page's side of calls to a worker. The worker's side is in serve.ts. */
import type { Answer, Job, Order, Service } from './serve.js';

type UpdateOf<F extends Service[string]> = Parameters<F>[1] extends Job<infer Update> ? Update : never;

interface Watch<Update> {
  readonly signal?: AbortSignal;
  readonly onUpdate?: (update: Update) => void;
}

/** A worker, whose functions are called by name with their types checked. */
export class Remote<S extends Service> {
  readonly #worker: Worker;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #calls = 0;
  #failure: string | undefined;

  constructor(worker: Worker) {
    this.#worker = worker;
    worker.addEventListener('message', ({ data }: MessageEvent<Answer>) => this.#waiting.get(data.id)?.(data));
    worker.addEventListener('error', ({ message }: ErrorEvent) => {
      const error = `The page's worker has failed (${message ?? 'it did not load'}). Reload the page.`;
      this.#failure = error;
      for (const [id, receive] of this.#waiting) receive({ id, error });
    });
  }

  /** An abort is passed on to the function, whose answer still settles the promise. */
  call<K extends keyof S & string>(
    name: K,
    input: Parameters<S[K]>[0],
    { signal, onUpdate }: Watch<UpdateOf<S[K]>> = {},
  ): Promise<Awaited<ReturnType<S[K]>>> {
    if (this.#failure) return Promise.reject(new Error(this.#failure));
    const id = this.#calls++;
    const send = (order: Order): void => this.#worker.postMessage(order);
    const abort = (): void => send({ id, abort: true });
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, (answer) => {
        if ('update' in answer) return onUpdate?.(answer.update as UpdateOf<S[K]>);
        this.#waiting.delete(id);
        signal?.removeEventListener('abort', abort);
        if ('error' in answer) reject(new Error(answer.error));
        else resolve(answer.result as Awaited<ReturnType<S[K]>>);
      });
      signal?.addEventListener('abort', abort);
      send({ id, name, input });
      if (signal?.aborted) abort();
    });
  }
}

/** Runs `work` for one input at a time. A new input aborts the one at work, and replaces any that waits. */
export function latestOnly<T>(work: (input: T, signal: AbortSignal) => Promise<void>): (input: T) => void {
  let latest = new AbortController();
  let queue = Promise.resolve();
  return (input: T): void => {
    latest.abort();
    latest = new AbortController();
    const { signal } = latest;
    queue = queue.then(() => (signal.aborted ? undefined : work(input, signal))).catch(reportError);
  };
}
