/** Chooses the order in which a graph's vertices are eliminated, and gives its elimination tree. */
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import { degreeCounts, type Graph, withoutDenseRows } from './graph.js';
import { predictionFor } from './growth.js';
import type { Workspace } from './workspace.js';

type FillReducing = 'minimum-degree' | 'nested-dissection';

interface OrderedGraph {
  readonly ordering: FillReducing;
  /** The address of the elimination tree. */
  readonly tree: number;
}

/** Dissection costs what the dense kernels need for about this many flops, for each edge and vertex. */
const DISSECTION_FLOPS = 3000;
/** Up to this many vertices, only minimum degree is tried. */
const SMALL_GRAPH = 1000;
/** On 16 threads, dissection was as quick as minimum degree at 90,000 vertices, and its tree was half as deep. */
const WIDE_GRAPH = 50_000;
/** Meshes had no degree of 8 times the mean, and over 3 times the diameter of a random graph of their size and degree. */
const HUB_DEGREE = 8;
const MESH_DIAMETER = 3;

export function* treeOf(work: Workspace, graph: Graph, order: number): Steps<number> {
  const tree = work.kernels.newTree(work.ints(graph.n), graph.n);
  yield* work.run(work.kernels.treeBuilding(graph.address, order, tree));
  return tree;
}

/** On meshes dissection wins wherever it repays itself. On networks, which have hubs and short paths, either may. */
function isLikeMesh(work: Workspace, graph: Graph, diameter = Infinity): boolean {
  const meanDegree = work.kernels.edgesOf(graph.address) / graph.n;
  const hubDegree = 2 ** (degreeCounts(work, graph).findLastIndex((count) => count > 0) - 1);
  const randomDiameter = Math.log(graph.n) / Math.log(1 + meanDegree);
  return hubDegree < HUB_DEGREE * meanDegree && diameter > MESH_DIAMETER * randomDiameter;
}

/** `flopFactor` is the flops of the factorization over those of a real Cholesky factor of the same pattern. */
export function* orderGraph(
  work: Workspace,
  graph: Graph,
  wanted: FillReducing | 'auto',
  flopFactor: number,
  favoursDissection = false,
): Steps<OrderedGraph> {
  const { kernels } = work;
  const { sparse, members } = yield* withoutDenseRows(work, graph);

  function* orderBy(ordering: FillReducing): Steps<OrderedGraph> {
    const order = yield* work.identity(graph.n);
    const tree = kernels.newTree(order, graph.n);
    const start = ordering === 'minimum-degree' ? kernels.minimumDegree : kernels.dissection;
    yield* work.run(start(sparse.address, tree), sparse.n);
    if (sparse === graph) return { ordering, tree };
    yield* inRanges(graph.n, STEP_ELEMENTS, (from, to) => kernels.lookUp(order, members, from, to));
    const whole = yield* treeOf(work, graph, order);
    kernels.freeTree(tree);
    return { ordering, tree: whole };
  }

  if (wanted !== 'auto') return yield* orderBy(wanted);
  if (sparse.n <= SMALL_GRAPH) return yield* orderBy('minimum-degree');
  if (favoursDissection && sparse.n >= WIDE_GRAPH && isLikeMesh(work, sparse))
    return yield* orderBy('nested-dissection');
  const repaid = (DISSECTION_FLOPS * (kernels.edgesOf(sparse.address) + sparse.n)) / flopFactor;
  const { flops, diameter } = yield* predictionFor(work, sparse, repaid);
  if (flops > repaid && isLikeMesh(work, sparse, diameter)) return yield* orderBy('nested-dissection');
  const byDegree = yield* orderBy('minimum-degree');
  const flopsByDegree = kernels.flopsOf(graph.address, byDegree.tree);
  if (flopsByDegree < 2 * repaid) return byDegree;
  const dissected = yield* orderBy('nested-dissection');
  return kernels.flopsOf(graph.address, dissected.tree) < flopsByDegree ? dissected : byDegree;
}
