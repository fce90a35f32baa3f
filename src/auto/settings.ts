import type { Values } from '../matrix/dtype.js';
import type { PreconditionerSpec } from '../preconditioners/table.js';
import type { MethodSettings } from '../solvers/prepared.js';
import type { MethodName } from '../solvers/table.js';

/** What the caller has asked of a solver, checked. A method or a preconditioner that is absent is left to `auto`. */
export interface SolverSettings extends MethodSettings {
  readonly method?: MethodName;
  readonly preconditioner?: PreconditionerSpec;
  readonly expectedSolves: number;
  readonly fixed?: Int32Array;
  readonly nullSpace?: 'constant' | readonly Values[];
}

/** Up to this many rows a dense factorization comes first. A grid of 25 rows took 20 µs so, and one of 36 rows 2 ms by the plan. */
export const SMALL_ROWS = 32;
