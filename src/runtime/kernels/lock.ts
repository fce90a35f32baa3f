/** A spin lock in one word, for sections of a few dozen instructions. */

// @inline
export function lock(address: usize): void {
  while (atomic.xchg<u32>(address, 1)) while (atomic.load<u32>(address));
}

// @inline
export function unlock(address: usize): void {
  atomic.store<u32>(address, 0);
}
