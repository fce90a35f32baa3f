/**
 * The graph that minimum degree works on (George and Liu, 1989). A vertex that is eliminated becomes an element, which
 * stands for the clique of its neighbours. Vertices that are not are variables.
 *
 * It may hold only a part of a graph. Then it starts with the cliques that earlier parts have left, and has a halo: the
 * neighbours that come later, which count in the degrees and are never chosen (Pellegrini, Roman and Amestoy, 2000).
 */
import { type Ints, ints, newInts } from '../../runtime/kernels/arrays';
import { allocate, free } from '../../runtime/kernels/heap';
import type { Bytes, Graph } from './graph';
import { isPresent, Phased } from './sweep';

/** Half a cache line. Lists hold the addresses of nodes. */
@unmanaged
export class Node {
  /** A variable lists its elements and then its variables. An element lists its variables. Sizes are in bytes. */
  list: usize;
  size: usize;
  elementsSize: usize;
  /** The rows of a variable, negated while it is a neighbour of the pivot. 0 once it is merged or eliminated. */
  weight: i32;
  /** A bound on the weight of a variable's neighbours, or the weight of an element's variables. */
  degree: i32;
  mark: i32;
  /** Of a variable: the next with the same score, and the address that points to this one. See also `elements.ts`. */
  next: Node;
  link: usize;
}

/** An element that outlives its part. Its vertices follow it in memory. */
@unmanaged
export class Clique {
  next: Clique;
  /** The index in the tree of the last vertex that it eliminated. */
  last: i32;
  count: i32;

  get vertices(): Ints {
    return ints(changetype<usize>(this) + offsetof<Clique>());
  }
}

const NODE_SHIFT: usize = 5;

@unmanaged
export class QuotientGraph extends Phased {
  graph: Graph;
  /** The graph's vertex for each node. Absent if the nodes are all of the graph's vertices. */
  vertices: Ints;
  isEliminated: Bytes;
  /** The nodes of the cliques have the indices −1, −2 and so on. Those to order follow, and then those of the halo. */
  cliques: Clique;
  cliqueCount: i32;
  count: i32;
  nodeCount: i32;
  nodes: usize;
  /** The lists lie between `lists` and `listsEnd`, and new ones may reach `listsLimit`. */
  lists: usize;
  listsEnd: usize;
  listsLimit: usize;
  /** While loading: each vertex's index in `vertices`. It is never cleared, so it counts only where the two agree. */
  indices: Ints;

  // @inline
  node(index: i32): Node {
    return changetype<Node>(this.nodes + ((index as usize) << NODE_SHIFT));
  }

  // @inline
  indexOf(node: Node): i32 {
    return ((changetype<usize>(node) - this.nodes) >> NODE_SHIFT) as i32;
  }
}

// @inline
export function nodeAt(address: usize): Node {
  return changetype<Node>(load<usize>(address));
}

// @inline
export function putNode(address: usize, node: Node): void {
  store<usize>(address, changetype<usize>(node));
}

/** With this many entries for each node to spare, the lists of a mesh are moved once or not at all. */
const SPARE_ENTRIES: u64 = 8;

function allocateLists(state: QuotientGraph, entries: u64, nodes: i32): void {
  const bytes = 4 * (entries + entries / 4 + SPARE_ENTRIES * nodes);
  state.lists = allocate(bytes);
  state.listsEnd = state.lists;
  state.listsLimit = state.lists + (bytes as usize);
}

// @inline
function startNode(node: Node, weight: i32): Node {
  v128.store(changetype<usize>(node), i32x4.splat(0));
  v128.store(changetype<usize>(node), i32x4.splat(0), 16);
  node.weight = weight;
  return node;
}

// @inline
function addNode(state: QuotientGraph, vertex: i32): Node {
  state.vertices[state.nodeCount] = vertex;
  state.indices[vertex] = state.nodeCount;
  return startNode(state.node(state.nodeCount++), state.graph.weights[vertex]);
}

/** The node of a vertex. One that is new joins the halo. */
// @inline
function findNode(state: QuotientGraph, vertex: i32): Node {
  const index = state.indices[vertex];
  const isKnown = (index as u32) < (state.nodeCount as u32) && state.vertices[index] === vertex;
  return isKnown ? state.node(index) : addNode(state, vertex);
}

function loadClique(state: QuotientGraph, clique: Clique, element: Node): void {
  element.list = state.listsEnd;
  element.size = 4 * clique.count;
  state.listsEnd += element.size;
  for (let k = 0; k < clique.count; k++) element.degree += state.graph.weights[clique.vertices[k]];
  for (let k = 0; k < clique.count; k++) {
    const node = findNode(state, clique.vertices[k]);
    putNode(element.list + 4 * k, node);
    node.elementsSize += 4;
    node.degree += min(element.degree - node.weight, state.graph.totalWeight - node.degree);
  }
}

/** Makes room for the `count` members, and loads the cliques. */
export function openGraph(state: QuotientGraph, members: Ints): void {
  const graph = state.graph;
  const count = state.count;
  if (count === graph.n) {
    state.nodeCount = count;
    state.nodes = allocate(((count + 1) as u64) << NODE_SHIFT);
    allocateLists(state, graph.edges, count);
    return;
  }
  let entries: u64 = 0;
  for (let k = 0; k < count; k++) entries += graph.degree(members[k]);
  for (let clique = state.cliques; isPresent(clique); clique = clique.next, state.cliqueCount++)
    entries += clique.count;
  const most = count + (min<u64>(entries, graph.n - count) as i32);
  state.vertices = newInts(most);
  state.indices = newInts(graph.n);
  state.nodes = allocate(((state.cliqueCount + most + 1) as u64) << NODE_SHIFT) + (state.cliqueCount << NODE_SHIFT);
  allocateLists(state, 2 * entries + 1, count);
  for (let k = 0; k < count; k++) addNode(state, members[k]);
  for (let clique = state.cliques, index = -1; isPresent(clique); clique = clique.next) {
    loadClique(state, clique, startNode(state.node(index--), 0));
  }
}

/** Lists the neighbours of the nodes to order, after room for their elements, and measures the lists of the halo. */
export function loadNodes(state: QuotientGraph, from: i32, to: i32): void {
  const ptr = state.graph.ptr;
  const adjacent = state.graph.adjacent;
  const weights = state.graph.weights;
  const isPart = isPresent(state.vertices);
  const halo = changetype<usize>(state.node(state.count));
  let end = state.listsEnd;
  for (let index = from; index < to; index++) {
    const v = isPart ? state.vertices[index] : index;
    const node = isPart ? state.node(index) : startNode(state.node(index), weights[v]);
    node.list = end;
    end += node.elementsSize;
    let degree = 0;
    for (let k = ptr[v], last = ptr[v + 1]; k < last; k++) {
      const u = adjacent[k];
      if (isPart && state.isEliminated[u]) continue;
      const other = isPart ? findNode(state, u) : state.node(u);
      if (changetype<usize>(other) >= halo) other.size += 4;
      putNode(end, other);
      end += usize(u !== v) << 2;
      degree += weights[u] & -i32(u !== v);
    }
    node.size = end - node.list;
    node.degree += min(degree, state.graph.totalWeight - node.degree);
  }
  state.listsEnd = end;
}

/** Gives each node of the halo its list, and enters the cliques in all lists. That leaves their sizes in the marks. */
export function placeHalo(state: QuotientGraph): void {
  for (let index = state.count; index < state.nodeCount; index++) {
    const node = state.node(index);
    node.list = state.listsEnd;
    state.listsEnd += node.elementsSize + node.size;
    node.size = node.elementsSize;
  }
  for (let index = -state.cliqueCount; index < 0; index++) {
    const element = state.node(index);
    for (let at = element.list, end = at + element.size; at < end; at += 4) {
      const node = nodeAt(at);
      putNode(node.list + node.mark, element);
      node.mark += 4;
    }
  }
  free(state.indices);
}

/** Adds nodes to the lists of their neighbours in the halo. */
export function loadHalo(state: QuotientGraph, from: i32, to: i32): void {
  const halo = changetype<usize>(state.node(state.count));
  for (let index = from; index < to; index++) {
    const node = state.node(index);
    for (let at = node.list + node.elementsSize, end = node.list + node.size; at < end; at += 4) {
      const other = nodeAt(at);
      if (changetype<usize>(other) < halo) continue;
      putNode(other.list + other.size, node);
      other.size += 4;
    }
  }
}

/** Moves the lists that are still in use to a new block, which has room for an element of all nodes. */
export function moveLists(state: QuotientGraph): void {
  const old = state.lists;
  let bytes: u64 = 0;
  for (let index = -state.cliqueCount; index < state.nodeCount; index++) bytes += state.node(index).size;
  allocateLists(state, bytes / 4, state.nodeCount);
  let end = state.lists;
  for (let index = -state.cliqueCount; index < state.nodeCount; index++) {
    const node = state.node(index);
    for (let at: usize = 0; at < node.size; at += 16) v128.store(end + at, v128.load(node.list + at));
    node.list = end;
    end += node.size;
  }
  state.listsEnd = end;
  free(old);
}

export function closeGraph(state: QuotientGraph): void {
  free(state.vertices);
  free(state.node(-state.cliqueCount));
  free(state.lists);
}
