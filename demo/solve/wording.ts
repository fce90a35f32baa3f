/**
 * What the library has found, in the page's terms. Its own advice is for programs: it names options that the page lacks,
 * and counts rows from 0. So the page words the diagnosis that the advice rests on.
 */
import type { SolveResult } from 'sparsolve';
import type { Caveat, Failure } from '#built/auto/diagnosis.js';
import { isShortage, RowError, SparsolveError } from '#built/matrix/errors.js';
import { METHODS } from '#built/solvers/table.js';
import { listed, ordinal } from '../common/numbers.js';
import type { Pair, Settings } from './job.js';
import { METHOD_TITLES, PRECONDITIONER_TITLES, titleOf } from './names.js';

const { auto, direct, gmres, ldl, lsqr, minres } = METHOD_TITLES;

const SINGULAR = 'Often a boundary condition is missing.';
const BEST_FIT = `The method ${auto} gives the best fit.`;
const LOOSEN = 'Rounding keeps the true residual above this tolerance: choose a looser one.';

/** The library's reason holds no text of the user's, and names a pair as "cg" or "cg with amg". */
const PAIR = new RegExp(
  `\\b(${Object.keys(METHODS).join('|')})(?: with (${Object.keys(PRECONDITIONER_TITLES).join('|')}))?\\b`,
  'g',
);

function failureText(failure: Failure, row: string, { method }: SolveResult, settings: Settings): string {
  const stronger =
    settings.method === 'auto' && settings.preconditioner === 'auto' && settings.backend === 'cpu'
      ? `Try the method ${direct}.`
      : `Try ${auto} in both menus, or the method ${direct}, on the CPU.`;
  const texts: Record<Failure, string> = {
    'no-solution': `No x solves this system; this one leaves the smallest residual. ${SINGULAR}`,
    'indefinite-row': `A is not positive definite, as row ${row} shows. Try the method ${ldl}.`,
    'inconsistent-row': `A is singular: row ${row} depends on others, and b does not. ${SINGULAR} ${BEST_FIT}`,
    'single-corrections':
      'WebGPU iterates in single precision, which is too coarse here. Try the CPU, or a looser tolerance.',
    'not-hermitian': `${METHOD_TITLES[method]} needs a symmetric or Hermitian A. Try the method ${gmres}.`,
    singular: `A is singular, or too close to that for double precision. ${SINGULAR} ${BEST_FIT}`,
    'nearly-singular': 'A is too close to singular for double precision.',
    rounding: LOOSEN,
    'out-of-iterations': `The residual falls too slowly. ${stronger}`,
    stalled: `The residual has stopped falling. ${stronger}`,
    indefinite:
      method === 'cg'
        ? `A or the preconditioner is not positive definite. Try the method ${minres} or ${gmres}.`
        : `The preconditioner is not positive definite. Try the method ${gmres}.`,
    'broke-down': `${stronger}${method === 'lsqr' ? '' : ` If A is singular, ${lsqr} gives the best fit.`}`,
  };
  return texts[failure];
}

/** What else was tried, what went wrong and what to try next; or why x may be less good than its residual. */
export function adviceOf(result: SolveResult, settings: Settings): string {
  const { failure, caveats = [], row = 0, condition = 0 } = result.diagnosis ?? {};
  const texts: Record<Caveat, string> = {
    'best-fit': 'No x solves this system exactly; this one is the best fit.',
    'right-to-rounding': `x is as good as double precision allows. ${LOOSEN}`,
    'many-solutions': `A is singular: row ${ordinal(row)} depends on others, so x is one of many solutions.`,
    unresolved: `Entries of x far below the largest are noise. If they matter, try the method ${direct}.`,
    'ill-conditioned': `The condition number is at least ${condition.toExponential(0)}, so the error in x may be that many times its residual.`,
  };
  const tried = result.attempts.map((attempt) => titleOf(attempt as Pair));
  return [
    ...(tried.length > 1 ? [`The times are those of trying ${listed(tried)}.`] : []),
    ...(failure ? [failureText(failure, ordinal(row), result, settings)] : []),
    ...caveats.map((caveat) => texts[caveat]),
  ].join(' ');
}

/** Why the library chose as it did, if it had a choice. */
export function reasonOf({ reason }: SolveResult, { method, preconditioner }: Settings): string {
  if (method !== 'auto' && (preconditioner !== 'auto' || !METHODS[method].takesPreconditioner)) return '';
  const titled = (_: string, named: Pair['method'], type: Pair['preconditioner'] = 'none'): string =>
    titleOf({ method: named, preconditioner: type });
  return `${reason.replace(PAIR, titled)}.`;
}

/** Undefined unless the error says that the solver does not suit the matrix. */
export function refusalOf(error: unknown, { preconditioner }: Settings): string | undefined {
  if (isShortage(error)) return 'it needs more memory than a page has';
  if (!(error instanceof RowError)) {
    const isRefused = error instanceof SparsolveError && error.code === 'invalid-value';
    return isRefused && preconditioner === 'schur' ? 'A is not a saddle point' : undefined;
  }
  const row = `row ${ordinal(error.row)}`;
  const texts: Record<RowError['fault'], string> = {
    'zero-diagonal': `${row} of A has a zero on the diagonal`,
    'negative-diagonal': `${row} of A has a diagonal entry that is not positive`,
    'weak-diagonal': `${row} of A has entries far larger than the one on its diagonal`,
    'singular-block': `the block on the diagonal of A that starts at ${row} is singular`,
  };
  return texts[error.fault];
}
