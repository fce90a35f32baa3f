/** The test of convergence, on what `Rounds` has measured of a candidate. */
import { epsilonOf } from '../matrix/dtype.js';
import type { Rounds } from './rounds.js';

export interface Verdict {
  /** Whether the candidate and its residual are. If not, the rest means nothing. */
  readonly isFinite: boolean;
  /** ‖b − Ax‖ / ‖b‖ */
  readonly residual: number;
  /** An upper bound on ‖Aᴴr‖ / (‖A‖·‖r‖), if the method has one. */
  readonly angle: number;
  /** What the candidate has achieved, if anything. */
  readonly status?: 'converged' | 'least-squares';
}

/** It allows for the rounding of Aᴴr. */
function angleOf(rounds: Rounds): number {
  const { iteration, workspace } = rounds;
  if (!iteration.leastSquares) return Infinity;
  const [normal, size] = [workspace.value(iteration.leastSquares.normal), workspace.value(iteration.leastSquares.size)];
  return normal === 0 ? 0 : normal / (size * rounds.value('rNorm')) + 4 * epsilonOf(workspace.dtype);
}

/** After `verify` has run, and the workspace has been read. */
export function verdictOn(rounds: Rounds, rtol: number): Verdict {
  const [norm, angle] = [rounds.value('rNorm'), angleOf(rounds)];
  // The residual was rounded to the type before its norm was taken, and that rounding must not decide a pass.
  const passes = norm * (1 + epsilonOf(rounds.workspace.dtype) / 2) <= rounds.value('tolerance');
  return {
    isFinite: Number.isFinite(rounds.value('xLargest')) && Number.isFinite(norm),
    residual: norm / rounds.value('bNorm'),
    angle,
    status: passes ? 'converged' : angle <= rtol ? 'least-squares' : undefined,
  };
}
