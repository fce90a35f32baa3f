/**
 * The elimination tree of a graph in a given order (Liu, 1990), a postorder of it, and the counts of the columns of L
 * (Gilbert, Ng and Peyton, 1994), in two passes over the edges. A vertex stands for as many rows as its weight.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task, threadScratch } from '../../runtime/kernels/tasks';
import { fill, type Graph } from './graph';
import { inOrder, NONE, newRecord, Phased, spanOf } from './sweep';

/** Its arrays are indexed in an order of elimination, in which a parent follows its children. */
@unmanaged
export class Tree {
  vertices: Ints;
  /** The number of vertices for a root. */
  parents: Ints;
  /** The entries in the first of a vertex's columns, with the diagonal. */
  counts: Ints;
}

@unmanaged
class TreeBuilding extends Phased {
  graph: Graph;
  order: Ints;
  tree: Tree;
  /** Each vertex's index: at first in the order, and then in the postorder. */
  indices: Ints;
  parents: Ints;
  /** Some ancestor, to shorten the paths to the root of what has been visited. */
  ancestors: Ints;
  /** The vertices in each subtree, and later the first of them. */
  firsts: Ints;
  /** The latest column in which each row has an entry of the graph. */
  latest: Ints;
}

function invertOrder(task: TreeBuilding, from: i32, to: i32): void {
  for (let k = from; k < to; k++) task.indices[task.order[k]] = k;
}

/** Lists the indices of those neighbours of v that lie in a range. */
// @inline
function neighboursIn(task: TreeBuilding, v: i32, from: i32, count: i32, list: Ints): i32 {
  const adjacent = task.graph.adjacent;
  const indices = task.indices;
  let length = 0;
  for (let k = task.graph.ptr[v], end = task.graph.ptr[v + 1]; k < end; k++) {
    const index = indices[adjacent[k]];
    list[length] = index;
    length += i32(((index - from) as u32) < (count as u32));
  }
  return length;
}

function findParents(task: TreeBuilding, from: i32, to: i32): void {
  const n = task.graph.n;
  const ancestors = task.ancestors;
  const list = changetype<Ints>(threadScratch(4 * (n as u64) + 4));
  for (let k = from; k < to; k++) {
    let size = 1;
    task.parents[k] = n;
    ancestors[k] = k;
    for (let e = 0, length = neighboursIn(task, task.order[k], 0, k, list); e < length; e++) {
      let j = list[e];
      for (let next = ancestors[j]; next !== k; next = ancestors[j]) {
        ancestors[j] = k;
        if (next === j) {
          task.parents[j] = k;
          size += task.firsts[j];
        }
        j = next;
      }
    }
    task.firsts[k] = size;
  }
}

/** From the roots down, each subtree takes the end of what is left of its parent's range. `ancestors` has those ends. */
function numberSubtrees(task: TreeBuilding, from: i32, to: i32): void {
  const n = task.graph.n;
  const ends = task.ancestors;
  const numbers = task.latest;
  for (let k = n - 1 - from; k > n - 1 - to; k--) {
    const parent = task.parents[k];
    const number = ends[parent] - 1;
    ends[parent] -= task.firsts[k];
    ends[k] = numbers[k] = number;
    task.indices[task.order[k]] = number;
    task.tree.vertices[number] = task.order[k];
    task.tree.parents[number] = numbers[parent];
  }
}

/**
 * The columns in which a row of L has entries are a subtree. Its weight is added at each leaf of that, and taken away
 * where two leaves' paths meet and above its root, so that the sum over a column's subtree is the column's count.
 */
function countColumns(task: TreeBuilding, from: i32, to: i32): void {
  const n = task.graph.n;
  const tree = task.tree;
  const counts = tree.counts;
  const ancestors = task.ancestors;
  const latest = task.latest;
  const list = changetype<Ints>(threadScratch(4 * (n as u64) + 4));
  for (let j = from; j < to; j++) {
    const v = tree.vertices[j];
    const first = min(task.firsts[j], j);
    const weight = task.graph.weights[v];
    let count = counts[j] + (first === j ? weight : 0);
    for (let e = 0, length = neighboursIn(task, v, j + 1, n, list); e < length; e++) {
      const i = list[e];
      let met = latest[i];
      latest[i] = j;
      if (met >= first) continue;
      const rowWeight = task.graph.weights[tree.vertices[i]];
      count += rowWeight;
      if (met === NONE) continue;
      for (let next = ancestors[met]; next !== NONE; next = ancestors[met]) {
        const above = ancestors[next];
        ancestors[met] = select<i32>(next, above, above === NONE);
        met = next;
      }
      counts[met] -= rowWeight;
    }
    const parent = tree.parents[j];
    counts[j] = count;
    counts[parent] += count - weight;
    ancestors[j] = parent;
    task.firsts[parent] = min(task.firsts[parent], first);
  }
}

/** The entries of L in the columns of some pivots that have `rows` more rows. */
// @inline
export function trapezoid(pivots: f64, rows: f64): f64 {
  return pivots * (rows + 0.5 * (pivots + 1));
}

/** The sum of the squares of those columns' counts. */
// @inline
export function eliminationFlops(pivots: f64, rows: f64): f64 {
  return pivots * (rows * (rows + pivots + 1) + ((pivots + 1) * (2 * pivots + 1)) / 6);
}

export function flopsOf(graph: Graph, tree: Tree): f64 {
  let flops: f64 = 0;
  for (let k = 0; k < graph.n; k++) {
    const weight = graph.weights[tree.vertices[k]];
    flops += eliminationFlops(weight, tree.counts[k] - weight);
  }
  return flops;
}

function step(task: TreeBuilding): Next {
  const graph = task.graph;
  const n = graph.n;
  switch (task.phase++) {
    case 0:
      task.indices = newInts(n);
      task.parents = newInts(n);
      task.ancestors = newInts(n + 1);
      task.firsts = newInts(n + 1);
      task.latest = newInts(n + 1);
      return inOrder(task, n, spanOf(n, 0), invertOrder);
    case 1:
      return inOrder(task, n, graph.span, findParents);
    case 2:
      task.ancestors[n] = task.latest[n] = n;
      return inOrder(task, n, spanOf(n, 0), numberSubtrees);
    case 3:
      fill(task.ancestors, n + 1, NONE);
      fill(task.latest, n, NONE);
      fill(task.tree.counts, n + 1, 0);
      fill(task.firsts, n + 1, n);
      return inOrder(task, n, graph.span, countColumns);
  }
  free(task.indices);
  free(task.parents);
  free(task.ancestors);
  free(task.firsts);
  free(task.latest);
  return Next.Done;
}

/** It takes over an array of n vertices. */
export function newTree(vertices: Ints, n: i32): Tree {
  const tree = newRecord<Tree>();
  tree.vertices = vertices;
  tree.parents = newInts(n);
  tree.counts = newInts(n + 1);
  return tree;
}

export function freeTree(tree: Tree): void {
  free(tree.vertices);
  free(tree.parents);
  free(tree.counts);
  free(tree);
}

/** Fills a new tree. `order` lists the graph's vertices. */
export function treeBuilding(graph: Graph, order: Ints, tree: Tree): Task {
  const task = newTask<TreeBuilding>(step);
  task.graph = graph;
  task.order = order;
  task.tree = tree;
  return task;
}
