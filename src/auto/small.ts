/**
 * The first choice for a system of a few rows: a dense factorization on the host, with no device. It answers only where
 * there is nothing to transform, refine or remark on, and leaves every other system to the plan.
 */
import { ROUNDINGS } from '../device/survey.js';
import { epsilonOf, type Values, zeros } from '../matrix/dtype.js';
import { atOnce } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { harmlessCondition } from '../solvers/conditioning.js';
import { quotientOf, shortfallOf, type Tolerances } from '../solvers/convergence.js';
import type { Outcome } from '../solvers/outcome.js';
import { SmallElimination } from '../solvers/small-elimination.js';
import { surveyRows } from '../system/survey.js';
import { hasSymmetry } from '../system/symmetry.js';
import { SMALL_ROWS } from './settings.js';
import { hasAlikeRows } from './signs.js';

interface SmallSolution extends Pick<Outcome, 'residual' | 'backwardError'> {
  readonly x: Values;
  readonly method: 'cholesky' | 'lu';
}

/** Nothing is scaled here. While A and b lie within this factor of 1, no sum of squares that matters overflows or underflows. */
const RANGE = 2 ** 200;

const elimination = new SmallElimination(SMALL_ROWS);
const rowSizes = new Float64Array(SMALL_ROWS);

const isInRange = (size: number): boolean => size < RANGE && size > 1 / RANGE;

/**
 * Measures x, unless some row has more left than rounding accounts for. Otherwise nothing is left for the further tests
 * of accuracy to weigh, and the first decides.
 */
function measure({ rows, rowPtr, colIdx, values, dtype }: CsrMatrix, b: Values, x: Values) {
  const rounding = ROUNDINGS * epsilonOf(dtype);
  let xLargest = 0;
  for (let i = 0; i < rows; i++) xLargest = Math.max(xLargest, Math.abs(x[i]));
  const found = { rLargest: 0, rSquares: 0, bSquares: 0, backwardError: 0, norm: 0 };
  for (let i = 0; i < rows; i++) {
    let product = 0;
    let terms = Math.abs(b[i]);
    let rowNorm = 0;
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      product += values[k] * x[colIdx[k]];
      terms += Math.abs(values[k] * x[colIdx[k]]);
      rowNorm += Math.abs(values[k]);
    }
    const left = Math.abs(b[i] - product);
    if (!(left <= rounding * terms && terms < Infinity)) return undefined;
    found.rLargest = Math.max(found.rLargest, left);
    found.rSquares += left * left;
    found.bSquares += b[i] * b[i];
    found.backwardError = Math.max(found.backwardError, quotientOf(left, rowNorm * xLargest + Math.abs(b[i])));
    found.norm = Math.max(found.norm, rowNorm);
  }
  return found;
}

/** A converged solution for a real, square A of at most `SMALL_ROWS` rows, or else nothing. */
export function solveSmall(A: CsrMatrix, b: Values, tolerances: Tolerances): SmallSolution | undefined {
  const survey = atOnce(surveyRows({ block: A }, { rows: rowSizes }));
  const hasFixingRows = survey.loneDiagonals > 0 && survey.loneDiagonals < A.rows;
  if (hasFixingRows || !hasAlikeRows(survey) || !isInRange(survey.largest)) return undefined;
  const mayBeDefinite = survey.positiveDiagonals === A.rows && atOnce(hasSymmetry(A, 'hermitian', rowSizes));
  const method = mayBeDefinite && elimination.cholesky(A, b) ? 'cholesky' : elimination.lu(A, b) && 'lu';
  if (!method) return undefined;
  const x = zeros(A.dtype, A.rows);
  const inverseNorm = elimination.substitute(x);
  const found = measure(A, b, x);
  if (!found || !(found.norm * inverseNorm < harmlessCondition(A.dtype))) return undefined;
  const [rNorm, bNorm] = [Math.max(Math.sqrt(found.rSquares), found.rLargest), Math.sqrt(found.bSquares)];
  const passes = isInRange(bNorm) && shortfallOf(rNorm, bNorm, 1, tolerances, A.dtype) <= 1;
  return passes ? { x, method, residual: rNorm / bNorm, backwardError: found.backwardError } : undefined;
}
