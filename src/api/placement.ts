import type { SolverSettings } from '../auto/settings.js';
import { type Connection, Resource } from '../device/resource.js';
import { checkComputable, checkHoldable } from '../device/traits.js';
import type { DeviceVector } from '../device/vector.js';
import { isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { VectorInput } from '../matrix/types.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import type { Devices } from '../solvers/prepared.js';
import { METHODS } from '../solvers/table.js';
import { isHostMatrix, type SystemMatrix, shapeOf } from '../system/shape.js';
import { checkChoice, gpusFor } from './devices.js';
import type { SolverOptions } from './options.js';
import { devicesAround, ENTRIES_WORTH_A_GPU, withSharedDevice } from './shared.js';

/** Runs `work` on the device of the first argument that has one, or else on a shared device. */
export async function withDevices<T>(
  A: SystemMatrix,
  b: VectorInput | DeviceVector | undefined,
  { method, preconditioner, leastSquares }: SolverSettings,
  options: SolverOptions,
  work: (devices: Devices) => Promise<T>,
): Promise<T> {
  const asked = checkChoice(options.backend ?? 'auto');
  const given = [A, ...Object.values(preconditioner?.settings ?? {}), b];
  const resident = given.find((argument) => argument instanceof Resource);
  const isDirect = method && !METHODS[method].iteration;
  const start = (main: Connection, passedOver?: string): Promise<T> => {
    if (resident) checkComputable(main.traits, 'data on the device', A.dtype);
    else if (isComplex(A.dtype)) checkComputable(main.traits, 'solvers', A.dtype);
    if (isHostMatrix(A)) checkHoldable(main.traits, A);
    const devices = devicesAround(main, asked === 'auto' && !resident, options.threads);
    if (isDirect && !main.traits.costs.factors && !devices.mayUseHost) {
      const instead = `use backend ${devices.host.traits.name}, or an iterative method, which may have the preconditioner lu`;
      throw new SparsolveError(
        'not-implemented',
        `${main.traits.name} has no direct methods, such as ${method}: ${instead}`,
      );
    }
    return work({ ...devices, passedOver });
  };
  if (resident) {
    const { name } = resident.connection.backend.traits;
    if (asked === 'auto' || asked === name) return start(resident.connection);
    throw new SparsolveError('invalid-value', `backend is ${asked}, but the data is on a ${name} device`);
  }
  const isOnHost = isDirect
    ? !gpusFor(A.dtype).some(({ costs }) => costs.factors)
    : preconditioner && PRECONDITIONERS[preconditioner.type].isOnHost;
  const worthAGpu = (shapeOf(A).nnz ?? 0) >= ENTRIES_WORTH_A_GPU && !isOnHost;
  // Corrections in single precision cannot make Aᴴr as small as least squares in double precision needs.
  const isRefinable = A.dtype === 'f64' && !leastSquares;
  return withSharedDevice(options, { worthAGpu, dtype: isRefinable ? 'f32' : A.dtype }, (device, passedOver) =>
    start(device.connection, passedOver),
  );
}
