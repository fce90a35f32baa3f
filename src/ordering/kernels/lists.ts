/**
 * Sorts the entries of a matrix by the position at which they are eliminated. A pass counts and a pass lists them,
 * on all threads where the lists are rows.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { Part } from '../abi';
import { accumulate, copyInts, filledInts } from './graph';
import { inOrder, inParallel, newRecord, Phased, spanOf } from './sweep';

/** For each position, the indices of some entries in the matrix and their other positions. */
@unmanaged
export class Lists {
  ptr: Ints;
  source: Ints;
  index: Ints;
}

/** A matrix's pattern, its order, and the range of positions that the fronts eliminate. */
@unmanaged
export class Permuted {
  n: i32;
  rowPtr: Ints;
  colIdx: Ints;
  rowPositions: Ints;
  columnPositions: Ints;
  start: i32;
  end: i32;
}

@unmanaged
class Listing extends Phased {
  matrix: Permuted;
  part: Part;
  lists: Lists;
  cursors: Ints;
}

export function permuted(
  n: i32,
  rowPtr: Ints,
  colIdx: Ints,
  rowPositions: Ints,
  columnPositions: Ints,
  start: i32,
  end: i32,
): Permuted {
  const matrix = newRecord<Permuted>();
  matrix.n = n;
  matrix.rowPtr = rowPtr;
  matrix.colIdx = colIdx;
  matrix.rowPositions = rowPositions;
  matrix.columnPositions = columnPositions;
  matrix.start = start;
  matrix.end = end;
  return matrix;
}

/** The first position that row k gives to the part, and how many. */
// @inline
function firstOf(task: Listing, k: i32): i32 {
  return task.part === Part.Upper ? k : task.part === Part.Lower ? task.matrix.start : 0;
}

// @inline
function widthOf(task: Listing, k: i32): u32 {
  const matrix = task.matrix;
  if (k < matrix.start || k >= matrix.end) return task.part === Part.Outside ? k + 1 : 0;
  return task.part === Part.Upper ? matrix.end - k : task.part === Part.Lower ? k - matrix.start : matrix.start;
}

function countRows(task: Listing, from: i32, to: i32): void {
  const matrix = task.matrix;
  const colIdx = matrix.colIdx;
  const positions = matrix.columnPositions;
  for (let i = from; i < to; i++) {
    const k = matrix.rowPositions[i];
    const first = firstOf(task, k);
    const width = widthOf(task, k);
    let count = 0;
    for (let e = matrix.rowPtr[i], end = width ? matrix.rowPtr[i + 1] : 0; e < end; e++) {
      count += i32(((positions[colIdx[e]] - first) as u32) < width);
    }
    task.lists.ptr[k + 1] = count;
  }
}

function listRows(task: Listing, from: i32, to: i32): void {
  const matrix = task.matrix;
  const colIdx = matrix.colIdx;
  const positions = matrix.columnPositions;
  const source = task.lists.source;
  const index = task.lists.index;
  for (let i = from; i < to; i++) {
    const k = matrix.rowPositions[i];
    const first = firstOf(task, k);
    const width = widthOf(task, k);
    const end = task.lists.ptr[k + 1];
    for (let at = task.lists.ptr[k], e = matrix.rowPtr[i]; at < end; e++) {
      const position = positions[colIdx[e]];
      source[at] = e;
      index[at] = position;
      at += i32(((position - first) as u32) < width);
    }
    if (task.part !== Part.Outside) continue;
    for (let at = task.lists.ptr[k]; at < end - 1; at++) {
      if (index[at] !== k) continue;
      const pivot = source[at];
      source[at] = source[end - 1];
      index[at] = index[end - 1];
      source[end - 1] = pivot;
      index[end - 1] = k;
    }
  }
}

/** Entries that are not wanted are counted after the last list. */
function countColumns(task: Listing, from: i32, to: i32): void {
  const matrix = task.matrix;
  const colIdx = matrix.colIdx;
  const positions = matrix.columnPositions;
  const counts = task.lists.ptr;
  const first = matrix.start;
  for (let i = from; i < to; i++) {
    const k = matrix.rowPositions[i];
    const width = widthOf(task, k);
    for (let e = matrix.rowPtr[i], end = matrix.rowPtr[i + 1]; e < end; e++) {
      const position = positions[colIdx[e]];
      counts[position + 1] += i32(((position - first) as u32) < width);
    }
  }
}

/** Entries that are not wanted are written after the last list. */
function listColumns(task: Listing, from: i32, to: i32): void {
  const matrix = task.matrix;
  const colIdx = matrix.colIdx;
  const positions = matrix.columnPositions;
  const cursors = task.cursors;
  const lists = task.lists;
  const spare = lists.ptr[matrix.n];
  const first = matrix.start;
  for (let i = from; i < to; i++) {
    const k = matrix.rowPositions[i];
    const width = widthOf(task, k);
    for (let e = matrix.rowPtr[i], end = matrix.rowPtr[i + 1]; e < end; e++) {
      const position = positions[colIdx[e]];
      const isWanted = ((position - first) as u32) < width;
      const cursor = cursors[position];
      const at = select<i32>(cursor, spare, isWanted);
      cursors[position] = cursor + i32(isWanted);
      lists.source[at] = e;
      lists.index[at] = k;
    }
  }
}

function step(task: Listing): Next {
  const n = task.matrix.n;
  const lists = task.lists;
  const span = spanOf(n, task.matrix.rowPtr[n]);
  const byRows = task.part !== Part.Lower;
  switch (task.phase++) {
    case 0:
      lists.ptr = filledInts(n + 1, 0);
      return byRows ? inParallel(task, n, span, countRows) : inOrder(task, n, span, countColumns);
    case 1:
      lists.source = newInts(accumulate(lists.ptr, n) + 1);
      lists.index = newInts(lists.ptr[n] + 1);
      if (byRows) return inParallel(task, n, span, listRows);
      task.cursors = newInts(n);
      copyInts(task.cursors, lists.ptr, n);
      return inOrder(task, n, span, listColumns);
  }
  free(task.cursors);
  return Next.Done;
}

/** Gives `lists` its arrays. */
export function listing(matrix: Permuted, part: Part, lists: Lists): Task {
  const task = newTask<Listing>(step);
  task.matrix = matrix;
  task.part = part;
  task.lists = lists;
  return task;
}
