/** Keeps what is known of one problem, and learns more of its pattern when the plan needs that. */
import type { FactorCounts } from '../direct/analysis/types.js';
import type { WorkContext } from '../runtime/context.js';
import type { Devices } from '../solvers/prepared.js';
import type { Problem } from '../system/problem.js';
import { withPatternFacts } from './pattern.js';
import { type PlannedAttempt, planAttempts } from './plan.js';
import { reasonFor } from './reason.js';
import type { SolverSettings } from './settings.js';
import { type Candidate, type Finding, isSameAttempt, type Situation } from './situation.js';

export class Planner {
  situation: Situation;
  readonly #problem: Problem;

  /** `earlier` had the same pattern. */
  constructor(
    problem: Problem,
    { main, host, mayUseHost, passedOver }: Devices,
    settings: SolverSettings,
    earlier?: Planner,
  ) {
    const { nodeSize, prediction, counts } = earlier?.situation ?? {};
    const { reduced, properties, transformation } = problem;
    this.#problem = problem;
    this.situation = {
      ...properties,
      shape: reduced.shape,
      settings,
      isEquilibrated: transformation?.scalesIterations,
      main: main.traits,
      host: host.traits,
      mayUseHost,
      passedOver,
      ranks: reduced.communicator?.size,
      nodeSize,
      prediction,
      counts,
    };
  }

  async plan(findings: readonly Finding[], context: WorkContext): Promise<PlannedAttempt[]> {
    this.situation = await withPatternFacts(this.situation, findings, this.#problem, context);
    return planAttempts(this.situation, findings);
  }

  /** Notes the true size of the factors, and says whether the attempt that has found it still comes first. */
  keepsTo(
    attempt: Candidate,
    { storedEntries, flops, peakBytes }: FactorCounts,
    findings: readonly Finding[],
  ): boolean {
    if (this.situation.counts) return true;
    this.situation = { ...this.situation, counts: { storedEntries, flops, peakBytes } };
    const [first] = planAttempts(this.situation, findings);
    return first !== undefined && isSameAttempt(first, attempt);
  }

  reason(findings: readonly Finding[]): string {
    return reasonFor(this.situation, planAttempts(this.situation, findings), findings);
  }
}
