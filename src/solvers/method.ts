/** What an iterative method is to its driver, and the stop tests that methods share. */

import type { ScalarOp } from '../device/commands.js';
import { type LoopState, Stop, type WholeLoop } from '../device/contract.js';
import type { Linear, Preconditioner } from '../device/linear.js';
import type { Step } from '../device/recording.js';
import { increment } from '../device/scalar-ops.js';
import type { Slot, Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import type { Coefficients } from './coefficients.js';

/** A system Ax = r to be solved from x = 0. The driver scales r so that its entries are at most about 1. */
export interface System {
  readonly A: Pick<Linear, 'apply' | 'matrix'>;
  /** Also without a preconditioner it is scaled so that A·M⁻¹ has entries near 1, and squares stay in range. */
  readonly M: Preconditioner;
  readonly x: Span;
  /** The method may overwrite it. */
  readonly r: Span;
  readonly loop: LoopState;
  readonly rtol: Slot;
  readonly workspace: Workspace;
  /** Several ranks share it. */
  readonly isSplit?: boolean;
}

/** How a method that minimises ‖r‖ shows that it has got there. */
interface LeastSquares {
  /** Runs after the true residual has been put in r. */
  readonly verify: readonly Step[];
  /** ‖Aᴴr‖ and a lower bound on ‖A‖, both in the same multiple of A. */
  readonly normal: Slot;
  readonly size: Slot;
}

export interface Iteration {
  /** Runs once, and again after each restart. */
  readonly start: readonly Step[];
  /** One iteration, or `perStep` of them, each of which ends with `endIteration`. */
  readonly step: readonly Step[];
  readonly perStep?: number;
  /** Runs after the stop, for a method that does not keep x up to date. */
  readonly finish?: readonly Step[];
  /** The method asks for a restart after this many iterations at the latest. */
  readonly cycle?: number;
  /** Its residual may rise on the way, so a restart that has gained nothing is no sign of stagnation. */
  readonly isErratic?: boolean;
  /** Every iteration lowers the error in some norm, even while the residual rises. */
  readonly lowersError?: boolean;
  readonly leastSquares?: LeastSquares;
  /** For CG: the direction p, whose pᴴAp was not positive if it stops as `indefinite`. */
  readonly direction?: Span;
  /** For CG with a diagonal M. A kernel for whole solves keeps none. */
  readonly coefficients?: Coefficients;
  /** The step in kernels of the back end's own, where it has them for this system. */
  whole?(): Promise<WholeLoop | undefined>;
}

export function stopUnlessFinite({ stop: into }: LoopState, a: Slot, code: number): ScalarOp {
  return { op: 'stopUnlessFinite', into, a, code };
}

export function stopAtMost({ stop: into }: LoopState, a: Slot, b: Slot, code: number): ScalarOp {
  return { op: 'stopAtMost', into, a, b, code };
}

/** By default `a` is a quadratic form of a matrix that should be positive definite. */
export function stopUnlessPositive(loop: LoopState, a: Slot, code: number = Stop.indefinite): ScalarOp[] {
  return [stopUnlessFinite(loop, a, Stop.breakdown), { op: 'stopUnlessPositive', into: loop.stop, a, code }];
}

/** The tests that come before every iteration, the first included. */
export function stopTests(loop: LoopState, norm: Slot): ScalarOp[] {
  return [
    stopAtMost(loop, norm, loop.target, Stop.converged),
    stopUnlessFinite(loop, norm, Stop.diverged),
    stopAtMost(loop, loop.maxIterations, loop.iterations, Stop.maxIterations),
  ];
}

/** Logs the norm of the updated residual, counts the iteration, and decides whether there is another. */
export function endIteration(loop: LoopState, norm: Slot): ScalarOp[] {
  return [
    { op: 'log', into: loop.history, a: norm, b: loop.iterations, capacity: loop.historyCapacity },
    increment(loop.iterations, loop.iterations),
    ...stopTests(loop, norm),
  ];
}
