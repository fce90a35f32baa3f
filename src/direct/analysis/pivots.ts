/** What each kind of factorization does with A's values before its graph is ordered. */
import { inRanges, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { type Graph, graphOf, mergeGroups, readPattern, subgraphOf, symmetrize } from '../../ordering/graph.js';
import { completeMatching, matchRows, type Scaling } from '../../ordering/matching.js';
import { pairsOf } from '../../ordering/pairs.js';
import { columnSingletons, type Peeled, peelSingletons } from '../../ordering/singletons.js';
import { HOST_STEP, type Pattern, type Workspace } from '../../ordering/workspace.js';
import { keepDiagonal, scaledSize, separatePairs } from './diagonal.js';
import type { AnalysisOptions } from './types.js';

/** The planned pivots, and the undirected graph of those that need elimination. */
export interface PivotPlan {
  readonly graph: Graph;
  readonly missing?: Pattern;
  readonly scaling?: Scaling;
  readonly unmatchedRow?: number;
  readonly unmatchedPivots?: number;
  /** `ldl`: each row's partner, or −1. A pair is one vertex. */
  readonly partnerOf?: Int32Array;
  /** `lu`: each row's column. The vertices are the rows that are not peeled, in their order. */
  readonly columnOf?: Int32Array;
  readonly peeled?: Peeled;
  /** `lu`: A's entries in the rows and columns that are peeled. */
  readonly outside?: number;
}

function* mergePairs(work: Workspace, graph: Graph, partnerOf: Int32Array): Steps<Graph> {
  const groupOf = new Int32Array(graph.n);
  let count = 0;
  yield* inRanges(graph.n, HOST_STEP, (from, to) => {
    for (let i = from; i < to; i++)
      groupOf[i] = partnerOf[i] >= 0 && partnerOf[i] < i ? groupOf[partnerOf[i]] : count++;
  });
  return count < graph.n ? yield* mergeGroups(work, graph, yield* work.load(groupOf), count) : graph;
}

/** The rows that are matched off the diagonal, and are in no pair. */
function* countUnpaired(columnOf: Int32Array, partnerOf?: Int32Array): Steps<number> {
  let count = 0;
  yield* inRanges(columnOf.length, HOST_STEP, (from, to) => {
    for (let i = from; i < to; i++) if (columnOf[i] !== i && !(partnerOf && partnerOf[i] >= 0)) count++;
  });
  return count;
}

/** The rows that are not peeled, with each column numbered as its row is. */
function* coreOf(work: Workspace, graph: Graph, columnOf: Int32Array, { rows, start, end }: Peeled): Steps<Graph> {
  const numbers = new Int32Array(graph.n).fill(-1);
  let isWhole = end - start === graph.n;
  yield* inRanges(end - start, HOST_STEP, (from, to) => {
    for (let v = from; v < to; v++) {
      const j = columnOf[rows[start + v]];
      numbers[j] = v;
      isWhole &&= j === v;
    }
  });
  if (isWhole) return graph;
  const members = yield* work.load(rows.subarray(start, end));
  const core = yield* subgraphOf(work, graph, members, end - start, yield* work.load(numbers));
  work.kernels.freeGraph(graph.address);
  return core;
}

/** Without `mayPair`, the rows of `ldl` stay apart, so that they can take any order. */
export function* planPivots(
  work: Workspace,
  A: CsrMatrix,
  { kind, largestPivots }: AnalysisOptions,
  mayPair: boolean,
): Steps<PivotPlan> {
  const pattern = yield* work.loadPattern(A);
  const graph = graphOf(work, pattern);
  if (kind === 'cholesky') return { graph, missing: yield* readPattern(work, yield* symmetrize(work, graph)) };

  const last = kind === 'lu' ? yield* columnSingletons(A) : undefined;
  const { columnOf, scaling } = yield* matchRows(work, A, pattern, {
    isSymmetric: !last,
    isBest: largestPivots,
    singletons: last,
  });
  const firstUnmatched = columnOf.indexOf(-1);
  const matched = { scaling, unmatchedRow: firstUnmatched < 0 ? undefined : firstUnmatched };
  if (!last) {
    const missing = yield* readPattern(work, yield* symmetrize(work, graph));
    if (!mayPair) return { ...matched, graph, missing, unmatchedPivots: yield* countUnpaired(columnOf) };
    const partnerOf = yield* pairsOf(columnOf, (i) => scaledSize(A, scaling, i, i));
    yield* separatePairs(A, scaling, partnerOf);
    const unmatchedPivots = yield* countUnpaired(columnOf, partnerOf);
    return { ...matched, unmatchedPivots, partnerOf, graph: yield* mergePairs(work, graph, partnerOf), missing };
  }
  const { unmatched, rowOf } = yield* completeMatching(columnOf);
  const peeled = yield* peelSingletons(A, rowOf, unmatched, last.rows);
  const unmatchedPivots = largestPivots ? 0 : yield* keepDiagonal(A, scaling, columnOf, peeled);
  const core = yield* coreOf(work, graph, columnOf, peeled);
  const outside = A.colIdx.length - work.kernels.edgesOf(core.address);
  work.kernels.freeGraph((yield* symmetrize(work, core)).address);
  return { ...matched, unmatchedPivots, columnOf, peeled, outside, graph: core };
}
