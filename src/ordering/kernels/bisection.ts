/**
 * Finds a small separator with parts of similar weight, by the multilevel method (Hendrickson and Rothberg, 1998;
 * Karypis and Kumar, 1998): that of a coarser graph is projected and refined. The coarsest graph takes the best of a
 * few breadth-first searches.
 */
import { newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { clustering } from './clusters';
import { freeGraph, type Graph, newGraph, scramble } from './graph';
import { contraction } from './quotient';
import { refinement } from './refinement';
import { freeSearch, newSearch, restart, type Search, visit } from './search';
import { bestQueueOf, freeSeparator, keepCheaper, newSeparator, project, type Separator, takeQueue } from './separator';
import { first, inOrder, newRecord, Phased } from './sweep';

import type { Groups } from './twins';

/** Coarsening ends at this many vertices, and this many searches follow. A third of both left 3% more flops. */
const COARSEST = 120;
const SEARCHES = 5;

@unmanaged
class Bisection extends Phased {
  graph: Graph;
  result: Separator;
  /** The coarser graph's separator, or the latest search's. */
  other: Separator;
  groups: Groups;
  coarse: Graph;
  search: Search;
  searches: i32;
}

/** A vertex of the least degree is at a corner. Where a search ends is on the rim. */
function rootOf(task: Bisection, round: i32): i32 {
  const graph = task.graph;
  if (round % 2 === 1) return task.search.queue[graph.n - 1];
  if (round > 0) return scramble(round) % graph.n;
  let root = 0;
  for (let v = 0, least = i32.MAX_VALUE; v < graph.n; v++) {
    if (graph.degree(v) >= least || graph.degree(v) < 2) continue;
    root = v;
    least = graph.degree(v);
  }
  return root;
}

function searchStep(task: Bisection): Next {
  const graph = task.graph;
  const round = task.phase / 2;
  if (task.phase++ % 2 === 1) {
    takeQueue(task.other, task.search, bestQueueOf(task.search));
    return first(refinement(graph, task.other));
  }
  if (round === 0) {
    task.search = newSearch(graph);
    task.other = newSeparator(graph);
  } else keepCheaper(task.result, task.other);
  if (round === task.searches) {
    freeSearch(task.search);
    freeSeparator(task.other);
    return Next.Done;
  }
  restart(task.search, rootOf(task, round));
  return inOrder(task.search, graph.n, graph.span, visit);
}

/** Replaces `result` by the best refined queue of some searches, if that is cheaper. */
export function bisectionBySearch(graph: Graph, result: Separator, searches: i32): Task {
  const task = newTask<Bisection>(searchStep);
  task.graph = graph;
  task.result = result;
  task.searches = searches;
  return task;
}

function levelStep(task: Bisection): Next {
  const graph = task.graph;
  switch (task.phase++) {
    case 0:
      task.groups = newRecord<Groups>();
      task.groups.groupOf = newInts(graph.n);
      return first(clustering(graph, task.groups, graph.totalWeight / (COARSEST / 4) + 1));
    case 1:
      if (task.groups.count > graph.n - graph.n / 8) {
        first(bisectionBySearch(graph, task.result, SEARCHES));
        break;
      }
      task.coarse = newGraph();
      return first(contraction(graph, task.groups.groupOf, task.groups.count, true, task.coarse));
    case 2:
      task.other = newSeparator(task.coarse);
      return first(bisection(task.coarse, task.other));
    default:
      project(task.result, task.other, task.groups.groupOf, graph.n);
      freeSeparator(task.other);
      freeGraph(task.coarse);
      first(refinement(graph, task.result));
  }
  free(task.groups.groupOf);
  free(task.groups);
  return Next.Done;
}

/** Fills `result`, which is new.  */
export function bisection(graph: Graph, result: Separator): Task {
  if (graph.n <= COARSEST) return bisectionBySearch(graph, result, SEARCHES);
  const task = newTask<Bisection>(levelStep);
  task.graph = graph;
  task.result = result;
  return task;
}
