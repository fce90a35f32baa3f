/**
 * The multifrontal method (Duff and Reid, 1983). Each group of fronts is a task, which starts once its children are
 * done. It takes a front through phases, and hands those that are large to all threads as loops. The arithmetic is the
 * same whoever does it.
 */
import { ints } from '../../runtime/kernels/arrays';
import { allocate } from '../../runtime/kernels/heap';
import { type c64, type c128, isComplex, zero } from '../../runtime/kernels/lanes';
import { advance, Next, newTask, parallelFor, spawn, stopJob } from '../../runtime/kernels/tasks';
import { Scalar } from '../abi';
import { addChildren, assembleCandidates } from './assemble';
import { acceptNull, choosePivots, isExhausted, Outcome, thresholdOf } from './pivots';
import { subtractTile, tileSize } from './product';
import {
  type Elimination,
  frontOf,
  listBytes,
  scalarOf,
  sideBytes,
  sidesOf,
  slotsOf,
  type Tree,
  updateRowsOf,
} from './records';
import { freeSpares, giveUpdate, takeUpdate } from './spares';
import { clear, copy } from './values';

enum Phase {
  Children,
  Open,
  Choose,
  /** The rest of the window gets the block's products. */
  CloseBlock,
  /** So it does, and then the candidates beyond it get the window's. */
  CloseWindow,
  UpdateBeyond,
  Store,
  Update,
  AddChildren,
  Close,
}

// Work is counted in multiplications within a tile, of which a millisecond holds about ten million.
const STEP_WORK: f64 = 1e7;
/** Less than this, about 40 µs, is not worth sharing. */
const LEAST_SHARED_WORK: f64 = 4e5;
const ENTRY_WORK: f64 = 20;
const FRONT_WORK: f64 = 2000;
/** The candidates that are kept up to date after each block of pivots. The others wait for products this deep. */
const WINDOW = 128;
const CHUNK_COLUMNS = 64;
/** After each front's factors, where a solve's last loads may reach. It starts with a vector of zeros. */
const PADDING: usize = 32;

// @inline
function chunksOf(count: i32, size: i32): i32 {
  return (count + size - 1) / size;
}

/** A tile of a product, or with no pivots some columns to assemble. */
function runChunk<S>(task: Elimination, index: i32): void {
  if (task.fromPivot < task.toPivot) {
    const down = chunksOf(task.order - task.fromColumn, tileSize<S>());
    const sides = sidesOf(task.tree);
    const row = task.fromColumn + ((index / sides) % down) * tileSize<S>();
    const column = task.fromColumn + (index / sides / down) * tileSize<S>();
    if (row >= column) subtractTile<S>(task, index % sides, row, column);
    return;
  }
  const from = task.fromColumn + index * CHUNK_COLUMNS;
  const to = min(task.toColumn, from + CHUNK_COLUMNS);
  if (from < task.candidates) assembleCandidates<S>(task, from, to);
  else {
    addChildren<S>(task, 0, task.lowerUpdate, from, to);
    if (sidesOf(task.tree) === 2) addChildren<S>(task, 1, task.upperUpdate, from, to);
  }
}

function chunk(task: Elimination, index: i32): void {
  const scalar = scalarOf(task.tree);
  if (scalar === Scalar.F64) runChunk<f64>(task, index);
  else if (scalar === Scalar.F32) runChunk<f32>(task, index);
  else if (scalar === Scalar.C128) runChunk<c128>(task, index);
  else runChunk<c64>(task, index);
}

/** Updates some columns by some pivots, or with no pivots assembles them. A loop that is shared ends the step. */
function overColumns<S>(task: Elimination, from: i32, to: i32, fromPivot: i32, toPivot: i32): void {
  task.fromColumn = from;
  task.toColumn = to;
  task.fromPivot = fromPivot;
  task.toPivot = toPivot;
  if (from >= to) return;
  const sides = sidesOf(task.tree);
  const entries = ((sides * (to - from)) as f64) * (task.order - ((from + to) >> 1));
  const work = entries * (ENTRY_WORK + (toPivot - fromPivot) * (isComplex<S>() ? 4 : 1));
  const count =
    fromPivot < toPivot
      ? sides * chunksOf(to - from, tileSize<S>()) * chunksOf(task.order - from, tileSize<S>())
      : chunksOf(to - from, CHUNK_COLUMNS);
  if (count > 1 && work >= LEAST_SHARED_WORK) {
    parallelFor<Elimination>(count, chunk);
    task.credit = 0;
  } else {
    for (let index = 0; index < count; index++) runChunk<S>(task, index);
    task.credit -= work;
  }
}

// @inline
function factorBytes<S>(order: i32, pivots: i32): u64 {
  return (listBytes(order) + sideBytes<S>(order, pivots) + PADDING + 15) & ~15;
}

/** Takes one block for this front and the rest of the group. Only delayed pivots make a second one necessary. */
function takeRoom<S>(task: Elimination, bytes: u64): void {
  const tree = task.tree;
  for (let front = task.front + 1; front < tree.groupPtr[task.group + 1]; front++) {
    const pivots = tree.pivotPtr[front + 1] - tree.pivotPtr[front];
    bytes += factorBytes<S>(pivots + updateRowsOf(tree, front), pivots);
  }
  task.room = allocate(sidesOf(tree) * bytes);
  task.sideGap = (sidesOf(tree) - 1) * (bytes as usize);
  task.roomEnd = task.room + (bytes as usize);
}

/** Lists the slots of the front's rows, or columns: those that its children delayed, its own, and its update's. */
function listSlots(task: Elimination, side: i32, list: usize): void {
  const tree = task.tree;
  const front = task.front;
  for (let child = front - 1; task.delayed > 0 && child >= tree.first[front]; child = tree.first[child] - 1) {
    const record = frontOf(tree, child);
    const bytes = 4 * (record.order - record.pivots - updateRowsOf(tree, child));
    copy(list, changetype<usize>(slotsOf(record, side)) + 4 * record.pivots, bytes);
    list += bytes;
  }
  for (let k = tree.pivotPtr[front]; k < tree.pivotPtr[front + 1]; k++, list += 4) store<i32>(list, k);
  copy(list, changetype<usize>(tree.slots) + 4 * tree.rowPtr[front], 4 * updateRowsOf(tree, front));
}

function openFront<S>(task: Elimination): void {
  const tree = task.tree;
  const front = task.front;
  let delayed = 0;
  for (let child = front - 1; child >= tree.first[front]; child = tree.first[child] - 1) {
    delayed += frontOf(tree, child).order - frontOf(tree, child).pivots - updateRowsOf(tree, child);
  }
  const candidates = delayed + tree.pivotPtr[front + 1] - tree.pivotPtr[front];
  const order = candidates + updateRowsOf(tree, front);
  const bytes = factorBytes<S>(order, candidates);
  if (bytes > task.roomEnd - task.room) takeRoom<S>(task, bytes);
  task.order = order;
  task.delayed = delayed;
  task.candidates = candidates;
  task.threshold = thresholdOf<S>(task);
  task.rows = ints(task.room);
  task.columns = ints(task.room + task.sideGap);
  task.lower = task.room + listBytes(order);
  task.upper = task.lower + task.sideGap;
  task.pivots = task.windowStart = task.blockStart = task.next = task.sweepStart = 0;
  task.windowEnd = min(candidates, WINDOW);
  task.child = front - 1;
  for (let side = 0; side < sidesOf(tree); side++) listSlots(task, side, task.room + side * task.sideGap);
}

/** Keeps the pivots' columns as factors, and starts the update with the columns that are delayed. */
function storeFront<S>(task: Elimination): void {
  const tree = task.tree;
  const order = task.order;
  // A root always has a safe pivot, unless its entries have overflowed.
  while (order === task.candidates && task.pivots < order) acceptNull<S>(task);
  const record = frontOf(tree, task.front);
  const size = order - task.pivots;
  const kept = sideBytes<S>(order, task.pivots) as usize;
  const delayedBytes = (sideBytes<S>(order, task.candidates) as usize) - kept;
  const updateBytes = sideBytes<S>(size, size);
  record.factors = task.room;
  record.sideGap = task.sideGap;
  record.order = order;
  record.pivots = task.pivots;
  record.update = size > 0 ? takeUpdate(task, sidesOf(tree) * updateBytes) : 0;
  if (task.pivots === 0) clear(record.update, sidesOf(tree) * (updateBytes as usize));
  task.lowerUpdate = record.update - kept;
  task.upperUpdate = task.lowerUpdate + (updateBytes as usize);
  for (let side = 0; side < sidesOf(tree); side++) {
    const end = task.lower + side * task.sideGap + kept;
    if (delayedBytes > 0) copy(record.update + side * (updateBytes as usize), end, delayedBytes);
    v128.store(end, zero());
  }
  task.room += factorBytes<S>(order, task.pivots) as usize;
  task.toPivot = 0;
}

/** Frees the children's updates, as far as the step's work allows, and moves on after the last. */
function closeFront<S>(task: Elimination): void {
  const tree = task.tree;
  const front = task.front;
  for (; task.child >= tree.first[front]; task.child = tree.first[task.child] - 1) {
    if (task.credit <= 0) return;
    const record = frontOf(tree, task.child);
    const size = record.order - record.pivots;
    if (size > 0) giveUpdate(task, record.update, sidesOf(tree) * sideBytes<S>(size, size));
    task.credit -= FRONT_WORK / 4;
  }
  const rest = updateRowsOf(tree, front) as f64;
  const whole = rest + (tree.pivotPtr[front + 1] - tree.pivotPtr[front]);
  advance(whole * whole * whole - rest * rest * rest);
  task.credit -= FRONT_WORK;
  task.front++;
  task.phase = Phase.Open;
}

/** Returns false if the matrix is not definite. */
function chooseBlock<S>(task: Elimination): bool {
  const outcome = choosePivots<S>(task);
  if (outcome === Outcome.Indefinite) return false;
  const depth = task.pivots - task.blockStart + ENTRY_WORK;
  task.credit -= depth * depth * task.order * (isComplex<S>() ? 4 : 1);
  const endsWindow = outcome === Outcome.OutOfReach || task.pivots >= task.windowEnd || isExhausted(task);
  task.phase = endsWindow ? Phase.CloseWindow : Phase.CloseBlock;
  return true;
}

function factorGroup<S>(task: Elimination): Next {
  const tree = task.tree;
  for (task.credit = STEP_WORK; task.credit > 0; ) {
    const pivots = task.pivots;
    switch (task.phase) {
      case Phase.Open:
        if (task.front === tree.groupPtr[task.group + 1]) {
          freeSpares(task);
          return Next.Done;
        }
        openFront<S>(task);
        overColumns<S>(task, 0, task.candidates, 0, 0);
        task.phase = Phase.Choose;
        break;
      case Phase.Choose:
        if (!chooseBlock<S>(task)) {
          tree.failure = task.rows[task.pivots];
          stopJob();
          return Next.Done;
        }
        if (task.pivots === task.candidates) task.phase = Phase.Store;
        break;
      case Phase.CloseBlock:
      case Phase.CloseWindow:
        if (task.blockStart < pivots) overColumns<S>(task, pivots, task.windowEnd, task.blockStart, pivots);
        task.blockStart = pivots;
        task.phase = task.phase === Phase.CloseBlock ? Phase.Choose : Phase.UpdateBeyond;
        break;
      case Phase.UpdateBeyond:
        if (task.windowStart < pivots) overColumns<S>(task, task.windowEnd, task.candidates, task.windowStart, pivots);
        task.windowStart = pivots;
        task.windowEnd = min(task.candidates, pivots + WINDOW);
        task.phase = isExhausted(task) ? Phase.Store : Phase.Choose;
        break;
      case Phase.Store:
        storeFront<S>(task);
        task.phase = task.pivots > 0 ? Phase.Update : Phase.AddChildren;
        break;
      case Phase.Update: {
        const left = pivots - task.toPivot;
        const end = task.toPivot + chunksOf(left, chunksOf(left, tileSize<S>()));
        overColumns<S>(task, task.candidates, task.order, task.toPivot, end);
        if (end === pivots) task.phase = Phase.AddChildren;
        break;
      }
      case Phase.AddChildren:
        if (tree.first[task.front] < task.front) overColumns<S>(task, task.candidates, task.order, 0, 0);
        task.phase = Phase.Close;
        break;
      default:
        closeFront<S>(task);
    }
  }
  return Next.Again;
}

function step(task: Elimination): Next {
  const tree = task.tree;
  if (task.phase === Phase.Children) {
    task.phase = Phase.Open;
    for (let child = tree.firstChild[task.group]; child >= 0; child = tree.nextSibling[child]) {
      spawn(newFactorTask(tree, child));
    }
    if (tree.firstChild[task.group] >= 0) return Next.Again;
  }
  if (scalarOf(tree) === Scalar.F64) return factorGroup<f64>(task);
  if (scalarOf(tree) === Scalar.F32) return factorGroup<f32>(task);
  return scalarOf(tree) === Scalar.C128 ? factorGroup<c128>(task) : factorGroup<c64>(task);
}

/** Factors a group and all below it. The progress of a front is the cube of its order less that of its update's. */
export function newFactorTask(tree: Tree, group: i32): Elimination {
  const task = newTask<Elimination>(step);
  task.tree = tree;
  task.group = group;
  task.front = tree.groupPtr[group];
  return task;
}
