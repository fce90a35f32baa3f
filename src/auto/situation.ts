/** All that the plan is made from. */
import type { BackendTraits } from '../device/traits.js';
import type { FactorCounts } from '../direct/analysis/types.js';
import type { Prediction } from '../ordering/index.js';
import type { PreconditionerSpec } from '../preconditioners/table.js';
import type { Status } from '../solvers/outcome.js';
import type { MethodName } from '../solvers/table.js';
import type { MatrixProperties } from '../system/problem.js';
import type { Shape } from '../system/shape.js';
import type { SolverSettings } from './settings.js';

/** What the pattern has shown. Each part costs more than the one before, and is found only when it can change the plan. */
interface PatternFacts {
  /** How many consecutive unknowns make a node. */
  readonly nodeSize?: number;
  /** From the growth of neighbourhoods. */
  readonly prediction?: Prediction;
  /** From an ordering. */
  readonly counts?: Pick<FactorCounts, 'storedEntries' | 'flops' | 'peakBytes'>;
}

/** Its shape and properties are those of the reduced matrix. */
export interface Situation extends MatrixProperties, PatternFacts {
  readonly shape: Shape;
  readonly settings: SolverSettings;
  /** Iterations get the equilibrated matrix. */
  readonly isEquilibrated?: boolean;
  /** The device that the caller has named, or that is best for iterations of this size. */
  readonly main: BackendTraits;
  readonly host: BackendTraits;
  /** Whether work may run on the CPU in place of `main`. */
  readonly mayUseHost: boolean;
  /** Why a GPU that is present is not `main`. */
  readonly passedOver?: string;
  /** Present under MPI. */
  readonly ranks?: number;
}

export interface Candidate {
  readonly method: MethodName;
  readonly preconditioner: PreconditionerSpec;
  readonly device: BackendTraits;
}

/** How an attempt has failed. */
export interface Finding {
  readonly attempt: Candidate;
  /** `too-slow`: it was given up within its budget. `unresolved`: it has converged, but has left small entries as noise. */
  readonly status: Status | 'no-room' | 'too-slow' | 'unresolved';
  readonly iterations?: number;
  /** How many more its rate predicts. */
  readonly remaining?: number;
  readonly isLimitedByRounding?: boolean;
  readonly isRightToRounding?: boolean;
  /** Factors have shown that A is singular. */
  readonly isSingular?: boolean;
  readonly isTruncated?: boolean;
  /** The setting of the host that left it no room. */
  readonly hostLimit?: string;
}

export function dropToleranceOf(settings: { readonly dropTolerance?: number }): number | undefined {
  return settings.dropTolerance;
}

/** Whether two are set up alike, but perhaps for their device. */
export function isSameChoice(a: Candidate, b: Candidate): boolean {
  return (
    a.method === b.method &&
    a.preconditioner.type === b.preconditioner.type &&
    dropToleranceOf(a.preconditioner.settings) === dropToleranceOf(b.preconditioner.settings)
  );
}

export function isSameAttempt(a: Candidate, b: Candidate): boolean {
  return isSameChoice(a, b) && a.device === b.device;
}
