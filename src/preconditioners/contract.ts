/** What every kind of preconditioner is given, and what it returns. */
import type { Preconditioner } from '../device/linear.js';
import type { Workspace } from '../device/workspace.js';
import type { Hierarchy } from '../multigrid/index.js';
import type { WorkContext } from '../runtime/context.js';
import type { LinearSystem } from '../system/linear-system.js';
import type { Problem } from '../system/problem.js';

export interface BuildRequest<Symbolic = unknown> {
  readonly problem: Problem;
  /** Its matrix on the device, perhaps as a single-precision copy. */
  readonly system: LinearSystem;
  /** A power of two by which that has entries near 1. */
  readonly unit: number;
  /** The solver's. What is put there lasts as long as the solver. */
  readonly workspace: Workspace;
  /** The method needs a positive definite M, whatever A is. */
  readonly needsDefinite: boolean;
  readonly context: WorkContext;
  /** What this kind left for a matrix of the same pattern. It is gone after the set-up, and must not be kept. */
  readonly earlier?: Symbolic;
}

export interface BuiltPreconditioner<Symbolic = unknown> {
  readonly M: Preconditioner;
  /** The work that a matrix of the same pattern need not repeat. */
  readonly symbolic?: Symbolic;
  readonly hierarchy?: Hierarchy;
  /** Factors that were meant to be exact are not, for lack of room or because ranks share A. */
  readonly isTruncated?: boolean;
}

/** The module of a kind. Where ranks share A, all of them build together. */
export interface Builder<Settings extends object = object> {
  build(request: BuildRequest, settings: Settings): Promise<BuiltPreconditioner>;
}
