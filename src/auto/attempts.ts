/** Runs the plan for one matrix: sets an attempt up, solves with it, and moves on if that fails. */
import type { Backend, Span } from '../device/contract.js';
import type { Connection } from '../device/resource.js';
import { type Values, zeros } from '../matrix/dtype.js';
import { isShortage } from '../matrix/errors.js';
import type { WorkContext } from '../runtime/context.js';
import type { Controls } from '../solvers/outcome.js';
import {
  type Devices,
  isNear,
  type PreparedSolver,
  type Solution,
  type SolverFacts,
  type Vector,
} from '../solvers/prepared.js';
import { METHODS } from '../solvers/table.js';
import type { MatrixCopies } from '../system/copies.js';
import type { Problem } from '../system/problem.js';
import { type Finding, isSameAttempt, type PlannedAttempt, planAttempts, type Situation } from './plan.js';
import { propertiesOf } from './properties.js';
import type { Attempt, Choice } from './report.js';
import type { SolverSettings } from './settings.js';

/** The call that the attempts serve, which hears what is being tried. */
export interface AttemptContext extends WorkContext {
  begin(choice: Choice): void;
}

export interface SolveControls extends Controls {
  readonly context: AttemptContext;
  /** The caller's own limit on iterations, which ends the whole solve. */
  readonly limit?: number;
}

/** How a solve ended. */
export interface Ending {
  /** That of the best attempt, whose x is in `saved` if the solver has moved on since. */
  readonly solution: Solution;
  readonly holder: Backend;
  readonly saved?: Values;
  readonly facts: Choice & SolverFacts;
  readonly attempts: readonly Attempt[];
}

interface Current {
  readonly attempt: PlannedAttempt;
  readonly solver: PreparedSolver;
}

function choiceOf({ method, preconditioner }: PlannedAttempt): Choice {
  return { method, preconditioner: preconditioner.type };
}

async function situationOf(
  A: MatrixCopies,
  devices: Devices,
  settings: SolverSettings,
  context: WorkContext,
): Promise<Situation> {
  const properties = await propertiesOf(A, devices, !settings.method, context);
  const host = devices.mayUseHost ? devices.host.traits : undefined;
  return { ...properties, shape: A.shape, settings, main: devices.main.traits, host, ranks: A.communicator?.size };
}

/** What a solve would start with. Nothing is set up. */
export async function firstChoice(
  A: MatrixCopies,
  devices: Devices,
  settings: SolverSettings,
  context: WorkContext,
): Promise<Choice> {
  return choiceOf(planAttempts(await situationOf(A, devices, settings, context))[0]);
}

export class AttemptLoop {
  readonly problem: Problem;
  readonly devices: Devices;
  readonly settings: SolverSettings;
  /** All the time that has gone into set-up. */
  setupMs = 0;
  readonly #situation: Situation;
  /** The failures that led to the attempt that last converged. The next solve starts with the plan that they leave. */
  #findings: readonly Finding[] = [];
  #plan: readonly PlannedAttempt[];
  /** Only one attempt is set up at a time. */
  #current: Current | undefined;

  /** Takes A over. `earlier` had a matrix of the same pattern, and lends its choice and its symbolic work. */
  static async create(
    A: MatrixCopies,
    devices: Devices,
    settings: SolverSettings,
    context: AttemptContext,
    earlier?: AttemptLoop,
  ): Promise<AttemptLoop> {
    const began = performance.now();
    let loop: AttemptLoop | undefined;
    try {
      loop = new AttemptLoop(A, devices, await situationOf(A, devices, settings, context));
      if (earlier) loop.#startAfter(earlier.#findings);
      const findings = [...loop.#findings];
      await loop.#setUp(loop.#plan[0], findings, context, earlier ? earlier.#current : undefined);
      loop.#startAfter(findings);
      loop.setupMs = performance.now() - began;
      return loop;
    } catch (error) {
      (loop ?? A).dispose();
      throw error;
    }
  }

  private constructor(A: MatrixCopies, devices: Devices, situation: Situation) {
    this.problem = { A, properties: situation };
    this.devices = devices;
    this.settings = situation.settings;
    this.#situation = situation;
    this.#plan = planAttempts(situation);
  }

  /** What the next solve starts with. */
  get choice(): Choice {
    return choiceOf(this.#plan[0]);
  }

  /** Of the attempt that is set up. */
  get facts(): SolverFacts | undefined {
    return this.#current?.solver.facts;
  }

  /** Whether `solve` would have read these vectors by the time that it returns. */
  readsAtOnce(b: Vector, x0: Vector | undefined): boolean {
    const holder = this.#setUpAs(this.#plan[0])?.solver.holder;
    return holder !== undefined && isNear(b, holder) && isNear(x0, holder);
  }

  /** Makes attempts until one succeeds or none is left. Each starts from the best x so far. */
  async solve(given: Vector, x0: Vector | undefined, controls: SolveControls): Promise<Ending> {
    const findings = [...this.#findings];
    const attempts: Attempt[] = [];
    let [b, start] = [given, x0];
    let best: Ending | undefined;
    for (let next = this.#plan[0]; ; ) {
      const { attempt, solver } = this.#setUpAs(next) ?? (await this.#setUp(next, findings, controls.context));
      controls.context.begin(choiceOf(attempt));
      const maxIterations = Math.min(controls.maxIterations, next.iterationBudget);
      // From zero, least squares gives the shortest solution.
      const guess = x0 || !METHODS[attempt.method].fitsLeastSquares ? start : undefined;
      const solution = await solver.solve(b, guess, { ...controls, maxIterations });
      const { status, iterations, residual, isLimitedByRounding } = solution;
      const { holder } = solver;
      const ending = { solution, holder, facts: Object.assign(choiceOf(attempt), solver.facts), attempts };
      attempts.push(Object.assign(choiceOf(attempt), { backend: solver.facts.backend, status, iterations, residual }));
      if (status === 'converged' && findings.length > this.#findings.length) this.#startAfter(findings);
      if (status === 'converged' || status === 'least-squares') return ending;

      findings.push({ attempt, status, residual, isLimitedByRounding, isTruncated: solver.isTruncated });
      [next] = iterations === controls.limit ? [] : planAttempts(this.#situation, findings);
      const isBest = !best || residual <= best.solution.residual;
      if (!next) return isBest ? ending : (best as Ending);
      if (b === given) b = await readSpan(holder, solution.b);
      if (isBest) best = { ...ending, saved: await xOnHost(ending) };
      start = best?.saved;
    }
  }

  /** Frees the attempt that is set up. The next solve sets one up afresh. */
  release(): void {
    this.#current?.solver.dispose();
    this.#current = undefined;
  }

  dispose(): void {
    this.release();
    this.problem.A.dispose();
  }

  #startAfter(findings: readonly Finding[]): void {
    const plan = planAttempts(this.#situation, findings);
    if (plan.length > 0) [this.#findings, this.#plan] = [findings, plan];
  }

  #setUpAs(attempt: PlannedAttempt): Current | undefined {
    return this.#current && isSameAttempt(this.#current.attempt, attempt) ? this.#current : undefined;
  }

  #open({ device }: PlannedAttempt): Promise<Connection> | Connection {
    return device === this.devices.main.traits ? this.devices.main : this.devices.host.open();
  }

  /** Sets the attempt up or, if there is no room for it, what the plan then has in its place. That joins `findings`. */
  async #setUp(
    attempt: PlannedAttempt,
    findings: Finding[],
    context: AttemptContext,
    lender?: Current,
  ): Promise<Current> {
    const began = performance.now();
    const { problem, settings } = this;
    this.release();
    context.begin(choiceOf(attempt));
    try {
      const solver = await METHODS[attempt.method].prepare({
        problem,
        preconditioner: attempt.preconditioner,
        settings,
        device: await this.#open(attempt),
        host: this.devices.host,
        context,
        earlier: lender && isSameAttempt(lender.attempt, attempt) ? lender.solver.symbolic : undefined,
      });
      this.#current = { attempt, solver };
      context.check();
      return this.#current;
    } catch (error) {
      this.release();
      if (!isShortage(error)) throw error;
      findings.push({ attempt, status: 'no-room' });
      if (planAttempts(this.#situation, findings).length === 0) throw error;
    } finally {
      this.setupMs += performance.now() - began;
    }
    return this.#setUp(planAttempts(this.#situation, findings)[0], findings, context);
  }
}

async function readSpan(holder: Backend, span: Span, into = zeros(span.dtype, span.length)): Promise<Values> {
  await holder.read(span.block, 0, into);
  return into;
}

/** A copy of the x that a solve has ended with. */
export async function xOnHost({ solution, holder, saved }: Ending, into?: Values): Promise<Values> {
  if (!saved) return readSpan(holder, solution.x, into);
  into?.set(saved);
  return into ?? saved;
}
