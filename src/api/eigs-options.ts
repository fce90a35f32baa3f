/** What `eigs` takes and returns. */
import type { Progress } from '../auto/report.js';
import type { BackendName } from '../device/traits.js';
import type { EigenMethod, EigenStatus } from '../eigen/report.js';
import type { Values } from '../matrix/dtype.js';
import type { DenseMatrix, Numbers, VectorList } from '../matrix/types.js';
import type { SystemMatrix } from '../system/shape.js';
import type { SolverOptions } from './options.js';
import type { BackendSettings } from './shared.js';

/** How far `eigs` has come. */
export interface EigsProgress extends Pick<Progress, 'phase' | 'preconditioner' | 'fraction'> {
  /** The steps so far, each on a block of vectors. 0 during a set-up, which is reported once it has lasted some 100 ms. */
  readonly iteration: number;
  /** That of the worst pair, on the scale of `rtol`. It is 1 during a set-up. */
  readonly residual: number;
  /** `auto` until the choice is made. */
  readonly method: EigenMethod | 'auto';
}

/** The options of `eigs`. */
export interface EigsOptions extends BackendSettings {
  /** How many eigenpairs. */
  readonly k: number;
  /** The algebraically smallest, which is the default, the largest, or those nearest to a number. */
  readonly which?: 'smallest' | 'largest' | { readonly near: number };
  /** Positive semidefinite, such as a mass matrix. Default: the identity. */
  readonly M?: SystemMatrix;
  /** These unknowns are zero in every vector, and their equations are left out. */
  readonly fixed?: Numbers;
  /** A pair has converged when ‖Av − λMv‖ ≤ rtol·|λ|·‖Mv‖, apart from rounding. Default 1e-8, or 1e-5 in single precision. */
  readonly rtol?: number;
  /** The most steps, each on a block of vectors. Default 10·rows, but at least 1,000 and at most 100,000. */
  readonly maxIterations?: number;
  /** Guesses at any number of the vectors, such as the `vectors` of an earlier result. */
  readonly x0?: VectorList;
  /** Naming one rules out factors. Default `auto`. */
  readonly preconditioner?: SolverOptions['preconditioner'];
  /** An abort rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Called during a long set-up, and after each step. If it throws or rejects, so does the call. */
  readonly onProgress?: (progress: EigsProgress) => unknown;
  /** @internal For tests and benchmarks, in place of the choice by cost. */
  readonly method?: EigenMethod;
}

/** What `eigs` returns, whether it converged or not. */
export interface EigsResult<V extends Values = Values> {
  /** Ascending. A repeated eigenvalue is listed as often as it occurs. */
  readonly values: Float64Array;
  /** A column for each value, one after another. They are orthonormal in the inner product of M. */
  readonly vectors: DenseMatrix<V>;
  /** ‖Av − λMv‖ of each pair. */
  readonly residuals: Float64Array;
  /** Every pair passes its test and, where there were factors, their inertia shows that no eigenvalue was missed. */
  readonly converged: boolean;
  readonly status: EigenStatus;
  /** What is wrong and what to try, if it did not converge. */
  readonly advice?: string;
  readonly iterations: number;
  /** The one whose pairs these are. */
  readonly method: EigenMethod;
  readonly backend: BackendName;
}
