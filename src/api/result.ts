import { adviceFor } from '../auto/advice.js';
import type { AttemptLoop, Ending } from '../auto/attempts.js';
import type { Vector } from '../solvers/prepared.js';
import type { SolveResult } from './options.js';

/** What the caller gets of a solve, with its x. */
export function resultOf(
  loop: AttemptLoop,
  { solution, facts, attempts }: Ending,
  x: Vector,
  solveMs: number,
): SolveResult<Vector> {
  const { status, residual, iterations, history, isLimitedByRounding = false } = solution;
  const { main, host } = loop.devices;
  // V8 is slow to add to a copy that a spread has made: here that took about 8 µs a solve.
  const outcome = { status, x, residual, iterations, history, converged: status === 'converged' };
  const result = Object.assign(outcome, facts, { attempts });
  const device = facts.backend === main.traits.name ? main.traits : host.traits;
  const advice = result.converged
    ? {}
    : { advice: adviceFor(result, attempts, device, loop.problem.A.shape.dtype, isLimitedByRounding) };
  return Object.assign(result, advice, { setupMs: loop.setupMs, solveMs });
}
