/**
 * How much of a pivot may be rounding. A pivot is uᴴAv, for the vectors u and v that `pivotVector` gives, and its
 * error grows with them. Its size alone does not tell: the last pivot of a singular Laplacian with a million rows
 * exceeds the last of Hilbert's matrix of order 10.
 */

import { Random } from '../gallery/random.js';
import { partsOf, type Values } from '../matrix/dtype.js';
import { recycled } from '../matrix/recycling.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { Stage } from './abi.js';
import type { Scaling } from './analysis/types.js';
import { Block } from './block.js';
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

export function modulusAt(values: Values, parts: number, index: number): number {
  return parts === 1 ? Math.abs(values[index]) : Math.hypot(values[2 * index], values[2 * index + 1]);
}

/** `growth` is the largest pivot, which shows how far the entries grew, and their errors with them. */
export function independentError({ analysis }: Tree, growth: number): number {
  return INDEPENDENT_ERROR * Math.sqrt(analysis.largestFront) * Math.max(1, growth / 2);
}

/** Estimates ‖u‖ or ‖v‖ in the scaled matrix for each pivot: it is the spread of that entry of L⁻¹z or U⁻ᵀz. */
export function* estimateNorms(tree: Tree, pivots: readonly number[], isRight: boolean): Steps<Float64Array> {
  using block = new Block(tree, PROBES, isRight ? 'transpose' : undefined);
  const { stride, rightSides } = block;
  const random = new Random(0);
  yield* inRanges(tree.analysis.n * stride, STEP_ELEMENTS, (from, to) => {
    const values = rightSides.view();
    for (let k = from; k < to; k++) values[k] = random.at(k) < 0.5 ? -1 : 1;
  });
  yield* block.sweep(Stage.Forward);
  const norms = recycled(Float64Array, pivots.length);
  yield* inRanges(pivots.length, STEP_ELEMENTS / 16, (from, to) => {
    const [values, partner] = [rightSides.view(), tree.partner.view()];
    for (let k = from; k < to; k++) {
      const start = (isRight ? partner[pivots[k]] : pivots[k]) * stride;
      let squares = 0;
      for (let at = start; at < start + stride; at++) squares += values[at] * values[at];
      norms[k] = Math.sqrt(squares / stride);
    }
  });
  return norms;
}

function* pivotVector(tree: Tree, pivot: number, adjoint: boolean): Steps<Float64Array> {
  const vector = recycled(Float64Array, tree.analysis.n * partsOf(tree.dtype));
  using block = new Block(tree, 1, adjoint ? 'conjugate' : undefined);
  yield* block.solveForPivots([pivot]);
  yield* block.store(vector, 0);
  return vector;
}

/** The squares of a vector's entries in the scaled matrix, and the root of the sum of their squares. */
function* squaresOf(vector: Float64Array, scale: Float64Array): Steps<{ squares: Float64Array; spread: number }> {
  const squares = recycled(Float64Array, scale.length);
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
export function* errorOf(tree: Tree, A: CsrMatrix, scaling: Scaling, row: number, independent: number): Steps<number> {
  const { rows, rowPtr, colIdx, values } = A;
  const { rowScale, columnScale } = scaling;
  const parts = partsOf(A.dtype);
  const other = tree.analysis.kind === 'ldl' ? tree.partner.view()[row] : row;
  const v = yield* squaresOf(yield* pivotVector(tree, other, false), columnScale);
  const isSame = tree.analysis.kind !== 'lu' && other === row;
  const u = isSame ? v : yield* squaresOf(yield* pivotVector(tree, row, true), rowScale);
  // The root of their product bounds |u|ᵀ|B||v|, and covers the entries that fill in as well.
  const sums = recycled(Float64Array, 2);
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
