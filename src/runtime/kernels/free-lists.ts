/**
 * The free blocks of the heap, in lists by size with a bitmap of those that are not empty (Masmano et al., 2004, "TLSF:
 * a new dynamic memory allocator for real-time systems"). Each operation takes constant time.
 */
import { FREE_LISTS_AT } from '../abi';

/** The bytes just before a block's address. */
@unmanaged
export class Header {
  /** The distance to the next block, plus `FREE` for a free one. */
  size: u32;
  /** The distance to the block before, or 0 for the first. */
  sizeBefore: u32;
  /** Its neighbours in a free list, or in its owner's ring. */
  next: usize;
  previous: usize;
}

export const HEADER_BYTES: u32 = 16;
export const FREE: u32 = 1;

/** Each power of two has 2³ lists. */
const LIST_BITS: u32 = 3;
const LISTS: u32 = 256;
const BITMAP_AT: usize = FREE_LISTS_AT + 4 * LISTS;

// @inline
export function header(block: usize): Header {
  return changetype<Header>(block - HEADER_BYTES);
}

// @inline
function listOf(size: u32): u32 {
  const power = 31 - clz(size);
  return (power << LIST_BITS) | ((size >> (power - LIST_BITS)) & ((1 << LIST_BITS) - 1));
}

// @inline
function headOf(list: u32): usize {
  return FREE_LISTS_AT + 4 * list;
}

// @inline
function flip(list: u32): void {
  const word = BITMAP_AT + 4 * (list >> 5);
  store<u32>(word, load<u32>(word) ^ (1 << (list & 31)));
}

export function addFree(block: usize, size: u32): void {
  const list = listOf(size);
  const next = load<usize>(headOf(list));
  header(block).size = size | FREE;
  header(block).next = next;
  header(block).previous = 0;
  header(block + size).sizeBefore = size;
  if (next) header(next).previous = block;
  else flip(list);
  store<usize>(headOf(list), block);
}

/** Returns its size. */
export function removeFree(block: usize): u32 {
  const size = header(block).size & ~FREE;
  const next = header(block).next;
  const previous = header(block).previous;
  if (next) header(next).previous = previous;
  if (previous) header(previous).next = next;
  else store<usize>(headOf(listOf(size)), next);
  if (!next && !previous) flip(listOf(size));
  return size;
}

/** A free block of at least that size, or 0. Its own list also holds smaller ones, so `probes` limits the search there. */
export function findFree(size: u32, probes: u32): usize {
  const own = listOf(size);
  for (let block = load<usize>(headOf(own)); block && probes > 0; block = header(block).next, probes--) {
    if (header(block).size > size) return block;
  }
  for (let list = own + 1; list < LISTS; list = (list | 31) + 1) {
    const filled = load<u32>(BITMAP_AT + 4 * (list >> 5)) >> (list & 31);
    if (filled) return load<usize>(headOf(list + ctz(filled)));
  }
  return 0;
}
