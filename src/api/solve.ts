import { AttemptLoop } from '../auto/attempts.js';
import { SMALL_ROWS, type SolverSettings } from '../auto/settings.js';
import { DeviceVector } from '../device/vector.js';
import { required } from '../matrix/arguments.js';
import { isComplex, type Values } from '../matrix/dtype.js';
import type { ResultValues, ValuesLike, VectorInput } from '../matrix/types.js';
import { vectorOf } from '../matrix/vectors.js';
import type { Tolerances } from '../solvers/convergence.js';
import { MatrixCopies } from '../system/copies.js';
import { isHostMatrix, type SystemMatrix, shapeOf } from '../system/shape.js';
import { SolverCall } from './call.js';
import { HOST } from './devices.js';
import { InputCopies } from './inputs.js';
import {
  OPTIONS,
  type SolveOptions,
  type SolveResult,
  type SolverOptions,
  type StopOptions,
  UNLISTED,
} from './options.js';
import { withDevices } from './placement.js';
import { checkSettings, checkStops, checkSystemMatrix, mergeStops } from './settings.js';
import type { Solver } from './solver.js';
import { SolverCore } from './solver-core.js';

/** A call whose arguments have been checked. */
interface Checked {
  readonly A: SystemMatrix;
  readonly b: Values | DeviceVector | undefined;
  readonly options: SolverOptions & SolveOptions;
  readonly settings: SolverSettings;
  readonly stops: StopOptions;
  readonly tolerances: Tolerances;
  readonly call: SolverCall;
  readonly began: number;
}

async function checkCall(
  given: SystemMatrix,
  options: SolverOptions & SolveOptions,
  rhs?: VectorInput | DeviceVector,
): Promise<Checked> {
  const began = performance.now();
  const stops = mergeStops(options);
  const call = new SolverCall(stops);
  const A = await checkSystemMatrix(given, call);
  const shape = shapeOf(A);
  const settings = checkSettings(
    shape,
    options.transpose && !options.method ? { ...options, method: 'direct' } : options,
  );
  const tolerances = checkStops(shape, stops);
  const b = rhs === undefined || rhs instanceof DeviceVector ? rhs : vectorOf('b', rhs, A.dtype, A.rows);
  return { A, b, options, settings, stops, tolerances, call, began };
}

/** The result for a real system of a few rows from host arrays, if the caller has left all choices to `auto`. */
async function ifSmall({
  A,
  b,
  options,
  settings,
  tolerances,
  call,
  began,
}: Checked): Promise<SolveResult | undefined> {
  if (A.rows > SMALL_ROWS || !isHostMatrix(A) || isComplex(A.dtype) || !ArrayBuffer.isView(b)) return undefined;
  const { method, preconditioner, leastSquares, ordering, fixed, nullSpace } = settings;
  const { backend = 'auto', x0, fixedValues, transpose, out } = options;
  const named =
    method ?? preconditioner ?? leastSquares ?? ordering ?? fixed ?? nullSpace ?? x0 ?? fixedValues ?? transpose;
  if (named != null || (backend !== 'auto' && backend !== HOST.name)) return undefined;
  if (out !== undefined && !ArrayBuffer.isView(out)) return undefined;
  const { smallSolve } = await import('./small-solve.js');
  return smallSolve(A, b, out, tolerances, call, performance.now() - began);
}

/** Takes a loop over that has just been set up. */
type Work<T> = (loop: AttemptLoop) => Promise<T>;

/** Sets up. `workFor` may first read A. */
async function withLoop<T>(
  { A, b, options, settings, call, began }: Checked,
  workFor: () => Work<T> | Promise<Work<T>>,
): Promise<T> {
  using _ = call.reading(A);
  call.check();
  const work = await workFor();
  const checkMs = performance.now() - began;
  return withDevices(A, b, settings, options, async (devices) => {
    const loop = await AttemptLoop.create(new MatrixCopies(A), devices, settings, call.on(devices.main));
    await call.listenerSettled().catch((error: unknown) => {
      loop.dispose();
      throw error;
    });
    loop.setupMs += checkMs;
    return work(loop);
  });
}

/** Uploads A and builds its preconditioner once, for many solves. */
export function createSolver<M extends SystemMatrix>(A: M, options?: SolverOptions): Promise<Solver<ValuesLike<M>>>;
export async function createSolver(given: SystemMatrix, options: SolverOptions = {}): Promise<Solver> {
  using copies = new InputCopies();
  const checked = await checkCall(given, copies.options(options, OPTIONS.createSolver, 'createSolver', UNLISTED));
  const { A, stops, call } = checked;
  return await withLoop(checked, async () => {
    const { loadForFrames, patternOfSystem, Solver } = await import('./solver.js');
    const [pattern] = await Promise.all([patternOfSystem(A, call), loadForFrames()]);
    return async (loop) => {
      loop.problem.A.releaseHostArrays();
      return new Solver(loop, stops, pattern);
    };
  });
}

/** Solves Ax = b. The arrays of A must stay as they are until the promise settles. */
export function solve<M extends SystemMatrix, B extends VectorInput>(
  A: M,
  b: B,
  options?: SolverOptions & SolveOptions<Values>,
): Promise<SolveResult<ResultValues<ValuesLike<M>, B>>>;
/** Solves Ax = b with b on a device, where x stays too. */
export function solve(
  A: SystemMatrix,
  b: DeviceVector,
  options?: SolverOptions & SolveOptions<DeviceVector>,
): Promise<SolveResult<DeviceVector>>;
export async function solve(
  A: SystemMatrix,
  b: VectorInput | DeviceVector,
  options: SolverOptions & SolveOptions = {},
): Promise<SolveResult<Values | DeviceVector>> {
  using copies = new InputCopies();
  const settings = copies.options(options, OPTIONS.solve, 'solve', UNLISTED);
  const checked = await checkCall(A, settings, copies.ofPassing(required('b', b)));
  const solveOnce: Work<SolveResult<Values | DeviceVector>> = async (loop) => {
    using solver = new SolverCore(loop, checked.stops);
    const result = await solver.solveOne(checked.b as Values | DeviceVector, settings);
    copies.recycle();
    return result;
  };
  return (
    (await ifSmall(checked)) ??
    (await withLoop({ ...checked, settings: { ...checked.settings, isUsedOnce: true } }, () => solveOnce))
  );
}
