/**
 * Makes a pattern symmetric. Sorted rows, taken in order, meet the mirror images of their entries in order, so one
 * pass finds the entries that have none. Only those are transposed. Rows that are not sorted just yield more of them.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { accumulate, copyInts, filledInts, type Graph, startingAt } from './graph';
import { inOrder, isPresent, NONE, Phased, STEP_WORK } from './sweep';

@unmanaged
class Symmetrization extends Phased {
  graph: Graph;
  /** The next entry of each row: the first that has not been looked at, and later the first that is free. */
  cursors: Ints;
  /** The row and the column of each entry that has no mirror image. */
  lonely: Ints;
  lonelyCount: i32;
  mirrors: Graph;
  ptr: Ints;
  adjacent: Ints;
  seenBy: Ints;
}

function addLonely(task: Symmetrization, i: i32, j: i32): void {
  if (!isPresent(task.lonely)) task.lonely = newInts(2 * task.graph.edges);
  task.lonely[2 * task.lonelyCount] = i;
  task.lonely[2 * task.lonelyCount++ + 1] = j;
}

/** Passes over the entries of row j before column i, and over that one if it is there. */
function seekMirror(task: Symmetrization, i: i32, j: i32): void {
  const adjacent = task.graph.adjacent;
  const end = task.graph.ptr[j + 1];
  let at = task.cursors[j];
  for (; j > i && at < end && adjacent[at] < i; at++) addLonely(task, j, adjacent[at]);
  const isFound = j > i && at < end && adjacent[at] === i;
  task.cursors[j] = at + i32(isFound);
  if (!isFound) addLonely(task, i, j);
}

function findLonely(task: Symmetrization, from: i32, to: i32): void {
  const ptr = task.graph.ptr;
  const adjacent = task.graph.adjacent;
  const cursors = task.cursors;
  for (let i = from; i < to; i++) {
    for (let k = cursors[i], end = ptr[i + 1]; k < end; k++) {
      const j = adjacent[k];
      const mirror = cursors[j];
      if (j >= i && adjacent[mirror] === i && mirror < ptr[j + 1]) cursors[j] = mirror + 1;
      else if (j !== i) seekMirror(task, i, j);
    }
  }
}

function countMirrors(task: Symmetrization, from: i32, to: i32): void {
  for (let k = from; k < to; k++) task.mirrors.ptr[task.lonely[2 * k + 1] + 1]++;
}

function listMirrors(task: Symmetrization, from: i32, to: i32): void {
  for (let k = from; k < to; k++) task.mirrors.adjacent[task.cursors[task.lonely[2 * k + 1]]++] = task.lonely[2 * k];
}

function uniteRows(task: Symmetrization, from: i32, to: i32): void {
  const graph = task.graph;
  const mirrors = task.mirrors;
  const united = task.adjacent;
  const seenBy = task.seenBy;
  for (let i = from; i < to; ) {
    const first = i;
    const shift = task.ptr[i] - graph.ptr[i];
    do task.ptr[i + 1] = graph.ptr[i + 1] + shift;
    while (mirrors.degree(i++) === 0 && i < to);
    const start = graph.ptr[first];
    copyInts(startingAt(united, start + shift), startingAt(graph.adjacent, start), graph.ptr[i] - start);
    const row = i - 1;
    let end = task.ptr[i];
    for (let k = task.ptr[row]; k < end; k++) seenBy[united[k]] = row;
    for (let k = mirrors.ptr[row]; k < mirrors.ptr[i]; k++) {
      united[end] = mirrors.adjacent[k];
      end += i32(seenBy[mirrors.adjacent[k]] !== row);
    }
    task.ptr[i] = end;
  }
}

function step(task: Symmetrization): Next {
  const graph = task.graph;
  const mirrors = task.mirrors;
  const n = graph.n;
  switch (task.phase++) {
    case 0:
      task.cursors = newInts(n);
      copyInts(task.cursors, graph.ptr, n);
      return inOrder(task, n, graph.span, findLonely);
    case 1:
      if (task.lonelyCount === 0) break;
      mirrors.n = n;
      mirrors.ptr = filledInts(n + 1, 0);
      return inOrder(task, task.lonelyCount, STEP_WORK, countMirrors);
    case 2:
      mirrors.adjacent = newInts(accumulate(mirrors.ptr, n));
      copyInts(task.cursors, mirrors.ptr, n);
      return inOrder(task, task.lonelyCount, STEP_WORK, listMirrors);
    case 3:
      free(task.lonely);
      task.ptr = filledInts(n + 1, 0);
      task.adjacent = newInts(graph.edges + task.lonelyCount);
      task.seenBy = filledInts(n, NONE);
      return inOrder(task, n, graph.span, uniteRows);
    default:
      free(graph.ptr);
      free(graph.adjacent);
      free(task.seenBy);
      graph.ptr = task.ptr;
      graph.adjacent = task.adjacent;
  }
  free(task.cursors);
  return Next.Done;
}

/** Adds the reverse of each edge that lacks it. If any does, `mirrors` gets those, and `graph` gets new arrays. */
export function symmetrization(graph: Graph, mirrors: Graph): Task {
  const task = newTask<Symmetrization>(step);
  task.graph = graph;
  task.mirrors = mirrors;
  return task;
}
