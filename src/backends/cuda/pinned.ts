/** Pinned memory, through which large arrays pass to the GPU and back, and the threads that copy to and from it. */
import { roundUp } from '../../matrix/bytes.js';
import { piecesOf } from '../../runtime/event-loop.js';
import { POOL_THREADS } from './call-queue.js';
import type { Pool } from './pool.js';

/** A smaller copy is over before other threads have woken. */
export const LEAST_THREADED_BYTES = 2 ** 20;

/** The most that a thread copies at a time. Pinning this much takes 3 ms, and half as much gained nothing. */
export const THREAD_PIECE_BYTES = 2 ** 22;

/** An array of the host, and the address of its counterpart. */
export type Transfer = readonly [address: number, data: ArrayBufferView];

export type Pieces = Iterable<readonly [address: number, piece: Uint8Array]>;

/** As `Promise.all`, but a failure waits for the others, which may still be using memory. */
export async function allEnded(works: readonly Promise<void>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(works)) if (outcome.status === 'rejected') throw outcome.reason;
}

function* piecesOfAll(transfers: readonly Transfer[], bytes: number): Pieces {
  for (const [address, data] of transfers) {
    for (const [offset, piece] of piecesOf(data, bytes)) yield [address + offset, piece];
  }
}

/** Runs `copy` once for each thread. All take pieces from one iterator, so one that fails ends the others. */
export async function shareCopy(
  transfers: readonly Transfer[],
  copy: (pieces: Pieces) => Promise<void>,
): Promise<void> {
  const total = transfers.reduce((sum, [, data]) => sum + data.byteLength, 0);
  if (total === 0) return;
  const pieces = piecesOfAll(transfers, Math.min(THREAD_PIECE_BYTES, roundUp(Math.ceil(total / POOL_THREADS), 4096)));
  await allEnded(Array.from({ length: POOL_THREADS }, () => copy(pieces)));
}

export interface Staging extends Disposable {
  readonly address: bigint;
  /** The memory stays until what another thread does with it has ended. */
  use(work: () => Promise<void>): Promise<void>;
}

export class PinnedMemory {
  readonly #pool: Pool;
  #users = 0;
  #isDisposed = false;

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  take(bytes: number): Staging {
    const block = this.#pool.allocate(bytes);
    return {
      address: BigInt(block.address),
      use: (work) => this.#use(work),
      [Symbol.dispose]: () => this.#pool.release(block),
    };
  }

  async #use(work: () => Promise<void>): Promise<void> {
    this.#users++;
    try {
      await work();
    } finally {
      this.#users--;
      if (this.#isDisposed) this.dispose();
    }
  }

  trim(): void {
    this.#pool.trim();
  }

  dispose(): void {
    this.#isDisposed = true;
    if (this.#users === 0) this.#pool.dispose();
  }
}
