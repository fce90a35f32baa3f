/**
 * The array that the vectors will be returned in. The system maps a new array's pages when they are first written, which
 * takes several times as long as copying them from a GPU. So another thread writes them while the GPU works.
 */
import type { BlockOperations } from '../device/blocks.js';
import { bytesOf, type Values, zeros } from '../matrix/dtype.js';
import { piecesOf } from '../runtime/event-loop.js';
import type { Eigenproblem } from './problem.js';

type Copy = NonNullable<BlockOperations['copyInBackground']>;

/** A few ms of work. The next piece starts only when the event loop has a turn, as it has in each wait. */
const PIECE_BYTES = 2 ** 22;

export class ResultArray implements Disposable {
  readonly #make: () => Values;
  readonly #values: Values | undefined;
  readonly #mapping: Promise<void> | undefined;
  #mayWrite = true;

  constructor({ dtype, rows, k }: Eigenproblem, copy: Copy | undefined) {
    this.#make = (): Values => zeros(dtype, rows * k);
    if (!copy || rows * k * bytesOf(dtype) <= PIECE_BYTES) return;
    this.#values = this.#make();
    // If this fails, the pages are only mapped later.
    this.#mapping = this.#map(this.#values, copy).catch(() => {});
  }

  /** Copies the zeros of the first piece to each of the others. */
  async #map(values: Values, copy: Copy): Promise<void> {
    const [first, ...others] = Array.from(piecesOf(values, PIECE_BYTES), ([, piece]) => piece);
    for (const piece of others) if (this.#mayWrite) await copy(piece, first.subarray(0, piece.length));
  }

  /** No other thread writes to it any more. */
  async take(): Promise<Values> {
    this.#mayWrite = false;
    await this.#mapping;
    return this.#values ?? this.#make();
  }

  [Symbol.dispose](): void {
    this.#mayWrite = false;
  }
}
