/** Checks what a solver is asked to work on, and how. */

import type { SolverSettings } from '../auto/settings.js';
import { checkInTurns } from '../device/bands.js';
import { DeviceMatrix } from '../device/matrix.js';
import { checkMap, DeviceOperator, type HostOperator } from '../device/operator.js';
import {
  asVector,
  atMost,
  checkOptions,
  checkWatchers,
  copyValues,
  finite,
  oneOf,
  required,
  sameLength,
  show,
  size,
} from '../matrix/arguments.js';
import { distinctIndices } from '../matrix/check.js';
import { defaultRtol, firstNotFinite, isComplex, partsOf } from '../matrix/dtype.js';
import { notFinite, SparsolveError } from '../matrix/errors.js';
import { listOf, numbersOf, realColumns, realNumbersOf } from '../matrix/vectors.js';
import { PRECONDITIONER_NAMES, PRECONDITIONERS, type PreconditionerSpec, specOf } from '../preconditioners/table.js';
import type { WorkContext } from '../runtime/context.js';
import type { Controls } from '../solvers/outcome.js';
import { METHOD_NAMES, METHODS, type MethodKind, ORDERINGS } from '../solvers/table.js';
import { isHostMatrix, type Shape, type SystemMatrix } from '../system/shape.js';
import type { SolverOptions, StopOptions } from './options.js';

/** The host's share of a cycle of GMRES grows with the square of its length. */
const LONGEST_RESTART = 2000;

export async function checkSystemMatrix(given: SystemMatrix, context: WorkContext, name = 'A'): Promise<SystemMatrix> {
  const A = required(name, given);
  if (!(A instanceof DeviceMatrix || A instanceof DeviceOperator))
    return isHostMatrix(A) ? checkInTurns(name, A, context) : checkMap(name, A);
  A.use(name);
  return A;
}

function checkOperator(given: HostOperator | DeviceOperator, { dtype }: Shape, rows: number): PreconditionerSpec {
  const M = given instanceof DeviceOperator ? given : checkMap('preconditioner', given);
  if (M.rows !== rows || M.cols !== rows) {
    throw new SparsolveError('invalid-size', `preconditioner is ${M.rows} by ${M.cols}, but A has ${rows} rows`);
  }
  if (M.dtype === dtype) return { type: 'operator', settings: { operator: M } };
  throw new SparsolveError('invalid-value', `preconditioner is ${M.dtype}, but A is ${dtype}`);
}

export function checkPreconditioner(
  given: SolverOptions['preconditioner'],
  A: Shape,
  rows: number,
): PreconditionerSpec | undefined {
  if (typeof given === 'object' && given !== null && !('type' in given)) return checkOperator(given, A, rows);
  const settings = typeof given === 'object' && given !== null ? given : { type: given === undefined ? 'auto' : given };
  const type = oneOf('preconditioner', settings.type, ['auto', ...PRECONDITIONER_NAMES]);
  if (type !== 'auto') return specOf(type, A, rows, settings);
  checkOptions(settings, [], 'the preconditioner auto', ['type']);
  return undefined;
}

/** The methods with a property, as a message lists them. */
function methodsWith(has: (kind: MethodKind) => unknown): string {
  return METHOD_NAMES.filter((name) => has(METHODS[name])).join(' or ');
}

function checkLeastSquares(A: Shape, { method, preconditioner }: Named): void {
  const why = A.rows === A.cols ? undefined : `A is ${A.rows} by ${A.cols}, not square`;
  if (method && !METHODS[method].leastSquares) {
    const instead = `use ${methodsWith(({ leastSquares }) => leastSquares)}`;
    if (why)
      throw new SparsolveError(
        'invalid-size',
        `${method} needs a square A, but it is ${A.rows} by ${A.cols}; ${instead}`,
      );
    throw new SparsolveError(
      'invalid-value',
      `damp asks for least squares, which ${method} does not solve; ${instead}`,
    );
  }
  const fitter = method ?? methodsWith(({ leastSquares }) => leastSquares === 'only');
  if (preconditioner && preconditioner.type !== 'none') {
    const cause = `${why ? `${why}, and ` : ''}${fitter} takes no preconditioner`;
    throw new SparsolveError('not-implemented', `${cause}, but ${preconditioner.type} was given`);
  }
  if (!A.hasAdjoint) throw new SparsolveError('missing-argument', `A.applyAdjoint is missing, which ${fitter} needs`);
}

type Named = Pick<SolverSettings, 'method' | 'preconditioner' | 'leastSquares'>;

/** Throws unless what was named suits a matrix of this shape. */
export function checkSuits(A: Shape, named: Named): void {
  const [{ method }, type] = [named, named.preconditioner?.type ?? 'none'];
  const needsEntries = PRECONDITIONERS[type].needsEntries ? type : method && !METHODS[method].iteration && method;
  if (A.nnz === undefined && needsEntries) {
    throw new SparsolveError(
      'invalid-value',
      `${needsEntries} needs the diagonal or other entries of A, but A is a function`,
    );
  }
  if (named.leastSquares) checkLeastSquares(A, named);
  if (!method) return;
  if (!METHODS[method].takesPreconditioner && type !== 'none') {
    throw new SparsolveError('not-implemented', `${method} takes no preconditioner, but ${type} was given`);
  }
  if (PRECONDITIONERS[type].isForSaddles && METHODS[method].needsPositive) {
    throw new SparsolveError(
      'invalid-value',
      `${type} is for saddle points, which ${method} does not solve; use gmres or minres`,
    );
  }
  if (METHODS[method].needsHermitian && !PRECONDITIONERS[type].symmetry) {
    throw new SparsolveError('invalid-value', `${method} needs a Hermitian preconditioner, which ${type} is not`);
  }
}

function checkOrdering(
  { ordering }: SolverOptions,
  A: Shape,
  { method, leastSquares }: Named,
): SolverSettings['ordering'] {
  if (ordering == null || ordering === 'auto') return undefined;
  if (method && !METHODS[method].settings?.includes('ordering')) {
    throw new SparsolveError('invalid-value', `ordering is for the direct methods, but method is ${method}`);
  }
  if (typeof ordering !== 'object') return oneOf('ordering', ordering, ORDERINGS);
  if (leastSquares)
    throw new SparsolveError('not-implemented', 'for least squares, ordering must be a name and not a list');
  sameLength('ordering', ordering.length, A.rows, 'one for each row of A');
  return distinctIndices('ordering', ordering, A.rows);
}

function checkNullSpace(given: SolverOptions['nullSpace'], { rows, dtype }: Shape): SolverSettings['nullSpace'] {
  if (given == null || given === 'constant') return given ?? undefined;
  if (typeof given !== 'object') {
    throw new SparsolveError(
      'invalid-value',
      `nullSpace must be 'constant' or an array of vectors, not ${show(given)}`,
    );
  }
  return listOf('nullSpace', isComplex(dtype) ? given : realColumns('nullSpace', given)).map((vector, c) => {
    const name = `nullSpace[${c}]`;
    const values = copyValues(name, (isComplex(dtype) ? numbersOf : realNumbersOf)(name, vector), dtype);
    const row = firstNotFinite(asVector(name, values, dtype, rows), partsOf(dtype));
    if (row >= 0) throw notFinite(name, row);
    return values;
  });
}

/** `rows` are those of this process. */
export function checkSettings(A: Shape, options: SolverOptions, rows = A.rows): SolverSettings {
  const given = oneOf('method', options.method ?? 'auto', ['auto', ...METHOD_NAMES]);
  const method = given === 'auto' ? undefined : given;
  const isFit = A.rows !== A.cols || options.damp != null || (method && METHODS[method].leastSquares === 'only');
  const leastSquares = isFit ? { damp: finite('damp', options.damp ?? 0, 0) } : undefined;
  const named = { method, preconditioner: checkPreconditioner(options.preconditioner, A, rows), leastSquares };
  checkSuits(A, named);
  const restart = options.restart == null ? undefined : size('restart', options.restart, 1);
  atMost('restart', Math.min(restart ?? 0, A.rows), LONGEST_RESTART);
  for (const name of ['fixed', 'nullSpace'] as const) {
    if (options[name] == null || A.rows === A.cols) continue;
    throw new SparsolveError('invalid-size', `${name} needs a square A, but it is ${A.rows} by ${A.cols}`);
  }
  const { onChip = true, stopOnUpdatedResidual = false, threads } = options;
  return {
    ...named,
    restart,
    ordering: checkOrdering(options, A, named),
    threads: threads === undefined ? undefined : size('threads', threads, 1),
    expectedSolves: size('expectedSolves', options.expectedSolves ?? 1, 1),
    fixed: options.fixed == null ? undefined : distinctIndices('fixed', options.fixed, A.rows),
    nullSpace: checkNullSpace(options.nullSpace, A),
    seeksNullSpace: !method,
    onChip,
    stopOnUpdatedResidual,
  };
}

/** The stop options that are set, each taken from the first of the sources that has it. */
export function mergeStops(given: StopOptions, defaults: StopOptions = {}): StopOptions {
  const { signal, onProgress } = checkWatchers(given);
  return {
    rtol: given.rtol ?? defaults.rtol,
    atol: given.atol ?? defaults.atol,
    maxIterations: given.maxIterations ?? defaults.maxIterations,
    signal: signal ?? defaults.signal,
    onProgress: onProgress ?? defaults.onProgress,
  };
}

export function checkStops(
  { rows, dtype }: Pick<Shape, 'rows' | 'dtype'>,
  { rtol, atol, maxIterations }: StopOptions,
): Pick<Controls, 'rtol' | 'atol' | 'maxIterations'> {
  return {
    rtol: finite('rtol', rtol ?? defaultRtol(dtype), 0),
    atol: finite('atol', atol ?? 0, 0),
    maxIterations: size('maxIterations', maxIterations ?? Math.min(Math.max(10 * rows, 1000), 100_000)),
  };
}
