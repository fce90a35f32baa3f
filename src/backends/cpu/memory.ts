/** The memory of one device, and the blocks that are taken from it. */

import type { MemoryUse } from '../../device/contract.js';
import type { Block } from '../../device/storage.js';
import type { Backlog } from '../../runtime/backlog.js';
import { MemoryPressure } from '../../runtime/collector.js';
import { Lease } from '../../runtime/leases.js';
import { WasmMemory } from '../../runtime/memory.js';
import { BUFFER_BYTES, BUFFERS_AT } from './abi.js';

/** Names the memory in error messages. */
export const PURPOSE = 'a CPU device';

/** What `allocateUpTo` leaves for the buffers of the threads that fill its block. */
const SPARE_BYTES = 2 ** 26;

/** The device itself counts the memory's use and disposes of it, so its arenas do neither. */
class DeviceLease extends Lease {
  override noteUse(): void {}
  override release(): void {}
}

export class DeviceMemory {
  readonly wasm: WasmMemory;
  /** For arenas in this memory, whose blocks do not count as the device's. */
  readonly lease: Lease;
  readonly threads: number;
  private view: Uint32Array;
  private readonly backlog: Backlog;
  private readonly pressure = new MemoryPressure();
  private used = 0;
  private allocations = 0;

  constructor(threads: number, backlog: Backlog) {
    this.wasm = new WasmMemory(PURPOSE, { heapStart: BUFFERS_AT + threads * BUFFER_BYTES });
    this.lease = new DeviceLease(this.wasm);
    this.threads = threads;
    this.view = new Uint32Array(this.wasm.bufferUpTo(0));
    this.backlog = backlog;
  }

  /** A view of all the device's blocks. Any allocation may replace it, an arena's too. */
  get words(): Uint32Array {
    if (this.view.length === 0) this.view = new Uint32Array(this.wasm.bufferUpTo(0));
    return this.view;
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
    const buffer = this.wasm.bufferUpTo(address + bytes);
    if (buffer !== this.view.buffer) this.view = new Uint32Array(buffer);
    this.used += bytes;
    this.allocations++;
    this.pressure.note(this.used);
    return { address, bytes };
  }

  /** A block of that size, or of about the most that fits. */
  allocateUpTo(bytes: number): Block {
    const left = this.wasm.mostBytes - this.wasm.heap.usedBytes();
    for (let size = Math.min(bytes, Math.floor(Math.max(left - SPARE_BYTES, left / 2))); ; size >>>= 1) {
      try {
        return this.allocate(size);
      } catch (error) {
        if (size === 0) throw error;
      }
    }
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
