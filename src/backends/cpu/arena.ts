/** The memory of one device, and the blocks that are taken from it. */

import type { Block, MemoryUse } from '../../device/contract.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { Backlog } from '../../runtime/backlog.js';
import { Heap } from '../../runtime/heap.js';
import { BUFFER_BYTES, BUFFERS_AT, OVERSHOOT_BYTES } from './abi.js';

const PAGE_BYTES = 65_536;
/** One page short of 4 GiB, so that no address wraps when a kernel looks a little past the end of a block. */
const MAX_PAGES = 65_535;

/** Enough to make V8 collect, which it does for every 64 MiB of new buffers. */
const MOST_BALLAST = 2 ** 27;

/** The bytes by which all memories have grown since the last was made. */
let grown = 0;

function inMebibytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export class Arena {
  readonly memory: WebAssembly.Memory;
  /** A view of the whole memory. Any allocation may replace it. */
  words: Uint32Array;
  /**
   * Only the collector frees a memory, and V8 does not count shared ones when it decides to run. So a new device holds
   * a plain buffer as large as what earlier ones took. Its pages are never written, and cost nothing.
   */
  readonly ballast: ArrayBuffer;
  private readonly heap: Heap;
  private readonly backlog: Backlog;
  private used = 0;
  private allocations = 0;

  constructor(threads: number, shared: boolean, backlog: Backlog) {
    const start = BUFFERS_AT + threads * BUFFER_BYTES;
    try {
      this.memory = new WebAssembly.Memory({ initial: start / PAGE_BYTES, maximum: MAX_PAGES, shared });
      this.ballast = new ArrayBuffer(Math.min(grown, MOST_BALLAST));
      grown = 0;
    } catch (cause) {
      throw new SparsolveError('out-of-memory', 'the system refused the address space for a CPU device', { cause });
    }
    this.words = new Uint32Array(this.memory.buffer);
    this.heap = new Heap(start, (end: number) => this.grow(end));
    this.backlog = backlog;
  }

  bytesAt(address: number, length: number): Uint8Array {
    return new Uint8Array(this.words.buffer, address, length);
  }

  /** No waiting work uses a new block, so it may be written at once. */
  allocate(bytes: number): Block {
    let address = this.heap.take(bytes);
    if (address === undefined) {
      // Releases may be waiting for their turn.
      this.backlog.flush();
      address = this.heap.take(bytes);
    }
    if (address === undefined) throw this.shortage(bytes);
    this.used += bytes;
    this.allocations++;
    return { address, bytes };
  }

  /** Gives back the end of a block that no work has used. */
  shrink({ address, bytes: before }: Block, bytes: number): Block {
    this.heap.shrink(address, before, bytes);
    this.used -= before - bytes;
    return { address, bytes };
  }

  /** Refuses what could not fit however the memory were arranged, before time is spent on it. */
  checkRoom(bytes: number): void {
    if (this.used + bytes > MAX_PAGES * PAGE_BYTES) throw this.shortage(bytes);
  }

  private shortage(bytes: number): SparsolveError {
    const state = `${inMebibytes(this.used)} are in use, and a CPU device holds 4 GiB at most`;
    return new SparsolveError('out-of-memory', `cannot allocate ${inMebibytes(bytes)}: ${state}`);
  }

  release(block: Block): void {
    this.used -= block.bytes;
    this.backlog.add(() => {
      this.heap.give(block.address, block.bytes);
      return true;
    });
  }

  use(): MemoryUse {
    return { used: this.used, reserved: this.heap.reserved, allocations: this.allocations };
  }

  private grow(end: number): number | undefined {
    const pages = this.words.byteLength / PAGE_BYTES;
    const needed = Math.ceil((end + OVERSHOOT_BYTES) / PAGE_BYTES);
    if (needed > MAX_PAGES) return undefined;
    try {
      this.memory.grow(needed - pages);
    } catch {
      return undefined;
    }
    grown += (needed - pages) * PAGE_BYTES;
    this.words = new Uint32Array(this.memory.buffer);
    return needed * PAGE_BYTES - OVERSHOOT_BYTES;
  }
}
