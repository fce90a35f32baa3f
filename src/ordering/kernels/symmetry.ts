/** The undirected graph of a square pattern: a test of whether it is one already, and its union with its transpose. */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { accumulate, copyInts, filledInts, type Graph } from './graph';
import { inOrder, Phased } from './sweep';

@unmanaged
class Symmetrization extends Phased {
  graph: Graph;
  isSymmetric: bool;
  /** The next entry of each row: the first that has met no mirror image, and later the first that is free. */
  cursors: Ints;
  /** The transpose. */
  mirrorPtr: Ints;
  mirrors: Ints;
  ptr: Ints;
  adjacent: Ints;
  seenBy: Ints;
}

/** Rows in ascending order meet the mirror images of their entries in ascending order. Other rows may fail. */
function compareMirrors(task: Symmetrization, from: i32, to: i32): void {
  const ptr = task.graph.ptr;
  const adjacent = task.graph.adjacent;
  const cursors = task.cursors;
  let differences = i32(!task.isSymmetric);
  for (let i = from; i < to && differences === 0; i++) {
    for (let k = cursors[i], end = ptr[i + 1]; k < end; k++) {
      const j = adjacent[k];
      const mirror = cursors[j];
      cursors[j] = mirror + 1;
      differences |= i32(j < i) | i32(mirror >= ptr[j + 1]) | (adjacent[min(mirror, ptr[j + 1])] ^ i);
    }
  }
  task.isSymmetric = differences === 0;
}

function countColumns(task: Symmetrization, from: i32, to: i32): void {
  const adjacent = task.graph.adjacent;
  const counts = task.mirrorPtr;
  for (let k = task.graph.ptr[from], end = task.graph.ptr[to]; k < end; k++) counts[adjacent[k] + 1]++;
}

function transposeRows(task: Symmetrization, from: i32, to: i32): void {
  const ptr = task.graph.ptr;
  const adjacent = task.graph.adjacent;
  const cursors = task.cursors;
  const mirrors = task.mirrors;
  for (let i = from; i < to; i++) {
    for (let k = ptr[i], end = ptr[i + 1]; k < end; k++) mirrors[cursors[adjacent[k]]++] = i;
  }
}

function uniteRows(task: Symmetrization, from: i32, to: i32): void {
  const ptr = task.graph.ptr;
  const adjacent = task.graph.adjacent;
  const mirrors = task.mirrors;
  const united = task.adjacent;
  const seenBy = task.seenBy;
  let count = task.ptr[from];
  for (let i = from; i < to; i++) {
    for (let k = ptr[i], end = ptr[i + 1]; k < end; k++) {
      united[count++] = adjacent[k];
      seenBy[adjacent[k]] = i;
    }
    for (let k = task.mirrorPtr[i], end = task.mirrorPtr[i + 1]; k < end; k++) {
      united[count] = mirrors[k];
      count += i32(seenBy[mirrors[k]] !== i);
    }
    task.ptr[i + 1] = count;
  }
}

function step(task: Symmetrization): Next {
  const graph = task.graph;
  const n = graph.n;
  switch (task.phase++) {
    case 0:
      task.cursors = newInts(n);
      copyInts(task.cursors, graph.ptr, n);
      return inOrder(task, n, graph.span, compareMirrors);
    case 1:
      if (task.isSymmetric) break;
      task.mirrorPtr = filledInts(n + 1, 0);
      return inOrder(task, n, graph.span, countColumns);
    case 2:
      task.mirrors = newInts(accumulate(task.mirrorPtr, n));
      copyInts(task.cursors, task.mirrorPtr, n);
      return inOrder(task, n, graph.span, transposeRows);
    case 3:
      task.ptr = filledInts(n + 1, 0);
      task.adjacent = newInts(2 * graph.edges + 1);
      task.seenBy = filledInts(n, -1);
      return inOrder(task, n, graph.span, uniteRows);
    default:
      free(graph.ptr);
      free(graph.adjacent);
      graph.ptr = task.ptr;
      graph.adjacent = task.adjacent;
  }
  free(task.cursors);
  free(task.mirrorPtr);
  free(task.mirrors);
  free(task.seenBy);
  return Next.Done;
}

/** Adds the reverse of each edge that lacks it. The graph's arrays are then freed and replaced. */
export function symmetrization(graph: Graph): Task {
  const task = newTask<Symmetrization>(step);
  task.graph = graph;
  task.isSymmetric = true;
  return task;
}
