/** What every kind of preconditioner is given, and what it returns. */

import type { Linear, Preconditioner } from '../device/linear.js';
import type { Costs } from '../device/traits.js';
import type { Workspace } from '../device/workspace.js';
import type { Hierarchy } from '../multigrid/facts.js';
import type { WorkContext } from '../runtime/context.js';
import type { LinearSystem } from '../system/linear-system.js';
import type { Problem } from '../system/problem.js';

/** What a kind estimates its cost from. The counts are those of one process, and double for a complex type. */
export interface Workload {
  readonly rows: number;
  readonly nnz: number;
  readonly costs: Costs;
  readonly productMs: number;
  /** Of a vector to the host and back. */
  readonly transferMs: number;
  /** 1 for an M-matrix, and up to about 5 for one whose other entries outweigh its diagonal. */
  readonly roughness: number;
  readonly hasHubs: boolean;
  /** It looks like a differential operator on a mesh. */
  readonly isOperator: boolean;
  /** It is none, and constants are far from being its smoothest vectors, so aggregates of them gain little. */
  readonly lacksConstants: boolean;
  readonly isHermitian: boolean;
  /** The method takes only a definite M. */
  readonly needsDefinite?: boolean;
  /** Several ranks share A. */
  readonly isSplit: boolean;
  /** The iterations that CG would need with Jacobi. */
  readonly jacobiIterations: number;
  /** Of exact factors on the host. Infinite if they do not fit. */
  readonly factors: { readonly setupMs: number; readonly solveMs: number };
}

export interface PreconditionerCost {
  readonly setupMs: number;
  readonly applyMs: number;
  /** Those that CG would need with it. */
  readonly iterations: number;
  /** They do not follow the iterations with Jacobi. */
  readonly isScalable?: boolean;
}

export interface BuildRequest<Symbolic = unknown> {
  readonly problem: Problem;
  /** Its working matrix on the device, perhaps as a single-precision copy. */
  readonly system: LinearSystem;
  /** Products with that, over all ranks. */
  readonly A: Pick<Linear, 'apply'>;
  /** A power of two by which that has entries near 1. */
  readonly unit: number;
  /** The solver's. What is put there lasts as long as the solver. */
  readonly workspace: Workspace;
  /** The method needs a positive definite M, whatever A is. */
  readonly needsDefinite: boolean;
  /** The most threads for work on the host. */
  readonly threads?: number;
  readonly context: WorkContext;
  /** What this kind left for a matrix of the same pattern. It is gone after the set-up, and must not be kept. */
  readonly earlier?: Symbolic;
}

export interface BuiltPreconditioner<Symbolic = unknown> {
  readonly M: Preconditioner;
  /** The work that a matrix of the same pattern need not repeat. */
  readonly symbolic?: Symbolic;
  readonly hierarchy?: Hierarchy;
  /** The cycle of GMRES that suits it, unless the caller has set one. */
  readonly restart?: number;
  /** Factors that were meant to be exact are not, for lack of room or because ranks share A. */
  readonly isTruncated?: boolean;
}

/** The module of a kind. Where ranks share A, all of them build together. */
export interface Builder<Settings extends object = object> {
  build(request: BuildRequest, settings: Settings): Promise<BuiltPreconditioner>;
}
