/** The preconditioners: what each needs, its settings, and where its builder is. */
import { msOf } from '../device/traits.js';
import { atMost, checkOptions, finite, size } from '../matrix/arguments.js';
import type { Matrix, Numbers, VectorInput, VectorList } from '../matrix/types.js';
import { checkMultigridSettings } from '../multigrid/settings.js';
import type { Shape } from '../system/shape.js';
import type { Builder, PreconditionerCost, Workload } from './contract.js';
import { checkSchurSettings } from './schur/settings.js';

/** A built-in preconditioner. Later releases may add more. */
export type PreconditionerName = Exclude<PreconditionerSettings['type'], 'auto'>;

/** A preconditioner with settings. */
export type PreconditionerSettings =
  | { readonly type: 'auto' | 'none' | 'jacobi' | 'ic0' | 'ilu0' }
  | {
      readonly type: 'block-jacobi';
      /** Default: a BSR matrix's own, else 4. */
      readonly blockSize?: number;
    }
  | {
      readonly type: 'chebyshev';
      /** One application takes degree − 1 products with A. Default 3. */
      readonly degree?: number;
    }
  | {
      readonly type: 'amg';
      /** The unknowns of a node, which are consecutive. Default: a BSR matrix's block size if that is at most 8, else 1. */
      readonly blockSize?: number;
      /** Up to 16 vectors that A nearly annihilates, such as `rigidBodyModes`. Default: a constant in each unknown. */
      readonly nearNullSpace?: VectorList;
      /** Of a solid: x, y and perhaps z of each node, in one list or in a row each. They stand for both settings above. */
      readonly coordinates?: VectorInput;
      /** The axes of `coordinates`. Default: its columns, or `blockSize`, or a BSR matrix's block size. */
      readonly dimensions?: 2 | 3;
    }
  | {
      readonly type: 'schur';
      /** The constraint rows of a saddle point, from 0. Default: those with a zero on the diagonal. */
      readonly constraints?: Numbers;
      /** A matrix like their Schur complement, of any sign and scale, in their order. By default one is made from A. */
      readonly approximation?: Matrix;
    }
  | {
      readonly type: 'lu';
      /** Entries smaller than this, relative to their column, are dropped. Default 0, which is exact. */
      readonly dropTolerance?: number;
      /** The factors hold at most this many times the entries of A. Default 20, or with a `dropTolerance` of 0, up to 5e7 entries. */
      readonly maxFill?: number;
    };

/** @internal A preconditioner with all its settings. `operator` is a user's function. */
export interface PreconditionerSpec {
  readonly type: PreconditionerName | 'operator';
  readonly settings: object;
}

/** @internal */
export interface PreconditionerKind<Settings extends object = object> {
  /** It reads entries of A, so A cannot be a function. */
  readonly needsEntries?: boolean;
  /** For a Hermitian A it is Hermitian too; or positive definite, whether A is or not. */
  readonly symmetry?: 'hermitian' | 'definite';
  /** It is made for a saddle point, and is stronger where it need not be definite. It does not run on a split matrix. */
  readonly isForSaddles?: boolean;
  /** It also suits CG if the diagonal of A is negative. */
  readonly suitsNegative?: boolean;
  /** It is made on the host, and applied there or a level at a time, so a GPU gains little. */
  readonly isOnHost?: boolean;
  /** It needs few iterations, or may vary between them, so `auto` gives it GMRES and not BiCGSTAB. */
  readonly prefersGmres?: boolean;
  /** By default it is an exact inverse. */
  readonly isExact?: boolean;
  /** The names of its settings. */
  readonly settings?: readonly string[];
  /** Fills in the defaults. `rows` are those of this process. */
  check?(given: Partial<Settings>, A: Shape, rows: number): Settings;
  cost(workload: Workload): PreconditionerCost;
  load(): Promise<Builder<Settings>>;
}

/** A polynomial is unrolled. */
const HIGHEST_DEGREE = 100;

/** By default, factors hold this many times the entries of A; exact ones at least 5e7 entries, or about 600 MB. */
const FILL = { usual: 20, exactEntries: 5e7 };

/** Milliseconds for a million entries: a factorization without fill for each entry of a row, and a solve with it. */
const NO_FILL = { setup: 8, solve: 2.2 };

/** The iterations with multigrid on a diffusion problem. */
const MULTIGRID_ITERATIONS = 11;

/** The first positive couplings cost the most: a roughness of 1.1 to 1.4 took 1 to 9 times as many. This is the limit of that steep rise. */
const MILD_GROWTH = 5;

/** Where its aggregates do not suit A, it only divides the iterations with Jacobi: by 3.5 on a curl. */
const GAIN_WITHOUT_CONSTANTS = 5;

/** What the exchanges among ranks add to its set-up, however small A is. */
const EXCHANGES_MS = 10;

/**
 * The set-up's passes on the host, by entries, of which a row counts as several; its hierarchies and its cycles over those of multigrid on all of A; and the
 * iterations on Stokes flow, with their factors for a definite M and for convection.
 */
const SCHUR = {
  passes: [2, 78],
  entriesOfRow: 10,
  setups: 1.2,
  cycles: 1.2,
  iterations: 22,
  definite: 3.5,
  convective: 3,
} as const;

/** For a kind that takes so many products to apply, and that divides the iterations with Jacobi by `gain`. */
function products(count: number, gain: number): PreconditionerKind['cost'] {
  return ({ productMs, jacobiIterations }) => ({
    setupMs: 0,
    applyMs: count * productMs,
    iterations: jacobiIterations / gain,
  });
}

function withoutFill({ rows, nnz, transferMs, jacobiIterations }: Workload): PreconditionerCost {
  const setupMs = msOf([0.5, NO_FILL.setup], nnz * (5 + nnz / Math.max(1, rows)));
  return { setupMs, applyMs: transferMs + msOf([0.01, NO_FILL.solve], nnz), iterations: jacobiIterations / 2.5 };
}

/** A graph with hubs coarsens badly. Roughness without symmetry comes from convection, which hurts the most. */
function ofMultigrid(workload: Workload): PreconditionerCost {
  const { nnz, costs, roughness, hasHubs, isOperator, isHermitian, isSplit } = workload;
  const [{ setup, cycle }, penalty] = [costs.multigrid, hasHubs ? 3 : 1];
  const growth = isHermitian ? Math.max(roughness ** 2, Math.min(roughness ** 4, MILD_GROWTH)) : roughness ** 4;
  const least = workload.lacksConstants ? workload.jacobiIterations / GAIN_WITHOUT_CONSTANTS : 0;
  const iterations = Math.max(least, MULTIGRID_ITERATIONS * growth * (isOperator ? 1 : 4));
  const setupMs = penalty * msOf(setup, nnz) + (isSplit ? EXCHANGES_MS : 0);
  return { setupMs, applyMs: penalty * msOf(cycle, nnz), iterations, isScalable: true };
}

function ofSchur({ rows, nnz, costs, hasHubs, isOperator, isHermitian, needsDefinite }: Workload): PreconditionerCost {
  const [{ setup, cycle }, penalty] = [costs.multigrid, hasHubs ? 3 : 1];
  const factor = (needsDefinite ? SCHUR.definite : 1) * (isHermitian ? 1 : SCHUR.convective) * (isOperator ? 1 : 4);
  return {
    setupMs:
      msOf(SCHUR.passes, nnz + SCHUR.entriesOfRow * rows) + penalty * (SCHUR.setups * msOf(setup, nnz) + setup[0]),
    applyMs: penalty * (SCHUR.cycles * msOf(cycle, nnz) + cycle[0]),
    iterations: factor * SCHUR.iterations,
    isScalable: true,
  };
}

function ofFactors({ factors, transferMs, isSplit, jacobiIterations }: Workload): PreconditionerCost {
  return {
    setupMs: factors.setupMs,
    applyMs: factors.solveMs + transferMs,
    iterations: isSplit ? jacobiIterations / 8 : 1,
    isScalable: !isSplit,
  };
}

function kind<Settings extends object>(row: PreconditionerKind<Settings>): PreconditionerKind {
  return row;
}

const hostFactors = () => import('./host-factors.js');

/** @internal */
export const PRECONDITIONERS: Record<PreconditionerSpec['type'], PreconditionerKind> = {
  none: {
    symmetry: 'definite',
    cost: products(0, 1),
    load: async () => ({ build: async ({ unit }) => ({ M: { weight: unit } }) }),
  },
  jacobi: { needsEntries: true, symmetry: 'definite', cost: products(0, 1), load: () => import('./jacobi.js') },
  'block-jacobi': kind<{ blockSize: number }>({
    needsEntries: true,
    symmetry: 'hermitian',
    settings: ['blockSize'],
    check: ({ blockSize }, A) => ({ blockSize: size('blockSize', blockSize ?? A.blockSize ?? 4, 1) }),
    cost: products(1, 1.3),
    load: () => import('./block-jacobi.js'),
  }),
  chebyshev: kind<{ degree: number }>({
    symmetry: 'hermitian',
    settings: ['degree'],
    check: ({ degree }) => ({ degree: atMost('degree', size('degree', degree ?? 3, 1), HIGHEST_DEGREE) }),
    cost: products(3, 2.7),
    load: () => import('./chebyshev.js'),
  }),
  amg: kind({
    needsEntries: true,
    symmetry: 'hermitian',
    suitsNegative: true,
    settings: ['blockSize', 'nearNullSpace', 'coordinates', 'dimensions'],
    check: checkMultigridSettings,
    cost: ofMultigrid,
    load: () => import('./amg.js'),
  }),
  schur: kind({
    needsEntries: true,
    symmetry: 'definite',
    isForSaddles: true,
    settings: ['constraints', 'approximation'],
    check: checkSchurSettings,
    cost: ofSchur,
    load: () => import('./schur/index.js'),
  }),
  ic0: {
    needsEntries: true,
    symmetry: 'hermitian',
    isOnHost: true,
    cost: withoutFill,
    load: async () => (await hostFactors()).ic0,
  },
  ilu0: { needsEntries: true, isOnHost: true, cost: withoutFill, load: async () => (await hostFactors()).ilu0 },
  lu: kind<{ dropTolerance: number; maxFill: number }>({
    needsEntries: true,
    isOnHost: true,
    prefersGmres: true,
    isExact: true,
    cost: ofFactors,
    settings: ['dropTolerance', 'maxFill'],
    check: ({ dropTolerance, maxFill }, { nnz = 0 }) => ({
      dropTolerance: finite('dropTolerance', dropTolerance ?? 0, 0),
      maxFill: finite(
        'maxFill',
        maxFill ?? Math.max(FILL.usual, dropTolerance ? 0 : FILL.exactEntries / Math.max(1, nnz)),
        1,
      ),
    }),
    load: async () => (await hostFactors()).lu,
  }),
  operator: { symmetry: 'hermitian', prefersGmres: true, cost: products(1, 1), load: () => import('./operator.js') },
};

/** @internal */
export const PRECONDITIONER_NAMES = Object.keys(PRECONDITIONERS).filter(
  (type) => type !== 'operator',
) as PreconditionerName[];

/** @internal Checks the settings, and fills in their defaults. */
export function specOf(type: PreconditionerName, A: Shape, rows: number, given: object = {}): PreconditionerSpec {
  const row = PRECONDITIONERS[type];
  checkOptions(given, row.settings ?? [], `the preconditioner ${type}`, ['type']);
  return { type, settings: row.check?.(given, A, rows) ?? {} };
}
