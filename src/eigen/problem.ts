/** An eigenproblem as the methods take it, and what they return. */
import type { Span } from '../device/storage.js';
import type { Survey } from '../device/survey.js';
import type { DType, Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { PreconditionerSpec } from '../preconditioners/table.js';
import type { WorkContext } from '../runtime/context.js';
import type { MatrixCopies } from '../system/copies.js';
import type { EigenMethod } from './report.js';

/** Where the wanted eigenvalues lie, seen from a shift: above it, below it, or on both sides. */
export type Side = 1 | -1 | 0;

/** What the caller has asked for, checked. */
export interface EigenSettings {
  readonly k: number;
  /** 1 for the smallest, −1 for the largest, and 0 for those nearest to `near`. */
  readonly side: Side;
  readonly near: number;
  readonly rtol: number;
  readonly maxIterations: number;
  readonly fixed?: Int32Array;
  readonly x0: readonly Values[];
  readonly preconditioner?: PreconditionerSpec;
  readonly method?: EigenMethod;
  readonly threads?: number;
}

/** A or M. Where unknowns are held, their rows and columns are empty, but for a positive entry on the diagonal of A. */
export interface Operand {
  readonly copies: MatrixCopies;
  /** Both are absent for a function. */
  readonly survey?: Survey;
  /** The sizes of the entries on the diagonal. From a GPU they take as long as several steps, so they come on demand. */
  diagonal?(): Promise<Float64Array>;
}

export interface Eigenproblem extends EigenSettings {
  readonly A: Operand;
  readonly M?: Operand;
  readonly rows: number;
  readonly dtype: DType;
  /** 0 for each unknown that is held, and 1 for the others. All vectors are zero in the former. */
  readonly mask?: Float64Array;
  /** How many unknowns are not held. */
  readonly free: number;
  /** M is not known to be positive definite in those. */
  readonly mayLackMass: boolean;
}

/** Reports the iterations, and counts them over all methods. */
export interface Monitor {
  readonly context: WorkContext;
  readonly iterations: number;
  begin(method: EigenMethod, preconditioner: PreconditionerSpec['type']): void;
  /** `residual` is that of the worst pair, on the scale of `rtol`. */
  step(residual: number): void;
}

/** Approximate eigenpairs, the most wanted first. */
export interface Pairs {
  readonly values: number[];
  readonly vectors: Span[];
}

export function somePairs({ values, vectors }: Pairs, indices: readonly number[]): Pairs {
  return { values: indices.map((i) => values[i]), vectors: indices.map((i) => vectors[i]) };
}

/** What a singular M leaves of the spectrum is less than was asked for. */
export function tooFewEigenvalues(k: number, count: string): SparsolveError {
  return new SparsolveError('invalid-size', `k is ${k}, but M is singular, and ${count} eigenvalues are finite`);
}

/** The lower, the more an eigenvalue is wanted. */
export function rankOf({ side, near }: Pick<EigenSettings, 'side' | 'near'>, value: number): number {
  return side === 0 ? Math.abs(value - near) : side * value;
}

export function indicesByRank(target: Pick<EigenSettings, 'side' | 'near'>, values: readonly number[]): number[] {
  return [...values.keys()].sort((i, j) => rankOf(target, values[i]) - rankOf(target, values[j]) || 0);
}
