/** What solvers take and return. */

import type { Diagnosis } from '../auto/diagnosis.js';
import type { Attempt, Progress } from '../auto/report.js';
import type { Transposition } from '../device/commands.js';
import type { DeviceOperator, HostOperator } from '../device/operator.js';
import type { DeviceVector } from '../device/vector.js';
import type { Values } from '../matrix/dtype.js';
import type { DenseMatrix, Numbers, VectorInput, VectorList, Vectors } from '../matrix/types.js';
import type { Hierarchy } from '../multigrid/facts.js';
import type { PreconditionerName, PreconditionerSettings } from '../preconditioners/table.js';
import type { Outcome } from '../solvers/outcome.js';
import type { MethodName } from '../solvers/table.js';
import type { BackendSettings } from './shared.js';

/** What can end a call, and who hears of its progress. */
export interface Watchers {
  /** An abort rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Called during a long set-up, and after each batch of iterations. If it throws or rejects, so does the call. */
  readonly onProgress?: (progress: Progress) => unknown;
}

/** When a solve ends. */
export interface StopOptions extends Watchers {
  /** The solve has converged when ‖b − Ax‖ ≤ max(rtol·‖b‖, atol). Default 1e-8, or 1e-5 in single precision. */
  readonly rtol?: number;
  /** Default 0. */
  readonly atol?: number;
  /** For each attempt. Default 10·rows, but at least 1,000 and at most 100,000. */
  readonly maxIterations?: number;
}

/** How a solver is set up. The stop options given here are the defaults of every solve. */
export interface SolverOptions extends StopOptions, BackendSettings {
  /** Default `auto`, which starts with the choice whose predicted cost is least, and moves on if that fails. */
  readonly method?: MethodName | 'auto';
  /** An operator applies M⁻¹. Default `auto`, which moves to stronger ones as they are needed. */
  readonly preconditioner?: PreconditionerName | 'auto' | PreconditionerSettings | HostOperator | DeviceOperator;
  /** The iterations of a cycle of GMRES. Default 30, or up to 150 with `schur`. */
  readonly restart?: number;
  /** The order in which a direct method eliminates: by name, or as a list of the rows. Default `auto`. */
  readonly ordering?: 'auto' | 'minimum-degree' | 'nested-dissection' | 'natural' | Numbers;
  /** How many right-hand sides will follow. Only `auto` reads it, and more of them favour factors. Default 1. */
  readonly expectedSolves?: number;
  /** For a square A: these unknowns are held at a solve's `fixedValues`, and their equations are left out. */
  readonly fixed?: Numbers;
  /**
   * Of a Hermitian A. b is made orthogonal to it, and x is the shortest solution. `constant` is one constant for each
   * connected component whose rows sum to zero.
   */
  readonly nullSpace?: 'constant' | VectorList;
  /** Asks for the x that minimizes ‖b − Ax‖² + damp²·‖x‖². */
  readonly damp?: number;
  /** @internal `false` keeps to the recorded iteration even where a kernel for whole solves applies. */
  readonly onChip?: boolean;
  /** @internal Solves end with the method's own test and its last iterate, so that a benchmark's sides do equal work. */
  readonly stopOnUpdatedResidual?: boolean;
}

/** The options of one solve. */
export interface SolveOptions<X extends Values | DeviceVector = Values | DeviceVector> extends StopOptions {
  /** The initial guess. Default zero. */
  readonly x0?: VectorInput | DeviceVector;
  /** Receives x, in place of a new vector. It may be x0 or b. */
  readonly out?: X | DenseMatrix | Vectors;
  /** One for each of the solver's `fixed`. Default zeros. */
  readonly fixedValues?: VectorInput;
  /** Solves with Aᵀ or Aᴴ, from the same factors. It needs a direct method. */
  readonly transpose?: Transposition;
}

/** The options of `solveSync`. It has no signal and no listener. */
export type SolveSyncOptions = Omit<SolveOptions<Values>, keyof Watchers | 'transpose'>;

/** The options of `solveMany`. Each list has a vector for each right-hand side. */
export interface SolveManyOptions<X extends Values | DeviceVector = Values | DeviceVector> extends StopOptions {
  readonly x0s?: VectorList | readonly (VectorInput | DeviceVector)[];
  readonly outs?: readonly X[] | DenseMatrix | Vectors;
  /** The same for all, or a list. */
  readonly fixedValues?: Numbers | VectorList;
  readonly transpose?: Transposition;
}

/** What a solve returns, whether it converged or not. */
export interface SolveResult<X extends Values | DeviceVector = Values> extends Outcome, Attempt {
  /** Always finite. It is where b was given: on the host or on the device. */
  readonly x: X;
  /** True only if the residual, recomputed from x in double precision, meets the tolerance, however rows are scaled. */
  readonly converged: boolean;
  /** Whether x is the answer: it has converged, or only rounding keeps it from that, or it is the fit that was asked for. */
  readonly solved: boolean;
  /** One line on why `auto` chose as it did. */
  readonly reason: string;
  /** Every attempt, in order. The other fields describe the one whose x is returned. */
  readonly attempts: readonly Attempt[];
  /** What was tried and what to try next, if it did not converge; or why x may be less good than its residual. */
  readonly advice?: string;
  /** @internal What `advice` rests on. */
  readonly diagnosis?: Diagnosis;
  /** @internal `on-chip`: one kernel kept the system, or its vectors, in the GPU's registers and shared memory. */
  readonly path: 'on-chip' | 'streaming';
  /** Present if the preconditioner is `amg`, or `schur`, where it is that of the block outside the constraints. */
  readonly hierarchy?: Hierarchy;
  /** The time taken to check and upload A and build the preconditioner. */
  readonly setupMs: number;
  /** The time taken by the iterations and the check of the result. */
  readonly solveMs: number;
}

const BACKEND = ['backend', 'threads'] as const;
const WATCHERS = ['signal', 'onProgress'] as const;
const STOPS = ['rtol', 'atol', 'maxIterations', ...WATCHERS] as const;
const SOLVER = [
  'method',
  'preconditioner',
  'restart',
  'ordering',
  'expectedSolves',
  'fixed',
  'nullSpace',
  'damp',
  ...STOPS,
  ...BACKEND,
] as const;
const VECTORS = ['x0', 'out', 'fixedValues', 'transpose'] as const;

/** @internal The names of each call's options. */
export const OPTIONS = {
  solve: [...SOLVER, ...VECTORS],
  createSolver: SOLVER,
  'solver.solve': [...STOPS, ...VECTORS],
  'solver.solveSync': ['x0', 'out', 'rtol', 'atol', 'maxIterations', 'fixedValues'],
  'solver.solveMany': [...STOPS, 'x0s', 'outs', 'fixedValues', 'transpose'],
  'solver.update': WATCHERS,
  'solver.condition': WATCHERS,
} satisfies Record<string, readonly (keyof (SolverOptions & SolveOptions & SolveManyOptions))[]>;

/** @internal Those that tests and benchmarks may add where a solver is made. */
export const UNLISTED: readonly (keyof SolverOptions)[] = ['onChip', 'stopOnUpdatedResidual'];
