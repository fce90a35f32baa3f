import type { WorkContext } from '../runtime/context.js';

/** How a solve ended. Later releases may add statuses. */
export type Status =
  'converged' | 'max-iterations' | 'stagnated' | 'breakdown' | 'indefinite' | 'diverged' | 'least-squares';

/** @internal The checked settings of one solve. */
export interface Controls {
  readonly rtol: number;
  readonly atol: number;
  readonly maxIterations: number;
  /** Hears the updated residual, relative to ‖b‖, after each batch. */
  readonly onIteration?: (iteration: number, residual: number) => void;
  readonly context: WorkContext;
}

export interface Outcome {
  readonly status: Status;
  /** The number of updates of x. */
  readonly iterations: number;
  /** ‖b − Ax‖ / ‖b‖, recomputed from the x that is returned. */
  readonly residual: number;
  /** The updated residual relative to ‖b‖, at the start and after each iteration. */
  readonly history: Float64Array;
}
