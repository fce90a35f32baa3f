import { AttemptLoop, firstChoice } from '../auto/attempts.js';
import type { Choice } from '../auto/report.js';
import type { SolverSettings } from '../auto/settings.js';
import { type Connection, Resource } from '../device/resource.js';
import { checkComputable, checkHoldable } from '../device/traits.js';
import { DeviceVector } from '../device/vector.js';
import { asVector, required } from '../matrix/arguments.js';
import { isComplex, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Numbers } from '../matrix/types.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import { UNWATCHED } from '../runtime/context.js';
import type { Devices } from '../solvers/prepared.js';
import { METHODS } from '../solvers/table.js';
import { MatrixCopies } from '../system/copies.js';
import { isHostMatrix, type SystemMatrix, shapeOf } from '../system/shape.js';
import { SolverCall } from './call.js';
import { checkChoice } from './devices.js';
import { InputCopies } from './inputs.js';
import { OPTIONS, type SolveOptions, type SolveResult, type SolverOptions, UNLISTED } from './options.js';
import { checkSettings, checkStops, checkSystemMatrix, mergeStops } from './settings.js';
import { devicesAround, ENTRIES_WORTH_A_GPU, withSharedDevice } from './shared.js';
import { patternOfSystem, Solver } from './solver.js';

/** Runs `work` on the device of the first argument that has one, or else on a shared device. */
async function withDevices<T>(
  A: SystemMatrix,
  b: Numbers | DeviceVector | undefined,
  { method, preconditioner }: SolverSettings,
  options: SolverOptions,
  work: (devices: Devices) => Promise<T>,
): Promise<T> {
  const asked = checkChoice(options.backend ?? 'auto');
  const given = [A, ...Object.values(preconditioner?.settings ?? {}), b];
  const resident = given.find((argument) => argument instanceof Resource);
  const start = (main: Connection): Promise<T> => {
    if (resident) checkComputable(main.traits, 'data on the device', A.dtype);
    else if (isComplex(A.dtype)) checkComputable(main.traits, 'solvers', A.dtype);
    if (isHostMatrix(A)) checkHoldable(main.traits, A);
    return work(devicesAround(main, asked === 'auto' && !resident, options.threads));
  };
  if (resident) {
    const { name } = resident.connection.backend.traits;
    if (asked === 'auto' || asked === name) return start(resident.connection);
    throw new SparsolveError('invalid-value', `backend is ${asked}, but the data is on a ${name} device`);
  }
  const isOnHost = preconditioner && PRECONDITIONERS[preconditioner.type].isOnHost;
  const worthAGpu = (shapeOf(A).nnz ?? 0) >= ENTRIES_WORTH_A_GPU && !isOnHost;
  // Corrections in single precision cannot make Aᴴr as small as least squares in double precision needs.
  const isRefinable = A.dtype === 'f64' && !(method && METHODS[method].fitsLeastSquares);
  return withSharedDevice(options, { worthAGpu, dtype: isRefinable ? 'f32' : A.dtype }, (device) =>
    start(device.connection),
  );
}

/** Runs `work` with a new solver, which outlives the call unless there is a `b`. */
async function withSolver<T>(
  given: SystemMatrix,
  options: SolverOptions,
  b: Numbers | DeviceVector | undefined,
  work: (solver: Solver) => Promise<T>,
): Promise<T> {
  const began = performance.now();
  const stops = mergeStops(options);
  const call = new SolverCall(stops);
  const A = await checkSystemMatrix(given, call);
  const shape = shapeOf(A);
  const settings = checkSettings(shape, options);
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

/** What a solve with these options would start with. */
export async function plannedChoice(given: SystemMatrix, options: SolverOptions = {}): Promise<Choice> {
  const A = await checkSystemMatrix(given, UNWATCHED);
  const settings = checkSettings(shapeOf(A), options);
  return withDevices(A, undefined, settings, options, async (devices) => {
    const copies = new MatrixCopies(A);
    return firstChoice(copies, devices, settings, UNWATCHED).finally(() => copies.dispose());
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
    return await solver.solve(rhs as Numbers, { x0: settings.x0, out: settings.out as Values });
  });
}
