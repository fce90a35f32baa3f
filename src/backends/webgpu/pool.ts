/** Device memory. A block is a whole `GPUBuffer`, and a released one waits for the next request of its size. */
import type { MemoryUse } from '../../device/contract.js';
import type { Block } from '../../device/storage.js';
import { roundUp } from '../../matrix/bytes.js';
import { SparsolveError } from '../../matrix/errors.js';
import { MemoryPressure } from '../../runtime/collector.js';
import { type Queue, Usage } from './queue.js';

/** A failed allocation cannot be tried again, so spare buffers beyond this many bytes are freed before a new one. */
const SPARE_BYTES = 2 ** 27;

const USAGE = Usage.STORAGE | Usage.VERTEX | Usage.COPY_SRC | Usage.COPY_DST;

/** WebGPU has no addresses, so they are made up. No two buffers ever have the same, and 0 stands for no slot. */
let nextAddress = 16;

interface GpuBlock extends Block {
  readonly buffer: GPUBuffer;
  /** Its allocation failed. */
  isVoid: boolean;
  /** The queue's moment when work last wrote it, or −1. Only the contents of vectors and scalars have to last. */
  writtenAt: number;
  mustLast: boolean;
  /** Why its contents are lost, if they are. */
  loss?: SparsolveError;
}

/** Notes that work which has just been enqueued writes a block. */
export function noteWritten(block: Block, moment: number): void {
  (block as GpuBlock).writtenAt = moment;
}

/** Notes that all of a block is about to be replaced. */
export function noteReplaced(block: Block): void {
  if (!(block as GpuBlock).isVoid) Object.assign(block, { writtenAt: -1, loss: undefined });
}

/** The buffer that a block of this back end fills. Throws if its contents are lost. */
export function bufferOf(block: Block): GPUBuffer {
  const { loss } = block as GpuBlock;
  if (loss) throw loss;
  return (block as GpuBlock).buffer;
}

export class Pool {
  readonly #queue: Queue;
  readonly #live = new Set<GpuBlock>();
  readonly #pressure = new MemoryPressure();
  #spare: GpuBlock[] = [];
  #used = 0;
  #allocations = 0;

  constructor(queue: Queue) {
    this.#queue = queue;
  }

  /** Throws unless one block can hold so many bytes. */
  checkSize(bytes: number): void {
    const { largestBlock } = this.#queue.context;
    if (bytes <= largestBlock) return;
    const message = `an array of ${bytes} bytes is too large for this WebGPU device, whose limit is ${largestBlock}`;
    throw new SparsolveError('too-large', message);
  }

  /** Without `mustLast`, the block is a matrix's, which work never changes, or scratch. */
  allocate(requested: number, mustLast = false): Block {
    this.#queue.check();
    const bytes = roundUp(requested, 16) || 16;
    this.checkSize(bytes);
    const at = this.#spare.findLastIndex((block) => block.bytes === bytes && !block.isVoid);
    const block = at < 0 ? this.#create(bytes) : this.#spare.splice(at, 1)[0];
    block.mustLast = mustLast;
    noteReplaced(block);
    this.#live.add(block);
    this.#used += bytes;
    this.#allocations++;
    this.#pressure.note(this.#used);
    return block;
  }

  #create(bytes: number): GpuBlock {
    if (this.#spareBytes() > SPARE_BYTES) this.trim();
    const buffer = this.#queue.createBuffer(bytes, USAGE, (error) => {
      block.isVoid = true;
      block.loss = error;
      this.trim();
    });
    const block: GpuBlock = { address: nextAddress, bytes, buffer, isVoid: false, writtenAt: -1, mustLast: false };
    nextAddress += bytes;
    return block;
  }

  #spareBytes(): number {
    return this.#spare.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  release(block: Block): void {
    if (!this.#live.delete(block as GpuBlock)) return;
    this.#used -= block.bytes;
    this.#spare.push(block as GpuBlock);
  }

  /** WebGPU drops a whole submission that names a void buffer, and later work may have read what that left out. */
  invalidate(since: number, cause: SparsolveError): void {
    const loss = new SparsolveError('out-of-memory', `${cause.message}, and has dropped the work on this data`, {
      cause,
    });
    for (const block of this.#live) if (block.mustLast && block.writtenAt >= since) block.loss ??= loss;
  }

  memory(): MemoryUse {
    return { used: this.#used, reserved: this.#used + this.#spareBytes(), allocations: this.#allocations };
  }

  trim(): void {
    for (const { buffer } of this.#spare) this.#queue.discard(buffer);
    this.#spare = [];
  }

  dispose(): void {
    for (const block of this.#live) this.release(block);
    this.trim();
  }
}
