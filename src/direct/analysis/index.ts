/** The analysis of a checked, square, finite CSR matrix. `module` comes from `loadOrdering`. */
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { OrderingModule } from '../../ordering/module.js';
import { Workspace } from '../../ordering/workspace.js';
import { completeIn } from './complete.js';
import { countIn } from './count.js';
import type { Analysis, AnalysisOptions, CountedAnalysis } from './types.js';

export { rescale } from './rescale.js';
export type * from './types.js';

/** Orders A and counts its factors, in memory of the order of A's own, however large those are. */
export function* countFactors(module: OrderingModule, A: CsrMatrix, options: AnalysisOptions): Steps<CountedAnalysis> {
  using work = new Workspace(module, A, options.threads);
  return yield* countIn(work, A, options);
}

/** Goes on from the counts, for the same pattern. */
export function* completeAnalysis(
  module: OrderingModule,
  A: CsrMatrix,
  counted: CountedAnalysis,
  threads?: number,
): Steps<Analysis> {
  using work = new Workspace(module, A, threads);
  return yield* completeIn(work, A, counted);
}

export function* analyse(module: OrderingModule, A: CsrMatrix, options: AnalysisOptions): Steps<Analysis> {
  return yield* completeAnalysis(module, A, yield* countFactors(module, A, options), options.threads);
}
