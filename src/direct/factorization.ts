/** The factors of a matrix on the host, and what can be asked of them. */
import type { Values } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { Analysis } from './analysis/types.js';
import type { FactorFacts, Inertia } from './report.js';
import type { FactorizationOptions, Tree } from './tree.js';

/** Pivots that were zero to rounding: as many as A lacks in rank. Both lists are by A's own indices. */
export interface NullPivots {
  /** The equations that a solve leaves out, since they follow from the others. */
  readonly rows: Int32Array;
  /** The unknowns that it sets to zero. */
  readonly columns: Int32Array;
}

/** What `null-vectors.ts` needs, which only a singular A loads: the factors, and the positions of their null pivots. */
export interface NullSource {
  readonly tree: Tree;
  readonly pivots: readonly number[];
}

export interface SubstitutionOptions {
  /** How many vectors lie one after another in b and in x. The default is 1. */
  readonly columns?: number;
  readonly transpose?: 'transpose' | 'conjugate';
}

/** `cholesky` met a pivot that was negative beyond rounding. */
export interface Indefinite {
  readonly indefiniteRow: number;
}

/** One operation runs at a time. Closing its steps early frees what it took. */
export interface Factorization extends Disposable {
  /**
   * Factors A, in place of any earlier factors and in their memory. A has the type and pattern of the first. If this
   * throws, is closed early or finds A indefinite, there are no factors until it is called again. `scaling` is that of
   * an analysis, made or rescaled for these values.
   */
  factor(A: CsrMatrix, scaling: Analysis['scaling']): Steps<Indefinite | undefined>;
  readonly facts: FactorFacts;
  /** Of a Hermitian A. It is among the facts, but takes far less time than the determinant. */
  readonly inertia: Inertia;
  readonly nullPivots: NullPivots;
  /** The least size of a pivot in the scaled matrix, whose rows are of size 1. At most 1, and 0 with null pivots. */
  readonly smallestPivot: number;
  /**
   * x = A⁻¹b, without refinement, and always finite. Either may have any precision, but is complex just if A is. They
   * may be one array.
   */
  solve(b: Values, x: Values, options?: SubstitutionOptions): Steps;
  readonly nullSource: NullSource;
  dispose(): void;
}

/** The facts of one factorization, which are worked out only if they are wanted. */
export interface KeptFacts {
  read(): FactorFacts;
  dispose(): void;
}

/** What factors offer wherever they lie. */
export type Factors = Pick<Factorization, 'nullPivots' | 'smallestPivot' | 'solve' | 'dispose'>;

/**
 * Prepares the memory for matrices with A's type and pattern, or throws `out-of-memory` if their factors cannot fit.
 * It factors nothing yet.
 */
export type Factorizer = (A: CsrMatrix, analysis: Analysis, options?: FactorizationOptions) => Steps<Factorization>;
