/** The preconditioners: what each needs, its settings, and where its builder is. */
import { atMost, checkOptions, finite, size } from '../matrix/arguments.js';
import { checkMultigridSettings } from '../multigrid/settings.js';
import type { Shape } from '../system/shape.js';
import type { Builder } from './contract.js';

/** A built-in preconditioner. Later releases may add more. */
export type PreconditionerName = 'none' | 'jacobi' | 'block-jacobi' | 'chebyshev' | 'amg' | 'ic0' | 'ilu0' | 'lu';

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
  /** It also suits CG if the diagonal of A is negative. */
  readonly suitsNegative?: boolean;
  /** It is applied on the host, which costs a GPU two transfers. */
  readonly isOnHost?: boolean;
  /** It needs few iterations, or may vary between them, so `auto` gives it GMRES and not BiCGSTAB. */
  readonly prefersGmres?: boolean;
  /** The names of its settings. */
  readonly settings?: readonly string[];
  /** Fills in the defaults. `rows` are those of this process. */
  check?(given: Partial<Settings>, A: Shape, rows: number): Settings;
  load(): Promise<Builder<Settings>>;
}

/** A polynomial is unrolled. */
const HIGHEST_DEGREE = 100;

/** By default, factors hold this many times the entries of A; exact ones at least 5e7 entries, or about 600 MB. */
const FILL = { usual: 20, exactEntries: 5e7 };

/** @internal The cap on fill for exact factors of A. */
export function exactFill({ nnz = 0 }: Shape): number {
  return Math.max(FILL.usual, FILL.exactEntries / Math.max(1, nnz));
}

function kind<Settings extends object>(row: PreconditionerKind<Settings>): PreconditionerKind {
  return row;
}

const hostFactors = () => import('./host-factors.js');

/** @internal */
export const PRECONDITIONERS: Record<PreconditionerSpec['type'], PreconditionerKind> = {
  none: { symmetry: 'definite', load: async () => ({ build: async ({ unit }) => ({ M: { weight: unit } }) }) },
  jacobi: { needsEntries: true, symmetry: 'definite', load: () => import('./jacobi.js') },
  'block-jacobi': kind<{ blockSize: number }>({
    needsEntries: true,
    symmetry: 'hermitian',
    settings: ['blockSize'],
    check: ({ blockSize }, A) => ({ blockSize: size('blockSize', blockSize ?? A.blockSize ?? 4, 1) }),
    load: () => import('./block-jacobi.js'),
  }),
  chebyshev: kind<{ degree: number }>({
    symmetry: 'hermitian',
    settings: ['degree'],
    check: ({ degree }) => ({ degree: atMost('degree', size('degree', degree ?? 3, 1), HIGHEST_DEGREE) }),
    load: () => import('./chebyshev.js'),
  }),
  amg: kind({
    needsEntries: true,
    symmetry: 'hermitian',
    suitsNegative: true,
    settings: ['blockSize', 'nearNullSpace'],
    check: checkMultigridSettings,
    load: () => import('./amg.js'),
  }),
  ic0: { needsEntries: true, symmetry: 'hermitian', isOnHost: true, load: async () => (await hostFactors()).ic0 },
  ilu0: { needsEntries: true, isOnHost: true, load: async () => (await hostFactors()).ilu0 },
  lu: kind<{ dropTolerance: number; maxFill: number }>({
    needsEntries: true,
    isOnHost: true,
    prefersGmres: true,
    settings: ['dropTolerance', 'maxFill'],
    check: ({ dropTolerance, maxFill }, A) => ({
      dropTolerance: finite('dropTolerance', dropTolerance ?? 0, 0),
      maxFill: finite('maxFill', maxFill ?? (dropTolerance === 0 ? exactFill(A) : FILL.usual), 1),
    }),
    load: async () => (await hostFactors()).lu,
  }),
  operator: { symmetry: 'hermitian', prefersGmres: true, load: () => import('./operator.js') },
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
