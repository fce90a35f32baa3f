/** Checks the arguments of `eigs`, and opens its device. It is loaded on first use. */
import type { Choice } from '../auto/report.js';
import { toCsrInTurns } from '../device/bands.js';
import { type Connection, Resource } from '../device/resource.js';
import { type BackendTraits, checkComputable, checkHoldable } from '../device/traits.js';
import { type EigenServices, findEigenpairs } from '../eigen/index.js';
import type { EigenSettings, Monitor } from '../eigen/problem.js';
import { checkOptions, finite, oneOf, show, size } from '../matrix/arguments.js';
import { distinctIndices } from '../matrix/check.js';
import { withType } from '../matrix/convert.js';
import { bytesOf, firstNotFinite, isComplex, isSingle, partsOf, type Values } from '../matrix/dtype.js';
import { notFinite, SparsolveError } from '../matrix/errors.js';
import { listOf, vectorOf } from '../matrix/vectors.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import { alsoChecking, type WorkContext } from '../runtime/context.js';
import { isHostMatrix, type Shape, type SystemMatrix, shapeOf } from '../system/shape.js';
import { SolverCall } from './call.js';
import { checkChoice } from './devices.js';
import type { EigsOptions, EigsResult } from './eigs-options.js';
import type { StopOptions } from './options.js';
import { checkPreconditioner, checkStops, checkSuits, checkSystemMatrix, mergeStops } from './settings.js';
import { devicesAround, ENTRIES_WORTH_A_GPU, withSharedDevice } from './shared.js';
import { createSolver } from './solve.js';

function checkWhich(which: EigsOptions['which'] = 'smallest'): Pick<EigenSettings, 'side' | 'near'> {
  if (which === 'smallest' || which === 'largest') return { side: which === 'smallest' ? 1 : -1, near: 0 };
  if (typeof which === 'object' && which !== null)
    return { side: 0, near: finite('which.near', checkOptions(which, ['near'], 'which').near) };
  throw new SparsolveError(
    'invalid-value',
    `which must be 'smallest', 'largest' or { near: a number }, not ${show(which)}`,
  );
}

function checkGuesses(given: EigsOptions['x0'], { rows, dtype }: Shape): Values[] {
  return (given == null ? [] : listOf('x0', given, dtype)).map((item, j) => {
    const x = vectorOf(`x0[${j}]`, item, dtype, rows);
    const row = firstNotFinite(x, partsOf(dtype));
    if (row >= 0) throw notFinite(`x0[${j}]`, row);
    return x;
  });
}

function checkSettings(A: Shape, options: EigsOptions): EigenSettings {
  const { k, which, fixed, x0, threads, method, rtol, maxIterations } = options;
  if (A.rows !== A.cols)
    throw new SparsolveError('invalid-size', `eigs needs a square A, but it is ${A.rows} by ${A.cols}`);
  const preconditioner = checkPreconditioner(options.preconditioner, A, A.rows);
  checkSuits(A, { preconditioner });
  return {
    k: size('k', k, 1),
    ...checkWhich(which ?? undefined),
    ...checkStops(A, { rtol, maxIterations }),
    fixed: fixed == null ? undefined : distinctIndices('fixed', fixed, A.rows),
    x0: checkGuesses(x0, A),
    preconditioner,
    method: method && oneOf('method', method, ['lanczos', 'lobpcg']),
    threads: threads === undefined ? undefined : size('threads', threads, 1),
  };
}

/** If either is complex, a real one on the host is made so. */
async function checkMass(A: SystemMatrix, given: SystemMatrix, context: WorkContext): Promise<SystemMatrix[]> {
  const M = await checkSystemMatrix(given, context, 'M');
  if (M.rows !== A.rows || M.cols !== A.cols) {
    throw new SparsolveError('invalid-size', `M is ${M.rows} by ${M.cols}, but A is ${A.rows} by ${A.cols}`);
  }
  const [real, complex] = isComplex(A.dtype) ? [M, A] : [A, M];
  if (M.dtype === A.dtype) return [A, M];
  if (isSingle(A.dtype) !== isSingle(M.dtype) || !isHostMatrix(real)) {
    throw new SparsolveError(
      'invalid-value',
      `M is ${M.dtype}, but A is ${A.dtype}: convert one with toCsr(matrix, { dtype })`,
    );
  }
  const widened = withType(await toCsrInTurns(real, context), complex.dtype);
  return real === A ? [widened, M] : [A, widened];
}

/** Runs `work` on the device of the first argument that has one, or else on a shared device. */
function onDevice<T>(
  given: readonly unknown[],
  A: SystemMatrix,
  settings: EigenSettings,
  options: EigsOptions,
  work: (main: Connection, isChosen: boolean) => Promise<T>,
): Promise<T> {
  const asked = checkChoice(options.backend ?? 'auto');
  const [resident, ...others] = given.filter((argument) => argument instanceof Resource);
  if (!resident) {
    const isOnHost = settings.preconditioner && PRECONDITIONERS[settings.preconditioner.type].isOnHost;
    // Each vector costs about as much as a solve.
    const worthAGpu = (shapeOf(A).nnz ?? 0) * Math.sqrt(settings.k) >= ENTRIES_WORTH_A_GPU && !isOnHost;
    return withSharedDevice(options, { worthAGpu, dtype: A.dtype }, ({ connection }) =>
      work(connection, asked === 'auto'),
    );
  }
  const { connection } = resident;
  if (others.some((other) => other.connection !== connection))
    throw new SparsolveError('invalid-value', 'A, M and the preconditioner must be on one device');
  if (asked === 'auto' || asked === connection.traits.name) return work(connection, false);
  throw new SparsolveError(
    'invalid-value',
    `backend is ${asked}, but the data is on a ${connection.traits.name} device`,
  );
}

/** The basis and the pairs that are made from it take at least twice k vectors. */
function checkRoom({ name, memoryBytes }: BackendTraits, { rows, dtype }: SystemMatrix, k: number): void {
  const bytes = 2 * k * rows * bytesOf(dtype);
  if (k > rows || bytes <= memoryBytes) return;
  const [needed, held] = [bytes, memoryBytes].map((count) => `${(count / 2 ** 30).toFixed(1)} GiB`);
  throw new SparsolveError(
    'out-of-memory',
    `k is ${k}, whose vectors need at least ${needed}, but ${name} holds ${held}`,
  );
}

function monitorOf(call: SolverCall, context: WorkContext): Monitor {
  let iterations = 0;
  return {
    context,
    get iterations(): number {
      return iterations;
    },
    // A call passes the names on to `onProgress`, and does not read them.
    begin: (method, preconditioner) => call.begin({ method: method as string, preconditioner } as Choice),
    step(residual): void {
      iterations++;
      call.onIteration?.(iterations, Math.min(residual, 1));
    },
  };
}

export async function callEigs(given: SystemMatrix, options: EigsOptions): Promise<EigsResult> {
  const { signal, preconditioner, threads } = options;
  const call = new SolverCall(mergeStops(options as StopOptions));
  const checked = await checkSystemMatrix(given, call);
  using _A = call.reading(checked);
  const [A, M] = options.M == null ? [checked, undefined] : await checkMass(checked, options.M, call);
  const settings = checkSettings(shapeOf(A), options);
  using _M = M instanceof Resource ? M.pin() : undefined;
  const context = M instanceof Resource ? alsoChecking(call, () => M.use('M')) : call;
  context.check();
  const resources = [A, M, ...Object.values(settings.preconditioner?.settings ?? {})];
  return await onDevice(resources, A, settings, options, async (main, isChosen) => {
    checkComputable(main.traits, 'eigensolvers', A.dtype);
    if (isHostMatrix(A)) checkHoldable(main.traits, A);
    checkRoom(main.traits, A, settings.k);
    const services: EigenServices = {
      devices: devicesAround(main, isChosen, threads),
      monitor: monitorOf(call.on(main), context),
      makeSolver: (K, rtol) => createSolver(K, { rtol, preconditioner, signal, threads }),
    };
    const outcome = await call.outcome(findEigenpairs(A, M, settings, services), false);
    return { ...outcome, converged: outcome.status === 'converged', iterations: services.monitor.iterations };
  });
}
