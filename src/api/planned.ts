/** What a solve would do, for `sparsolve info` and the benchmarks. Nothing is set up. */
import { choiceOf } from '../auto/attempts.js';
import { examine } from '../auto/examine.js';
import { Planner } from '../auto/planner.js';
import type { Choice } from '../auto/report.js';
import { UNWATCHED } from '../runtime/context.js';
import { METHODS } from '../solvers/table.js';
import { MatrixCopies } from '../system/copies.js';
import { type SystemMatrix, shapeOf } from '../system/shape.js';
import type { SolverOptions } from './options.js';
import { withDevices } from './placement.js';
import { checkSettings, checkSystemMatrix } from './settings.js';

/** What `direct` would make. */
export interface PredictedFactors {
  readonly method: string;
  readonly ordering: string;
  readonly nnz: number;
  readonly flops: number;
  readonly bytes: number;
}

export interface PlannedChoice extends Choice {
  readonly reason: string;
  readonly factors?: PredictedFactors;
}

/** With `countsFactors`, a square A is ordered, whatever is chosen. */
export async function plannedChoice(
  given: SystemMatrix,
  options: SolverOptions = {},
  countsFactors = false,
): Promise<PlannedChoice> {
  const A = await checkSystemMatrix(given, UNWATCHED);
  const settings = checkSettings(shapeOf(A), options);
  return withDevices(A, undefined, settings, options, async (devices) => {
    const copies = new MatrixCopies(A);
    try {
      const problem = await examine(copies, devices, settings, UNWATCHED);
      const planner = new Planner(problem, devices, settings);
      const [first] = await planner.plan([], UNWATCHED);
      if (!countsFactors || settings.leastSquares) return { ...choiceOf(first), reason: planner.reason([]) };
      const counts = await (await import('../solvers/factoring.js')).countFactorsOf(problem, settings, UNWATCHED);
      const { kind: method, ordering, entries: nnz, flops, bytes } = counts;
      // A solve would have come to know the counts only in this case.
      if (!METHODS[first.method].iteration) planner.keepsTo(first, counts, []);
      const choice = choiceOf((await planner.plan([], UNWATCHED))[0]);
      const named = choice.method === 'direct' ? { ...choice, method } : choice;
      return { ...named, reason: planner.reason([]), factors: { method, ordering, nnz, flops, bytes } };
    } finally {
      copies.dispose();
    }
  });
}
