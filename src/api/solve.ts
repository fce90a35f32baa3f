import { AttemptLoop } from '../auto/attempts.js';
import { DeviceVector } from '../device/vector.js';
import { asVector, required } from '../matrix/arguments.js';
import type { Values } from '../matrix/dtype.js';
import type { Numbers } from '../matrix/types.js';
import { MatrixCopies } from '../system/copies.js';
import { type SystemMatrix, shapeOf } from '../system/shape.js';
import { SolverCall } from './call.js';
import { InputCopies } from './inputs.js';
import { OPTIONS, type SolveOptions, type SolveResult, type SolverOptions, UNLISTED } from './options.js';
import { withDevices } from './placement.js';
import { checkSettings, checkStops, checkSystemMatrix, mergeStops } from './settings.js';
import { patternOfSystem, Solver } from './solver.js';

/** Runs `work` with a new solver, which outlives the call unless there is a `b`. */
async function withSolver<T>(
  given: SystemMatrix,
  options: SolverOptions & SolveOptions,
  b: Numbers | DeviceVector | undefined,
  work: (solver: Solver) => Promise<T>,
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
  if (b !== undefined && !(b instanceof DeviceVector)) asVector('b', b, A.dtype, A.rows);
  call.check();
  const pattern = b === undefined ? await patternOfSystem(A, call) : undefined;
  const checkMs = performance.now() - began;
  return withDevices(A, b, settings, options, async (devices) => {
    const loop = await AttemptLoop.create(new MatrixCopies(A), devices, settings, call.on(devices.main));
    await call.listenerSettled().catch((error: unknown) => {
      loop.dispose();
      throw error;
    });
    loop.setupMs += checkMs;
    if (b === undefined) loop.problem.A.releaseHostArrays();
    return work(new Solver(loop, stops, pattern));
  });
}

/** Uploads A and builds its preconditioner once, for many solves. */
export async function createSolver(A: SystemMatrix, options: SolverOptions = {}): Promise<Solver> {
  using copies = new InputCopies();
  return await withSolver(
    A,
    copies.options(options, OPTIONS.createSolver, 'createSolver', UNLISTED),
    undefined,
    async (solver) => solver,
  );
}

/** Solves Ax = b. The arrays of A must stay as they are until the promise settles. */
export function solve(
  A: SystemMatrix,
  b: Numbers,
  options?: SolverOptions & SolveOptions<Values>,
): Promise<SolveResult>;
/** Solves Ax = b with b on a device, where x stays too. */
export function solve(
  A: SystemMatrix,
  b: DeviceVector,
  options?: SolverOptions & SolveOptions<DeviceVector>,
): Promise<SolveResult<DeviceVector>>;
export async function solve(
  A: SystemMatrix,
  b: Numbers | DeviceVector,
  options: SolverOptions & SolveOptions = {},
): Promise<SolveResult<Values | DeviceVector>> {
  using copies = new InputCopies();
  const settings = copies.options(options, OPTIONS.solve, 'solve', UNLISTED);
  const rhs = copies.of(required('b', b));
  return await withSolver(A, settings, rhs, async (created) => {
    using solver = created;
    // The overloads differ only in which kinds of b and out go together, and the solver checks that.
    const { x0, out, fixedValues, transpose } = settings;
    return await solver.solve(rhs as Numbers, { x0, out: out as Values, fixedValues, transpose });
  });
}
