/** Trees of tasks whose results are known. */
import { type Ints, ints, newInts } from '../../../src/runtime/kernels/arrays';
import { allocate, free } from '../../../src/runtime/kernels/heap';
import {
  advance,
  Next,
  newTask,
  parallelFor,
  spawn,
  stopJob,
  Task,
  threadIndex,
  threadScratch,
} from '../../../src/runtime/kernels/tasks';
import { hostThread } from './host';

export * from '../../../src/runtime/kernels/exports';

/** What a leaf does besides its sum. */
enum Leaf {
  Plain,
  Stop,
  Exhaust,
  ExhaustOnWorker,
  TrapOnWorker,
  CallHost,
}

/** Sums the numbers of a range by halves, each of which fills a block of its own and checks it at the end. */
@unmanaged
class Sum extends Task {
  from: i32;
  to: i32;
  into: usize;
  /** Counts the leaves of each thread. */
  leaves: Ints;
  leaf: Leaf;
  block: Ints;
  left: f64;
  right: f64;
}

function runLeaf(task: Sum): void {
  const thread = threadIndex();
  store<i32>(threadScratch(4 + (task.from % 1000)), thread);
  if (task.leaf === Leaf.Stop && task.from === 5000) stopJob();
  if (task.leaf === Leaf.Exhaust || (task.leaf === Leaf.ExhaustOnWorker && thread > 0)) allocate(1 << 30);
  if (task.leaf === Leaf.TrapOnWorker && thread > 0) unreachable();
  task.leaves[task.leaf === Leaf.CallHost ? hostThread() : thread] += task.leaf === Leaf.CallHost ? 2 : 1;
  store<f64>(task.into, task.from);
  advance(1);
}

function stepSum(task: Sum): Next {
  const length = 1 + (task.from % 61);
  if (task.to - task.from === 1) {
    runLeaf(task);
    return Next.Done;
  }
  if (changetype<usize>(task.block)) {
    for (let k = 0; k < length; k++) if (task.block[k] !== task.to) unreachable();
    free(task.block);
    store<f64>(task.into, task.left + task.right);
    return Next.Done;
  }
  task.block = newInts(length);
  for (let k = 0; k < length; k++) task.block[k] = task.to;
  const middle = task.from + (task.to - task.from) / 2;
  spawn(sum(task.from, middle, changetype<usize>(task) + offsetof<Sum>('left'), task.leaves, task.leaf));
  spawn(sum(middle, task.to, changetype<usize>(task) + offsetof<Sum>('right'), task.leaves, task.leaf));
  return Next.Again;
}

export function sum(from: i32, to: i32, into: usize, leaves: Ints, leaf: Leaf): Sum {
  const task = newTask<Sum>(stepSum);
  task.from = from;
  task.to = to;
  task.into = into;
  task.leaves = leaves;
  task.leaf = leaf;
  return task;
}

/** Each task notes its number, and spawns the next `width` of a heap-ordered tree of `count`. */
@unmanaged
class Visit extends Task {
  node: i32;
  count: i32;
  width: i32;
  /** How many have been noted, then their numbers. */
  order: usize;
}

function stepVisit(task: Visit): Next {
  ints(task.order)[1 + atomic.add<i32>(task.order, 1)] = task.node;
  const first = min<i64>((task.width as i64) * task.node + 1, task.count) as i32;
  for (let child = first; child < min(task.count, first + task.width); child++) {
    spawn(visit(child, task.count, task.width, task.order));
  }
  return Next.Done;
}

export function visit(node: i32, count: i32, width: i32, order: usize): Visit {
  const task = newTask<Visit>(stepVisit);
  task.node = node;
  task.count = count;
  task.width = width;
  task.order = order;
  return task;
}

/** Each round makes a new array, in which each chunk fills a row with one more than its neighbour's last value. */
@unmanaged
class Rounds extends Task {
  left: i32;
  rows: i32;
  width: i32;
  before: Ints;
  after: Ints;
  /** Receives the address of the last array. */
  into: usize;
}

function fillRow(task: Rounds, row: i32): void {
  const value = changetype<usize>(task.before) ? task.before[((row + 1) % task.rows) * task.width + task.width - 1] : 0;
  memory.fill(changetype<usize>(task.after) + 4 * row * task.width, 0, 4 * task.width);
  task.after[row * task.width + task.width - 1] = value + 1;
}

function stepRounds(task: Rounds): Next {
  free(task.before);
  task.before = task.after;
  task.after = newInts(task.rows * task.width);
  store<usize>(task.into, changetype<usize>(task.after));
  parallelFor<Rounds>(task.rows, fillRow);
  if (--task.left > 0) return Next.Again;
  return Next.Done;
}

export function rounds(count: i32, rows: i32, width: i32, into: usize): Rounds {
  const task = newTask<Rounds>(stepRounds);
  task.left = count;
  task.rows = rows;
  task.width = width;
  task.into = into;
  return task;
}

export function take(bytes: f64): usize {
  return allocate(bytes as u64);
}
