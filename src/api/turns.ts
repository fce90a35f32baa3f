/** Runs calls one after another. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();
  #unfinished = 0;

  get isIdle(): boolean {
    return this.#unfinished === 0;
  }

  /** If nothing is under way, the work starts before this returns. */
  async take<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.isIdle ? undefined : this.#last;
    let release = (): void => {};
    this.#last = new Promise<void>((resolve) => {
      release = resolve;
    });
    this.#unfinished++;
    try {
      if (turn) await turn;
      return await work();
    } finally {
      this.#unfinished--;
      release();
    }
  }
}
