/** Breadth-first search of a whole graph, one component after another. At every moment its queue is a separator. */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { type Bytes, copyInts, filledBytes, type Graph } from './graph';
import { inOrder, newRecord, Phased } from './sweep';

@unmanaged
export class Search {
  graph: Graph;
  /** The vertices in the order in which they were reached. */
  queue: Ints;
  /** How many had been reached once `queue[k]` was visited. It is k + 1 where a component ends. */
  reached: Ints;
  isReached: Bytes;
  tail: i32;
  /** All vertices before this one are reached. */
  nextRoot: i32;
}

export function newSearch(graph: Graph): Search {
  const search = newRecord<Search>();
  search.graph = graph;
  search.queue = newInts(graph.n + 1);
  search.reached = newInts(graph.n);
  search.isReached = filledBytes(graph.n, 0);
  return search;
}

export function freeSearch(search: Search): void {
  free(search.queue);
  free(search.reached);
  free(search.isReached);
  free(search);
}

/** Forgets all that was reached. A search that is given no root starts at vertex 0. */
export function restart(search: Search, root: i32): void {
  memory.fill(changetype<usize>(search.isReached), 0, search.graph.n);
  search.queue[0] = root;
  search.isReached[root] = 1;
  search.tail = 1;
  search.nextRoot = 0;
}

/** Visits a range of the queue. */
export function visit(search: Search, from: i32, to: i32): void {
  const ptr = search.graph.ptr;
  const adjacent = search.graph.adjacent;
  const queue = search.queue;
  const isReached = search.isReached;
  let tail = search.tail;
  for (let head = from; head < to; head++) {
    if (head === tail) {
      while (isReached[search.nextRoot]) search.nextRoot++;
      isReached[search.nextRoot] = 1;
      queue[tail++] = search.nextRoot;
    }
    const v = queue[head];
    for (let k = ptr[v], end = ptr[v + 1]; k < end; k++) {
      const u = adjacent[k];
      queue[tail] = u;
      tail += 1 - isReached[u];
      isReached[u] = 1;
    }
    search.reached[head] = tail;
  }
  search.tail = tail;
}

@unmanaged
class Ordering extends Phased {
  search: Search;
  order: Ints;
}

function orderingStep(task: Ordering): Next {
  const graph = task.search.graph;
  if (task.phase++ === 0) return inOrder(task.search, graph.n, graph.span, visit);
  copyInts(task.order, task.search.queue, graph.n);
  freeSearch(task.search);
  return Next.Done;
}

/** Lists the vertices as a search reaches them, so that neighbours are near each other. */
export function orderBySearch(graph: Graph, order: Ints): Task {
  const task = newTask<Ordering>(orderingStep);
  task.search = newSearch(graph);
  task.order = order;
  return task;
}
