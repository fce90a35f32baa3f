import type { Transposition } from '../device/commands.js';
import type { DeviceVector } from '../device/vector.js';
import type { Values } from '../matrix/dtype.js';
import type { WorkContext } from '../runtime/context.js';
import type { Budget } from './forecast.js';

/** How a solve ended. Later releases may add statuses. */
export type Status =
  'converged' | 'max-iterations' | 'stagnated' | 'breakdown' | 'indefinite' | 'diverged' | 'least-squares';

/** @internal */
export type Vector = Values | DeviceVector;

/** @internal The checked vectors of one solve. */
export interface SolveInput<V extends Vector = Vector> {
  readonly b: V;
  readonly x0?: V;
  readonly fixedValues?: Values;
  readonly transpose?: Transposition;
}

/** @internal The checked settings of one solve. */
export interface Controls {
  readonly rtol: number;
  readonly atol: number;
  readonly maxIterations: number;
  /** The iteration is given up once its rate predicts that it needs more further iterations than this allows. */
  readonly budget?: Budget;
  /** Is called with the updated residual, relative to ‖b‖, after each batch. */
  readonly onIteration?: (iteration: number, residual: number) => void;
  readonly context: WorkContext;
}

export interface Outcome {
  readonly status: Status;
  /** The number of updates of x. For a direct method, the steps of refinement. */
  readonly iterations: number;
  /** ‖b − Ax‖ / ‖b‖, recomputed from the x that is returned. */
  readonly residual: number;
  /** The largest |rᵢ| / (‖row i‖₁·‖x‖∞ + |bᵢ|), or NaN if A is a function. It decides nothing. */
  readonly backwardError: number;
  /** The method's own relative residual, at the start and after each iteration. */
  readonly history: Float64Array;
}
