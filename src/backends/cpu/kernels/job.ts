/** The state that threads share while they run a list of commands, and how a kernel reads its arguments. */
import { BUFFER_BYTES, BUFFERS_AT, JOB_AT, PARTIALS_AT, Word } from '../abi';

/** Only the thread that leads writes this, and only while no chunk is running. */
@unmanaged
class Job {
  /** The coefficients of the command, rounded to its type. */
  alpha: v128;
  beta: v128;
  gamma: v128;
  command: usize;
  pass: u32;
  /** How many threads have a share of the chunks that are running. */
  team: u16;
  /** The most of them that a thread claims at a time. */
  grain: u16;
  /**
   * With several threads, every other pass takes its chunks in reverse, and so starts on what the last left in cache.
   * That gained 8% on two threads, and nothing on one. No sum changes.
   */
  backwards: bool;
  // Up to here is one cache line, which every thread reads. The rest is for the one that leads.
  first: usize;
  /** The first chunk of the pass that has not been handed out. */
  nextChunk: u32;
  end: usize;
  /** The runs of the list that are left, this one included. */
  times: u32;
  /** The cost that may still be spent before the caller gets its thread back. */
  credit: i32;
  guard: usize;
  runWhileZero: bool;
  threads: u32;
}

// @inline
export function job(): Job {
  return changetype<Job>(JOB_AT);
}

/** Every thread has its own instance, and so its own globals. */
export let thread: u32 = 0;

export function setThread(index: u32): void {
  thread = index;
}

/** Memory that only this thread uses. */
// @inline
export function buffer(): usize {
  return BUFFERS_AT + thread * BUFFER_BYTES;
}

// @inline
export function word(record: usize, index: i32): u32 {
  return load<u32>(record + 4 * index);
}

// @inline
export function double(record: usize, index: i32): f64 {
  return load<f64>(record + 4 * index);
}

/** Where a chunk leaves its part of a reduction: two doubles. */
// @inline
export function partial(chunk: u32): usize {
  return PARTIALS_AT + 16 * chunk;
}

/** Where share `index` starts, when `count` things are cut into `shares`. */
// @inline
export function shareStart(count: u32, index: u32, shares: u32): u32 {
  return (((count as u64) * index) / shares) as u32;
}

/** The first of `count` things that belongs to a chunk. The number of chunks is a power of two. */
// @inline
export function chunkStart(command: usize, count: u32, chunk: u32): u32 {
  return (((count as u64) * chunk) >> ctz(word(command, Word.Chunks))) as u32;
}
