/**
 * The allocator that all threads and modules of a memory share, under one lock. Free neighbours merge at once, and the
 * memory grows only when no free block fits. Each block is in the ring of an owner, which can free them all.
 */
import { HEAP_STATE_AT, MAX_PAGES, OVERSHOOT_BYTES, PAGE_BYTES } from '../abi';
import { addFree, FREE, findFree, HEADER_BYTES, header, removeFree } from './free-lists';
import { lock, unlock } from './lock';

/** A cache line, so that the contents of no two blocks share one. */
const ALIGNMENT: u32 = 64;

/**
 * A load waits for any recent store whose address has the same low 12 bits, which cost a stencil product a third of
 * its speed. So large blocks take whole periods and a little more, and neighbours never start at the same phase.
 */
const PERIOD: u32 = 4096;
const STAGGER: u32 = 960;
const LARGE: u32 = 4 * PERIOD;

const PROBES: u32 = 8;
const MAX_BYTES: u64 = (MAX_PAGES as u64) * PAGE_BYTES;

@unmanaged
class Heap {
  /** No block lies at or above this address. The one just below is never free. */
  top: usize;
  start: usize;
  /** The highest that `top` has been. */
  end: usize;
  used: u32;
  peak: u32;
}

const LOCK_AT: usize = HEAP_STATE_AT;
/** The size of the memory. Every step of a task reads it, so it has a cache line to itself. */
const PAGES_AT: usize = HEAP_STATE_AT + 128;

// @inline
function heap(): Heap {
  return changetype<Heap>(LOCK_AT + 4);
}

/** Whose ring this thread's new blocks join. */
let owner: usize = 0;
/** The bytes that this thread last failed to allocate. */
let shortage: f64 = 0;

/** An engine may tell a thread late that another has grown the memory. Growing it by nothing brings it up to date. */
// @inline
export function refresh(): void {
  if (memory.size() < atomic.load<i32>(PAGES_AT)) memory.grow(0);
}

export function setOwner(block: usize): void {
  owner = block;
  refresh();
}

/** After a trap: the bytes whose lack caused it, or 0 if it had another cause. */
export function takeShortage(): f64 {
  const bytes = shortage;
  shortage = 0;
  return bytes;
}

function roomFor(bytes: u32): u32 {
  if (bytes >= LARGE) return ((bytes + PERIOD - 1) & ~(PERIOD - 1)) + STAGGER;
  return (bytes + HEADER_BYTES + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
}

/** Makes the memory reach an address. Growing interrupts every thread, so it takes an eighth more, which stays unwritten. */
function reach(end: u64): bool {
  const needed = ((end + OVERSHOOT_BYTES + PAGE_BYTES - 1) / PAGE_BYTES) as i32;
  const pages = load<i32>(PAGES_AT);
  if (needed <= pages) return true;
  if (needed > MAX_PAGES) return false;
  if (memory.grow(min(MAX_PAGES, needed + needed / 8) - pages) < 0 && memory.grow(needed - pages) < 0) return false;
  atomic.store<i32>(PAGES_AT, memory.size());
  return true;
}

/** Makes a range free, as one block with its free neighbours. */
function release(block: usize, size: u32): void {
  const before = block - header(block).sizeBefore;
  if (before !== block && header(before).size & FREE) {
    size += removeFree(before);
    block = before;
  }
  const after = block + size;
  if (after === heap().top) heap().top = block;
  else addFree(block, header(after).size & FREE ? size + removeFree(after) : size);
}

/** Cuts a block of `size` bytes down to `room`. */
function cut(block: usize, size: u32, room: u32): void {
  header(block).size = room;
  header(block + room).sizeBefore = room;
  if (size > room) release(block + room, size - room);
}

function take(room: u32): usize {
  const state = heap();
  let block = findFree(room, PROBES);
  if (!block && reach((state.top as u64) + room)) {
    block = state.top;
    state.top += room;
    state.end = max(state.end, state.top);
    cut(block, room, room);
    return block;
  }
  if (!block) block = findFree(room, u32.MAX_VALUE);
  if (block) cut(block, removeFree(block), room);
  return block;
}

// @inline
function link(first: usize, second: usize): void {
  header(first).next = second;
  header(second).previous = first;
}

/** A block in the given ring, or alone in its own if that is 0. Returns 0 if it does not fit. */
export function tryAllocate(bytes: u64, ring: usize): usize {
  if (bytes > MAX_BYTES) return 0;
  const room = roomFor(bytes as u32);
  lock(LOCK_AT);
  refresh();
  const block = take(room);
  if (block) {
    link(block, ring ? header(ring).next : block);
    if (ring) link(ring, block);
    heap().used += room;
    heap().peak = max(heap().peak, heap().used);
  }
  unlock(LOCK_AT);
  return block;
}

function allocateIn(bytes: u64, ring: usize): usize {
  const block = tryAllocate(bytes, ring);
  if (block) return block;
  shortage = max(1, bytes as f64);
  return unreachable();
}

/** The contents are undefined. If the bytes do not fit, it traps, which the host reports as `out-of-memory`. */
export function allocate(bytes: u64): usize {
  return allocateIn(bytes, owner);
}

export function allocateZeroed(bytes: u64): usize {
  const block = allocate(bytes);
  memory.fill(block, 0, bytes as usize);
  return block;
}

/** A block that can own others. */
export function allocateOwner(bytes: u32): usize {
  return allocateIn(bytes, 0);
}

function freeLocked(block: usize): void {
  link(header(block).previous, header(block).next);
  heap().used -= header(block).size;
  release(block, header(block).size);
}

export function freeBlock(block: usize): void {
  if (!block) return;
  lock(LOCK_AT);
  refresh();
  freeLocked(block);
  unlock(LOCK_AT);
}

/** Takes an address, an array or a record. */
// @inline
export function free<T>(block: T): void {
  freeBlock(changetype<usize>(block));
}

/** Gives back all but the first `bytes` of a block. */
export function shrink(block: usize, bytes: u64): void {
  const room = roomFor(bytes as u32);
  lock(LOCK_AT);
  refresh();
  const size = header(block).size;
  if (room < size) {
    heap().used -= size - room;
    cut(block, size, room);
  }
  unlock(LOCK_AT);
}

/** Frees an owner. Its blocks pass to `heir`, or are freed too if that is 0. */
export function freeOwner(ring: usize, heir: usize): void {
  lock(LOCK_AT);
  refresh();
  if (heir) {
    const last = header(ring).previous;
    link(last, header(heir).next);
    link(heir, ring);
  } else {
    while (header(ring).next !== ring) freeLocked(header(ring).next);
  }
  freeLocked(ring);
  unlock(LOCK_AT);
}

/** Prepares a new memory. */
export function startHeap(start: usize): void {
  heap().start = start + ALIGNMENT;
  heap().top = heap().start;
  heap().end = heap().start;
  store<i32>(PAGES_AT, memory.size());
}

export function usedBytes(): f64 {
  return heap().used;
}

export function peakBytes(): f64 {
  return heap().peak;
}

export function resetPeak(): void {
  heap().peak = heap().used;
}

/** The part of the memory that blocks have ever taken. */
export function reservedBytes(): f64 {
  return (heap().end - heap().start) as f64;
}
