/**
 * Nested dissection (George, 1973): a separator is ordered after its two parts, which are independent tasks. Small
 * parts are ordered by minimum degree, with their neighbours in the separators as a halo. Each task owns a range of
 * the order, which holds its vertices and which it rearranges.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { advance, Next, newTask, spawn, type Task } from '../../runtime/kernels/tasks';
import { bisection, bisectionBySearch } from './bisection';
import { copyInts, filledInts, freeGraph, type Graph, newGraph, startingAt } from './graph';
import { reorderByMinimumDegree } from './minimum-degree';
import { subgraph } from './quotient';
import { freeSeparator, keepCheaper, newSeparator, type Separator } from './separator';
import { absent, isPresent, NONE, Phased } from './sweep';

const SMALL_PART = 150;
const LARGE_PART = 8000;
const PART_STAKE: f32 = 12;
const MOST_ATTEMPTS: f32 = 3;
const ATTEMPT_STAKE: f32 = 1500;

@unmanaged
class Dissection extends Phased {
  whole: Graph;
  /** Vertex v of `graph` is `order[v]` of the whole. */
  graph: Graph;
  order: Ints;
  separator: Separator;
  /** The separators of further attempts. */
  rivals: Ints;
  attempts: i32;
  /** Whether searches of this graph itself are tried, and the separator that they give. */
  searches: bool;
  searched: Separator;
  /** The vertices by side, and for each part the numbers that they have in it. */
  members: Ints;
  numbers0: Ints;
  numbers1: Ints;
  count0: i32;
  count1: i32;
  part0: Graph;
  part1: Graph;
}

/** The cube of the separator's weight for each edge: about the flops that are at stake for each unit of work here. */
function stakeOf(task: Dissection): f32 {
  const weight = task.separator.weight as f32;
  return (weight * weight * weight) / ((task.graph.edges as f32) + (task.graph.n as f32));
}

function startAttempts(task: Dissection): void {
  task.attempts = min<f32>(MOST_ATTEMPTS, stakeOf(task) / ATTEMPT_STAKE) as i32;
  task.rivals = newInts(task.attempts);
  for (let k = 0; k < task.attempts; k++) {
    const rival = newSeparator(task.graph);
    task.rivals[k] = changetype<i32>(rival);
    spawn(bisection(task.graph, rival, k + 1));
  }
}

function endAttempts(task: Dissection): void {
  for (let k = 0; k < task.attempts; k++) {
    const rival = changetype<Separator>(task.rivals[k]);
    keepCheaper(task.separator, rival);
    freeSeparator(rival);
  }
  free(task.rivals);
  if (!task.searches) return;
  task.searches = task.searched.cost < 1.05 * task.separator.cost;
  keepCheaper(task.separator, task.searched);
  freeSeparator(task.searched);
}

/** Sorts the vertices by side, in `members` and in the order. */
function sortBySide(task: Dissection): void {
  const n = task.graph.n;
  const sides = task.separator.sides;
  let count0 = 0;
  for (let v = 0; v < n; v++) count0 += i32(sides[v] === 0);
  task.count0 = count0;
  task.count1 = n - count0 - task.separator.count;
  const members = newInts(n);
  const labels = newInts(n);
  copyInts(labels, task.order, n);
  for (let v = 0, next0 = 0, next1 = count0, next2 = count0 + task.count1; v < n; v++) {
    const side = sides[v];
    const place = select<i32>(next0, select<i32>(next1, next2, side === 1), side === 0);
    members[place] = v;
    task.order[place] = labels[v];
    next0 += i32(side === 0);
    next1 += side & 1;
    next2 += side >> 1;
  }
  task.members = members;
  free(labels);
}

/** Starts to make the graph of a part, unless the part is too small to be dissected. */
function extractPart(task: Dissection, side: i32): Graph {
  const count = side ? task.count1 : task.count0;
  if (count <= SMALL_PART || (count <= LARGE_PART && stakeOf(task) < PART_STAKE)) return absent<Graph>();
  const members = startingAt(task.members, side ? task.count0 : 0);
  const numbers = filledInts(task.graph.n, NONE);
  for (let k = 0; k < count; k++) numbers[members[k]] = k;
  if (side) task.numbers1 = numbers;
  else task.numbers0 = numbers;
  const part = newGraph();
  spawn(subgraph(task.graph, members, count, numbers, part));
  return part;
}

function orderPart(task: Dissection, part: Graph, start: i32, count: i32): void {
  const order = startingAt(task.order, start);
  if (isPresent(part)) spawn(newDissection(task.whole, part, order, task.searches));
  else if (count > 0) spawn(reorderByMinimumDegree(task.whole, order, count));
}

function step(task: Dissection): Next {
  switch (task.phase++) {
    case 0:
      task.separator = newSeparator(task.graph);
      spawn(bisection(task.graph, task.separator, 0));
      if (!task.searches) return Next.Again;
      task.searched = newSeparator(task.graph);
      spawn(bisectionBySearch(task.graph, task.searched, 2, 0));
      return Next.Again;
    case 1:
      startAttempts(task);
      return Next.Again;
    case 2: {
      endAttempts(task);
      const separator = task.separator;
      if (min(separator.weight0, separator.weight1) <= task.graph.totalWeight / 16) {
        task.count0 = task.graph.n;
        return Next.Again;
      }
      sortBySide(task);
      advance(separator.count);
      task.part0 = extractPart(task, 0);
      task.part1 = extractPart(task, 1);
      return Next.Again;
    }
  }
  freeSeparator(task.separator);
  free(task.members);
  free(task.numbers0);
  free(task.numbers1);
  if (task.graph !== task.whole) freeGraph(task.graph);
  orderPart(task, task.part0, 0, task.count0);
  orderPart(task, task.part1, task.count0, task.count1);
  return Next.Done;
}

function newDissection(whole: Graph, graph: Graph, order: Ints, searches: bool): Task {
  const task = newTask<Dissection>(step);
  task.searches = searches;
  task.whole = whole;
  task.graph = graph;
  task.order = order;
  return task;
}

/** Rearranges `order`, which holds the graph's vertices in ascending order. */
export function reorderByDissection(graph: Graph, order: Ints): Task {
  return graph.n > 2 ? newDissection(graph, graph, order, true) : reorderByMinimumDegree(graph, order, graph.n);
}
