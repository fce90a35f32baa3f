/** What there is to remark on a solve, as data. advice.ts words it for a program, and the demo for its own controls. */
import type { DType } from '../matrix/dtype.js';
import { hugeCondition } from '../solvers/conditioning.js';
import { METHODS } from '../solvers/table.js';
import type { Ending } from './attempts.js';

/** Why x is not the answer. */
export type Failure =
  | 'no-solution'
  | 'indefinite-row'
  | 'inconsistent-row'
  | 'single-corrections'
  | 'not-hermitian'
  | 'singular'
  | 'nearly-singular'
  | 'rounding'
  | 'out-of-iterations'
  | 'stalled'
  | 'indefinite'
  | 'broke-down';

/** What qualifies an x. */
export type Caveat = 'best-fit' | 'right-to-rounding' | 'many-solutions' | 'unresolved' | 'ill-conditioned';

export interface Diagnosis {
  readonly failure?: Failure;
  readonly caveats: readonly Caveat[];
  /** Where a factorization met a zero or negative pivot, from 0. */
  readonly row?: number;
  /** A lower bound on the condition number, or 0. */
  readonly condition: number;
}

/** If rounding leaves a residual above this, the cause is A and not the tolerance. */
const FAR_OFF = 1e-2;

function failureOf({ solution, facts, device, isExact }: Ending, dtype: DType, isHermitian?: boolean): Failure {
  const { status, failedRow, isLimitedByRounding } = solution;
  const { needsHermitian, iteration, leastSquares: fits } = METHODS[facts.method];
  if (status === 'least-squares') return 'no-solution';
  if (failedRow !== undefined) return status === 'indefinite' ? 'indefinite-row' : 'inconsistent-row';
  if (!device.dtypes.includes(dtype) && status === 'stagnated' && !solution.isRightToRounding)
    return 'single-corrections';
  if (needsHermitian && isHermitian === false) return 'not-hermitian';
  const isFarOff = isLimitedByRounding && solution.residual > FAR_OFF;
  if (!fits && (isFarOff || (isExact && !isLimitedByRounding && status !== 'max-iterations'))) return 'singular';
  if (!iteration) return isLimitedByRounding ? 'rounding' : 'nearly-singular';
  if (status === 'max-iterations') return 'out-of-iterations';
  if (status === 'stagnated') return isLimitedByRounding ? 'rounding' : 'stalled';
  return status === 'indefinite' ? status : 'broke-down';
}

/** Undefined for an x that needs no remark. `isHermitian` is undefined if it was not tested. */
export function diagnose(ending: Ending, dtype: DType, isHermitian?: boolean): Diagnosis | undefined {
  const { solution, solved, isUnresolved } = ending;
  const { status, residual, condition = 0, failedRow: row } = solution;
  const caveats: Caveat[] = [];
  if (solved && status !== 'converged') caveats.push(status === 'least-squares' ? 'best-fit' : 'right-to-rounding');
  else if (solved && row !== undefined) caveats.push('many-solutions');
  if (isUnresolved) caveats.push('unresolved');
  // Either measure of the residual bounds the error, and the second is NaN for a function.
  const errorBound = condition * Math.min(residual, solution.componentwise || residual);
  if (condition >= hugeCondition(dtype) || (solved && errorBound >= 1)) caveats.push('ill-conditioned');
  if (!solved) return { failure: failureOf(ending, dtype, isHermitian), caveats, row, condition };
  return caveats.length > 0 ? { caveats, row, condition } : undefined;
}
