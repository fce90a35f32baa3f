/**
 * What stands between Ax = b and the system that a method solves. Unknowns keep their numbers throughout, so that
 * blocks, orderings and a user's preconditioner still fit. Where ranks share A, the arrays also cover the ghosts.
 */

import type { Scales } from '../device/entry-passes.js';
import type { Values } from '../matrix/dtype.js';
import { recycled, recycledCopy } from '../matrix/recycling.js';
import type { CsrMatrix } from '../matrix/types.js';

export enum Role {
  Free,
  /** Its row only fixes it: a unit row, or a penalty. */
  Fixing,
  /** The caller holds it, and its equation is left out. */
  Held,
}

/** Unknowns that are taken out. The reduced matrix has only `placeholder` in their rows and columns, on the diagonal. */
export interface Elimination {
  readonly roles: Float64Array;
  /** Of those that are not free, over all ranks. */
  readonly count: number;
  readonly placeholder: number;
  /** In the caller's order. */
  readonly held?: Int32Array;
  /** 1/aᵢᵢ in the fixing rows, and zero elsewhere. Absent if there are none. */
  readonly inverses?: Values;
  /** bᵢ times that is not yet xᵢ, because of rounding or of the rest of the row. */
  readonly isInexact: boolean;
}

/** The nonzero entries of a vector, by rising index. */
export interface SparseVector {
  readonly indices: Int32Array;
  readonly values: Float64Array;
}

/**
 * The matrices that, one after the other, give a vector's coordinates in an orthonormal basis. The rows of the first are
 * the conjugates of vectors that span it. If those are not orthonormal, a square matrix follows.
 */
export type Basis = readonly CsrMatrix[];

export interface NullSpace {
  /** Of A. x is made orthogonal to it. */
  readonly right: Basis;
  /** Of Aᴴ. b is made orthogonal to it. */
  readonly left: Basis;
  /** The caller did not name it, so a result is tested against the b that was given. */
  readonly isFound: boolean;
}

export interface Transformation {
  readonly elimination?: Elimination;
  /** The size of each row of A. Absent if A is well scaled, or a function. */
  readonly rowSizes?: Float64Array;
  /** Absent if the reduced matrix is well scaled. */
  readonly scales?: Scales;
  /** Iterations need the equilibrated matrix. Otherwise the scales only serve the test of accuracy. */
  readonly scalesIterations?: boolean;
  readonly nullSpace?: NullSpace;
}

/** Sizes that differ by no more than this factor count as alike. */
export const ALIKE = 100;

/** One for each of `count` unknowns whose role passes, times its entry of `factors`, and zero for the others. */
export function weightsOf(
  count: number,
  { elimination }: Transformation,
  passes: (role: Role) => boolean,
  factors?: Float64Array,
): Float64Array {
  const weights = factors ? recycledCopy(factors.subarray(0, count)) : recycled(Float64Array, count).fill(1);
  if (!elimination) return passes(Role.Free) ? weights : weights.fill(0);
  const [{ roles }, passing] = [elimination, [Role.Free, Role.Fixing, Role.Held].map(passes)];
  for (let i = 0; i < count; i++) if (!passing[roles[i]]) weights[i] = 0;
  return weights;
}

/** One over each size, up to `most`, and zero for a zero. */
export function reciprocalsOf(sizes: Float64Array, most = Infinity): Float64Array {
  const reciprocals = recycled(Float64Array, sizes.length);
  for (let i = 0; i < sizes.length; i++) if (sizes[i] > 0) reciprocals[i] = Math.min(1 / sizes[i], most);
  return reciprocals;
}

export const isFree = (role: Role): boolean => role === Role.Free;
