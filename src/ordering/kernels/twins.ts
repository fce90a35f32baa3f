/**
 * Finds the vertices that are indistinguishable: with themselves included, they have the same neighbours (Ashcraft,
 * 1995). Such vertices share their least neighbour and the sum of their scrambled neighbours, which all threads
 * compute. Only vertices that agree in both are compared.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { filledInts, type Graph } from './graph';
import { inOrder, inParallel, NONE, Phased } from './sweep';

/** A partition of a graph's vertices. */
@unmanaged
export class Groups {
  count: i32;
  groupOf: Ints;
}

/**
 * A vertex is compared with two earlier ones for each of its edges, and with this many at most, so that the neighbours
 * of a hub cost no more than others.
 */
const MOST_CANDIDATES = 16;

@unmanaged
class TwinSearch extends Phased {
  graph: Graph;
  groups: Groups;
  hashes: Ints;
  /** The least neighbour of each vertex, until it becomes the next in that neighbour's list. */
  links: Ints;
  heads: Ints;
  marks: Ints;
}

// @inline
function spread(vertices: v128): v128 {
  const product = i32x4.mul(vertices, i32x4.splat(0x9e3779b1));
  return i32x4.mul(v128.xor(product, i32x4.shr_u(product, 15)), product);
}

function hashRows(task: TwinSearch, from: i32, to: i32): void {
  const ptr = task.graph.ptr;
  const adjacent = changetype<usize>(task.graph.adjacent);
  for (let v = from; v < to; v++) {
    const own = i32x4.splat(v);
    let sums = v128.and(spread(own), i32x4(-1, 0, 0, 0));
    let least = own;
    for (let k = ptr[v], end = ptr[v + 1]; k < end; k += 4) {
      const inRow = i32x4.lt_s(i32x4(0, 1, 2, 3), i32x4.splat(end - k));
      const others = v128.bitselect(v128.load(adjacent + ((k as usize) << 2)), own, inRow);
      sums = i32x4.add(sums, v128.andnot(spread(others), i32x4.eq(others, own)));
      least = i32x4.min_s(least, others);
    }
    sums = i32x4.add(sums, i32x4.shuffle(sums, sums, 2, 3, 0, 1));
    least = i32x4.min_s(least, i32x4.shuffle(least, least, 2, 3, 0, 1));
    task.hashes[v] = i32x4.extract_lane(sums, 0) + i32x4.extract_lane(sums, 1);
    task.links[v] = min(i32x4.extract_lane(least, 0), i32x4.extract_lane(least, 1));
  }
}

function areTwins(graph: Graph, u: i32, v: i32, marks: Ints): bool {
  const adjacent = graph.adjacent;
  const start = graph.ptr[u];
  const length = graph.degree(u);
  if (length !== graph.degree(v)) return false;
  // The rows of a matrix with a full diagonal are sorted and include their own vertices, so twins' lists are equal.
  const offset = graph.ptr[v] - start;
  let differences = 0;
  let found = 0;
  for (let k = start; k < start + length; k++) {
    differences |= adjacent[k] ^ adjacent[k + offset];
    found += i32(adjacent[k] === u) + i32(adjacent[k] === v);
  }
  if (differences === 0) return found === 2;
  for (let k = start; k < start + length; k++) marks[adjacent[k]] = u;
  marks[u] = u;
  differences = marks[v] ^ u;
  for (let k = start; k < start + length; k++) differences |= marks[adjacent[k + offset]] ^ u;
  return differences === 0;
}

function groupRows(task: TwinSearch, from: i32, to: i32): void {
  const hashes = task.hashes;
  const links = task.links;
  const groups = task.groups;
  for (let v = from; v < to; v++) {
    const least = links[v];
    let u = task.heads[least];
    let tries = min(MOST_CANDIDATES, 2 * task.graph.degree(v));
    while (u !== NONE && (hashes[u] !== hashes[v] || !areTwins(task.graph, u, v, task.marks))) {
      u = --tries > 0 ? links[u] : NONE;
    }
    if (u !== NONE) {
      groups.groupOf[v] = groups.groupOf[u];
      continue;
    }
    groups.groupOf[v] = groups.count++;
    links[v] = task.heads[least];
    task.heads[least] = v;
  }
}

function step(task: TwinSearch): Next {
  const graph = task.graph;
  switch (task.phase++) {
    case 0:
      task.hashes = newInts(graph.n);
      task.links = newInts(graph.n);
      return inParallel(task, graph.n, graph.span, hashRows);
    case 1:
      task.heads = filledInts(graph.n, NONE);
      task.marks = filledInts(graph.n, NONE);
      return inOrder(task, graph.n, graph.span, groupRows);
  }
  free(task.hashes);
  free(task.links);
  free(task.heads);
  free(task.marks);
  return Next.Done;
}

/** Fills `groups`, whose array has room for every vertex. Groups are numbered in the order of their first vertices. */
export function twinSearch(graph: Graph, groups: Groups): Task {
  const task = newTask<TwinSearch>(step);
  task.graph = graph;
  task.groups = groups;
  groups.count = 0;
  return task;
}
