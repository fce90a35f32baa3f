/**
 * The elimination tree and the exact column counts, as minimum degree finds them on its way. An element's `link` is
 * the index of its first vertex in the tree, and its `next` is the last pivot that looked at it. Once its list is
 * empty, that pivot has absorbed it and is its parent. The elements that are left go on to the next part as cliques.
 */
import type { Ints } from '../../runtime/kernels/arrays';
import { allocate, free } from '../../runtime/kernels/heap';
import { type Clique, type Node, nodeAt, QuotientGraph } from './quotient-graph';
import { absent, isPresent } from './sweep';
import type { Tree } from './tree';

/** A list of cliques that a part hands to the separator above it. */
@unmanaged
export class Cliques {
  first: Clique;
}

@unmanaged
export class Elimination extends QuotientGraph {
  tree: Tree;
  /** The part's first index in the tree, and that of the next vertex to be eliminated. */
  start: i32;
  ordered: i32;
  /** The nodes that are merged into one variable form a ring. */
  ring: Ints;
  /** The weight of the variables. */
  remaining: i32;
  left: Cliques;
}

/** Lists the vertices that are merged into a variable, and returns how many they are. */
// @inline
function listVertices(state: Elimination, node: Node, list: Ints, at: i32): i32 {
  const start = state.indexOf(node);
  let count = 0;
  let index = start;
  do {
    list[at + count++] = isPresent(state.vertices) ? state.vertices[index] : index;
    index = state.ring[index];
  } while (index !== start);
  return count;
}

/** Appends a variable's vertices to the order. */
export function eliminate(state: Elimination, node: Node): void {
  state.ordered += listVertices(state, node, state.tree.vertices, state.ordered);
  state.remaining -= abs(node.weight);
  node.weight = 0;
}

/** Enters the vertices from `start` on into the tree, as a chain. The last names its element in place of a parent. */
// @inline
export function recordPivot(state: Elimination, pivot: Node, start: i32): void {
  const tree = state.tree;
  let count = pivot.degree;
  for (let k = state.ordered - 1; k >= start; k--) {
    count += state.graph.weights[tree.vertices[k]];
    tree.counts[k] = count;
    tree.parents[k] = k + 1;
  }
  tree.parents[state.ordered - 1] = ~state.indexOf(pivot);
  pivot.next = absent<Node>();
  pivot.link = start;
}

function handOn(state: Elimination, element: Node, last: i32): void {
  const room = min(element.degree, state.nodeCount - state.count);
  const clique = changetype<Clique>(allocate(offsetof<Clique>() + 4 * (room as u64)));
  clique.last = last;
  clique.count = 0;
  for (let at = element.list, end = at + element.size; at < end; at += 4) {
    if (nodeAt(at).weight > 0) clique.count += listVertices(state, nodeAt(at), clique.vertices, clique.count);
  }
  clique.next = state.left.first;
  state.left.first = clique;
}

// @inline
function link(state: Elimination, element: Node, last: i32): void {
  if (element.size > 0) handOn(state, element, last);
  else state.tree.parents[last] = isPresent(element.next) ? (element.next.link as i32) : state.graph.n;
}

/** Finds the parents of the elements in a range of the part's order. */
export function linkElements(state: Elimination, from: i32, to: i32): void {
  const parents = state.tree.parents;
  for (let k = state.start + from; k < state.start + to; k++) {
    if (isPresent(state.vertices)) state.isEliminated[state.tree.vertices[k]] = 1;
    if (parents[k] < 0) link(state, state.node(~parents[k]), k);
  }
}

/** The same for the cliques that the part was given, which it frees. */
export function linkCliques(state: Elimination): void {
  for (let clique = state.cliques, index = -1; isPresent(clique); ) {
    const next = clique.next;
    link(state, state.node(index--), clique.last);
    free(clique);
    clique = next;
  }
}
