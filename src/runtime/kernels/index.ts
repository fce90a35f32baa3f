/** The module through which the host uses the heap of a memory. */
import { shrink, tryAllocate } from './heap';

export { freeBlock, freeOwner, peakBytes, refresh, reservedBytes, resetPeak, startHeap, usedBytes } from './heap';

export function allocateBlock(bytes: f64, owner: usize): usize {
  return tryAllocate(bytes as u64, owner);
}

export function shrinkBlock(block: usize, bytes: f64): void {
  shrink(block, bytes as u64);
}
