/** Memory from the driver, kept for reuse by size: a solver asks for the same few sizes again and again. */
import type { MemoryUse } from '../../device/contract.js';
import type { Block } from '../../device/storage.js';
import { roundUp } from '../../matrix/bytes.js';
import { SparsolveError } from '../../matrix/errors.js';
import { MemoryPressure } from '../../runtime/collector.js';

export interface Source {
  allocate(bytes: number): number;
  /** Must wait for any work that still uses the memory. */
  free(addresses: readonly number[]): void;
}

/** When a new size is needed, unused memory is kept up to either of these. Multigrid's set-up needs the second. */
const KEPT = { bytes: 2 ** 28, timesUsed: 4 };

/** Devices share a GPU, so what one keeps unused may be what another lacks. */
const pools = new Set<Pool>();

export class Pool {
  readonly #source: Source;
  readonly #live = new Set<Block>();
  readonly #unused = new Map<number, number[]>();
  readonly #pressure = new MemoryPressure();
  #used = 0;
  #reserved = 0;
  #allocations = 0;

  constructor(source: Source) {
    this.#source = source;
    pools.add(this);
  }

  allocate(requested: number): Block {
    const bytes = Math.max(16, roundUp(requested, 16));
    const block = { address: this.#unused.get(bytes)?.pop() ?? this.#reserve(bytes), bytes };
    this.#live.add(block);
    this.#used += bytes;
    this.#allocations++;
    this.#pressure.note(this.#used);
    return block;
  }

  #reserve(bytes: number): number {
    if (this.#reserved - this.#used > Math.max(KEPT.bytes, KEPT.timesUsed * this.#used)) this.trim();
    try {
      const address = this.#source.allocate(bytes);
      this.#reserved += bytes;
      return address;
    } catch (cause) {
      if (!(cause instanceof SparsolveError) || cause.code !== 'out-of-memory') throw cause;
      const holders = [...pools].filter((pool) => pool.#reserved > pool.#used);
      if (holders.length === 0) {
        const message = `CUDA has no room for ${bytes} more bytes; this device holds ${this.#used}`;
        throw new SparsolveError('out-of-memory', message, { cause });
      }
      for (const pool of holders) pool.trim();
      return this.#reserve(bytes);
    }
  }

  release(block: Block): void {
    if (!this.#live.delete(block)) return;
    this.#used -= block.bytes;
    const sameSize = this.#unused.get(block.bytes);
    if (sameSize) sameSize.push(block.address);
    else this.#unused.set(block.bytes, [block.address]);
  }

  memory(): MemoryUse {
    return { used: this.#used, reserved: this.#reserved, allocations: this.#allocations };
  }

  trim(): void {
    const addresses = [...this.#unused.values()].flat();
    this.#unused.clear();
    this.#reserved = this.#used;
    if (addresses.length > 0) this.#source.free(addresses);
  }

  dispose(): void {
    pools.delete(this);
    for (const block of this.#live) this.release(block);
    this.trim();
  }
}
