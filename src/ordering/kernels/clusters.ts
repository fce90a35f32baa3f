/**
 * Groups neighbouring vertices into those of a coarser graph. In the finest graph, whose edges are all alike, a vertex
 * takes all its free neighbours. That shrinks a mesh five to ten times at the cost of a few of its rows, and left less
 * fill than pairs did. In coarser graphs it takes the one along its heaviest edge (Karypis and Kumar, 1998).
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { fill, type Graph } from './graph';
import { inOrder, isPresent, NONE, Phased } from './sweep';
import type { Groups } from './twins';

@unmanaged
class Clustering extends Phased {
  graph: Graph;
  groups: Groups;
  groupWeights: Ints;
  heaviest: i32;
  /** The latest group of vertices that no neighbour has room for. */
  loose: i32;
}

/** Adds free neighbours to the new group of v, and returns their weight. */
// @inline
function takeAll(graph: Graph, groupOf: Ints, v: i32, room: i32): i32 {
  const adjacent = graph.adjacent;
  const weights = graph.weights;
  const group = groupOf[v];
  let taken = 0;
  for (let k = graph.ptr[v], end = graph.ptr[v + 1]; k < end; k++) {
    const u = adjacent[k];
    const old = groupOf[u];
    const joins = -(i32(old === NONE) & i32(taken + weights[u] <= room));
    groupOf[u] = old & (group | ~joins);
    taken += weights[u] & joins;
  }
  return taken;
}

// @inline
function takeHeaviest(graph: Graph, groupOf: Ints, v: i32, room: i32): i32 {
  const adjacent = graph.adjacent;
  const weights = graph.weights;
  const edgeWeights = graph.edgeWeights;
  let best = v;
  let heaviest = 0;
  for (let k = graph.ptr[v], end = graph.ptr[v + 1]; k < end; k++) {
    const u = adjacent[k];
    const weight = edgeWeights[k] & (groupOf[u] >> 31) & ((weights[u] - room - 1) >> 31);
    best ^= (best ^ u) & ((heaviest - weight) >> 31);
    heaviest = max(weight, heaviest);
  }
  groupOf[best] = groupOf[v];
  return best === v ? 0 : weights[best];
}

/** The group with room for v to which it has the heaviest edge for the group's weight, or NONE. */
function bestGroup(task: Clustering, v: i32, room: i32): i32 {
  const graph = task.graph;
  const adjacent = graph.adjacent;
  const edgeWeights = graph.edgeWeights;
  const groupOf = task.groups.groupOf;
  const groupWeights = task.groupWeights;
  let best = NONE;
  let bestRating: f32 = 0;
  for (let k = graph.ptr[v], end = graph.ptr[v + 1]; k < end; k++) {
    const group = groupOf[adjacent[k]];
    if (group === NONE || group === groupOf[v] || groupWeights[group] > room) continue;
    const rating = (isPresent(edgeWeights) ? (edgeWeights[k] as f32) : 1) / (groupWeights[group] as f32);
    if (rating <= bestRating) continue;
    best = group;
    bestRating = rating;
  }
  if (best !== NONE || graph.degree(v) > 1) return best;
  if (task.loose !== NONE && groupWeights[task.loose] <= room) return task.loose;
  task.loose = groupOf[v];
  return NONE;
}

function clusterRange(task: Clustering, from: i32, to: i32): void {
  const graph = task.graph;
  const groups = task.groups;
  const groupOf = groups.groupOf;
  for (let v = from; v < to; v++) {
    if (groupOf[v] !== NONE) continue;
    groupOf[v] = groups.count;
    const weight = graph.weights[v];
    const room = task.heaviest - weight;
    const taken = isPresent(graph.edgeWeights)
      ? takeHeaviest(graph, groupOf, v, room)
      : takeAll(graph, groupOf, v, room);
    const joined = taken === 0 ? bestGroup(task, v, room) : NONE;
    if (joined === NONE) task.groupWeights[groups.count++] = weight + taken;
    else {
      groupOf[v] = joined;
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
export function clustering(graph: Graph, groups: Groups, heaviest: i32): Task {
  const task = newTask<Clustering>(step);
  task.graph = graph;
  task.groups = groups;
  task.heaviest = heaviest;

  task.loose = NONE;
  return task;
}
