/** How a solve ended. Later releases may add statuses. */
import type { WorkContext } from '../runtime/context.js';
export type Status =
  'converged' | 'max-iterations' | 'stagnated' | 'breakdown' | 'indefinite' | 'diverged' | 'least-squares';

/** How far a solve has come. */
export interface Progress {
  readonly iteration: number;
  /** The updated residual, relative to ‖b‖. */
  readonly residual: number;
}

/** @internal The checked settings of one solve. */
export interface Controls {
  readonly rtol: number;
  readonly atol: number;
  readonly maxIterations: number;
  readonly stopOnUpdatedResidual: boolean;
  readonly onProgress?: (progress: Progress) => void;
  /** Called after every wait. It throws to end the solve: on an abort, or if something was disposed. */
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
