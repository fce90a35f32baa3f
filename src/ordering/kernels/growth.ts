/**
 * Predicts the size of a graph's factors without ordering it. A breadth-first search from the rim shows how large a
 * separator it takes to cut off any number of vertices. That gives the separators of every level of a dissection.
 */
import type { Reals } from '../../runtime/kernels/arrays';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { Growth } from '../abi';
import type { Graph } from './graph';
import { freeSearch, newSearch, restart, type Search, visit } from './search';
import { inOrder, Phased } from './sweep';
import { eliminationFlops, trapezoid } from './tree';

/** The separators of a dissection over the queues of a search: fitted to meshes in two and three dimensions. */
const SEPARATOR_SHARE: f64 = 0.75;

@unmanaged
class Prediction extends Phased {
  search: Search;
  results: Reals;
  /** The start of the component that a sweep has reached, and the largest so far. */
  start: i32;
  largestStart: i32;
  largestEnd: i32;
  /** Its vertices' edges, and the last index of the present level of the search. */
  edges: f64;
  levelLast: i32;
  levels: i32;
}

function findLargest(task: Prediction, from: i32, to: i32): void {
  for (let k = from; k < to; k++) {
    if (task.search.reached[k] !== k + 1) continue;
    if (k + 1 - task.start > task.largestEnd - task.largestStart) {
      task.largestStart = task.start;
      task.largestEnd = k + 1;
    }
    task.start = k + 1;
  }
}

/** The length of the queue once a component's first vertices were visited. */
// @inline
function widthAt(task: Prediction, visited: f64): f64 {
  const k = task.start + (visited as i32);
  return task.search.reached[k] - k - 1;
}

function addComponent(task: Prediction, size: f64): void {
  const graph = task.search.graph;
  const weight = (graph.totalWeight as f64) / graph.n;
  const results = task.results;
  // A tree has wide levels, but a separator needs only one vertex more than the cycles that it must cut.
  const cycles = max(0, task.edges / 2 - size + 1);
  let left = size;
  for (let depth = 0, pieces: f64 = 1; left > 0; depth++, pieces *= 2) {
    const volume = left / pieces;
    const most = 1 + cycles / pieces;
    const separator = min(volume, max(1, min(SEPARATOR_SHARE * widthAt(task, volume / 2), most)));
    const rim = min(SEPARATOR_SHARE * widthAt(task, min(volume, size / 2)), most);
    const boundary = min(min(depth, 2) * max(1, rim), size - left);
    results[Growth.Entries] += pieces * trapezoid(weight * separator, weight * boundary);
    results[Growth.Flops] += pieces * eliminationFlops(weight * separator, weight * boundary);
    left = separator < volume ? left - pieces * separator : 0;
  }
  results[Growth.Diameter] = max(results[Growth.Diameter], task.levels - 1);
}

function addComponents(task: Prediction, from: i32, to: i32): void {
  const search = task.search;
  const graph = search.graph;
  // Whether vertices list themselves is judged by the first.
  let own = 0;
  if (to > from) for (let k = 0; k < graph.degree(0); k++) own |= i32(graph.adjacent[k] === 0);
  for (let k = from; k < to; k++) {
    task.edges += graph.degree(search.queue[k]) - own;
    if (k >= task.levelLast) {
      task.levels++;
      task.levelLast = search.reached[k] - 1;
    }
    if (search.reached[k] !== k + 1) continue;
    addComponent(task, k + 1 - task.start);
    task.start = k + 1;
    task.edges = task.levels = 0;
  }
}

function predictionStep(task: Prediction): Next {
  const search = task.search;
  const graph = search.graph;
  switch (task.phase++) {
    case 0:
      return inOrder(search, graph.n, graph.span, visit);
    case 1:
      return inOrder(task, graph.n, graph.span, findLargest);
    case 2:
      if (graph.n > 0) restart(search, search.queue[task.largestEnd - 1]);
      return inOrder(search, graph.n, graph.span, visit);
    case 3:
      task.start = 0;
      return inOrder(task, graph.n, graph.span, addComponents);
  }
  freeSearch(search);
  return Next.Done;
}

/** Adds to `results`, which `Growth` indexes. */
export function prediction(graph: Graph, results: Reals): Task {
  const task = newTask<Prediction>(predictionStep);
  task.search = newSearch(graph);
  task.results = results;
  return task;
}
