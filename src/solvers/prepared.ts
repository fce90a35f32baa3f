/** A solver that is set up for one matrix: a Krylov method, refinement around one, or a factorization. */
import type { Backend } from '../device/contract.js';
import type { Connection } from '../device/resource.js';
import type { Span } from '../device/storage.js';
import type { BackendName, BackendTraits } from '../device/traits.js';
import type { AnalysisOptions, FactorCounts, FactorKind } from '../direct/analysis/types.js';
import type { FactorFacts } from '../direct/report.js';
import { type Values, zeros } from '../matrix/dtype.js';
import type { Hierarchy } from '../multigrid/facts.js';
import type { PreconditionerSpec } from '../preconditioners/table.js';
import type { WorkContext } from '../runtime/context.js';
import type { Problem } from '../system/problem.js';
import type { Controls, Outcome, SolveInput } from './outcome.js';

/** Where a solver may work. */
export interface Devices {
  /** The device that was asked for, that holds the caller's data, or that is best for iterations of this size. */
  readonly main: Connection;
  /** The CPU. It checks the solves of a device that has no double precision. */
  readonly host: { readonly traits: BackendTraits; open(): Promise<Connection> };
  /** `auto` chose `main`, so work may run on the CPU instead. */
  readonly mayUseHost: boolean;
  /** Why a GPU that `auto` had taken is not `main`. */
  readonly passedOver?: string;
}

/** The settings that belong to methods. */
export interface MethodSettings extends Pick<AnalysisOptions, 'ordering' | 'threads'> {
  /** Absent unless the caller has set it. */
  readonly restart?: number;
  /** The caller wants the x that minimizes ‖b − Ax‖² + damp²·‖x‖², whether or not one solves the system. */
  readonly leastSquares?: { readonly damp: number };
  /** A singular system is to get its shortest solution, or its shortest best fit. */
  readonly seeksNullSpace: boolean;
  /** No other matrix will follow, so nothing is kept for an update. */
  readonly isUsedOnce?: boolean;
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
  /** Is called with the size of the factors once the analysis has found it, and throws if they are not wanted at that price. */
  readonly admit?: (counts: FactorCounts) => void;
}

/** An outcome, and its x. */
export interface Solution extends Omit<Outcome, 'history'> {
  readonly history: readonly number[];
  /** On the host, or else two of the solver's vectors, good until its next solve. b is as it was given. */
  readonly x: Span | Values;
  readonly b: Span | Values;
  /** The larger of `residual` and the same of the equilibrated system. The x with the least is the best. */
  readonly merit: number;
  /** The largest |rᵢ| / (|A||x| + |b|)ᵢ, or NaN. */
  readonly componentwise: number;
  /** The method met its target, and only rounding keeps the true residual from it. */
  readonly isLimitedByRounding?: boolean;
  /** It has not converged, but would if rounding were left out of the residual. */
  readonly isRightToRounding?: boolean;
  /** Of the equilibrated A, where the method has shown it. */
  readonly condition?: number;
  /** Where a factorization has found A to be singular, or not to be positive definite. */
  readonly failedRow?: number;
}

/** What a result says of the solver. */
export interface SolverFacts {
  readonly backend: BackendName;
  readonly path: 'on-chip' | 'streaming';
  readonly hierarchy?: Hierarchy;
  /** The one that `direct` has taken. */
  readonly method?: FactorKind;
}

/** What only factors offer. A solver that has them also takes a `transpose`. */
export interface Factored {
  /** Absent if the factorization has failed. */
  readonly facts: FactorFacts | undefined;
  /** An estimate in the 1-norm. */
  condition(context: WorkContext): Promise<number>;
  /** Solves for some of the inputs, from the first on, as one block. */
  solveBlock(inputs: readonly SolveInput[], controls: Controls): Promise<Solution[]>;
}

export interface PreparedSolver {
  readonly facts: SolverFacts;
  /** Where it keeps b and x. */
  readonly holder: Backend;
  /** The work that a matrix of the same pattern need not repeat. */
  readonly symbolic?: unknown;
  /** As a preconditioner's. */
  readonly isTruncated?: boolean;
  readonly factored?: Factored;
  /** The input has been read when it returns. */
  solve(input: SolveInput, controls: Controls): Promise<Solution>;
  dispose(): void;
}

/** If it fails, it leaves nothing allocated. */
export type Prepare = (preparation: Preparation) => Promise<PreparedSolver>;

/** A vector of a solution on the host: in `into`, or else in an array that the caller may keep. */
export async function readVector(vector: Span | Values, holder: Backend, into?: Values): Promise<Values> {
  if ('block' in vector) {
    const values = into ?? zeros(vector.dtype, vector.length);
    await holder.read(vector.block, 0, values);
    return values;
  }
  into?.set(vector);
  return into ?? vector.slice();
}
