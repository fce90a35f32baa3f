import { recycled } from '../../matrix/recycling.js';
import { inRanges, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { matchRows } from '../../ordering/matching.js';
import type { OrderingModule } from '../../ordering/module.js';
import { HOST_STEP, Workspace } from '../../ordering/workspace.js';
import { scaledSize } from './diagonal.js';
import type { CountedAnalysis } from './types.js';

/** A planned pivot that is smaller than this in the scaled matrix is likely to be delayed. */
const WEAK_PIVOT = 2 ** -10;
/** With a larger share of such pivots than was planned for, a new analysis costs less than the delays. */
const WEAK_SHARE = 0.02;

/** The same analysis for new values in the same pattern, or nothing if its pivots no longer suit them. */
export function* rescale<Kept extends CountedAnalysis>(
  module: OrderingModule,
  A: CsrMatrix,
  analysis: Kept,
): Steps<Kept | undefined> {
  const { kind, n, rowOrder, columnOrder, pairs, fronts } = analysis;
  if (kind === 'cholesky') return analysis;
  const [start, end] = [fronts.pivotPtr[0], fronts.pivotPtr[fronts.count]];
  const singletons = { rows: rowOrder.subarray(end), columns: columnOrder.subarray(end) };
  const options = {
    isSymmetric: kind === 'ldl',
    isBest: analysis.largestPivots,
    singletons,
    into: recycled(Int32Array, n),
  };
  using work = new Workspace(module, A, 1);
  const { columnOf, scaling } = yield* matchRows(work, A, yield* work.loadPattern(A), options);
  const unmatched = columnOf.indexOf(-1);

  let weak = 0;
  yield* inRanges(n, HOST_STEP, (from, to) => {
    for (let k = from; k < to; k++) {
      const [i, j] = [rowOrder[k], columnOrder[pairs ? k + pairs[k] - (k > 0 ? pairs[k - 1] : 0) : k]];
      if (columnOf[i] === j) continue;
      const size = scaledSize(A, scaling, i, j);
      if (k < start || k >= end) weak += size > 0 ? 0 : Infinity;
      else if (columnOf[i] >= 0 && size < WEAK_PIVOT && !(pairs && columnOf[i] === i)) weak++;
    }
  });
  return weak > analysis.unmatchedPivots + WEAK_SHARE * n
    ? undefined
    : { ...analysis, scaling, unmatchedRow: unmatched < 0 ? undefined : unmatched };
}
