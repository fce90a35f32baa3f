import { type Connection, Resource } from '../device/resource.js';
import { DeviceVector } from '../device/vector.js';
import { checkComputable } from '../device/webgpu.js';
import { asVector, checkWatchers } from '../matrix/arguments.js';
import { isComplex, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import type { Numbers } from '../matrix/types.js';
import { alsoChecking, UNWATCHED } from '../runtime/context.js';
import type { Place } from './copies.js';
import { checkChoice } from './devices.js';
import { Ladder } from './ladder.js';
import type { SolveOptions, SolveResult, SolverOptions, SystemMatrix } from './options.js';
import { checkSystemMatrix, checkWishes, isHostMatrix } from './problem.js';
import { isFactored } from './setup.js';
import { ENTRIES_WORTH_A_GPU, sharedDevice, withSharedDevice } from './shared.js';
import { checkStops, Solver } from './solver.js';

/** A solver keeps this function, so it is made where it cannot keep the caller's arrays alive. */
function sharedCpu(threads: number | undefined): () => Promise<Connection> {
  return async () => (await sharedDevice({ threads }, false)).connection;
}

/** Runs `work` with a new solver: on the device of the first argument that has one, or else on a shared device. */
async function withSolver<T>(
  given: SystemMatrix,
  options: SolverOptions,
  b: Numbers | DeviceVector | undefined,
  work: (solver: Solver) => Promise<T>,
): Promise<T> {
  const began = performance.now();
  const { signal } = checkWatchers(options);
  const context = alsoChecking(UNWATCHED, () => signal?.throwIfAborted());
  const A = await checkSystemMatrix(given, context);
  const wishes = { ...checkWishes(A, options), mayUpdate: b === undefined };
  checkStops(A, options);
  if (b !== undefined && !(b instanceof DeviceVector)) asVector('b', b, A.dtype, A.rows);
  context.check();
  const checkMs = performance.now() - began;
  const start = async (place: Place): Promise<T> => {
    if (isComplex(A.dtype)) checkComputable(place.connection.backend, 'solvers', A.dtype);
    const ladder = await Ladder.build(place, A, wishes, context);
    ladder.setupMs += checkMs;
    return work(new Solver(ladder, options));
  };

  const { recipe } = wishes;
  const asked = checkChoice(options.backend ?? 'auto');
  const resident = [A, recipe?.type === 'operator' && recipe.operator, b].find(
    (argument) => argument instanceof Resource,
  );
  const cpu = sharedCpu(options.threads);
  const placeOn = (connection: Connection, mayMove: boolean): Place => ({
    connection,
    cpu: mayMove && connection.backend.name !== 'cpu' ? cpu : undefined,
    judge: connection.backend.name === 'webgpu' ? cpu : undefined,
    delaysJudge: options.stopOnUpdatedResidual,
  });
  if (!resident) {
    const worthAGpu = isHostMatrix(A) && entriesOf(A) >= ENTRIES_WORTH_A_GPU && !(recipe && isFactored(recipe));
    // Corrections in single precision cannot make Aᴴr as small as least squares in double precision needs.
    const suitsWebGpu = A.dtype === 'f32' || (A.dtype === 'f64' && wishes.method !== 'lsqr');
    return withSharedDevice(options, { worthAGpu, suitsWebGpu }, ({ connection }) =>
      start(placeOn(connection, asked === 'auto')),
    );
  }
  const { backend } = resident.connection;
  const { name } = backend;
  checkComputable(backend, 'data on the device', A.dtype);
  if (asked === 'auto' || asked === name) return start(placeOn(resident.connection, false));
  throw new SparsolveError('invalid-value', `backend is ${asked}, but the data is on a ${name} device`);
}

/** Uploads A and builds its preconditioner once, for many solves. */
export function createSolver(A: SystemMatrix, options: SolverOptions = {}): Promise<Solver> {
  return withSolver(A, options, undefined, async (solver) => solver);
}

/** Solves Ax = b. The arrays must stay as they are until the promise settles. */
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
export function solve(
  A: SystemMatrix,
  b: Numbers | DeviceVector,
  options: SolverOptions & SolveOptions = {},
): Promise<SolveResult<Values | DeviceVector>> {
  return withSolver(A, options, b, async (created) => {
    using solver = created;
    // The overloads differ only in which kinds of b and out go together, and the solver checks that.
    return await solver.solve(b as Numbers, options as SolveOptions<Values>);
  });
}
