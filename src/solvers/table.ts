/** The methods: what each needs, what an iteration of it costs, and where its code is. */
import type { FactorKind } from '../direct/analysis/types.js';
import { allOf } from '../runtime/blocking.js';
import type { IterationOf, Needs } from './iterative.js';
import type { Prepare } from './prepared.js';

/** A method. `direct` takes the cheapest of the three after it that suits A. Later releases may add methods. */
export type MethodName = 'cg' | 'minres' | 'bicgstab' | 'gmres' | 'lsqr' | 'direct' | 'cholesky' | 'ldl' | 'lu';

/** @internal */
export interface IterationCost {
  /** Products with A, each of which comes with an application of the preconditioner. */
  readonly products: number;
  /** Its passes over vectors, and its kernels, over those of CG. */
  readonly overhead: number;
  /** The iterations that it needs, over those that CG would on a like problem. */
  readonly iterations: number;
}

/** @internal */
export interface MethodKind {
  /** It can minimize the residual, so it takes any shape and a `damp`. With `only`, that is all it does. */
  readonly leastSquares?: 'only' | 'also';
  /** A and M must be Hermitian. */
  readonly needsHermitian?: boolean;
  /** A must also be definite. */
  readonly needsPositive?: boolean;
  readonly takesPreconditioner?: boolean;
  readonly runsOnRanks?: boolean;
  /** The options of a solver that only some methods read. */
  readonly settings?: readonly string[];
  /** Absent for a direct method, which needs the entries of A and a device that has factors. */
  readonly iteration?: IterationCost;
  readonly prepare: Prepare;
}

const KRYLOV = { takesPreconditioner: true, runsOnRanks: true };

function iterative(load: () => Promise<IterationOf>, needs: Needs = {}): Prepare {
  return async (preparation) => {
    const [{ prepareIterative }, iterationOf] = await allOf([import('./iterative.js'), load()]);
    return prepareIterative(iterationOf, needs, preparation);
  };
}

const plainLsqr = iterative(async () => (await import('./lsqr.js')).lsqr, { needsAdjoint: true });

const lsqr: Prepare = async (preparation) => {
  const { problem, settings } = preparation;
  const damp = settings.leastSquares?.damp ?? 0;
  if (problem.properties.survey && !settings.stopOnUpdatedResidual) {
    return (await import('./least-squares.js')).prepareScaledLsqr(plainLsqr, preparation);
  }
  return damp > 0 ? (await import('./damped.js')).prepareDamped(plainLsqr, damp, preparation) : plainLsqr(preparation);
};

function direct(kind?: FactorKind): Pick<MethodKind, 'settings' | 'prepare'> {
  const square: Prepare = async (preparation) => (await import('./direct.js')).prepareDirect(kind, preparation);
  return {
    settings: ['ordering'],
    prepare: async (preparation) =>
      preparation.settings.leastSquares
        ? (await import('./least-squares.js')).prepareAugmented(square, preparation)
        : square(preparation),
  };
}

/** @internal */
export const METHODS: Record<MethodName, MethodKind> = {
  cg: {
    ...KRYLOV,
    needsHermitian: true,
    needsPositive: true,
    iteration: { products: 1, overhead: 1, iterations: 1 },
    prepare: iterative(async () => (await import('./cg.js')).conjugateGradients),
  },
  minres: {
    ...KRYLOV,
    needsHermitian: true,
    iteration: { products: 1, overhead: 1.6, iterations: 1 },
    prepare: iterative(async () => (await import('./minres.js')).minres, { needsDefinite: true }),
  },
  bicgstab: {
    ...KRYLOV,
    iteration: { products: 2, overhead: 2.2, iterations: 0.7 },
    prepare: iterative(async () => (await import('./bicgstab.js')).bicgstab),
  },
  gmres: {
    ...KRYLOV,
    settings: ['restart'],
    iteration: { products: 1, overhead: 5, iterations: 1.5 },
    prepare: iterative(async () => (await import('./gmres.js')).gmres),
  },
  lsqr: { leastSquares: 'only', iteration: { products: 2, overhead: 1.5, iterations: 1 }, prepare: lsqr },
  direct: { ...direct(), leastSquares: 'also' },
  cholesky: { ...direct('cholesky'), needsHermitian: true },
  ldl: direct('ldl'),
  lu: direct('lu'),
};

/** @internal */
export const METHOD_NAMES = Object.keys(METHODS) as MethodName[];

/** @internal What `ordering` takes by name. */
export const ORDERINGS = ['auto', 'minimum-degree', 'nested-dissection', 'natural'] as const;
