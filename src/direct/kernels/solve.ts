/**
 * Solves with the factors: forward up the tree of groups, and backward down it, each group as a task. A group works on
 * its own copies of the rows above it, which its parent adds up in a fixed order. Each sweep reads one side once.
 *
 * The right-hand sides are indexed by the positions of rows and the solution by those of columns, or the other way
 * round when transposed. For a Hermitian matrix the solution comes out conjugated, which spares the kernels that step.
 */
import type { Ints } from '../../runtime/kernels/arrays';
import {
  add,
  type c64,
  type c128,
  get,
  isZero,
  loadOne,
  loadSplat,
  put,
  storeOne,
  times,
} from '../../runtime/kernels/lanes';
import { Next, newTask, spawn, threadScratch } from '../../runtime/kernels/tasks';
import { Pivoting, Scalar, Stage } from '../abi';
import { prefetchAhead, prefetchRows } from './prefetch';
import { entryOf, type Front, frontOf, GroupTask, scalarOf, sideOf, sidesOf, slotsOf, type Tree } from './records';
import { backwardBlock, forwardBlock } from './solve-block';
import { backwardVector, forwardVector } from './solve-vector';
import { at, clear, conjugateIf, copy, cross, divide, reciprocal } from './values';

/** The entries of the factors in a step, times the vectors in a row of the right-hand sides: about 1 ms. */
const STEP_WORK = 2_000_000;
const FRONT_WORK = 100;
/** The columns that are taken at a time. Prefetching overlapped best with these: 200 kB of them took 10% longer. */
const PANEL_BYTES: usize = 32_000;
const LEAST_COLUMNS = 16;

enum Phase {
  Children,
  Collect,
  Forward,
  Receive,
  Backward,
}

@unmanaged
class Sweep extends GroupTask {
  rightSides: usize;
  /** The same array, unless the matrix is unsymmetric. */
  solution: usize;
  /** The bytes of a row. */
  width: usize;
  /** The side that the forward sweep reads. */
  side: i32;
  stages: i32;
  /** The columns of the front that are done. */
  done: i32;
  /** Their rows, and those below, hold only zeros. */
  isIdle: bool;
}

function divideByPivots<S>(task: Sweep, front: Front): void {
  const tree = task.tree;
  const rows = slotsOf(front, 0);
  const from = slotsOf(front, task.side);
  const to = slotsOf(front, sidesOf(tree) - 1 - task.side);
  const width = task.width;
  const whole = width >= 16;
  const isHermitian = tree.isHermitian;
  const diagonal = tree.diagonal;
  const rightSides = task.rightSides;
  const solution = task.solution;
  const hasPairs = tree.pivoting === Pivoting.Symmetric;
  for (let q = 0, count = front.pivots; q < count; q++) {
    const pivot = loadSplat<S>(at<S>(diagonal, rows[q]));
    const source = rightSides + from[q] * width;
    const target = solution + to[q] * width;
    if (!hasPairs || tree.partner[rows[q]] === rows[q]) {
      if (isZero<S>(pivot)) clear(target, width);
      else if (width === sizeof<S>())
        storeOne<S>(target, conjugateIf<S>(isHermitian, divide<S>(loadOne<S>(source), pivot)));
      else {
        const inverse = reciprocal<S>(pivot);
        for (let k: usize = 0; k < width; k += 16) {
          v128.store(target + k, conjugateIf<S>(isHermitian, times<S>(inverse, v128.load(source + k))));
        }
      }
      continue;
    }
    const right = loadSplat<S>(at<S>(tree.offDiagonal, rows[q++]));
    const left = loadSplat<S>(at<S>(tree.offDiagonal, rows[q]));
    const bottom = loadSplat<S>(at<S>(tree.diagonal, rows[q]));
    const determinant = cross<S>(pivot, bottom, left, right);
    const below = task.solution + rows[q] * width;
    for (let k: usize = 0; k < width; k += 16) {
      const x = get<S>(target + k, whole);
      const y = get<S>(below + k, whole);
      put<S>(target + k, conjugateIf<S>(isHermitian, divide<S>(cross<S>(bottom, x, right, y), determinant)), whole);
      put<S>(below + k, conjugateIf<S>(isHermitian, divide<S>(cross<S>(pivot, y, left, x), determinant)), whole);
    }
  }
}

/** Adds the children's copies to the rows that they stand for. */
function collect<S>(task: Sweep): void {
  const tree = task.tree;
  const width = task.width;
  const copies = task.rightSides + tree.n * width;
  const whole = width >= 16;
  const start = tree.copyPtr[task.group];
  clear(copies + start * width, (tree.copyPtr[task.group + 1] - start) * width);
  for (let child = tree.firstChild[task.group]; child >= 0; child = tree.nextSibling[child]) {
    for (let t = tree.copyPtr[child]; t < tree.copyPtr[child + 1]; t++) {
      const target = task.rightSides + tree.originals[t] * width;
      for (let k: usize = 0; k < width; k += 16) {
        put<S>(target + k, add<S>(get<S>(target + k, whole), get<S>(copies + t * width + k, whole)), whole);
      }
    }
  }
}

function receive(task: Sweep): void {
  const tree = task.tree;
  const width = task.width;
  for (let t = tree.copyPtr[task.group]; t < tree.copyPtr[task.group + 1]; t++) {
    copy(task.solution + (tree.n + t) * width, task.solution + tree.originals[t] * width, width);
  }
}

/** Whether the rows `from` up to `to` of a front hold only zeros in a block. */
function areZero(values: usize, width: usize, slots: Ints, from: i32, to: i32): bool {
  for (let q = from; q < to; q++) {
    const row = values + slots[q] * width;
    for (let k: usize = 0; k < width; k += 16) if (v128.any_true(v128.load(row + k))) return false;
  }
  return true;
}

/** Goes on through the group's fronts, in either direction. Returns whether it came to their end. */
function sweep<S, R>(task: Sweep, isForward: bool): bool {
  const tree = task.tree;
  const width = task.width;
  const isBlock = width > sizeof<S>();
  const sideIndex = isForward ? task.side : sidesOf(tree) - 1 - task.side;
  const values = isForward ? task.rightSides : task.solution;
  const end = isForward ? tree.groupPtr[task.group + 1] : tree.groupPtr[task.group] - 1;
  let buffer: usize = 0;
  let bufferBytes: usize = 0;
  let isFresh = true;
  for (let credit: i32 = STEP_WORK / ((width + 15) >> 4); task.front !== end; ) {
    if (credit <= 0) return false;
    const front = frontOf(tree, task.front);
    const order = front.order;
    const columns = isBlock ? LEAST_COLUMNS : max<i32>(LEAST_COLUMNS, (PANEL_BYTES / at<S>(0, order)) & ~3);
    const count = min(front.pivots - task.done, columns);
    const from = isForward ? task.done : front.pivots - task.done - count;
    const side = sideOf(front, sideIndex);
    const slots = slotsOf(front, sideIndex);
    const bytes = isBlock ? width * (order + 1) : at<S>(32, order);
    if (bytes > bufferBytes) {
      bufferBytes = 2 * bytes;
      buffer = threadScratch(bufferBytes);
    }
    const start = from === 0 ? changetype<usize>(slots) : entryOf<S>(side, order, from, from);
    const stop = entryOf<S>(side, order, from + count, from + count);
    // Null vectors start from single entries, and most stay zero in most fronts.
    if (task.done === 0) task.isIdle = isBlock && task.stages === Stage.Backward;
    const isIdle = task.isIdle && areZero(values, width, slots, from, task.done === 0 ? order : from + count);
    task.isIdle = isIdle;
    if (!isIdle) prefetchAhead(start, stop, isForward);
    if (isBlock && isForward && task.done === 0) prefetchRows(values, width, slots, 0, order);
    if (isIdle) credit += (count - 1) * (order - from);
    else if (isBlock && isForward) forwardBlock<S, R>(side, slots, order, from, from + count, values, width, buffer);
    else if (isBlock) backwardBlock<S, R>(side, slots, order, from, from + count, values, width, buffer, isFresh);
    else if (isForward) forwardVector<S>(side, slots, order, from, from + count, values, buffer);
    else backwardVector<S>(side, slots, order, from, from + count, values, buffer);
    credit -= count * (order - from) + FRONT_WORK;
    task.done += count;
    isFresh = isIdle || task.done === front.pivots;
    if (task.done < front.pivots) continue;
    if (isForward && task.stages & Stage.Diagonal) divideByPivots<S>(task, front);
    task.done = 0;
    task.front += isForward ? 1 : -1;
  }
  return true;
}

function spawnChildren(task: Sweep, phase: Phase): void {
  const tree = task.tree;
  for (let group = tree.firstChild[task.group]; group >= 0; group = tree.nextSibling[group]) {
    const child = newSolveTask(tree, group, task.rightSides, task.solution, task.width, task.side, task.stages);
    child.phase = phase;
    spawn(child);
  }
}

function stepOf<S, R>(task: Sweep): Next {
  const tree = task.tree;
  if (task.phase === Phase.Children) {
    task.phase = Phase.Collect;
    spawnChildren(task, Phase.Children);
    if (tree.firstChild[task.group] >= 0) return Next.Again;
  }
  if (task.phase === Phase.Collect) {
    collect<S>(task);
    task.front = tree.groupPtr[task.group];
    task.phase = Phase.Forward;
  }
  if (task.phase === Phase.Forward) {
    if (!sweep<S, R>(task, true)) return Next.Again;
    if (task.group !== tree.lastGroup || !(task.stages & Stage.Backward)) return Next.Done;
    task.phase = Phase.Receive;
  }
  if (task.phase === Phase.Receive) {
    receive(task);
    task.front = tree.groupPtr[task.group + 1] - 1;
    task.phase = Phase.Backward;
  }
  if (!sweep<S, R>(task, false)) return Next.Again;
  spawnChildren(task, Phase.Receive);
  return Next.Done;
}

function step(task: Sweep): Next {
  const scalar = scalarOf(task.tree);
  if (scalar === Scalar.F64) return stepOf<f64, f64>(task);
  if (scalar === Scalar.F32) return stepOf<f32, f32>(task);
  return scalar === Scalar.C128 ? stepOf<c128, f64>(task) : stepOf<c64, f32>(task);
}

export function newSolveTask(
  tree: Tree,
  group: i32,
  rightSides: usize,
  solution: usize,
  width: usize,
  side: i32,
  stages: i32,
): Sweep {
  const task = newTask<Sweep>(step);
  task.tree = tree;
  task.group = group;
  task.rightSides = rightSides;
  task.solution = solution;
  task.width = width;
  task.side = side;
  task.stages = stages;
  task.phase = stages & Stage.Forward ? Phase.Children : Phase.Receive;
  return task;
}
