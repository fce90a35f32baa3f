/** The memory of one device, and the blocks that are taken from it. */

import type { MemoryUse } from '../../device/contract.js';
import type { Block } from '../../device/storage.js';
import type { Backlog } from '../../runtime/backlog.js';
import { MemoryPressure } from '../../runtime/collector.js';
import { WasmMemory } from '../../runtime/memory.js';
import { BUFFER_BYTES, BUFFERS_AT } from './abi.js';

const PURPOSE = 'a CPU device';

export class DeviceMemory {
  readonly wasm: WasmMemory;
  /** A view of the whole memory. Any allocation may replace it. */
  words: Uint32Array;
  private readonly backlog: Backlog;
  private readonly pressure = new MemoryPressure();
  private used = 0;
  private allocations = 0;

  constructor(threads: number, backlog: Backlog) {
    this.wasm = new WasmMemory(PURPOSE, { heapStart: BUFFERS_AT + threads * BUFFER_BYTES });
    this.words = new Uint32Array(this.wasm.bufferUpTo(0));
    this.backlog = backlog;
  }

  bytesAt(address: number, length: number): Uint8Array {
    return new Uint8Array(this.words.buffer, address, length);
  }

  /** No waiting work uses a new block, so it may be written at once. */
  allocate(bytes: number): Block {
    let address = this.wasm.allocate(bytes);
    if (!address) {
      // Releases may be waiting for their turn.
      this.backlog.flush();
      address = this.wasm.allocate(bytes);
    }
    if (!address) throw this.wasm.shortage(PURPOSE, bytes, this.used);
    this.refresh(address + bytes);
    this.used += bytes;
    this.allocations++;
    this.pressure.note(this.used);
    return { address, bytes };
  }

  /** Makes `words` reach an address. A memory that is not shared needs this after any allocation, a kernel's too. */
  refresh(end = 0): void {
    const buffer = this.wasm.bufferUpTo(end);
    if (buffer !== this.words.buffer) this.words = new Uint32Array(buffer);
  }

  /** Gives back the end of a block that no work has used. */
  shrink({ address, bytes: before }: Block, bytes: number): Block {
    this.wasm.heap.shrinkBlock(address, bytes);
    this.used -= before - bytes;
    return { address, bytes };
  }

  /** Refuses what could not fit however the memory were arranged, before time is spent on it. */
  checkRoom(bytes: number): void {
    if (this.used + bytes > this.wasm.mostBytes) throw this.wasm.shortage(PURPOSE, bytes, this.used);
  }

  release(block: Block): void {
    this.used -= block.bytes;
    this.backlog.add(() => {
      this.wasm.heap.freeBlock(block.address);
      return true;
    });
  }

  use(): MemoryUse {
    return { used: this.used, reserved: this.wasm.heap.reservedBytes(), allocations: this.allocations };
  }
}
