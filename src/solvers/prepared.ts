/** A solver that is set up for one matrix: a Krylov method, refinement around one, or a factorization. */
import type { Backend, Span } from '../device/contract.js';
import type { Connection } from '../device/resource.js';
import type { BackendName, BackendTraits } from '../device/traits.js';
import { DeviceVector } from '../device/vector.js';
import type { Values } from '../matrix/dtype.js';
import type { Hierarchy } from '../multigrid/index.js';
import type { PreconditionerSpec } from '../preconditioners/table.js';
import type { WorkContext } from '../runtime/context.js';
import type { Problem } from '../system/problem.js';
import type { Controls, Outcome } from './outcome.js';

export type Vector = Values | DeviceVector;

/** Where a solver may work. */
export interface Devices {
  /** The device that was asked for, that holds the caller's data, or that is best for iterations of this size. */
  readonly main: Connection;
  /** The CPU. It checks the solves of a device that has no double precision. */
  readonly host: { readonly traits: BackendTraits; open(): Promise<Connection> };
  /** `auto` chose `main`, so work may run on the CPU instead. */
  readonly mayUseHost: boolean;
}

/** The settings that belong to methods. */
export interface MethodSettings {
  readonly restart: number;
  /** Whether a kernel for whole solves may take the place of the recorded iteration. */
  readonly onChip: boolean;
  /** For benchmarks, whose sides must do equal work: a solve ends with the method's own test, and its last iterate. */
  readonly stopOnUpdatedResidual: boolean;
}

export interface Preparation {
  readonly problem: Problem;
  readonly preconditioner: PreconditionerSpec;
  readonly settings: MethodSettings;
  readonly device: Connection;
  readonly host: Devices['host'];
  readonly context: WorkContext;
  /** The `symbolic` of the same choice on the same device, for a matrix of the same pattern. */
  readonly earlier?: unknown;
}

/** An outcome, and its x. */
export interface Solution extends Outcome {
  /** Two of the solver's vectors, good until its next solve. b is as it was given. */
  readonly x: Span;
  readonly b: Span;
  /** The method met its target, and only rounding keeps the true residual from it. */
  readonly isLimitedByRounding?: boolean;
}

/** What a result says of the solver. */
export interface SolverFacts {
  readonly backend: BackendName;
  readonly path: 'on-chip' | 'streaming';
  readonly hierarchy?: Hierarchy;
}

export interface PreparedSolver {
  readonly facts: SolverFacts;
  /** Where it keeps b and x. */
  readonly holder: Backend;
  /** The work that a matrix of the same pattern need not repeat. */
  readonly symbolic?: unknown;
  /** As a preconditioner's. */
  readonly isTruncated?: boolean;
  /** Takes checked vectors. Those that are on the host or on `holder` are read before it returns. */
  solve(b: Vector, x0: Vector | undefined, controls: Controls): Promise<Solution>;
  dispose(): void;
}

/** If it fails, it leaves nothing allocated. */
export type Prepare = (preparation: Preparation) => Promise<PreparedSolver>;

/** Whether a vector can be copied into one of the back end's without a wait. */
export function isNear(vector: Vector | undefined, backend: Backend): boolean {
  return !(vector instanceof DeviceVector) || vector.connection.backend === backend;
}

/** Enqueues that copy. */
export function loadVector(name: string, vector: Vector, into: Span, backend: Backend): void {
  if (vector instanceof DeviceVector) vector.use(name).submit([{ kind: 'copy', out: into, x: vector.span }]);
  else backend.write(into.block, 0, vector);
}
