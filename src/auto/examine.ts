import { hasDoubles } from '../device/traits.js';
import type { WorkContext } from '../runtime/context.js';
import type { Devices } from '../solvers/prepared.js';
import { METHODS } from '../solvers/table.js';
import type { MatrixCopies } from '../system/copies.js';
import { Problem } from '../system/problem.js';
import { MatrixReader } from './properties.js';
import type { SolverSettings } from './settings.js';
import { isWellScaled, mayFloat } from './signs.js';
import { actsHermitian } from './symmetry-probe.js';

/** Refuses entries that are not finite. */
export async function examine(
  A: MatrixCopies,
  devices: Devices,
  settings: SolverSettings,
  context: WorkContext,
): Promise<Problem> {
  const { method, leastSquares, fixed, nullSpace, stopOnUpdatedResidual } = settings;
  const testsSymmetry = !leastSquares && !(method && METHODS[method].iteration);
  const transforming = () => import('./transform.js');
  const checking = async () => (hasDoubles(devices.main.traits) ? devices.main : devices.host.open());
  if (A.shape.nnz === undefined) {
    const isHermitian =
      testsSymmetry || nullSpace ? await actsHermitian(await A.on(await checking(), context), context) : undefined;
    if (!fixed && !nullSpace) return new Problem(A, { isHermitian });
    return (await transforming()).transformFunction(A, isHermitian, settings, context);
  }
  const reader = await MatrixReader.on(A, stopOnUpdatedResidual ? devices.main : await checking(), context);
  const survey = await reader.survey(testsSymmetry || fixed !== undefined);
  const mayHaveFixingRows = survey.loneDiagonals > 0 && survey.loneDiagonals < A.shape.rows;
  const isPlain = async (): Promise<boolean> =>
    !mayHaveFixingRows && (await isWellScaled(reader)) && !(await mayFloat(reader, settings));
  if (fixed || nullSpace || !(leastSquares || stopOnUpdatedResidual || (await isPlain()))) {
    return (await transforming()).transform(reader, settings, context);
  }
  return new Problem(A, { survey, isHermitian: testsSymmetry ? await reader.isHermitian() : undefined });
}
