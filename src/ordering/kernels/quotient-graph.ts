/**
 * The graph that minimum degree works on (George and Liu, 1989). A vertex that is eliminated becomes an element, which
 * stands for the clique of its neighbours. Vertices that are not are variables.
 *
 * The graph is of some vertices of a larger one and of their halo: the neighbours that will be eliminated later, which
 * count in the degrees and are never chosen (Pellegrini, Roman and Amestoy, 2000).
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { allocate, free } from '../../runtime/kernels/heap';
import type { Graph } from './graph';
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
  /** The next variable with the same score, and the address that points to this one. */
  next: Node;
  link: usize;
}

export const NODE_SHIFT: usize = 5;

@unmanaged
export class QuotientGraph extends Phased {
  graph: Graph;
  /** The graph's vertex for each node. Absent if the nodes are all of the graph's vertices. */
  vertices: Ints;
  /** The nodes to order come first, and then those of the halo. */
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

/** Makes room for `count` vertices of a graph, or for all of them if `members` is absent. */
export function openGraph(state: QuotientGraph, members: Ints): void {
  const graph = state.graph;
  const count = state.count;
  let edges = graph.edges;
  let most = count;
  if (isPresent(members)) {
    edges = 0;
    for (let k = 0; k < count; k++) edges += graph.degree(members[k]);
    most += min(edges, graph.n - count);
    state.vertices = newInts(most);
    state.indices = newInts(graph.n);
    for (let k = 0; k < count; k++) {
      state.vertices[k] = members[k];
      state.indices[members[k]] = k;
    }
  }
  state.nodeCount = count;
  state.nodes = allocate(((most + 1) as u64) << NODE_SHIFT);
  allocateLists(state, (edges as u64) * (isPresent(members) ? 2 : 1), count);
}

// @inline
function startNode(node: Node, weight: i32): void {
  node.size = 0;
  node.elementsSize = 0;
  node.weight = weight;
  node.degree = 0;
  node.mark = 0;
}

/** The node of a vertex. One that is new joins the halo. */
// @inline
function findNode(state: QuotientGraph, vertex: i32): Node {
  const index = state.indices[vertex];
  if ((index as u32) < (state.nodeCount as u32) && state.vertices[index] === vertex) return state.node(index);
  const node = state.node(state.nodeCount);
  state.vertices[state.nodeCount] = vertex;
  state.indices[vertex] = state.nodeCount++;
  startNode(node, state.graph.weights[vertex]);
  return node;
}

/** Lists the neighbours of the nodes to order, and measures the lists of the halo. */
export function loadNodes(state: QuotientGraph, from: i32, to: i32): void {
  const ptr = state.graph.ptr;
  const adjacent = state.graph.adjacent;
  const weights = state.graph.weights;
  const isPart = isPresent(state.vertices);
  const halo = changetype<usize>(state.node(state.count));
  let end = state.listsEnd;
  for (let index = from; index < to; index++) {
    const v = isPart ? state.vertices[index] : index;
    const node = state.node(index);
    startNode(node, weights[v]);
    node.list = end;
    let degree = 0;
    for (let k = ptr[v], last = ptr[v + 1]; k < last; k++) {
      const u = adjacent[k];
      const other = isPart ? findNode(state, u) : state.node(u);
      if (changetype<usize>(other) >= halo) other.size += 4;
      putNode(end, other);
      end += usize(u !== v) << 2;
      degree += select<i32>(weights[u], 0, u !== v);
    }
    node.size = end - node.list;
    node.degree = degree;
  }
  state.listsEnd = end;
}

/** Gives each node of the halo its empty list. */
export function placeHalo(state: QuotientGraph): void {
  for (let index = state.count; index < state.nodeCount; index++) {
    const node = state.node(index);
    node.list = state.listsEnd;
    state.listsEnd += node.size;
    node.size = 0;
  }
  free(state.indices);
}

/** Adds nodes to the lists of their neighbours in the halo. */
export function loadHalo(state: QuotientGraph, from: i32, to: i32): void {
  const halo = changetype<usize>(state.node(state.count));
  for (let index = from; index < to; index++) {
    const node = state.node(index);
    for (let at = node.list, end = at + node.size; at < end; at += 4) {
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
  for (let index = 0; index < state.nodeCount; index++) bytes += state.node(index).size;
  allocateLists(state, bytes / 4, state.nodeCount);
  let end = state.lists;
  for (let index = 0; index < state.nodeCount; index++) {
    const node = state.node(index);
    for (let offset: usize = 0; offset < node.size; offset += 16)
      v128.store(end + offset, v128.load(node.list + offset));
    node.list = end;
    end += node.size;
  }
  state.listsEnd = end;
  free(old);
}

export function closeGraph(state: QuotientGraph): void {
  free(state.vertices);
  free(state.nodes);
  free(state.lists);
}
