import { AttemptLoop } from '../auto/attempts.js';
import { DeviceVector } from '../device/vector.js';
import { required } from '../matrix/arguments.js';
import type { Values } from '../matrix/dtype.js';
import type { ResultValues, ValuesLike, VectorInput } from '../matrix/types.js';
import { vectorOf } from '../matrix/vectors.js';
import { MatrixCopies } from '../system/copies.js';
import { type SystemMatrix, shapeOf } from '../system/shape.js';
import { SolverCall } from './call.js';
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

/** Takes a loop over that has just been set up. */
type Work<T> = (loop: AttemptLoop, stops: StopOptions) => Promise<T>;

/** Checks the arguments and sets up. `workFor` may first read the checked A. */
async function withLoop<T>(
  given: SystemMatrix,
  options: SolverOptions & SolveOptions,
  b: VectorInput | DeviceVector | undefined,
  workFor: (A: SystemMatrix, call: SolverCall) => Work<T> | Promise<Work<T>>,
): Promise<T> {
  const began = performance.now();
  const stops = mergeStops(options);
  const call = new SolverCall(stops);
  const A = await checkSystemMatrix(given, call);
  using _ = call.reading(A);
  const shape = shapeOf(A);
  const settings = checkSettings(
    shape,
    options.transpose && !options.method ? { ...options, method: 'direct' } : options,
  );
  checkStops(shape, stops);
  if (b !== undefined && !(b instanceof DeviceVector)) vectorOf('b', b, A.dtype, A.rows);
  call.check();
  const work = await workFor(A, call);
  const checkMs = performance.now() - began;
  return withDevices(A, b, settings, options, async (devices) => {
    const loop = await AttemptLoop.create(new MatrixCopies(A), devices, settings, call.on(devices.main));
    await call.listenerSettled().catch((error: unknown) => {
      loop.dispose();
      throw error;
    });
    loop.setupMs += checkMs;
    return work(loop, stops);
  });
}

/** Uploads A and builds its preconditioner once, for many solves. */
export function createSolver<M extends SystemMatrix>(A: M, options?: SolverOptions): Promise<Solver<ValuesLike<M>>>;
export async function createSolver(given: SystemMatrix, options: SolverOptions = {}): Promise<Solver> {
  using copies = new InputCopies();
  const settings = copies.options(options, OPTIONS.createSolver, 'createSolver', UNLISTED);
  return await withLoop(given, settings, undefined, async (A, call) => {
    const { loadForFrames, patternOfSystem, Solver } = await import('./solver.js');
    const [pattern] = await Promise.all([patternOfSystem(A, call), loadForFrames()]);
    return async (loop, stops) => {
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
  const rhs = copies.of(required('b', b));
  return await withLoop(A, settings, rhs, () => async (loop, stops) => {
    using solver = new SolverCore(loop, stops);
    return await solver.solveOne(rhs, settings);
  });
}
