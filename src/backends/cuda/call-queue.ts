/** Limits the calls that are under way on other threads. */

/** The threads of Node's pool, by default. More calls at once would queue there, ahead of the program's own reads and writes. */
export const POOL_THREADS = 4;

export class CallQueue {
  readonly #waiting: (() => void)[] = [];
  /** koffi holds no reference to the arrays of a call, so these keep them from the collector. */
  readonly #running = new Set<unknown>();
  #free: number;

  constructor(limit: number) {
    this.#free = limit;
  }

  /** Starts `call` at once if the limit allows, and otherwise after those that already wait. */
  async run<T>(call: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    this.#running.add(call);
    try {
      return await call();
    } finally {
      this.#running.delete(call);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }

  /** The calls that `add` queues go before those that already wait. */
  first<T>(add: () => T): T {
    const earlier = this.#waiting.splice(0);
    const added = add();
    this.#waiting.push(...earlier);
    return added;
  }
}
