/** What to tell the caller of a solve that has failed, or whose x is less good than its residual suggests. */
import { type DType, isComplex, isSingle } from '../matrix/dtype.js';
import { UNWATCHED } from '../runtime/context.js';
import { METHODS } from '../solvers/table.js';
import type { Problem } from '../system/problem.js';
import type { Ending } from './attempts.js';
import type { Caveat, Diagnosis, Failure } from './diagnosis.js';
import { MatrixReader } from './properties.js';
import type { Choice } from './report.js';

interface Circumstances {
  readonly dtype: DType;
  readonly hasEntries: boolean;
  /** Whether a direct method could run with the same back end. */
  readonly hasFactors: boolean;
  readonly isSplit: boolean;
}

/** Beside this many iterations, a test of symmetry costs little. */
const LONG_SOLVE = 100;

const testedSymmetry = new WeakMap<Problem, boolean>();

/**
 * A method that was named is trusted with A until it fails. A short solve that gains may have been meant to end early, and
 * one that has passed its own test has suited A.
 */
export async function symmetryAfterFailure(
  problem: Problem,
  { facts, solution }: Ending,
): Promise<boolean | undefined> {
  const { A, properties } = problem;
  const { status, iterations, residual, isLimitedByRounding } = solution;
  const isSuspect = !isLimitedByRounding && (status !== 'max-iterations' || iterations >= LONG_SOLVE || residual >= 1);
  const canTest = properties.survey && !A.communicator && METHODS[facts.method].needsHermitian;
  const known = properties.isHermitian ?? testedSymmetry.get(problem);
  if (known !== undefined || !canTest || !isSuspect) return known;
  const onGpu = A.onDevices.find(({ connection }) => !connection.traits.isHost);
  const isHermitian = await (onGpu?.resident.isHermitian?.(UNWATCHED) ?? new MatrixReader(A, UNWATCHED).isHermitian());
  testedSymmetry.set(problem, isHermitian);
  return isHermitian;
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
    preconditioner === 'schur' && 'schur with an approximation of the Schur complement',
    preconditioner !== 'amg' && preconditioner !== 'schur' && !isComplex(dtype) && "the preconditioner 'amg'",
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

function afterFailure(failure: Failure, ending: Ending, circumstances: Circumstances): string {
  const { solution, facts } = ending;
  const { dtype } = circumstances;
  const { settings, leastSquares: fits } = METHODS[facts.method];
  const [stronger, row] = [strongerThan(facts, circumstances), `row ${solution.failedRow} (from 0)`];
  const advice: Record<Failure, string> = {
    'no-solution': `No x solves this system; this one leaves the smallest residual. ${SINGULAR}`,
    'indefinite-row': `A is not positive definite, as ${row} shows: use ldl.`,
    'inconsistent-row': `A is singular: ${row} depends on others, and b does not. ${SINGULAR} Method 'auto' gives the best fit.`,
    'single-corrections': afterSinglePrecision(ending, circumstances),
    'not-hermitian': `${facts.method} needs a Hermitian A, and this one is not: use bicgstab or gmres.`,
    singular: `A is singular, or too close to that for ${dtype}. ${SINGULAR} Method 'auto' gives the best fit.`,
    'nearly-singular': `A is too close to singular for ${dtype}.`,
    rounding: afterRounding(dtype),
    'out-of-iterations': `Allow more iterations, go on from this x, or ${stronger}.`,
    stalled: `${settings?.includes('restart') ? 'Raise restart, or' : 'Go on from this x, or'} ${stronger}.${fits ? '' : ' If A is singular, use lsqr.'}`,
    indefinite:
      facts.method === 'cg'
        ? 'A or the preconditioner is not positive definite: use minres or gmres.'
        : 'The preconditioner is not positive definite: use gmres.',
    'broke-down': `A may be singular, or out of the range of ${dtype}: ${fits ? '' : 'use lsqr, or '}${stronger}.`,
  };
  const tried = ending.attempts.map(({ method, preconditioner, status, residual }) => {
    return `${method}${preconditioner === 'none' ? '' : ` with ${preconditioner}`} (${status} at ${residual.toExponential(1)})`;
  });
  return `Tried ${tried.join(', ')}. ${advice[failure]}`;
}

export function adviceFor(diagnosis: Diagnosis, ending: Ending, circumstances: Circumstances): string {
  const { failure, caveats, row, condition } = diagnosis;
  const { dtype, hasFactors } = circumstances;
  const remarks: Record<Caveat, string> = {
    'best-fit': 'No x solves this system exactly; this one is the best fit.',
    'right-to-rounding': `x is as good as ${dtype} allows. ${afterRounding(dtype)}`,
    'many-solutions': `A is singular: row ${row} (from 0) depends on others, so x is one of many solutions.`,
    unresolved: `Small entries of x are not resolved: those far below the largest are noise. If they matter, use method 'direct'${hasFactors ? '' : ' on the CPU'}.`,
    'ill-conditioned': `The condition number is at least ${condition.toExponential(0)}, so the error in x may be that many times its residual.`,
  };
  const first = failure ? [afterFailure(failure, ending, circumstances)] : [];
  return [...first, ...caveats.map((caveat) => remarks[caveat])].join(' ');
}
