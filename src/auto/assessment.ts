/** What a solution means to the caller, and to the plan. */
import { type DType, defaultRtol, epsilonOf } from '../matrix/dtype.js';
import { remainingIterations } from '../solvers/forecast.js';
import type { Controls } from '../solvers/outcome.js';
import type { PreparedSolver, Solution } from '../solvers/prepared.js';
import { METHODS } from '../solvers/table.js';
import type { PlannedAttempt } from './plan.js';
import type { SolverSettings } from './settings.js';
import type { Finding } from './situation.js';

/** An equation is unmet if this share of its own terms is left. */
const UNMET = 0.1;

export interface Assessment {
  readonly solved: boolean;
  /** It has converged, but whole equations are unmet beside their own terms, so small entries of x are noise. */
  readonly isUnresolved: boolean;
}

export function assess(
  { status, isRightToRounding, condition = Infinity, componentwise }: Solution,
  { method }: PlannedAttempt,
  { leastSquares }: SolverSettings,
  { rtol, atol }: Controls,
  dtype: DType,
): Assessment {
  const isBestFit = status === 'least-squares' && leastSquares !== undefined;
  const solved =
    status === 'converged' || isBestFit || (isRightToRounding === true && condition * epsilonOf(dtype) < 1);
  // Whoever has loosened the tolerance has not asked for small entries.
  const wantsAll = METHODS[method].iteration !== undefined && rtol <= defaultRtol(dtype) && atol === 0;
  return { solved, isUnresolved: solved && wantsAll && !leastSquares && componentwise > UNMET };
}

/** `maxIterations` is the limit that the attempt would have had without a budget. */
export function findingOf(
  attempt: PlannedAttempt,
  { isTruncated }: PreparedSolver,
  solution: Solution,
  { isUnresolved }: Assessment,
  { rtol, maxIterations }: Controls,
): Finding {
  const { status, iterations, history, isLimitedByRounding, isRightToRounding, failedRow } = solution;
  const isCutShort = status === 'max-iterations' && iterations < maxIterations && attempt.budget.most < Infinity;
  return {
    attempt,
    status: isUnresolved ? 'unresolved' : isCutShort ? 'too-slow' : status,
    iterations,
    remaining: isCutShort ? remainingIterations(history, iterations, rtol) : undefined,
    isLimitedByRounding,
    isRightToRounding: isRightToRounding && !isCutShort,
    isSingular: failedRow !== undefined,
    isTruncated: isTruncated ?? false,
  };
}
