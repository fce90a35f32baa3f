/** Graphs in a workspace, and the ways to make one from another. */
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { LoadedPattern, Pattern, Workspace } from './workspace.js';

export interface Graph {
  readonly address: number;
  readonly n: number;
  /** If its vertices are groups of another graph's: that graph, and the array of their groups. */
  readonly merged?: { readonly graph: Graph; readonly groupOf: number };
}

/** Minimum degree spends the square of a row's length on it. A row is dense if it has this many times √n entries. */
const DENSE_ROW = 10;
/** So is one this long, and this many times the mean, if such rows are too few for their own fill to cost as much. */
const LONG_ROW = 256;
const TIMES_THE_MEAN = 16;
/** Twins are merged if that leaves at most this share of the vertices. Fewer do not repay a new graph. */
const MERGED_SHARE = 0.9;

/** A graph with fewer vertices stays in the cache however it is numbered. */
const CACHED_VERTICES = 50_000;
const SAMPLES = 256;

/** The directed graph of a pattern, which takes over its arrays. */
export function graphOf(work: Workspace, { n, rowPtr, colIdx }: LoadedPattern): Graph {
  return { n, address: work.kernels.patternGraph(n, rowPtr, colIdx) };
}

/** Adds the reverse of every edge. Returns a graph of those that were missing. */
export function* symmetrize(work: Workspace, { address, n }: Graph): Steps<Graph> {
  const mirrors = work.kernels.newGraph();
  yield* work.run(work.kernels.symmetrization(address, mirrors));
  return { n, address: mirrors };
}

/** Nothing for a graph with no edges. */
export function* readPattern(work: Workspace, { address, n }: Graph): Steps<Pattern | undefined> {
  const edges = work.kernels.edgesOf(address);
  if (edges === 0) return undefined;
  const rowPtr = yield* work.readInts(work.kernels.rowPtrOf(address), n + 1);
  return { rows: n, rowPtr, colIdx: yield* work.readInts(work.kernels.colIdxOf(address), edges) };
}

/** The rows in `members`, with their neighbours renumbered by `numbers`, where −1 leaves one out. */
export function* subgraphOf(work: Workspace, graph: Graph, members: number, n: number, numbers: number): Steps<Graph> {
  const address = work.kernels.newGraph();
  yield* work.run(work.kernels.subgraph(graph.address, members, n, numbers, address));
  return { n, address };
}

export function* mergeGroups(work: Workspace, graph: Graph, groupOf: number, n: number): Steps<Graph> {
  const address = work.kernels.newGraph();
  yield* work.run(work.kernels.contraction(graph.address, groupOf, n, 0, address));
  return { n, address, merged: { graph, groupOf } };
}

/** Merges the vertices that are indistinguishable, such as the unknowns of one node. */
export function* mergeTwins(work: Workspace, graph: Graph): Steps<Graph> {
  const groupOf = work.ints(graph.n);
  const groups = work.kernels.newGroups(groupOf);
  yield* work.run(work.kernels.twinSearch(graph.address, groups));
  const count = work.kernels.countOf(groups);
  return count < MERGED_SHARE * graph.n ? yield* mergeGroups(work, graph, groupOf, count) : graph;
}

/** Numbers the vertices anew if they are scattered, which halves the time of a dissection. */
export function* gatherNeighbours(work: Workspace, graph: Graph): Steps<Graph> {
  const { address, n } = graph;
  if (n < CACHED_VERTICES || work.kernels.scatterOf(address, SAMPLES, n / 16) < 0.5) return graph;
  const order = work.ints(n);
  yield* work.run(work.kernels.orderBySearch(address, order));
  const groupOf = yield* work.inverseOf(order, n);
  return { ...(yield* subgraphOf(work, graph, order, n, groupOf)), merged: { graph, groupOf } };
}

/** Turns each vertex's first position into the positions of the rows that were merged. Overwrites `groupOf`. */
export function* positionsOfRows(work: Workspace, { merged }: Graph, starts: number): Steps<number> {
  if (!merged) return starts;
  const { graph, groupOf } = merged;
  yield* inRanges(graph.n, STEP_ELEMENTS, (from, to) =>
    work.kernels.takePositions(graph.address, groupOf, starts, from, to),
  );
  return yield* positionsOfRows(work, graph, groupOf);
}

/** How many vertices have a degree of each length in bits. */
export function degreeCounts(work: Workspace, { address }: Graph): Int32Array {
  const counts = work.arena.ints(32, 0);
  work.kernels.countDegrees(address, counts.address);
  return counts.view().slice();
}

function mostSparseDegree(work: Workspace, graph: Graph): number {
  const { address, n } = graph;
  const counts = degreeCounts(work, graph);
  const least = Math.max(LONG_ROW, (TIMES_THE_MEAN * work.kernels.edgesOf(address)) / (n || 1));
  let most = DENSE_ROW * Math.sqrt(n);
  for (let bits = 31, longer = 0; 2 ** (bits - 1) >= least; bits--) {
    longer += counts[bits];
    if (longer <= 2 ** (bits - 1)) most = Math.min(most, 2 ** (bits - 1) - 1);
  }
  return most;
}

/** `members` lists the vertices of `sparse`, and then the dense ones. */
export function* withoutDenseRows(work: Workspace, graph: Graph): Steps<{ sparse: Graph; members: number }> {
  const [members, numbers] = [work.ints(graph.n), work.ints(graph.n)];
  const count = work.kernels.splitByDegree(graph.address, mostSparseDegree(work, graph), members, numbers);
  const sparse = count < graph.n ? yield* subgraphOf(work, graph, members, count, numbers) : graph;
  work.arena.free(numbers);
  return { sparse, members };
}
