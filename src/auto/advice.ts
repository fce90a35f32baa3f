/** What to tell the caller of a solve that has failed, or whose x is less good than its residual suggests. */
import { type DType, isComplex, isSingle } from '../matrix/dtype.js';
import { hugeCondition } from '../solvers/conditioning.js';
import { METHODS } from '../solvers/table.js';
import type { Ending } from './attempts.js';
import type { Choice } from './report.js';

interface Circumstances {
  readonly dtype: DType;
  readonly hasEntries: boolean;
  /** Undefined if it was not tested. */
  readonly isHermitian: boolean | undefined;
  /** Whether a direct method could run with the same back end. */
  readonly hasFactors: boolean;
  readonly isSplit: boolean;
}

function strongerThan(
  { method, preconditioner }: Choice,
  { hasEntries, hasFactors, dtype, isSplit }: Circumstances,
): string {
  const direct = hasFactors ? "method 'direct'" : undefined;
  if (!hasEntries)
    return METHODS[method].takesPreconditioner
      ? 'give a stronger preconditioner as a function'
      : 'scale the columns of A';
  if (!METHODS[method].takesPreconditioner)
    return `try ${direct ?? (isSplit ? 'another method' : "method 'direct' on the CPU")}`;
  if (preconditioner === 'lu') return 'give lu a smaller dropTolerance and a larger maxFill';
  const kinds = [
    preconditioner !== 'amg' && !isComplex(dtype) && "the preconditioner 'amg'",
    preconditioner === 'amg' && 'amg with the nearNullSpace of A',
    direct ?? (isSplit ? undefined : "method 'gmres' with the preconditioner 'lu'"),
  ];
  return `try ${kinds.filter(Boolean).join(', or ') || 'another preconditioner'}`;
}

function afterSinglePrecision({ facts, device, solution }: Ending, circumstances: Circumstances): string {
  const isFit = METHODS[facts.method].leastSquares !== undefined;
  const cause = isFit
    ? 'they reach neither an ill-conditioned solution nor a tight least-squares fit'
    : 'A may be too ill-conditioned or too badly scaled for them';
  const other = solution.isLimitedByRounding || isFit ? 'loosen the tolerance' : strongerThan(facts, circumstances);
  return `On ${device.name} the corrections are in single precision, and ${cause}: use backend ${device.alternatives?.forType}, or ${other}.`;
}

function afterRounding(dtype: DType): string {
  if (!isSingle(dtype)) return 'Rounding keeps the true residual above this tolerance: loosen it.';
  return `Single precision cannot reach this tolerance: solve in ${isComplex(dtype) ? 'c128' : 'f64'}, or loosen it.`;
}

const SINGULAR =
  'If a boundary condition is missing, hold unknowns with fixed; if A is meant to be singular, give its nullSpace.';

/** If rounding leaves a residual above this, the cause is A and not the tolerance. */
const FAR_OFF = 1e-2;

function afterFailure(ending: Ending, circumstances: Circumstances): string {
  const { solution, facts, device } = ending;
  const { dtype, isHermitian } = circumstances;
  const { status, failedRow, isLimitedByRounding } = solution;
  const { needsHermitian, iteration, settings, leastSquares: fits } = METHODS[facts.method];
  const stronger = strongerThan(facts, circumstances);
  if (status === 'least-squares') return `No x solves this system; this one leaves the smallest residual. ${SINGULAR}`;
  if (failedRow !== undefined) {
    if (status === 'indefinite') return `A is not positive definite, as row ${failedRow} (from 0) shows: use ldl.`;
    return `A is singular: row ${failedRow} (from 0) depends on others, and b does not. ${SINGULAR} Method 'auto' gives the best fit.`;
  }
  if (!device.dtypes.includes(dtype) && status === 'stagnated' && !solution.isRightToRounding)
    return afterSinglePrecision(ending, circumstances);
  if (needsHermitian && isHermitian === false)
    return `${facts.method} needs a Hermitian A, and this one is not: use bicgstab or gmres.`;
  const isFarOff = isLimitedByRounding && solution.residual > FAR_OFF;
  if (!fits && (isFarOff || (ending.isExact && !isLimitedByRounding && status !== 'max-iterations')))
    return `A is singular, or too close to that for ${dtype}. ${SINGULAR} Method 'auto' gives the best fit.`;
  if (!iteration) return isLimitedByRounding ? afterRounding(dtype) : `A is too close to singular for ${dtype}.`;
  switch (status) {
    case 'max-iterations':
      return `Allow more iterations, go on from this x, or ${stronger}.`;
    case 'stagnated':
      if (isLimitedByRounding) return afterRounding(dtype);
      return `${settings?.includes('restart') ? 'Raise restart, or' : 'Go on from this x, or'} ${stronger}.${fits ? '' : ' If A is singular, use lsqr.'}`;
    case 'indefinite':
      return facts.method === 'cg'
        ? 'A or the preconditioner is not positive definite: use minres or gmres.'
        : 'The preconditioner is not positive definite: use gmres.';
    default:
      return `A may be singular, or out of the range of ${dtype}: ${fits ? '' : 'use lsqr, or '}${stronger}.`;
  }
}

/** Undefined for an x that needs no remark. */
export function adviceFor(ending: Ending, circumstances: Circumstances): string | undefined {
  const { solution, solved, isUnresolved, attempts } = ending;
  const { dtype, hasFactors } = circumstances;
  const { status, residual, condition = 0, failedRow } = solution;
  const remarks: string[] = [];
  if (!solved) {
    const tried = attempts.map(({ method, preconditioner, status, residual }) => {
      return `${method}${preconditioner === 'none' ? '' : ` with ${preconditioner}`} (${status} at ${residual.toExponential(1)})`;
    });
    remarks.push(`Tried ${tried.join(', ')}.`, afterFailure(ending, circumstances));
  } else if (status === 'least-squares') remarks.push('No x solves this system exactly; this one is the best fit.');
  else if (status !== 'converged') remarks.push(`x is as good as ${dtype} allows.`, afterRounding(dtype));
  else if (failedRow !== undefined)
    remarks.push(`A is singular: row ${failedRow} (from 0) depends on others, so x is one of many solutions.`);
  if (isUnresolved) {
    const remedy = `method 'direct'${hasFactors ? '' : ' on the CPU'}`;
    remarks.push(
      `Small entries of x are not resolved: those far below the largest are noise. If they matter, use ${remedy}.`,
    );
  }
  // Either measure of the residual bounds the error, and the second is NaN for a function.
  const errorBound = condition * Math.min(residual, solution.componentwise || residual);
  if (condition >= hugeCondition(dtype) || (solved && errorBound >= 1)) {
    remarks.push(
      `The condition number is at least ${condition.toExponential(0)}, so the error in x may be that many times its residual.`,
    );
  }
  return remarks.length > 0 ? remarks.join(' ') : undefined;
}
