/** Which memory an arena gets: small ones share one, and a large one has its own, which can go when it does. */
import { MemoryPressure } from './collector.js';
import { WasmMemory } from './memory.js';

/** A memory reserves 10 GiB of addresses, so a process can have about 12,000. That many of this size fill 48 GiB. */
export const LEAST_OWN_BYTES = 2 ** 22;
/** A shared memory that holds this much takes no more arenas, so that each still has room to grow. */
const MOST_COMMON_BYTES = 2 ** 28;
/** Up to this size, an empty shared memory is kept for the next arena, and any arena may take over a spare. */
const NEGLIGIBLE_BYTES = 2 ** 24;

/** Fresh pages are a quarter of a multigrid set-up's time, so a memory waits this long for another arena. */
const SPARE_MS = 5000;
/** One for scratch, and one for what outlives it. */
const MOST_SPARES = 2;
/** An arena does not take over a spare that is this many times what it expects, which it might keep for long. */
const MOST_EXCESS = 4;

/** The bytes in use in all leased memories, as far as they have been noted. */
let usedBytes = 0;
const pressure = new MemoryPressure();
let common: Lease | undefined;
/** Those that `leaseFor` has made, until their memories become spares. */
const leases = new Set<Lease>();
/** Each with the timer that drops it, the oldest first. */
const spares = new Map<WasmMemory, ReturnType<typeof setTimeout>>();

function takeSpare(memory: WasmMemory): WasmMemory {
  clearTimeout(spares.get(memory));
  spares.delete(memory);
  return memory;
}

function addSpare(memory: WasmMemory): void {
  const [oldest] = spares.keys();
  if (spares.size === MOST_SPARES) takeSpare(oldest).dispose();
  const timer = setTimeout(() => takeSpare(memory).dispose(), SPARE_MS);
  timer.unref?.();
  spares.set(memory, timer);
}

function largestSpare(suits: (memory: WasmMemory) => boolean): WasmMemory | undefined {
  const fitting = [...spares.keys()].filter(suits);
  const [largest] = fitting.sort((a, b) => b.heap.reservedBytes() - a.heap.reservedBytes());
  return largest && takeSpare(largest);
}

/** A memory, with a count of the arenas in it. */
export class Lease {
  readonly memory: WasmMemory;
  #arenas = 0;
  #notedBytes = 0;

  constructor(memory: WasmMemory) {
    this.memory = memory;
  }

  acquire(): void {
    if (this.#arenas++ === 0) this.memory.heap.resetPeak();
  }

  /** Tells the collector of what has been allocated here, by any thread. */
  noteUse(): void {
    const bytes = this.memory.heap.usedBytes();
    const hasGrown = bytes > this.#notedBytes;
    usedBytes += bytes - this.#notedBytes;
    this.#notedBytes = bytes;
    if (hasGrown) pressure.note(usedBytes);
  }

  release(): void {
    this.noteUse();
    if (--this.#arenas > 0) return;
    if (this === common && this.memory.heap.reservedBytes() <= NEGLIGIBLE_BYTES) return;
    if (this === common) common = undefined;
    leases.delete(this);
    addSpare(this.memory);
  }
}

function leaseOf(memory: WasmMemory): Lease {
  const lease = new Lease(memory);
  leases.add(lease);
  return lease;
}

/** If the host refuses another memory, any spare will do, or else the memory of other arenas that has the most room. */
function newLease(purpose: string, expectedBytes: number): Lease {
  try {
    return leaseOf(new WasmMemory(purpose, { expectedBytes }));
  } catch (error) {
    const spare = largestSpare(() => true);
    const roomIn = ({ memory }: Lease): number => memory.mostBytes - memory.heap.usedBytes();
    const [lease] = spare ? [leaseOf(spare)] : [...leases].sort((a, b) => roomIn(b) - roomIn(a));
    if (!lease) throw error;
    return lease;
  }
}

export function leaseFor(purpose: string, expectedBytes: number): Lease {
  if (expectedBytes >= LEAST_OWN_BYTES) {
    const spare = largestSpare(
      ({ heap, mostBytes }) =>
        mostBytes >= expectedBytes && heap.reservedBytes() <= MOST_EXCESS * expectedBytes + NEGLIGIBLE_BYTES,
    );
    return spare ? leaseOf(spare) : newLease(purpose, expectedBytes);
  }
  if (!common || common.memory.heap.usedBytes() > MOST_COMMON_BYTES) common = newLease(purpose, expectedBytes);
  return common;
}
