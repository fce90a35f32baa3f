/** Some eigenpairs of Av = λMv: the cheaper method first, and the other if that does not get there. */
import type { Connection } from '../device/resource.js';
import { hasDoubles } from '../device/traits.js';
import { arrayTypeOf, isComplex, type Values } from '../matrix/dtype.js';
import { isShortage, SparsolveError } from '../matrix/errors.js';
import type { Devices } from '../solvers/prepared.js';
import type { SystemMatrix } from '../system/shape.js';
import { Chooser, type Plan, prefersFactors } from './choice.js';
import type { Found } from './convergence.js';
import { Examiner } from './examine.js';
import { FactoredInverse } from './factored-inverse.js';
import { iteratedInverse, type MakeSolver } from './iterated-inverse.js';
import { lobpcg } from './lobpcg/index.js';
import { checkSemidefinite, looksDefinite } from './mass.js';
import { type EigenOutcome, outcomeOf } from './outcome.js';
import { type Pencil, type PencilSettings, withPencil } from './pencil.js';
import type { Eigenproblem, EigenSettings, Monitor } from './problem.js';
import type { EigenMethod } from './report.js';
import { ResultArray } from './result-array.js';
import { shiftInvert } from './shift-invert.js';

export interface EigenServices {
  readonly devices: Devices;
  readonly monitor: Monitor;
  readonly makeSolver: MakeSolver;
}

/** Ends the set-up of factors that turn out to cost more than LOBPCG. */
class FactorsTooCostly extends Error {}

class Search {
  readonly #problem: Eigenproblem;
  readonly #services: EigenServices;
  /** Its entries have not shown whether M is singular or indefinite, and neither has an iteration. */
  readonly #isMassInDoubt: boolean;
  readonly #chooser: Chooser;
  #guesses: readonly Values[];

  constructor(problem: Eigenproblem, services: EigenServices, isMassInDoubt: boolean) {
    this.#problem = problem;
    this.#services = services;
    this.#isMassInDoubt = isMassInDoubt;
    this.#chooser = new Chooser(problem, services.devices);
    this.#guesses = problem.x0;
  }

  async run(): Promise<EigenOutcome> {
    const [{ monitor }, { side, near, maxIterations }] = [this.#services, this.#problem];
    let plan = await this.#chooser.plan(monitor.context);
    let hasRoom = true;
    if (prefersFactors(plan)) {
      const admit = (counts: Parameters<Chooser['planWithCounts']>[0]): void => {
        plan = this.#chooser.planWithCounts(counts);
        if (!prefersFactors(plan)) throw new FactorsTooCostly();
      };
      const outcome = await this.#byFactors(plan, admit).catch((error: unknown) => {
        if (!(error instanceof FactorsTooCostly || (isShortage(error) && (plan.lobpcg || side === 0)))) throw error;
        hasRoom = error instanceof FactorsTooCostly;
      });
      if (outcome) return outcome;
    }
    if (!plan.lobpcg) return this.#byIterations();

    // LOBPCG gets as long as factors would take.
    const { factors, lobpcg: iteration } = plan;
    const mayFactor = hasRoom && factors !== undefined;
    const budget = mayFactor ? monitor.iterations + Math.ceil(factors.ms / iteration.stepMs) : Infinity;
    const outcome = await this.#byLobpcg(iteration, Math.min(budget, maxIterations));
    const { values, vectors, status } = outcome;
    const isNearest = side !== 0 || near - values[0] <= values[values.length - 1] - near;
    if (isNearest && (status === 'converged' || !mayFactor || monitor.iterations >= maxIterations)) return outcome;
    const length = vectors.values.length / vectors.cols;
    if (isNearest) this.#guesses = Array.from(values, (_, j) => vectors.values.subarray(j * length, (j + 1) * length));
    const second = await (mayFactor ? this.#byFactors(plan) : this.#byIterations()).catch((error: unknown) => {
      if (!isShortage(error) || !mayFactor) throw error;
    });
    if (second || !isNearest) return second ?? this.#byIterations();
    return status === 'stagnated' ? outcome : this.#byLobpcg(iteration, maxIterations);
  }

  #on(
    device: Connection,
    settings: PencilSettings,
    method: EigenMethod,
    work: (pencil: Pencil, guesses: Found['vectors']) => Promise<Found>,
  ): Promise<EigenOutcome> {
    return withPencil(this.#problem, device, settings, this.#services.monitor.context, async (pencil) => {
      const type = arrayTypeOf(pencil.space.dtype);
      const guesses = await pencil.space.upload(this.#guesses.map((x) => (x instanceof type ? x : new type(x))));
      using result = new ResultArray(this.#problem, pencil.space.copyInBackground);
      const found = await work(pencil, guesses);
      return await outcomeOf(pencil, found, method, await result.take());
    });
  }

  /** Single precision would spoil the factors of any fine mesh, and their counts, so this works in double. */
  async #byFactors(
    plan: Plan,
    admit?: (counts: Parameters<Chooser['planWithCounts']>[0]) => void,
  ): Promise<EigenOutcome> {
    const [{ devices, monitor }, { M, dtype, threads }] = [this.#services, this.#problem];
    const device = plan.factors?.device === devices.main.traits ? devices.main : await devices.host.open();
    monitor.begin('lanczos', 'none');
    return this.#on(
      device,
      { dtype: isComplex(dtype) ? 'c128' : 'f64', fewProducts: true },
      'lanczos',
      async (pencil, guesses) => {
        const settings = {
          device,
          host: devices.host.traits,
          space: pencil.space,
          threads,
          context: monitor.context,
          admit,
        };
        if (M && this.#isMassInDoubt) await checkSemidefinite(pencil, M, settings);
        using inverse = await FactoredInverse.place(pencil, settings);
        return await shiftInvert(pencil, inverse, monitor, guesses);
      },
    );
  }

  #byLobpcg({ preconditioner: spec }: NonNullable<Plan['lobpcg']>, limit: number): Promise<EigenOutcome> {
    const [{ devices, monitor }, side] = [this.#services, this.#problem.side || 1];
    monitor.begin('lobpcg', spec.type);
    return this.#on(devices.main, {}, 'lobpcg', (pencil, guesses) =>
      lobpcg({ pencil, monitor, side, spec, guesses, limit }),
    );
  }

  #byIterations(): Promise<EigenOutcome> {
    const [{ devices, monitor, makeSolver }, { side, preconditioner }] = [this.#services, this.#problem];
    if (side !== 0) {
      const wanted = side < 0 ? 'the largest eigenvalues' : 'the smallest eigenvalues of an indefinite A';
      const needs = 'factors, and so the entries of A and M, a back end with direct methods, and no preconditioner';
      throw new SparsolveError('not-implemented', `M is singular, so ${wanted} need ${needs}; or use which: { near }`);
    }
    monitor.begin('lanczos', preconditioner?.type ?? 'none');
    return this.#on(devices.main, {}, 'lanczos', async (pencil, guesses) =>
      shiftInvert(pencil, await iteratedInverse(pencil, makeSolver, monitor.context), monitor, guesses),
    );
  }
}

/** A and M are checked, and have one shape and one type. */
export async function findEigenpairs(
  A: SystemMatrix,
  M: SystemMatrix | undefined,
  settings: EigenSettings,
  services: EigenServices,
): Promise<EigenOutcome> {
  const {
    devices: { main, host },
    monitor: { context },
  } = services;
  using examiner = new Examiner(hasDoubles(main.traits) ? main : await host.open(), context);
  const problem = await examiner.examine(A, M, settings);
  const mass = problem.M?.survey?.offDiagonal === 0 ? undefined : problem.M;
  const isInDoubt =
    mass !== undefined && !(await withPencil(problem, main, {}, context, (pencil) => looksDefinite(pencil, mass)));
  return await new Search({ ...problem, mayLackMass: problem.mayLackMass || isInDoubt }, services, isInDoubt).run();
}
