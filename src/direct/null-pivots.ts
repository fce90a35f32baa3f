/**
 * Decides which small pivots are zero to rounding. A pivot is uᴴAv, for the vectors u and v that `pivotVectors` gives.
 * Its size alone does not tell: the last of a singular Laplacian with a million rows exceeds the last of Hilbert's
 * matrix of order 10. So it is null if rounding in the terms of uᴴAv accounts for it.
 */
import { Random } from '../gallery/random.js';
import { epsilonOf, isSingle, partsOf, type Values } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { SMALL_DOUBLE_PIVOT, SMALL_SINGLE_PIVOT, Stage } from './abi.js';
import type { Scaling } from './analysis/types.js';
import { Block, pivotVectors } from './block.js';
import { rowsPerStep } from './entries.js';
import type { Tree } from './tree.js';

/**
 * The errors that all terms share, as on a uniform grid, in units of ε times the sum of their sizes. Singular
 * Laplacians reached 0.3, and the definite matrix bloweybq has 0.97.
 */
const SHARED_ERROR = 0.6;
/** The errors that are independent, in units of ε·‖u‖₄·‖v‖₄ times the root of the largest front's order. */
const INDEPENDENT_ERROR = 8;
/** One sweep with this many random vectors estimates ‖u‖ for all pivots, mostly to within a factor of 2. */
const PROBES = 8;
/** An estimate rules a pivot out if that is this many times its bound on the errors. */
const ESTIMATE_MARGIN = 4;
/** Each pivot's own vectors cost up to a solve. If there are more, the estimates decide. */
const MOST_EXAMINED = 32;
/** Up to this many, examining each is cheaper than the estimates. */
const LEAST_ESTIMATED = 2;

export function modulusAt(values: Values, parts: number, index: number): number {
  return parts === 1 ? Math.abs(values[index]) : Math.hypot(values[2 * index], values[2 * index + 1]);
}

/** The other row of a 2×2 pivot, or the row itself. */
function pairedWith({ analysis, partner }: Tree, row: number): number {
  return analysis.kind === 'ldl' ? partner.view()[row] : row;
}

interface SmallPivots {
  /** By the positions of their rows, each with its largest entry. */
  readonly sizes: Map<number, number>;
  /** The largest of all pivots, which shows how far the entries grew, and their errors with them. */
  readonly largest: number;
  readonly smallest: number;
}

function* smallPivots(tree: Tree): Steps<SmallPivots> {
  const { fronts, kind } = tree.analysis;
  const parts = partsOf(tree.dtype);
  const limit = isSingle(tree.dtype) ? SMALL_SINGLE_PIVOT : SMALL_DOUBLE_PIVOT;
  const sizes = new Map<number, number>();
  let [smallest, largest] = [1, 0];
  const start = fronts.pivotPtr[0];
  yield* inRanges(fronts.pivotPtr[fronts.count] - start, STEP_ELEMENTS / 8, (from, to) => {
    const [diagonal, offDiagonal, partner] = [tree.diagonal.view(), tree.offDiagonal.view(), tree.partner.view()];
    for (let k = start + from; k < start + to; k++) {
      const real = Math.abs(diagonal[k * parts]);
      if (real > largest) largest = real;
      if (real > limit && real >= smallest) continue;
      let size = modulusAt(diagonal, parts, k);
      if (kind === 'ldl' && partner[k] !== k) {
        size = Math.max(size, modulusAt(diagonal, parts, partner[k]), modulusAt(offDiagonal, parts, k));
      }
      if (size < smallest) smallest = size;
      if (size <= limit) sizes.set(k, size);
    }
  });
  return { sizes, smallest, largest };
}

/** Estimates ‖u‖ or ‖v‖ in the scaled matrix for each pivot: it is the spread of that entry of L⁻¹z or U⁻ᵀz. */
function* estimateNorms(tree: Tree, pivots: number[], isRight: boolean): Steps<number[]> {
  using block = new Block(tree, PROBES, isRight ? 'transpose' : undefined);
  const { stride, rightSides } = block;
  const random = new Random(0);
  yield* inRanges(tree.analysis.n * stride, STEP_ELEMENTS, (from, to) => {
    const values = rightSides.view();
    for (let k = from; k < to; k++) values[k] = random.at(k) < 0.5 ? -1 : 1;
  });
  yield* block.sweep(Stage.Forward);
  const [values, partner] = [rightSides.view(), tree.partner.view()];
  return pivots.map((row) => {
    const at = (isRight ? partner[row] : row) * stride;
    let squares = 0;
    for (let k = at; k < at + stride; k++) squares += values[k] ** 2;
    return Math.sqrt(squares / stride);
  });
}

/** The squares of a vector's entries in the scaled matrix, and the root of the sum of their squares. */
function* squaresOf(vector: Float64Array, scale: Float64Array): Steps<{ squares: Float64Array; spread: number }> {
  const squares = new Float64Array(scale.length);
  const parts = vector.length / scale.length;
  let fourthPowers = 0;
  yield* inRanges(scale.length, STEP_ELEMENTS / 4, (from, to) => {
    let sum = 0;
    for (let i = from; i < to; i++) {
      squares[i] = (modulusAt(vector, parts, i) / scale[i]) ** 2;
      sum += squares[i] ** 2;
    }
    fourthPowers += sum;
  });
  return { squares, spread: Math.sqrt(fourthPowers) };
}

/** What rounding may have left of one pivot, in units of ε. */
function* errorOf(tree: Tree, A: CsrMatrix, scaling: Scaling, row: number, independent: number): Steps<number> {
  const { rows, rowPtr, colIdx, values } = A;
  const { rowScale, columnScale } = scaling;
  const parts = partsOf(A.dtype);
  const v = yield* squaresOf(yield* pivotVectors(tree, [pairedWith(tree, row)], false), columnScale);
  const isSame = tree.analysis.kind !== 'lu' && pairedWith(tree, row) === row;
  const u = isSame ? v : yield* squaresOf(yield* pivotVectors(tree, [row], true), rowScale);
  // The root of their product bounds |u|ᵀ|B||v|, and covers the entries that fill in as well.
  const sums = new Float64Array(2);
  yield* inRanges(rows, rowsPerStep(rowPtr), (from, to) => {
    for (let i = from; i < to; i++) {
      for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
        const size = modulusAt(values, parts, k) * rowScale[i] * columnScale[colIdx[k]];
        sums[0] += size * u.squares[i];
        sums[1] += size * v.squares[colIdx[k]];
      }
    }
  });
  return SHARED_ERROR * Math.sqrt(sums[0] * sums[1]) + independent * Math.sqrt(u.spread * v.spread);
}

/** Those of the pivots that are rounding errors. */
function* findNoise(tree: Tree, A: CsrMatrix, scaling: Scaling, { sizes, largest }: SmallPivots): Steps<Set<number>> {
  const independent = INDEPENDENT_ERROR * Math.sqrt(tree.analysis.largestFront) * Math.max(1, largest / 2);
  const inEpsilons = (row: number): number => (sizes.get(row) ?? 0) / epsilonOf(tree.dtype);
  let doubtful = [...sizes.keys()].filter((row) => sizes.get(row) !== 0);
  if (doubtful.length > LEAST_ESTIMATED) {
    const left = yield* estimateNorms(tree, doubtful, false);
    const right = tree.analysis.kind === 'lu' ? yield* estimateNorms(tree, doubtful, true) : left;
    doubtful = doubtful.filter((row, k) => inEpsilons(row) <= ESTIMATE_MARGIN * independent * left[k] * right[k]);
  }
  const noise = new Set(doubtful);
  for (const row of doubtful.length <= MOST_EXAMINED ? doubtful : []) {
    if (inEpsilons(row) > (yield* errorOf(tree, A, scaling, row, independent))) noise.delete(row);
  }
  return new Set([...noise].filter((row) => noise.has(pairedWith(tree, row))));
}

function* dropPivots(tree: Tree, pivots: number[]): Steps {
  const { kernels, address, analysis } = tree;
  const parts = partsOf(tree.dtype);
  const [diagonal, partner] = [tree.diagonal.view(), tree.partner.view()];
  for (const row of pivots) {
    diagonal.fill(0, row * parts, (row + 1) * parts);
    if (analysis.kind === 'ldl') partner[row] = row;
  }
  const { count } = analysis.fronts;
  const step = Math.ceil((STEP_ELEMENTS * count) / 4 / analysis.n);
  yield* inRanges(count, step, (from, to) => kernels.clearNullColumns(address, from, to));
}

/**
 * Takes the null pivots out of the factors. Returns them by the positions of their rows, and a small pivot that is
 * negative and not null, if there is one.
 */
export function* settleSmallPivots(
  tree: Tree,
  A: CsrMatrix,
  scaling: Scaling,
): Steps<{ nulls: number[]; negative: number | undefined; smallest: number }> {
  const found = yield* smallPivots(tree);
  const { sizes, smallest } = found;
  if (sizes.size === 0) return { nulls: [], negative: undefined, smallest };
  const small = [...sizes.keys()];
  const dropped = yield* findNoise(tree, A, scaling, found);
  if (dropped.size > 0) yield* dropPivots(tree, [...dropped]);
  const diagonal = tree.diagonal.view();
  return {
    nulls: small.filter((row) => sizes.get(row) === 0 || dropped.has(row)),
    smallest: dropped.size > 0 ? 0 : smallest,
    negative: small.find((row) => diagonal[row * partsOf(tree.dtype)] < 0),
  };
}
