/**
 * The memory of updates. A group keeps the small blocks that it frees, in a list for each power of two, and uses them
 * again. Through the shared heap they passed from one core's cache to another's, and two threads gained almost nothing.
 */
import { allocate, allocateZeroed, free } from '../../runtime/kernels/heap';
import type { Elimination } from './records';

const LARGEST_CLASS = 17;
const MOST_IN_CLASS = 8;

/** What a block holds while it is in a list. */
@unmanaged
class Spare {
  next: usize;
  /** With those after it. */
  count: i32;
}

// @inline
function classOf(bytes: u64): i32 {
  return (64 - clz(max<u64>(bytes, 32) - 1)) as i32;
}

// @inline
function headOf(task: Elimination, sizeClass: i32): usize {
  if (!task.spares) task.spares = allocateZeroed(4 * (LARGEST_CLASS + 1));
  return task.spares + 4 * sizeClass;
}

export function takeUpdate(task: Elimination, bytes: u64): usize {
  const sizeClass = classOf(bytes);
  if (sizeClass > LARGEST_CLASS) return allocate(bytes);
  const head = headOf(task, sizeClass);
  const block = load<usize>(head);
  if (!block) return allocate((1 as u64) << sizeClass);
  store<usize>(head, changetype<Spare>(block).next);
  return block;
}

export function giveUpdate(task: Elimination, block: usize, bytes: u64): void {
  const sizeClass = classOf(bytes);
  const head = sizeClass > LARGEST_CLASS ? 0 : headOf(task, sizeClass);
  const next = head ? load<usize>(head) : 0;
  const count = next ? changetype<Spare>(next).count : 0;
  if (!head || count === MOST_IN_CLASS) free(block);
  else {
    changetype<Spare>(block).next = next;
    changetype<Spare>(block).count = count + 1;
    store<usize>(head, block);
  }
}

export function freeSpares(task: Elimination): void {
  for (let sizeClass = 0; task.spares && sizeClass <= LARGEST_CLASS; sizeClass++) {
    for (let block = load<usize>(headOf(task, sizeClass)); block; ) {
      const next = changetype<Spare>(block).next;
      free(block);
      block = next;
    }
  }
  free(task.spares);
}
