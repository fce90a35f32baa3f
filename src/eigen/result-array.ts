/**
 * The array that the vectors will be returned in. The system maps a new array's pages when they are first written, which
 * takes several times as long as copying them from a GPU. So they are written while the host waits for that.
 */
import { type Values, zeros } from '../matrix/dtype.js';
import { nextTurn } from '../runtime/event-loop.js';
import type { Eigenproblem } from './problem.js';

const PAGE_BYTES = 4096;
/** The pages of a turn of the event loop: about 0.1 ms, by which the end of a wait may be noticed late. */
const TURN_PAGES = 64;

export class ResultArray implements Disposable {
  readonly #make: () => Values;
  #values: Values | undefined;
  #isIdle = true;

  constructor({ dtype, rows, k }: Eigenproblem, hostWaits: boolean) {
    this.#make = (): Values => zeros(dtype, rows * k);
    if (!hostWaits) return;
    this.#values = this.#make();
    void this.#touch(this.#values);
  }

  async #touch(values: Values): Promise<void> {
    const step = PAGE_BYTES / values.BYTES_PER_ELEMENT;
    for (let page = 0; this.#isIdle && page * step < values.length; ) {
      values[page++ * step] = 0;
      if (page % TURN_PAGES === 0) await nextTurn();
    }
  }

  take(): Values {
    this.#isIdle = false;
    return this.#values ?? this.#make();
  }

  [Symbol.dispose](): void {
    this.#isIdle = false;
  }
}
