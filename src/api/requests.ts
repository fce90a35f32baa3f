/** Checks the vectors of a solver's calls. */
import type { AttemptLoop } from '../auto/attempts.js';
import { transpositionOf } from '../device/matrix.js';
import { DeviceVector, outputArray, spanOf } from '../device/vector.js';
import { asVector, required, sameLength, show } from '../matrix/arguments.js';
import { partsOf, type Values } from '../matrix/dtype.js';
import { notFinite, SparsolveError } from '../matrix/errors.js';
import type { Numbers } from '../matrix/types.js';
import { firstNotFinite } from '../solvers/inputs.js';
import type { SolveInput, Vector } from '../solvers/outcome.js';
import type { SolveManyOptions, SolveOptions } from './options.js';

/** One right-hand side, and where its x goes. */
export interface Request {
  readonly input: SolveInput;
  readonly isOnDevice: boolean;
  readonly out: Vector | undefined;
}

interface Target {
  readonly loop: AttemptLoop;
}

function checkFixedValues({ loop }: Target, given: Numbers | undefined): Values | undefined {
  const { fixed } = loop.settings;
  const { dtype } = loop.problem.A.shape;
  if (given == null) return undefined;
  if (!fixed) throw new SparsolveError('invalid-value', 'fixedValues needs a solver that was made with fixed');
  const values = asVector('fixedValues', given, dtype, fixed.length);
  const at = firstNotFinite(values, partsOf(dtype));
  if (at >= 0) throw notFinite('fixedValues', at);
  return values;
}

/** `index` follows the name of each vector in a message. */
export function checkRequest(
  solver: Target,
  given: SolveOptions & { readonly b: Numbers | DeviceVector },
  index: string,
): Request {
  const { main } = solver.loop.devices;
  const { rows, cols, shape } = solver.loop.problem.A;
  const vector = (name: string, value: Numbers | DeviceVector, length: number): Vector => {
    if (!(value instanceof DeviceVector)) return asVector(name + index, value, shape.dtype, length);
    spanOf(name + index, value, main, shape.dtype, length);
    return value;
  };
  const b = vector('b', given.b, rows);
  const x0 = given.x0 == null ? undefined : vector('x0', given.x0, cols);
  const out = given.out ?? undefined;
  const isOnDevice = b instanceof DeviceVector;
  if (out && isOnDevice) spanOf(`out${index}`, out, main, shape.dtype, cols);
  else if (out) outputArray(`out${index}`, out as Values, shape.dtype, cols);
  const fixedValues = checkFixedValues(solver, given.fixedValues);
  return { input: { b, x0, fixedValues, transpose: transpositionOf(given.transpose) }, isOnDevice, out };
}

export function checkRequests(
  solver: Target,
  bs: readonly (Numbers | DeviceVector)[],
  options: SolveManyOptions,
): Request[] {
  if (!Array.isArray(required('the list of right-hand sides', bs))) {
    throw new SparsolveError('invalid-value', `solveMany takes an array of right-hand sides, not ${show(bs)}`);
  }
  const { x0s, outs, fixedValues, transpose } = options;
  const heldLists = typeof fixedValues?.[0] === 'object' ? (fixedValues as readonly Numbers[]) : undefined;
  for (const [name, list] of Object.entries({ x0s, outs, fixedValues: heldLists })) {
    if (list == null) continue;
    if (!Array.isArray(list))
      throw new SparsolveError('invalid-value', `${name} must be an array of vectors, not ${show(list)}`);
    sameLength(name, list.length, bs.length, 'one for each right-hand side');
  }
  return bs.map((b, k) => {
    const held = heldLists ? heldLists[k] : (fixedValues as Numbers | undefined);
    return checkRequest(solver, { b, x0: x0s?.[k], out: outs?.[k], fixedValues: held, transpose }, `[${k}]`);
  });
}
