/**
 * Approximate minimum degree (Amestoy, Davis and Duff, 1996), with supervariables, mass elimination and aggressive
 * absorption. The pivot is the variable of least approximate fill (Rothberg and Eisenstat, 1998), which the same
 * bounds give. One thread does it all, and its loops over lists have no branches but their own.
 */
import { newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { advance, Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { type Cliques, type Elimination, eliminate, linkCliques, linkElements, recordPivot } from './elements';
import { type Bytes, type Graph, startingAt } from './graph';
import {
  type Clique,
  closeGraph,
  loadHalo,
  loadNodes,
  moveLists,
  type Node,
  nodeAt,
  openGraph,
  placeHalo,
  putNode,
  type QuotientGraph,
} from './quotient-graph';
import { dequeue, enqueue, enqueueNodes, openBuckets, Scored, takeLeast } from './scores';
import { inOrder, isPresent, STEP_WORK } from './sweep';
import type { Tree } from './tree';

@unmanaged
class MinimumDegree extends Scored {
  /** Variables by the hash of their lists. */
  table: usize;
  /** No mark is as large as `epoch`, and no element is heavier than `heaviest`. */
  epoch: i32;
  heaviest: i32;
}

/**
 * Reads the start of the list of each node in a list, to have them in the cache: these loads do not wait for each
 * other, which saves a sixth of the time on large meshes. The result only keeps them from being optimised away.
 */
// @inline
function fetchLists(node: Node): i32 {
  let read = 0;
  for (let at = node.list, end = at + node.size; at < end; at += 4) read ^= load<i32>(nodeAt(at).list);
  return read;
}

/** The same for the variable that is likely to be the next pivot. */
// @inline
function fetchNext(state: MinimumDegree, pivot: Node): i32 {
  const next = pivot.next;
  return next === state.sentinel ? 0 : load<i32>(next.list) ^ next.next.weight ^ state.ring[state.indexOf(next)];
}

/** Makes the pivot an element of all its neighbours, and absorbs its elements. */
function formElement(state: MinimumDegree, pivot: Node): void {
  const inPlace = pivot.elementsSize === 0;
  const most = (min(pivot.degree, state.nodeCount) as usize) << 2;
  if (!inPlace && state.listsLimit - state.listsEnd <= most) moveLists(state);
  const start = inPlace ? pivot.list : state.listsEnd;
  const variables = pivot.list + pivot.elementsSize;
  let end = start;
  let degree = 0;
  for (let source = pivot.list; source <= variables; source += 4) {
    let at = variables;
    let last = pivot.list + pivot.size;
    if (source < variables) {
      const element = nodeAt(source);
      at = element.list;
      last = at + element.size;
      element.size = 0;
      element.degree = 0;
      element.next = pivot;
    }
    for (; at < last; at += 4) {
      const node = nodeAt(at);
      const weight = node.weight;
      const added = weight & ~(weight >> 31);
      node.weight = weight - 2 * added;
      degree += added;
      putNode(end, node);
      end += usize(weight > 0) << 2;
    }
  }
  if (!inPlace) state.listsEnd = end;
  pivot.list = start;
  pivot.size = end - start;
  pivot.degree = degree;
}

/** Marks each element beside the pivot's variables with `epoch` plus the weight that it has outside the pivot. */
function measureElements(pivot: Node, epoch: i32): void {
  for (let source = pivot.list, last = source + pivot.size; source < last; source += 4) {
    const node = nodeAt(source);
    const weight = node.weight;
    dequeue(node);
    for (let at = node.list, end = at + node.elementsSize; at < end; at += 4) {
      const element = nodeAt(at);
      const mark = element.mark;
      element.mark = select<i32>(mark, element.degree + epoch, mark >= epoch) + weight;
    }
  }
}

/**
 * Prunes the lists of the pivot's variables and puts the pivot first in each. Leaves in `degree` a bound on the weight
 * of their other neighbours, and in `link` a hash. A variable with none is eliminated too. Returns the bytes read.
 */
function pruneLists(state: MinimumDegree, pivot: Node): usize {
  const epoch = state.epoch;
  let work: usize = 0;
  for (let source = pivot.list, last = source + pivot.size; source < last; source += 4) {
    const node = nodeAt(source);
    const start = node.list;
    let at = start;
    let end = start;
    let degree: i64 = 0;
    let hash: usize = 0;
    for (const stop = start + node.elementsSize; at < stop; at += 4) {
      const element = nodeAt(at);
      const outside = element.mark - epoch;
      const kept = -i32(outside > 0);
      element.size &= kept;
      element.next = pivot;
      degree += outside & kept;
      hash += changetype<usize>(element) & kept;
      putNode(end, element);
      end += 4 & kept;
    }
    const variables = end;
    for (const stop = start + node.size; at < stop; at += 4) {
      const other = nodeAt(at);
      const kept = -i32(other.weight > 0);
      degree += other.weight & kept;
      hash += changetype<usize>(other) & kept;
      putNode(end, other);
      end += 4 & kept;
    }
    work += node.size;
    if (end === start && changetype<usize>(node) < state.halo) {
      pivot.degree += node.weight;
      node.size = 0;
      eliminate(state, node);
      continue;
    }
    // The list has lost the pivot or one of its elements, so there is room.
    putNode(end, nodeAt(variables));
    putNode(variables, nodeAt(start));
    putNode(start, pivot);
    node.size = end + 4 - start;
    node.elementsSize = variables + 4 - start;
    node.degree = min<i64>(node.degree, degree) as i32;
    node.link = hash;
  }
  return work;
}

function haveSameLists(state: MinimumDegree, a: Node, b: Node): bool {
  if (a.size !== b.size || a.elementsSize !== b.elementsSize) return false;
  if (changetype<usize>(a) < state.halo !== changetype<usize>(b) < state.halo) return false;
  const epoch = state.epoch++;
  let differences = 0;
  for (let offset: usize = 4; offset < a.size; offset += 4) nodeAt(a.list + offset).mark = epoch;
  for (let offset: usize = 4; offset < b.size; offset += 4) differences |= nodeAt(b.list + offset).mark ^ epoch;
  return differences === 0;
}

/** Merges those of the pivot's variables that have become indistinguishable. */
function mergeVariables(state: MinimumDegree, pivot: Node): void {
  const table = state.table;
  const shift = clz<u32>(pivot.size >> 1);
  for (let offset: usize = 0, end: usize = 4 << (32 - shift); offset < end; offset += 16) {
    v128.store(table + offset, i32x4.splat(0));
  }
  for (let source = pivot.list, last = source + pivot.size; source < last; source += 4) {
    const node = nodeAt(source);
    if (node.weight === 0) continue;
    const slot = table + ((((node.link as u32) * 0x9e3779b1) >> shift) << 2);
    let twin = nodeAt(slot);
    while (isPresent(twin) && (twin.link !== node.link || !haveSameLists(state, twin, node))) twin = twin.next;
    if (!isPresent(twin)) {
      node.next = nodeAt(slot);
      putNode(slot, node);
      continue;
    }
    twin.weight += node.weight;
    node.weight = 0;
    node.size = 0;
    const ring = state.ring;
    const after = ring[state.indexOf(twin)];
    ring[state.indexOf(twin)] = ring[state.indexOf(node)];
    ring[state.indexOf(node)] = after;
  }
}

/** Gives the pivot's variables their new degrees and scores, and drops the others from its list. */
function requeue(state: MinimumDegree, pivot: Node): void {
  let end = pivot.list;
  for (let source = end, last = source + pivot.size; source < last; source += 4) {
    const node = nodeAt(source);
    const weight = -node.weight;
    if (weight === 0) continue;
    node.weight = weight;
    node.degree = min(node.degree + pivot.degree, state.remaining) - weight;
    enqueue(state, node, pivot.degree - weight);
    putNode(end, node);
    end += 4;
  }
  if (state.listsEnd === pivot.list + pivot.size) state.listsEnd = end;
  pivot.size = end - pivot.list;
}

/** Returns the bytes of lists that it read. */
function eliminateNext(state: MinimumDegree): usize {
  const start = state.ordered;
  const pivot = takeLeast(state);
  state.sentinel.mark = fetchNext(state, pivot) ^ fetchLists(pivot);
  eliminate(state, pivot);
  formElement(state, pivot);
  state.heaviest = max(state.heaviest, pivot.degree);
  if (state.epoch >= i32.MAX_VALUE - state.heaviest - state.nodeCount - STEP_WORK) {
    for (let index = -state.cliqueCount; index < state.nodeCount; index++) state.node(index).mark = 0;
    state.epoch = 1;
  }
  state.sentinel.mark = fetchLists(pivot);
  measureElements(pivot, state.epoch);
  const work = pruneLists(state, pivot);
  state.epoch += state.heaviest + 1;
  if (pivot.size > 4) mergeVariables(state, pivot);
  requeue(state, pivot);
  recordPivot(state, pivot, start);
  return work + 64;
}

function step(state: MinimumDegree): Next {
  const span = state.graph.span;
  switch (state.phase++) {
    case 0:
      openGraph(state, startingAt(state.tree.vertices, state.start));
      return inOrder<QuotientGraph>(state, state.count, span, loadNodes);
    case 1:
      placeHalo(state);
      return state.nodeCount > state.count ? inOrder<QuotientGraph>(state, state.count, span, loadHalo) : Next.Again;
    case 2:
      openBuckets(state);
      state.table = changetype<usize>(newInts(4 * state.nodeCount + 4));
      state.epoch = 4 * state.cliqueCount + 1;
      return inOrder<Scored>(state, state.nodeCount, span, enqueueNodes);
    case 3: {
      const before = state.ordered;
      const end = state.start + state.count;
      for (let work: usize = 0; work < 4 * STEP_WORK && state.ordered < end; ) work += eliminateNext(state);
      advance(state.ordered - before);
      if (state.ordered === end) return inOrder<Elimination>(state, state.count, span, linkElements);
      state.phase--;
      return Next.Again;
    }
  }
  linkCliques(state);
  closeGraph(state);
  free(state.buckets);
  free(state.ring);
  free(state.table);
  return Next.Done;
}

/** Fills a new tree. */
export function minimumDegree(graph: Graph, tree: Tree): Task {
  const state = newTask<MinimumDegree>(step);
  state.graph = graph;
  state.tree = tree;
  state.count = graph.n;
  return state;
}

/** Rearranges and fills a range of a tree, after the parts that left `cliques`. Those that remain are added to `left`. */
export function minimumDegreeOfPart(
  graph: Graph,
  tree: Tree,
  start: i32,
  count: i32,
  isEliminated: Bytes,
  cliques: Clique,
  left: Cliques,
): Task {
  const state = changetype<MinimumDegree>(minimumDegree(graph, tree));
  state.start = state.ordered = start;
  state.count = count;
  state.isEliminated = isEliminated;
  state.cliques = cliques;
  state.left = left;
  return state;
}
