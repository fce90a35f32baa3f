/** `solve` for a system of a few rows, where opening a device and planning would take many times as long as the work. */
import { solveSmall } from '../auto/small.js';
import { outputArray } from '../device/vector.js';
import { toCsr } from '../matrix/convert.js';
import type { Values } from '../matrix/dtype.js';
import type { Matrix } from '../matrix/types.js';
import { Backlog } from '../runtime/backlog.js';
import type { Tolerances } from '../solvers/convergence.js';
import type { SolverCall } from './call.js';
import { HOST } from './devices.js';
import type { SolveResult } from './options.js';

/** A program that only ever awaits such solves must not starve the event loop. */
const backlog = new Backlog();

/** Takes checked arguments, but for `out`. Resolves to nothing if the system needs more than this. */
export async function smallSolve(
  A: Matrix,
  b: Values,
  out: Values | undefined,
  tolerances: Tolerances,
  call: SolverCall,
  setupMs: number,
): Promise<SolveResult | undefined> {
  await backlog.turnIfDue();
  call.check();
  const began = performance.now();
  const solution = solveSmall(A.format === 'csr' ? A : toCsr(A), b, tolerances);
  if (!solution) return undefined;
  const { method, residual, backwardError } = solution;
  const x = out ? outputArray('out', out, A.dtype, A.rows) : solution.x;
  const attempt = {
    method,
    preconditioner: 'none',
    backend: HOST.name,
    status: 'converged',
    iterations: 0,
    residual,
  } as const;
  call.begin({ method, preconditioner: 'none' });
  call.onIteration?.(0, residual);
  call.check();
  out?.set(solution.x);
  await call.listenerSettled();
  return {
    ...attempt,
    x,
    backwardError,
    history: Float64Array.of(residual),
    converged: true,
    solved: true,
    reason: 'A is small and well conditioned; a dense factorization is the quickest',
    path: 'streaming',
    attempts: [attempt],
    setupMs,
    solveMs: performance.now() - began,
  };
}
