/** The first half of an analysis: the order, the tree of fronts, and the size of the factors. */
import { bytesOf, isComplex } from '../../matrix/dtype.js';
import { inRanges, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { Total } from '../../ordering/abi.js';
import { type Graph, gatherNeighbours, mergeTwins, positionsOfRows } from '../../ordering/graph.js';
import { orderGraph, treeOf } from '../../ordering/order.js';
import { HOST_STEP, type Workspace } from '../../ordering/workspace.js';
import { type PivotPlan, planPivots } from './pivots.js';
import type { AnalysisOptions, CountedAnalysis, FactorCounts, FactorKind } from './types.js';

/** The flops of a factorization over those of a real Cholesky factor of the same pattern. */
function flopFactorOf(A: CsrMatrix, kind: FactorKind): number {
  return (kind === 'lu' ? 2 : 1) * (isComplex(A.dtype) ? 4 : 1);
}

function* gather(table: Int32Array, indices: Int32Array): Steps<Int32Array> {
  const result = new Int32Array(indices.length);
  yield* inRanges(indices.length, HOST_STEP, (from, to) => {
    for (let k = from; k < to; k++) result[k] = table[indices[k]];
  });
  return result;
}

/** The address of the vertices in the order of their rows, which is the natural one if none is given. */
function* givenOrder(work: Workspace, { graph, peeled }: PivotPlan, rows?: Int32Array): Steps<number> {
  if (!rows) return yield* work.identity(graph.n);
  if (!peeled) return yield* work.load(rows);
  const vertexOf = new Int32Array(rows.length).fill(-1);
  for (let v = 0; v < graph.n; v++) vertexOf[peeled.rows[peeled.start + v]] = v;
  const order = yield* gather(vertexOf, rows);
  for (let k = 0, count = 0; k < rows.length; k++) if (order[k] >= 0) order[count++] = order[k];
  return yield* work.load(order.subarray(0, graph.n));
}

type Shape = Pick<CountedAnalysis, 'fronts'> & { readonly totals: Float64Array; readonly order: Int32Array };

/** `order` lists the vertices of the graph before any were merged. Positions count from `start`. */
function* formFronts(work: Workspace, graph: Graph, tree: number, start: number): Steps<Shape> {
  const [pivotPtr, rowPtr, parent, first, starts] = Array.from({ length: 5 }, () => work.ints(graph.n + 1));
  const sums = work.arena.reals(Total.Count, 0);
  yield* work.run(
    work.kernels.amalgamation(graph.address, tree, pivotPtr, rowPtr, parent, first, starts, sums.address),
  );
  const totals = sums.view().slice();
  const [count, pivots] = [totals[Total.Fronts], totals[Total.Pivots]];
  const fronts = {
    count,
    pivotPtr: yield* work.readInts(pivotPtr, count + 1),
    parent: yield* work.readInts(parent, count),
    first: yield* work.readInts(first, count),
    rowPtr: yield* work.readInts(rowPtr, count + 1),
  };
  for (let f = 0; start > 0 && f <= count; f++) fronts.pivotPtr[f] += start;
  const positions = yield* positionsOfRows(work, graph, starts);
  return { fronts, totals, order: yield* work.readInts(yield* work.inverseOf(positions, pivots), pivots) };
}

type Orders = Pick<CountedAnalysis, 'rowOrder' | 'columnOrder' | 'pairs'>;

function* ordersOf({ partnerOf, columnOf, peeled }: PivotPlan, order: Int32Array): Steps<Orders> {
  if (columnOf && peeled) {
    const { rows, start } = peeled;
    rows.set(yield* gather(rows.subarray(start), order), start);
    return { rowOrder: rows, columnOrder: yield* gather(columnOf, rows), pairs: undefined };
  }
  if (!partnerOf) return { rowOrder: order, columnOrder: order, pairs: undefined };
  const pairs = new Uint8Array(order.length);
  yield* inRanges(order.length - 1, HOST_STEP, (from, to) => {
    for (let k = from; k < to; k++) if (partnerOf[order[k]] === order[k + 1]) pairs[k] = 1;
  });
  return { rowOrder: order, columnOrder: order, pairs };
}

function countsOf(
  A: CsrMatrix,
  kind: FactorKind,
  totals: Float64Array,
  outside: number,
): Omit<FactorCounts, 'ordering' | 'unmatchedRow'> {
  const sides = kind === 'lu' ? 2 : 1;
  const both = (entries: number): number => sides * entries - (sides - 1) * totals[Total.Pivots] + outside;
  const [storedEntries, stackEntries] = [both(totals[Total.Stored]), sides * totals[Total.Stack]];
  const bytes = storedEntries * bytesOf(A.dtype) + 4 * totals[Total.Rows];
  const indices = totals[Total.Rows] + sides * (A.colIdx.length + 2 * A.rows) + 4 * totals[Total.Fronts];
  return {
    entries: both(totals[Total.Entries]),
    storedEntries,
    flops: Math.round(flopFactorOf(A, kind) * totals[Total.Flops]),
    stackEntries,
    largestFront: totals[Total.Largest],
    bytes,
    peakBytes: bytes + stackEntries * bytesOf(A.dtype) + 4 * indices,
  };
}

export function* countIn(work: Workspace, A: CsrMatrix, options: AnalysisOptions): Steps<CountedAnalysis> {
  const { kind, ordering = 'auto', favoursDissection, largestPivots = false } = options;
  const isGiven = typeof ordering !== 'string' || ordering === 'natural';
  const pivots = yield* planPivots(work, A, options, !isGiven);
  const graph = isGiven ? pivots.graph : yield* gatherNeighbours(work, yield* mergeTwins(work, pivots.graph));
  const rows = typeof ordering === 'string' ? undefined : ordering;
  const ordered = isGiven
    ? ({
        ordering: rows ? 'given' : 'natural',
        tree: yield* treeOf(work, graph, yield* givenOrder(work, pivots, rows)),
      } as const)
    : yield* orderGraph(work, graph, ordering, flopFactorOf(A, kind), favoursDissection);
  const improve = ordered.ordering === 'nested-dissection' && options.improveDissection;
  const tree = improve ? yield* improve(work, graph, ordered.tree) : ordered.tree;
  const { fronts, totals, order } = yield* formFronts(work, graph, tree, pivots.peeled?.start ?? 0);
  return {
    kind,
    n: A.rows,
    ordering: ordered.ordering,
    ...countsOf(A, kind, totals, pivots.outside ?? 0),
    largestPivots,
    unmatchedRow: pivots.unmatchedRow,
    unmatchedPivots: pivots.unmatchedPivots ?? 0,
    ...(yield* ordersOf(pivots, order)),
    scaling: pivots.scaling,
    fronts,
    missing: pivots.missing,
  };
}
