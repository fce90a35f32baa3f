/** Reserves the addresses of a WebAssembly memory: 4 GiB, or as many as the host gives. */
import { AddressShortage } from '../matrix/errors.js';
import { MAX_PAGES, PAGE_BYTES } from './abi.js';
import { collectNow } from './collector.js';
import { addressSpace, SHARED } from './pool.js';

interface Reservation {
  readonly memory: WebAssembly.Memory;
  /** What it can grow to. */
  readonly mostBytes: number;
}

/** With fewer free addresses than this, V8 has no room for guard regions, so a smaller memory does save some. */
const PLENTY_BYTES = 2 ** 33;
/** A memory that cannot grow by 16 MiB is of no use. */
const LEAST_PAGES = 256;

export function freeAddresses(): number {
  return addressSpace()?.free() ?? Infinity;
}

/** Under a limit, a memory takes a third of what is left, or up to three quarters if it expects to need them. */
function pagesWithinLimit(expectedBytes: number): number {
  if (freeAddresses() >= PLENTY_BYTES) return MAX_PAGES;
  collectNow();
  const free = freeAddresses();
  const bytes = Math.max(free / 3, Math.min(1.5 * expectedBytes, 0.75 * free));
  return Math.min(MAX_PAGES, Math.floor(bytes / PAGE_BYTES));
}

/** iOS refuses a shared memory whose maximum is over about 1 GiB, so that is halved until it is granted. */
export function reserveMemory(purpose: string, initial: number, expectedBytes: number): Reservation {
  let cause: unknown;
  for (let maximum = pagesWithinLimit(expectedBytes); maximum >= initial + LEAST_PAGES; maximum >>= 1) {
    try {
      return { memory: new WebAssembly.Memory({ initial, maximum, shared: SHARED }), mostBytes: maximum * PAGE_BYTES };
    } catch (error) {
      cause = error;
      // What did not fit is the guard regions, whose size is fixed.
      if (freeAddresses() < Infinity) break;
    }
  }
  throw new AddressShortage(`the system refused the address space for ${purpose}`, addressSpace()?.advice(), cause);
}
