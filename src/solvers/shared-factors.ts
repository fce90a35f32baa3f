import type { Analysis } from '../direct/analysis/types.js';
import type { Factorization, KeptFacts } from '../direct/factorization.js';
import type { DeviceFactorization, DeviceFailure } from '../direct/on-device.js';
import type { FactorFacts } from '../direct/report.js';
import { inTurns } from '../runtime/event-loop.js';
import type { Problem } from '../system/problem.js';
import type { Preparation } from './prepared.js';

const onDevice = () => import('./device-factoring.js');

/** Factors with their analysis. After `update`, two solvers share them for a while, and each can make them its own. */
export class SharedFactors {
  readonly factorization: Factorization | DeviceFactorization;
  readonly pattern: string;
  readonly isComplexSymmetric: boolean;
  analysis: Analysis;
  /** The problem whose values they hold, if any. */
  owner: WeakRef<Problem> | undefined;
  #users = 1;
  /** The host keeps no copy of its pivots, so its facts are read before another solver can replace them. */
  #readFacts: KeptFacts['read'] | undefined;

  constructor(
    factorization: SharedFactors['factorization'],
    analysis: Analysis,
    pattern: string,
    isComplexSymmetric: boolean,
  ) {
    this.factorization = factorization;
    this.analysis = analysis;
    this.pattern = pattern;
    this.isComplexSymmetric = isComplexSymmetric;
  }

  /** The factors, if a device holds them. */
  get onDevice(): DeviceFactorization | undefined {
    return 'keepFacts' in this.factorization ? this.factorization : undefined;
  }

  /** `isStale` says that the analysis was made for other values. */
  async factor(
    { problem, device, context }: Pick<Preparation, 'problem' | 'device' | 'context'>,
    analysis: Analysis,
    isStale?: boolean,
  ): Promise<DeviceFailure | undefined> {
    const { factorization } = this;
    this.owner = undefined;
    const failure =
      'keepFacts' in factorization
        ? await (await onDevice()).factorOnDevice(factorization, device, problem, analysis, context, isStale)
        : await inTurns(
            factorization.factor((await problem.reduced.localRows(context)).block, analysis.scaling),
            context,
          );
    this.analysis = analysis;
    if (typeof failure !== 'object') this.owner = new WeakRef(problem);
    return failure;
  }

  /** Those of the present factors, whatever is factored later. */
  keepFacts(): KeptFacts {
    const { factorization } = this;
    if ('keepFacts' in factorization) return factorization.keepFacts();
    let facts: FactorFacts | undefined;
    this.#readFacts = (): FactorFacts => {
      facts ??= factorization.facts;
      return facts;
    };
    return { read: this.#readFacts, dispose(): void {} };
  }

  share(): this {
    this.#readFacts?.();
    this.#users++;
    return this;
  }

  dispose(): void {
    if (--this.#users === 0) this.factorization.dispose();
  }
}
