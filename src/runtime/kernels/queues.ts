/** The records of a job: its tasks, and for each thread a queue of those that are ready. */
import type { JobState } from '../abi';
import { lock, unlock } from './lock';

/** The start of every task's record. These fields are the scheduler's. */
@unmanaged
export class Task {
  _parent: usize;
  /** Its neighbours in a queue. */
  _next: usize;
  _previous: usize;
  /** The children and chunks that have not ended. */
  _pending: i32;
  /** Indices in the module's table of functions. The step is 0 once the task has said that it is done. */
  _step: u32;
  _chunk: u32;
  /** While a task has chunks to hand out, it is queued as a loop. */
  _chunks: i32;
  _nextChunk: i32;
}

/** It owns the blocks that its tasks allocate. A `ThreadState` for each thread follows it. */
@unmanaged
export class Job {
  /** A bit for each thread that has found nothing to do. */
  sleepers: u64;
  shortage: f64;
  state: JobState;
  threads: i32;
  /** The number of the module whose functions its tasks name. */
  module: i32;
  root: usize;
  /** Its place among the jobs that workers may join, or 0. */
  slot: usize;
  /** Whether it has ever had work for a second thread. */
  hasForked: bool;
}

@unmanaged
export class ThreadState {
  /** Guards the queue. */
  lock: u32;
  /** The thread itself takes from the front, and others from the back. */
  front: usize;
  back: usize;
  scratch: usize;
  scratchBytes: u64;
  progress: f64;
}

/** Two cache lines, which processors fetch together. */
export const RECORD_BYTES: u32 = 128;

// @inline
export function taskAt(address: usize): Task {
  return changetype<Task>(address);
}

// @inline
export function threadStateOf(job: Job, thread: i32): ThreadState {
  return changetype<ThreadState>(changetype<usize>(job) + RECORD_BYTES * (thread + 1));
}

// @inline
export function stateOf(job: Job): JobState {
  return atomic.load<i32>(changetype<usize>(job), offsetof<Job>('state'));
}

// @inline
export function hasTasks(queue: ThreadState): bool {
  return atomic.load<usize>(changetype<usize>(queue), offsetof<ThreadState>('front')) !== 0;
}

/** Puts a chain of tasks at the front of a queue. */
export function push(queue: ThreadState, first: usize, last: usize): void {
  lock(changetype<usize>(queue));
  taskAt(first)._previous = 0;
  taskAt(last)._next = queue.front;
  if (queue.front) taskAt(queue.front)._previous = last;
  else queue.back = last;
  queue.front = first;
  unlock(changetype<usize>(queue));
}

/** The chunk that the last `take` on this thread gave, or −1 for a step. */
export let takenChunk: i32 = -1;

/** Returns a task from one end of a queue, or 0. A loop stays queued until its last chunk is taken. */
export function take(queue: ThreadState, fromFront: bool): usize {
  lock(changetype<usize>(queue));
  const address = fromFront ? queue.front : queue.back;
  if (address) {
    const task = taskAt(address);
    takenChunk = task._nextChunk < task._chunks ? task._nextChunk++ : -1;
    if (task._nextChunk === task._chunks) {
      if (task._previous) taskAt(task._previous)._next = task._next;
      else queue.front = task._next;
      if (task._next) taskAt(task._next)._previous = task._previous;
      else queue.back = task._previous;
    }
  }
  unlock(changetype<usize>(queue));
  return address;
}
