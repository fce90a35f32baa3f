/**
 * Predicts the size of a graph's factors without ordering it. A breadth-first search from the rim shows how large a
 * queue it takes to cut off any number of vertices, and refining the middle one shows how much smaller a separator is.
 * That gives the separators at every depth of a dissection.
 */
import type { Reals } from '../../runtime/kernels/arrays';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { Growth } from '../abi';
import type { Graph } from './graph';
import { refinement } from './refinement';
import { freeSearch, newSearch, restart, type Search, visit } from './search';
import { freeSeparator, newSeparator, type Separator, takeQueue } from './separator';
import { first, inOrder, Phased } from './sweep';
import { eliminationFlops, trapezoid } from './tree';

/** The separators of a dissection over those of a search, fitted to meshes in two and three dimensions. */
const SEPARATOR_SHARE: f64 = 0.75;
/** The flops of a square or a cube, over the cube of its mean level. */
const FLOPS_PER_CUBE: f64 = 20;
const REFINING_PASSES = 3;

@unmanaged
class Prediction extends Phased {
  search: Search;
  results: Reals;
  leastFlops: f64;
  /** The start of the component that a sweep has reached, and its vertices' edges so far. */
  start: i32;
  edges: f64;
  largestStart: i32;
  largestEnd: i32;
  separator: Separator;
  /** A separator's vertices over those of the queue in its place. */
  share: f64;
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

/** How far a component's last vertex is from its first. */
function depthOf(search: Search, start: i32, end: i32): i32 {
  let depth = 0;
  for (let k = start; k < end - 1; k = search.reached[k] - 1) depth++;
  return depth;
}

/** The separator that cuts off a component's first vertices. */
// @inline
function separatorAt(task: Prediction, visited: f64): f64 {
  const k = task.start + (visited as i32);
  return task.share * (task.search.reached[k] - k - 1);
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
    const separator = min(volume, max(1, min(separatorAt(task, volume / 2), most)));
    const rim = max(1, min(separatorAt(task, min(volume, size / 2)), most));
    const boundary = min(min(depth, 2) * rim, size - left);
    results[Growth.Entries] += pieces * trapezoid(weight * separator, weight * boundary);
    results[Growth.Flops] += pieces * eliminationFlops(weight * separator, weight * boundary);
    left = separator < volume ? left - pieces * separator : 0;
  }
}

function addComponents(task: Prediction, from: i32, to: i32): void {
  const search = task.search;
  const graph = search.graph;
  // Whether vertices list themselves is judged by the first.
  let own = 0;
  for (let k = 0; k < graph.degree(0); k++) own |= i32(graph.adjacent[k] === 0);
  for (let k = from; k < to; k++) {
    task.edges += graph.degree(search.queue[k]) - own;
    if (search.reached[k] !== k + 1) continue;
    addComponent(task, k + 1 - task.start);
    task.results[Growth.Diameter] = max(task.results[Growth.Diameter], depthOf(search, task.start, k + 1));
    task.start = k + 1;
    task.edges = 0;
  }
}

function isClearlySmall(task: Prediction): bool {
  const graph = task.search.graph;
  const rows = ((task.largestEnd - task.largestStart) as f64) * ((graph.totalWeight as f64) / graph.n);
  const level = rows / (1 + depthOf(task.search, task.largestStart, task.largestEnd));
  return FLOPS_PER_CUBE * level * level * level * (graph.totalWeight / rows) < task.leastFlops;
}

function step(task: Prediction): Next {
  const search = task.search;
  const graph = search.graph;
  const middle = (task.largestEnd - task.largestStart + 1) / 2;
  switch (task.phase++) {
    case 0:
      if (graph.n === 0) break;
      return inOrder(search, graph.n, graph.span, visit);
    case 1:
      return inOrder(task, graph.n, graph.span, findLargest);
    case 2:
      if (isClearlySmall(task)) break;
      restart(search, search.queue[task.largestEnd - 1]);
      return inOrder(search, graph.n, graph.span, visit);
    case 3:
      task.separator = newSeparator(graph);
      takeQueue(task.separator, search, middle);
      return first(refinement(graph, task.separator, REFINING_PASSES));
    case 4:
      task.share = (SEPARATOR_SHARE * (task.separator.count + 1)) / (search.reached[middle - 1] - middle + 1);
      freeSeparator(task.separator);
      task.start = 0;
      return inOrder(task, graph.n, graph.span, addComponents);
  }
  freeSearch(search);
  return Next.Done;
}

/** Adds to `results`, which `Growth` indexes, unless the first search shows far fewer flops than `leastFlops`. */
export function prediction(graph: Graph, leastFlops: f64, results: Reals): Task {
  const task = newTask<Prediction>(step);
  task.search = newSearch(graph);
  task.leastFlops = leastFlops;
  task.results = results;
  return task;
}
