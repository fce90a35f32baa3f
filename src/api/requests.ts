/** Checks the vectors of a solver's calls. */
import type { AttemptLoop } from '../auto/attempts.js';
import { transpositionOf } from '../device/matrix.js';
import { DeviceVector, outputArray, spanOf } from '../device/vector.js';
import { firstNotFinite, partsOf, type Values } from '../matrix/dtype.js';
import { notFinite, SparsolveError } from '../matrix/errors.js';
import type { VectorInput } from '../matrix/types.js';
import { hasColumns, numbersOf, unpackColumn, vectorOf } from '../matrix/vectors.js';
import type { SolveInput, Vector } from '../solvers/outcome.js';
import type { SolveOptions } from './options.js';

/** One right-hand side, and where its x goes. */
export interface Request {
  readonly input: SolveInput;
  readonly isOnDevice: boolean;
  readonly out: Vector | undefined;
  /** Passes `out` on to the dense matrix whose column it stands for. */
  readonly deliver?: () => void;
}

export interface Target {
  readonly loop: AttemptLoop;
}

function checkFixedValues({ loop }: Target, given: VectorInput | undefined): Values | undefined {
  const { fixed } = loop.settings;
  const { dtype } = loop.problem.A.shape;
  if (given == null) return undefined;
  if (!fixed) throw new SparsolveError('invalid-value', 'fixedValues needs a solver that was made with fixed');
  const values = vectorOf('fixedValues', given, dtype, fixed.length);
  const at = firstNotFinite(values, partsOf(dtype));
  if (at >= 0) throw notFinite('fixedValues', at);
  return values;
}

/** `index` follows the name of each vector in a message. */
export function checkRequest(
  solver: Target,
  rhs: VectorInput | DeviceVector,
  given: SolveOptions,
  index: string,
): Request {
  const { main } = solver.loop.devices;
  const { rows, cols, shape } = solver.loop.problem.A;
  const vector = (name: string, value: VectorInput | DeviceVector, length: number): Vector => {
    if (!(value instanceof DeviceVector)) return vectorOf(name + index, value, shape.dtype, length);
    spanOf(name + index, value, main, shape.dtype, length);
    return value;
  };
  const b = vector('b', rhs, rows);
  const x0 = given.x0 == null ? undefined : vector('x0', given.x0, cols);
  const column = hasColumns(given.out) ? given.out : undefined;
  const out = (column ? numbersOf(`out${index}`, column, shape.dtype) : (given.out ?? undefined)) as Request['out'];
  const isOnDevice = b instanceof DeviceVector;
  if (out && isOnDevice) spanOf(`out${index}`, out, main, shape.dtype, cols);
  else if (out) outputArray(`out${index}`, out as Values, shape.dtype, cols);
  const fixedValues = checkFixedValues(solver, given.fixedValues);
  const deliver = column && ((): void => unpackColumn(out as Values, column, 0));
  return { input: { b, x0, fixedValues, transpose: transpositionOf(given.transpose) }, isOnDevice, out, deliver };
}
