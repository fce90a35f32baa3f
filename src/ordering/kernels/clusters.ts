/** Groups neighbouring vertices into the vertices of a coarser graph, along the heaviest edges first. */

import type { Ints } from '../../runtime/kernels/arrays';
import { newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { fill, type Graph, scramble } from './graph';
import { inOrder, isPresent, NONE, Phased } from './sweep';
import { P } from './tune';
import type { Groups } from './twins';

@unmanaged
class Clustering extends Phased {
  graph: Graph;
  groups: Groups;
  groupWeights: Ints;
  heaviest: i32;
  size: i32;
  seed: u32;
  /** The latest group of vertices that have no neighbours. */
  loose: i32;
}

// @inline
function edgeWeight(graph: Graph, k: i32): f32 {
  return isPresent(graph.edgeWeights) ? (graph.edgeWeights[k] as f32) : 1;
}

/** Adds free neighbours of v to its new group, and returns the group's weight. */
function gather(task: Clustering, v: i32): i32 {
  const graph = task.graph;
  const adjacent = graph.adjacent;
  const weights = graph.weights;
  const groupOf = task.groups.groupOf;
  const start = graph.ptr[v];
  const end = graph.ptr[v + 1];
  let weight = weights[v];
  if (!isPresent(graph.edgeWeights)) {
    let k = P(8) ? ((start + (((scramble(v + task.seed) as u64) * (end - start)) >> 32)) as i32) : start;
    for (let left = end - start, size = 1; left > 0 && size < task.size; left--) {
      const u = adjacent[k];
      k = select<i32>(k + 1, start, k + 1 < end);
      if (groupOf[u] !== NONE || weight + weights[u] > task.heaviest) continue;
      groupOf[u] = groupOf[v];
      weight += weights[u];
      size++;
    }
    return weight;
  }
  for (let size = 1; size < task.size; size++) {
    const room = task.heaviest - weight;
    const edgeWeights = graph.edgeWeights;
    let best = NONE;
    let bestRating = 0;
    for (let k = start; k < end; k++) {
      const u = adjacent[k];
      const isFree = i32(groupOf[u] === NONE) & i32(weights[u] <= room);
      const rating = edgeWeights[k] & -isFree;
      best = select<i32>(u, best, rating > bestRating);
      bestRating = max(rating, bestRating);
    }
    if (best === NONE) break;
    groupOf[best] = groupOf[v];
    weight += weights[best];
  }
  return weight;
}

/** The group with room for v to which it has the most edges for the group's weight, or NONE. */
function bestGroup(task: Clustering, v: i32): i32 {
  const graph = task.graph;
  const groupOf = task.groups.groupOf;
  const room = task.heaviest - graph.weights[v];
  let best = NONE;
  let bestRating: f32 = 0;
  for (let k = graph.ptr[v], end = graph.ptr[v + 1]; k < end; k++) {
    const group = groupOf[graph.adjacent[k]];
    if (group === NONE || group === groupOf[v] || task.groupWeights[group] > room) continue;
    const rating = edgeWeight(graph, k) / (task.groupWeights[group] as f32);
    if (rating <= bestRating) continue;
    best = group;
    bestRating = rating;
  }
  if (best !== NONE || graph.degree(v) > 1) return best;
  if (task.loose !== NONE && task.groupWeights[task.loose] <= room) return task.loose;
  task.loose = groupOf[v];
  return NONE;
}

function clusterRange(task: Clustering, from: i32, to: i32): void {
  const groups = task.groups;
  const weights = task.graph.weights;
  const n = task.graph.n;
  const offset = task.seed ? ((scramble(task.seed) % n) as i32) : 0;
  for (let turn = from; turn < to; turn++) {
    const v = turn + offset - (turn + offset >= n ? n : 0);
    if (groups.groupOf[v] !== NONE) continue;
    groups.groupOf[v] = groups.count;
    const weight = gather(task, v);
    const joined = weight === weights[v] ? bestGroup(task, v) : NONE;
    if (joined === NONE) task.groupWeights[groups.count++] = weight;
    else {
      groups.groupOf[v] = joined;
      task.groupWeights[joined] += weight;
    }
  }
}

function step(task: Clustering): Next {
  const graph = task.graph;
  if (task.phase++ > 0) {
    free(task.groupWeights);
    return Next.Done;
  }
  task.groupWeights = newInts(graph.n);
  task.groups.count = 0;
  fill(task.groups.groupOf, graph.n, NONE);
  return inOrder(task, graph.n, graph.span, clusterRange);
}

/** Fills `groups`. None that has two vertices weighs more than `heaviest`. */
export function clustering(graph: Graph, groups: Groups, heaviest: i32, seed: u32): Task {
  const task = newTask<Clustering>(step);
  task.graph = graph;
  task.groups = groups;
  task.heaviest = heaviest;
  task.size = isPresent(graph.edgeWeights) ? P(7) : P(6);
  task.seed = seed;
  task.loose = NONE;
  return task;
}
