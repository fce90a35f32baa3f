/** The pairs that a method has found, as the caller gets them: on the host, with a status and advice. */
import type { BackendName } from '../device/traits.js';
import { partsOf, type Values } from '../matrix/dtype.js';
import type { DenseMatrix } from '../matrix/types.js';
import { type Found, passes, toleranceOf } from './convergence.js';
import type { Pencil } from './pencil.js';
import type { Eigenproblem } from './problem.js';
import type { EigenMethod, EigenStatus } from './report.js';

export interface EigenOutcome {
  readonly values: Float64Array;
  readonly vectors: DenseMatrix;
  readonly residuals: Float64Array;
  readonly status: EigenStatus;
  readonly advice?: string;
  readonly method: EigenMethod;
  readonly backend: BackendName;
}

function adviceFor(
  problem: Eigenproblem,
  { measures, ending, isIncomplete }: Found,
  method: EigenMethod,
): string | undefined {
  const failing = measures.filter((measure) => !passes(problem, measure));
  if (failing.length === 0 && !isIncomplete) return undefined;
  const excess = Math.max(...failing.map((measure) => measure.residual / toleranceOf(problem, measure)));
  const cause = isIncomplete
    ? 'Each pair passes its test, but it is not certain that they are the ones asked for'
    : `${failing.length} of the ${problem.k} pairs miss the tolerance, by a factor of up to ${excess.toPrecision(2)}`;
  const remedies = [
    ending === 'max-iterations' ? 'a larger maxIterations' : 'a larger rtol',
    ...(method === 'lobpcg' ? ['a stronger preconditioner, such as amg with the coordinates of a solid'] : []),
  ];
  return `${cause}. Try ${remedies.join(', or ')}.`;
}

/** Brings the pairs to the host, in ascending order. */
export async function outcomeOf(
  { problem, space, device }: Pencil,
  found: Found,
  method: EigenMethod,
  values: Values,
): Promise<EigenOutcome> {
  const { rows, k, dtype } = problem;
  const order = [...found.values.keys()].sort((i, j) => found.values[i] - found.values[j]);
  const length = rows * partsOf(dtype);
  for (const [j, i] of order.entries()) {
    const column = values.subarray(j * length, (j + 1) * length);
    if (dtype === space.dtype) await space.read(found.vectors[i], column);
    else column.set(await space.read(found.vectors[i]));
  }
  const advice = adviceFor(problem, found, method);
  return {
    values: Float64Array.from(order, (i) => found.values[i]),
    vectors: { format: 'dense', dtype, rows, cols: k, order: 'column', ld: rows, values },
    residuals: Float64Array.from(order, (i) => found.measures[i].residual),
    status: advice ? found.ending : 'converged',
    ...(advice && { advice }),
    method,
    backend: device.traits.name,
  };
}
