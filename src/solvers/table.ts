/** The methods: what each needs, and where its code is. */
import { iterative } from './iterative.js';
import type { Prepare } from './prepared.js';

/** A method. Later releases may add methods. */
export type MethodName = 'cg' | 'minres' | 'bicgstab' | 'gmres' | 'lsqr';

/** @internal */
export interface MethodKind {
  /** It minimizes the residual, so it takes any shape, needs Aᴴ, and does not run on ranks. */
  readonly fitsLeastSquares?: boolean;
  /** A and M must be Hermitian. */
  readonly needsHermitian?: boolean;
  readonly takesPreconditioner?: boolean;
  /** The options of a solver that only this method reads. */
  readonly settings?: readonly string[];
  readonly prepare: Prepare;
}

/** @internal */
export const METHODS: Record<MethodName, MethodKind> = {
  cg: {
    needsHermitian: true,
    takesPreconditioner: true,
    prepare: iterative(async () => (await import('./cg.js')).conjugateGradients),
  },
  minres: {
    needsHermitian: true,
    takesPreconditioner: true,
    prepare: iterative(async () => (await import('./minres.js')).minres, { needsDefinite: true }),
  },
  bicgstab: { takesPreconditioner: true, prepare: iterative(async () => (await import('./bicgstab.js')).bicgstab) },
  gmres: {
    takesPreconditioner: true,
    settings: ['restart'],
    prepare: iterative(async () => (await import('./gmres.js')).gmres),
  },
  lsqr: {
    fitsLeastSquares: true,
    prepare: iterative(async () => (await import('./lsqr.js')).lsqr, { needsAdjoint: true }),
  },
};

/** @internal */
export const METHOD_NAMES = Object.keys(METHODS) as MethodName[];
