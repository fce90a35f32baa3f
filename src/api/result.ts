import type { AttemptLoop, Ending } from '../auto/attempts.js';
import { diagnose } from '../auto/diagnosis.js';
import { isBlocking } from '../runtime/blocking.js';
import type { Vector } from '../solvers/outcome.js';
import type { SolveResult } from './options.js';

const NO_HISTORY = new Float64Array();

/** A frame seldom looks at its history, so a synchronous solve makes that array only when it is first read. */
function deferHistory(result: object, residuals: readonly number[]): void {
  let history: Float64Array | undefined;
  const get = (): Float64Array => {
    history ??= new Float64Array(residuals);
    return history;
  };
  Object.defineProperty(result, 'history', { get });
}

/** What the caller gets of a solve, with its x. */
export async function resultOf(
  loop: AttemptLoop,
  ending: Ending,
  x: Vector,
  solveMs: number,
): Promise<SolveResult<Vector>> {
  const { solution, solved, facts, attempts } = ending;
  const { main, mayUseHost } = loop.devices;
  const { A } = loop.problem;
  const { status, residual, backwardError, iterations, history } = solution;
  const hasEntries = A.shape.nnz !== undefined;
  const isSplit = A.communicator !== undefined;
  const hasFactors = hasEntries && !isSplit && (mayUseHost || main.traits.costs.factors !== undefined);
  const { dtype } = A.shape;
  const advising = () => import('../auto/advice.js');
  const isHermitian = solved ? undefined : await (await advising()).symmetryAfterFailure(loop.problem, ending);
  const diagnosis = diagnose(ending, dtype, isHermitian);
  const remarks = diagnosis && {
    advice: (await advising()).adviceFor(diagnosis, ending, {
      dtype,
      hasEntries,
      hasFactors,
      isSplit,
    }),
    diagnosis,
  };
  // V8 is slow to add to a copy that a spread has made: here that took about 8 µs a solve.
  const outcome = {
    status,
    x,
    residual,
    backwardError,
    iterations,
    history: isBlocking() ? NO_HISTORY : new Float64Array(history),
    converged: status === 'converged',
    solved,
  };
  if (outcome.history === NO_HISTORY) deferHistory(outcome, history);
  return Object.assign(outcome, facts, { attempts }, remarks, { setupMs: loop.setupMs, solveMs });
}
