/** What a few breadth-first searches tell of the graph of A + Aᵀ. */
import type { Steps } from '../matrix/steps.js';
import { Growth } from './abi.js';
import { type Graph, graphOf, symmetrize, withoutDenseRows } from './graph.js';
import type { OrderingModule } from './module.js';
import { type Pattern, Workspace } from './workspace.js';

/** Of a real Cholesky factor under a good ordering. LU has twice as much of both. */
export interface Prediction {
  readonly entries: number;
  readonly flops: number;
  /** The longest shortest path that was found, without dense rows. */
  readonly diameter: number;
}

/** Only making the graph symmetric runs on several threads, and with fewer entries that would not repay their start. */
const THREADED_ENTRIES = 2 ** 21;

/** All zeros, after one search, if the flops are clearly fewer than `leastFlops`. */
export function* predictionFor(work: Workspace, graph: Graph, leastFlops = 0): Steps<Prediction> {
  const results = work.arena.reals(Growth.Count, 0);
  yield* work.run(work.kernels.prediction(graph.address, leastFlops, results.address));
  const found = results.view();
  return { entries: found[Growth.Entries], flops: found[Growth.Flops], diameter: found[Growth.Diameter] };
}

/** A rough size of A's factors. It is too large, often by far, for graphs of a small diameter such as networks. */
export function* predictFactors(module: OrderingModule, A: Pattern, threads?: number): Steps<Prediction> {
  using work = new Workspace(module, A, A.colIdx.length > THREADED_ENTRIES ? threads : 1);
  const graph = graphOf(work, yield* work.loadPattern(A));
  yield* symmetrize(work, graph);
  const { sparse } = yield* withoutDenseRows(work, graph);
  const { entries, flops, diameter } = yield* predictionFor(work, sparse);
  const dense = A.rows - sparse.n;
  return {
    entries: Math.round(entries + dense * (sparse.n + (dense + 1) / 2)),
    flops: Math.round(flops + dense * (2 * entries + dense * (sparse.n + dense / 3))),
    diameter,
  };
}
