/** Loops over rows in ranges that each take a millisecond or so, one after another or on all threads. */
import { allocateZeroed } from '../../runtime/kernels/heap';
import { Next, newTask, parallelFor, spawn, Task } from '../../runtime/kernels/tasks';

/** The entries that one step visits. */
export const STEP_WORK = 1 << 17;
/** A row costs about as much as this many entries. */
const ROW_WORK = 4;

export const NONE = -1;

/** A task whose steps are numbered. Each starts work that ends before the next. */
@unmanaged
export class Phased extends Task {
  phase: i32;
}

@unmanaged
class Sweep extends Task {
  owner: usize;
  kernel: (owner: usize, from: i32, to: i32) => void;
  rows: i32;
  span: i32;
  from: i32;
}

// @inline
export function newRecord<T>(): T {
  return changetype<T>(allocateZeroed(offsetof<T>()));
}

// @inline
export function isPresent<T>(arrayOrRecord: T): bool {
  return changetype<usize>(arrayOrRecord) !== 0;
}

// @inline
export function absent<T>(): T {
  return changetype<T>(0);
}

/** How many rows hold about `work` of the entries. */
export function spanOf(rows: i32, entries: i32, work: i32 = STEP_WORK): i32 {
  const share = (work as f64) / ((entries as f64) + (rows as f64) * ROW_WORK + 1);
  return max(1, Math.ceil(min(share, 1) * rows) as i32);
}

// @inline
function rangeCount(rows: i32, span: i32): i32 {
  return rows > 0 ? (rows - 1) / span + 1 : 0;
}

function runRange(sweep: Sweep, index: i32): void {
  const from = index * sweep.span;
  sweep.kernel(sweep.owner, from, from + min(sweep.span, sweep.rows - from));
}

function nextRange(sweep: Sweep): Next {
  runRange(sweep, sweep.from++);
  return sweep.from < rangeCount(sweep.rows, sweep.span) ? Next.Again : Next.Done;
}

function allRanges(sweep: Sweep): Next {
  parallelFor<Sweep>(rangeCount(sweep.rows, sweep.span), runRange);
  return Next.Done;
}

function start(step: (sweep: Sweep) => Next, owner: usize, rows: i32, span: i32, address: usize): Next {
  const kernel = changetype<(owner: usize, from: i32, to: i32) => void>(address);
  if (rows <= span) {
    kernel(owner, 0, rows);
    return Next.Again;
  }
  const sweep = newTask<Sweep>(step);
  sweep.owner = owner;
  sweep.kernel = kernel;
  sweep.rows = rows;
  sweep.span = span;
  spawn(sweep);
  return Next.Again;
}

/** Runs a kernel on ascending ranges of `span` rows, before the running task's next step. */
// @inline
export function inOrder<T>(owner: T, rows: i32, span: i32, kernel: (owner: T, from: i32, to: i32) => void): Next {
  return start(nextRange, changetype<usize>(owner), rows, span, changetype<usize>(kernel));
}

/** The same in any order, on all threads. */
// @inline
export function inParallel<T>(owner: T, rows: i32, span: i32, kernel: (owner: T, from: i32, to: i32) => void): Next {
  return start(allRanges, changetype<usize>(owner), rows, span, changetype<usize>(kernel));
}

/** Runs a task before the running task's next step. */
// @inline
export function first(task: Task): Next {
  spawn(task);
  return Next.Again;
}
