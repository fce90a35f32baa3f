/** What results and reports of progress say of the attempts. */
import type { BackendName } from '../device/traits.js';
import type { PreconditionerName } from '../preconditioners/table.js';
import type { Outcome } from '../solvers/outcome.js';
import type { MethodName } from '../solvers/table.js';

/** A method with its preconditioner. */
export interface Choice {
  readonly method: MethodName;
  /** `operator` is a user's function. */
  readonly preconditioner: PreconditionerName | 'operator';
}

/** One method with one preconditioner, run from the initial guess. */
export interface Attempt extends Choice, Pick<Outcome, 'status' | 'iterations' | 'residual'> {
  readonly backend: BackendName;
}

/** How far a solve has come. */
export interface Progress {
  /** 0 during a set-up, which is reported once it has lasted some 100 ms. */
  readonly iteration: number;
  /** The updated residual, relative to ‖b‖. It is 1 during a set-up. */
  readonly residual: number;
  readonly phase: 'setup' | 'solve';
  /** Both are `auto` until the choice is made. */
  readonly method: Choice['method'] | 'auto';
  readonly preconditioner: Choice['preconditioner'] | 'auto';
  /** The share of the present part of a set-up that is done, where that is known. */
  readonly fraction?: number;
}
