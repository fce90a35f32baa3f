/** Checks what a solver is asked to work on, and how. */

import { checkInTurns } from '../device/bands.js';
import { DeviceMatrix } from '../device/matrix.js';
import { checkMap, DeviceOperator, type HostOperator } from '../device/operator.js';
import { Resource } from '../device/resource.js';
import { finite, oneOf, required, size } from '../matrix/arguments.js';
import { isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import type { Matrix, Numbers } from '../matrix/types.js';
import type { MultigridSettings } from '../multigrid/index.js';
import { MOST_MODES, packModes } from '../multigrid/modes.js';
import type { WorkContext } from '../runtime/context.js';
import { METHODS, type MethodName, PRECONDITIONERS } from './names.js';
import type { SolverOptions, SystemMatrix } from './options.js';

/** A preconditioner with all its settings. */
export type Recipe =
  | { readonly type: 'none' | 'jacobi' | 'ic0' | 'ilu0' }
  | { readonly type: 'block-jacobi'; readonly blockSize: number | undefined }
  | { readonly type: 'chebyshev'; readonly degree: number }
  | ({ readonly type: 'amg' } & MultigridSettings)
  | { readonly type: 'lu'; readonly dropTolerance: number; readonly maxFill: number }
  | { readonly type: 'operator'; readonly operator: HostOperator | DeviceOperator };

/** What the caller asked for. Whatever is absent is left to `auto`. */
export interface Wishes {
  readonly method?: MethodName;
  readonly recipe?: Recipe;
  readonly restart: number;
  readonly onChip: boolean;
  /** The solver outlives the call that makes it. */
  readonly mayUpdate?: boolean;
}

export const DEFAULT_LU = { type: 'lu', dropTolerance: 0, maxFill: 20 } as const;

/** The host's share of a cycle of GMRES grows with the square of its length, and a polynomial is unrolled. */
const LONGEST_RESTART = 2000;
const HIGHEST_DEGREE = 100;

export function isHostMatrix(A: SystemMatrix): A is Matrix {
  return !(A instanceof Resource) && !(typeof A === 'object' && 'apply' in A);
}

function isOperator(A: SystemMatrix): A is HostOperator | DeviceOperator {
  return !isHostMatrix(A) && !(A instanceof DeviceMatrix);
}

export async function checkSystemMatrix(given: SystemMatrix, context: WorkContext): Promise<SystemMatrix> {
  const A = required('A', given);
  if (!(A instanceof DeviceMatrix || A instanceof DeviceOperator))
    return isHostMatrix(A) ? checkInTurns('A', A, context) : checkMap('A', A);
  A.use('A');
  return A;
}

function atMost(name: string, value: number, limit: number): number {
  if (value > limit) throw new SparsolveError('too-large', `${name} is ${value}; the limit is ${limit}`);
  return value;
}

function checkOperator(given: HostOperator | DeviceOperator, A: SystemMatrix): Recipe {
  const M = given instanceof DeviceOperator ? given : checkMap('preconditioner', given);
  if (M.rows !== A.rows || M.cols !== A.rows) {
    throw new SparsolveError('invalid-size', `preconditioner is ${M.rows} by ${M.cols}, but A has ${A.rows} rows`);
  }
  if (M.dtype === A.dtype) return { type: 'operator', operator: M };
  throw new SparsolveError('invalid-value', `preconditioner is ${M.dtype}, but A is ${A.dtype}`);
}

/** Larger blocks of a BSR matrix are a way to store it, and not the unknowns of a node. */
const LARGEST_NODE = 8;

/** For a matrix, not a function. */
export function multigridRecipe(A: SystemMatrix, given?: number, nearNullSpace?: readonly Numbers[]): Recipe {
  if (isComplex(A.dtype)) throw new SparsolveError('not-implemented', `amg needs a real matrix, but A is ${A.dtype}`);
  const stored = ('blockSize' in A && A.blockSize) || 1;
  const blockSize = atMost(
    'blockSize',
    size('blockSize', given ?? (stored <= LARGEST_NODE ? stored : 1), 1),
    MOST_MODES,
  );
  if (A.rows % blockSize !== 0) {
    throw new SparsolveError(
      'invalid-size',
      `blockSize is ${blockSize}, which does not divide the ${A.rows} rows of A`,
    );
  }
  return {
    type: 'amg',
    blockSize,
    modes: nearNullSpace == null ? undefined : packModes(nearNullSpace, A.rows, A.dtype),
  };
}

interface Settings {
  readonly type?: unknown;
  readonly blockSize?: number;
  readonly nearNullSpace?: readonly Numbers[];
  readonly degree?: number;
  readonly dropTolerance?: number;
  readonly maxFill?: number;
}

function checkRecipe(given: SolverOptions['preconditioner'] = 'auto', A: SystemMatrix): Recipe | undefined {
  if (typeof given === 'object' && given !== null && !('type' in given)) return checkOperator(given, A);
  const settings: Settings = typeof given === 'object' && given !== null ? given : { type: given };
  const type = oneOf('preconditioner', settings.type, ['auto', ...PRECONDITIONERS]);
  if (isOperator(A) && type !== 'auto' && type !== 'none' && type !== 'chebyshev') {
    throw new SparsolveError('invalid-value', `${type} needs the diagonal or other entries of A, but A is a function`);
  }
  switch (type) {
    case 'auto':
      return undefined;
    case 'block-jacobi':
      return {
        type,
        blockSize: settings.blockSize === undefined ? undefined : size('blockSize', settings.blockSize, 1),
      };
    case 'chebyshev':
      return { type, degree: atMost('degree', size('degree', settings.degree ?? 3, 1), HIGHEST_DEGREE) };
    case 'amg':
      return multigridRecipe(A, settings.blockSize, settings.nearNullSpace);
    case 'lu': {
      const { dropTolerance = DEFAULT_LU.dropTolerance } = settings;
      // Whoever asks for exact factors, and sets no cap, means them.
      const { maxFill = settings.dropTolerance === 0 ? exactFill(A) : DEFAULT_LU.maxFill } = settings;
      return { type, dropTolerance: finite('dropTolerance', dropTolerance, 0), maxFill: finite('maxFill', maxFill, 1) };
    }
    default:
      return { type };
  }
}

/** Exact factors may have this many entries, which take about 600 MB. */
const EXACT_ENTRIES = 5e7;

/** The cap on fill for exact factors of A. */
export function exactFill(A: SystemMatrix): number {
  const entries = A instanceof DeviceMatrix ? A.nnz : isHostMatrix(A) ? entriesOf(A) : 0;
  return Math.max(DEFAULT_LU.maxFill, EXACT_ENTRIES / Math.max(1, entries));
}

export function isHermitianRecipe({ type }: Recipe): boolean {
  return type !== 'ilu0' && type !== 'lu';
}

function checkLeastSquares(A: SystemMatrix, recipe: Recipe | undefined): void {
  if (recipe && recipe.type !== 'none') {
    const which = A.rows === A.cols ? 'lsqr' : `A is ${A.rows} by ${A.cols}, not square, and lsqr`;
    throw new SparsolveError('not-implemented', `${which} takes no preconditioner, but ${recipe.type} was given`);
  }
  if (isOperator(A) && !(A instanceof DeviceOperator ? A.map : A).applyAdjoint) {
    throw new SparsolveError('missing-argument', 'A.applyAdjoint is missing, which lsqr needs');
  }
}

/** Takes a checked A. */
export function checkWishes(A: SystemMatrix, options: SolverOptions): Wishes {
  const named = oneOf('method', options.method ?? 'auto', ['auto', ...METHODS]);
  const method = named !== 'auto' ? named : A.rows === A.cols ? undefined : 'lsqr';
  const recipe = checkRecipe(options.preconditioner, A);
  if (method === 'lsqr') checkLeastSquares(A, recipe);
  else if (A.rows !== A.cols) {
    throw new SparsolveError('invalid-size', `${method} needs a square A, but it is ${A.rows} by ${A.cols}; use lsqr`);
  } else if ((method === 'cg' || method === 'minres') && recipe && !isHermitianRecipe(recipe)) {
    throw new SparsolveError(
      'invalid-value',
      `${method} needs a Hermitian preconditioner, which ${recipe.type} is not`,
    );
  }
  const restart = size('restart', options.restart ?? 30, 1);
  atMost('restart', Math.min(restart, A.rows), LONGEST_RESTART);
  return { method, recipe, restart, onChip: options.onChip ?? true };
}
