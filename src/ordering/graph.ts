/** Graphs in a workspace, and the ways to make one from another. */
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { LoadedPattern, Pattern, Workspace } from './workspace.js';

export interface Graph {
  readonly address: number;
  readonly n: number;
  /** If its vertices are groups of another graph's: that graph, and the array of their groups. */
  readonly merged?: { readonly graph: Graph; readonly groupOf: number };
}

/** A row is dense if it has this many times √n entries. Minimum degree would spend n steps on it at every pivot. */
const DENSE_ROW = 10;
/** Twins are merged if that leaves at most this share of the vertices. Fewer do not repay a new graph. */
const MERGED_SHARE = 0.9;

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

/** Turns each vertex's first position into the positions of the rows that were merged. Spoils the groups. */
export function* positionsOfRows(work: Workspace, { merged }: Graph, starts: number): Steps<number> {
  if (!merged) return starts;
  const { graph, groupOf } = merged;
  yield* inRanges(graph.n, STEP_ELEMENTS, (from, to) =>
    work.kernels.takePositions(graph.address, groupOf, starts, from, to),
  );
  return yield* positionsOfRows(work, graph, groupOf);
}

/** `members` lists the vertices of `sparse`, and then the dense ones. */
export function* withoutDenseRows(work: Workspace, graph: Graph): Steps<{ sparse: Graph; members: number }> {
  const [members, numbers] = [work.ints(graph.n), work.ints(graph.n)];
  const count = work.kernels.splitByDegree(graph.address, DENSE_ROW * Math.sqrt(graph.n), members, numbers);
  const sparse = count < graph.n ? yield* subgraphOf(work, graph, members, count, numbers) : graph;
  work.arena.free(numbers);
  return { sparse, members };
}
