/** Checks what a solver is asked to work on, and how. */
import type { SolverSettings } from '../auto/settings.js';
import { checkInTurns } from '../device/bands.js';
import { DeviceMatrix } from '../device/matrix.js';
import { checkMap, DeviceOperator, type HostOperator } from '../device/operator.js';
import { atMost, checkOptions, checkWatchers, finite, oneOf, required, size } from '../matrix/arguments.js';
import { isSingle } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { PRECONDITIONER_NAMES, PRECONDITIONERS, type PreconditionerSpec, specOf } from '../preconditioners/table.js';
import type { WorkContext } from '../runtime/context.js';
import type { Controls } from '../solvers/outcome.js';
import { METHOD_NAMES, METHODS, type MethodName } from '../solvers/table.js';
import { isHostMatrix, type Shape, type SystemMatrix } from '../system/shape.js';
import type { SolverOptions, StopOptions } from './options.js';

/** The host's share of a cycle of GMRES grows with the square of its length. */
const LONGEST_RESTART = 2000;

/** What takes a matrix that is not square, unless the caller names another method. */
const LEAST_SQUARES: MethodName = 'lsqr';

export async function checkSystemMatrix(given: SystemMatrix, context: WorkContext): Promise<SystemMatrix> {
  const A = required('A', given);
  if (!(A instanceof DeviceMatrix || A instanceof DeviceOperator))
    return isHostMatrix(A) ? checkInTurns('A', A, context) : checkMap('A', A);
  A.use('A');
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

function checkPreconditioner(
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

/** Throws unless what was named suits a matrix of this shape. */
export function checkSuits(
  A: Shape,
  { method, preconditioner }: Pick<SolverSettings, 'method' | 'preconditioner'>,
): void {
  const type = preconditioner?.type ?? 'none';
  if (A.nnz === undefined && PRECONDITIONERS[type].needsEntries) {
    throw new SparsolveError('invalid-value', `${type} needs the diagonal or other entries of A, but A is a function`);
  }
  if (!method) return;
  const { fitsLeastSquares, takesPreconditioner, needsHermitian } = METHODS[method];
  const shape = `${A.rows} by ${A.cols}`;
  if (!fitsLeastSquares && A.rows !== A.cols) {
    throw new SparsolveError('invalid-size', `${method} needs a square A, but it is ${shape}; use ${LEAST_SQUARES}`);
  }
  if (!takesPreconditioner && type !== 'none') {
    const which = A.rows === A.cols ? method : `A is ${shape}, not square, and ${method}`;
    throw new SparsolveError('not-implemented', `${which} takes no preconditioner, but ${type} was given`);
  }
  if (fitsLeastSquares && !A.hasAdjoint) {
    throw new SparsolveError('missing-argument', `A.applyAdjoint is missing, which ${method} needs`);
  }
  if (needsHermitian && !PRECONDITIONERS[type].symmetry) {
    throw new SparsolveError('invalid-value', `${method} needs a Hermitian preconditioner, which ${type} is not`);
  }
}

/** `rows` are those of this process. */
export function checkSettings(A: Shape, options: SolverOptions, rows = A.rows): SolverSettings {
  const named = oneOf('method', options.method ?? 'auto', ['auto', ...METHOD_NAMES]);
  const method = named !== 'auto' ? named : A.rows === A.cols ? undefined : LEAST_SQUARES;
  const preconditioner = checkPreconditioner(options.preconditioner, A, rows);
  checkSuits(A, { method, preconditioner });
  const restart = size('restart', options.restart ?? 30, 1);
  atMost('restart', Math.min(restart, A.rows), LONGEST_RESTART);
  const { onChip = true, stopOnUpdatedResidual = false } = options;
  return { method, preconditioner, restart, onChip, stopOnUpdatedResidual };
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
    rtol: finite('rtol', rtol ?? (isSingle(dtype) ? 1e-5 : 1e-8), 0),
    atol: finite('atol', atol ?? 0, 0),
    maxIterations: size('maxIterations', maxIterations ?? Math.min(Math.max(10 * rows, 1000), 100_000)),
  };
}
