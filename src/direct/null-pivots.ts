/** Finds the pivots that are zero to rounding, and takes them out of the factors. Pivots go by the positions of their rows. */
import { epsilonOf, partsOf } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { Scaling } from './analysis/types.js';
import { errorOf, estimateNorms, independentError, modulusAt } from './pivot-errors.js';
import type { Tree } from './tree.js';

/** An estimate clears a pivot that is this many times its bound on the errors. */
const ESTIMATE_MARGIN = 4;
/** Up to this many small pivots, examining each is cheaper than the estimates. */
const MOST_EXAMINED = 2;
const PIVOTS_PER_STEP = STEP_ELEMENTS / 8;

interface Survey {
  /** The pivots that are exactly zero. */
  readonly nulls: number[];
  /** The others that are small, each with its largest entry. A 2×2 pivot goes by its first row. */
  readonly small: number[];
  readonly sizes: number[];
  smallest: number;
  largest: number;
}

function surveyRange(tree: Tree, survey: Survey, from: number, to: number): void {
  const parts = partsOf(tree.dtype);
  const hasPairs = tree.analysis.kind === 'ldl';
  const [diagonal, offDiagonal, partner] = [tree.diagonal.view(), tree.offDiagonal.view(), tree.partner.view()];
  for (let k = from; k < to; k++) {
    let size = Math.abs(diagonal[k * parts]);
    if (hasPairs && partner[k] !== k) {
      if (partner[k] < k) continue;
      size = Math.max(
        modulusAt(diagonal, parts, k),
        modulusAt(diagonal, parts, partner[k]),
        modulusAt(offDiagonal, parts, k),
      );
    } else if (parts === 2) size = Math.sqrt(size * size + diagonal[2 * k + 1] * diagonal[2 * k + 1]);
    if (size > survey.largest) survey.largest = size;
    if (size < survey.smallest) survey.smallest = size;
    if (size === 0) survey.nulls.push(k);
    else if (size <= tree.smallPivot) {
      survey.small.push(k);
      survey.sizes.push(size);
    }
  }
}

function forEach(items: readonly number[], visit: (item: number, index: number) => void): Steps {
  return inRanges(items.length, PIVOTS_PER_STEP, (from, to) => {
    for (let k = from; k < to; k++) visit(items[k], k);
  });
}

/**
 * Tells for each small pivot whether it is rounding. An examination costs half a solve or more. So many pivots are
 * ranked by estimates, and a bisection finds where in that rank rounding ends.
 */
function* findNoise(tree: Tree, A: CsrMatrix, scaling: Scaling, survey: Survey): Steps<(index: number) => boolean> {
  const { small, sizes } = survey;
  const independent = independentError(tree, survey.largest);
  const epsilon = epsilonOf(tree.dtype);
  function* examine(index: number): Steps<boolean> {
    return sizes[index] <= epsilon * (yield* errorOf(tree, A, scaling, small[index], independent));
  }
  if (small.length <= MOST_EXAMINED) {
    const verdicts: boolean[] = [];
    for (const index of small.keys()) verdicts.push(yield* examine(index));
    return (index) => verdicts[index];
  }

  const left = yield* estimateNorms(tree, small, false);
  const right = tree.analysis.kind === 'lu' ? yield* estimateNorms(tree, small, true) : left;
  const rankOf = (index: number): number => sizes[index] / left[index] / right[index];
  // Ranks up to `low` are rounding, and those from `high` on are not. Most often the highest in doubt settles all.
  let [low, high] = [-1, ESTIMATE_MARGIN * independent * epsilon];
  for (let isFirst = true; ; isFirst = false) {
    const doubtful: number[] = [];
    let highest = -1;
    yield* forEach(small, (_, index) => {
      if (!(rankOf(index) > low && rankOf(index) < high)) return;
      doubtful.push(index);
      if (highest < 0 || rankOf(index) > rankOf(highest)) highest = index;
    });
    if (highest < 0) return (index) => rankOf(index) <= low;
    const index = isFirst ? highest : doubtful[doubtful.length >> 1];
    if (yield* examine(index)) low = rankOf(index);
    else high = rankOf(index);
  }
}

/** Returns the null pivots, a small one that is negative and not null, if there is one, and the least size of any. */
export function* settleSmallPivots(
  tree: Tree,
  A: CsrMatrix,
  scaling: Scaling,
): Steps<{ nulls: number[]; negative: number | undefined; smallest: number }> {
  const { kernels, address, analysis } = tree;
  const { count, pivotPtr } = analysis.fronts;
  const parts = partsOf(tree.dtype);
  const survey: Survey = { nulls: [], small: [], sizes: [], smallest: 1, largest: 0 };
  const { nulls, small } = survey;
  const start = pivotPtr[0];
  yield* inRanges(pivotPtr[count] - start, PIVOTS_PER_STEP, (from, to) =>
    surveyRange(tree, survey, start + from, start + to),
  );
  if (small.length === 0) return { nulls, negative: undefined, smallest: survey.smallest };

  const isNoise = yield* findNoise(tree, A, scaling, survey);
  const exact = nulls.length;
  let negative: number | undefined;
  yield* inRanges(small.length, PIVOTS_PER_STEP, (from, to) => {
    const [diagonal, partner] = [tree.diagonal.view(), tree.partner.view()];
    for (let index = from; index < to; index++) {
      const row = small[index];
      if (isNoise(index)) {
        for (const k of analysis.kind === 'ldl' && partner[row] !== row ? [row, partner[row]] : [row]) {
          nulls.push(k);
          diagonal[k * parts] = diagonal[(k + 1) * parts - 1] = 0;
          if (analysis.kind === 'ldl') partner[k] = k;
        }
      } else if (diagonal[row * parts] < 0) negative = row;
    }
  });
  const step = Math.ceil((PIVOTS_PER_STEP * count) / analysis.n);
  if (nulls.length > exact) yield* inRanges(count, step, (from, to) => kernels.clearNullColumns(address, from, to));
  return { nulls, negative, smallest: nulls.length > 0 ? 0 : survey.smallest };
}
