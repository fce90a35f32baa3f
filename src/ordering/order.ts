/** Chooses the order in which a graph's vertices are eliminated, and gives its elimination tree. */
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import { type Graph, withoutDenseRows } from './graph.js';
import { predictionFor } from './growth.js';
import type { Workspace } from './workspace.js';

export type FillReducing = 'minimum-degree' | 'nested-dissection';

export interface OrderedGraph {
  readonly ordering: FillReducing;
  /** The address of the elimination tree. */
  readonly tree: number;
}

/** Dissection costs what the dense kernels need for about this many flops, for each edge and vertex. */
const DISSECTION_FLOPS = 3000;
/** Up to this many vertices, nothing else is worth a look. */
const SMALL_GRAPH = 1000;

export function* treeOf(work: Workspace, graph: Graph, order: number): Steps<number> {
  const tree = work.kernels.newTree(graph.n);
  yield* work.run(work.kernels.treeBuilding(graph.address, order, tree));
  return tree;
}

/** `flopFactor` is the flops of the factorization over those of a real Cholesky factor of the same pattern. */
export function* orderGraph(
  work: Workspace,
  graph: Graph,
  wanted: FillReducing | 'auto',
  flopFactor: number,
): Steps<OrderedGraph> {
  const { kernels, arena } = work;
  const { sparse, members } = yield* withoutDenseRows(work, graph);

  function* orderBy(ordering: FillReducing): Steps<OrderedGraph> {
    if (ordering === 'minimum-degree' && sparse === graph) {
      const tree = kernels.newTree(graph.n);
      yield* work.run(kernels.treeByMinimumDegree(graph.address, tree), graph.n);
      return { ordering, tree };
    }
    const order = yield* work.identity(graph.n);
    const { address, n } = sparse;
    yield* work.run(
      ordering === 'minimum-degree'
        ? kernels.reorderByMinimumDegree(address, order, n)
        : kernels.reorderByDissection(address, order),
      n,
    );
    if (n < graph.n) yield* inRanges(graph.n, STEP_ELEMENTS, (from, to) => kernels.lookUp(order, members, from, to));
    const tree = yield* treeOf(work, graph, order);
    arena.free(order);
    return { ordering, tree };
  }

  if (wanted !== 'auto') return yield* orderBy(wanted);
  if (sparse.n <= SMALL_GRAPH) return yield* orderBy('minimum-degree');
  const repaid = (DISSECTION_FLOPS * (kernels.edgesOf(sparse.address) + sparse.n)) / flopFactor;
  const { flops, diameter } = yield* predictionFor(work, sparse, repaid);
  const isMesh = diameter > 1.5 * Math.log2(sparse.n);
  if (isMesh && flops > repaid) return yield* orderBy('nested-dissection');
  const byDegree = yield* orderBy('minimum-degree');
  if (kernels.flopsOf(byDegree.tree) < 2 * repaid) return byDegree;
  const dissected = yield* orderBy('nested-dissection');
  return kernels.flopsOf(dissected.tree) < kernels.flopsOf(byDegree.tree) ? dissected : byDegree;
}
