/** Runs the plan for one matrix: sets an attempt up, solves with it, and moves on if that fails. */
import type { Backend } from '../device/contract.js';
import type { Connection } from '../device/resource.js';
import type { BackendTraits } from '../device/traits.js';
import { type AddressShortage, isShortage } from '../matrix/errors.js';
import { recycledCopy } from '../matrix/recycling.js';
import { retryAfterCollecting } from '../runtime/collector.js';
import type { WorkContext } from '../runtime/context.js';
import type { Controls, SolveInput } from '../solvers/outcome.js';
import { type Devices, type PreparedSolver, readVector, type Solution, type SolverFacts } from '../solvers/prepared.js';
import { METHODS } from '../solvers/table.js';
import { gather } from '../system/communicator.js';
import type { MatrixCopies } from '../system/copies.js';
import type { Problem } from '../system/problem.js';
import { type Assessment, assess, findingOf } from './assessment.js';
import { examine } from './examine.js';
import { type PlannedAttempt, planAttempts } from './plan.js';
import { Planner } from './planner.js';
import type { Attempt, Choice } from './report.js';
import type { SolverSettings } from './settings.js';
import { dropToleranceOf, type Finding, isSameAttempt } from './situation.js';

/** The context of the call. `begin` tells it of each choice that is tried. */
export interface AttemptContext extends WorkContext {
  /** The call stays with the choice that is set up, however that fares. */
  readonly keepsChoice?: boolean;
  begin(choice: Choice): void;
}

export interface SolveControls extends Controls {
  readonly context: AttemptContext;
  /** The caller's own limit on iterations, which ends the whole solve. */
  readonly limit?: number;
}

/** How a solve ended. */
export interface Ending extends Assessment {
  /** That of the best attempt. */
  readonly solution: Solution;
  readonly holder: Backend;
  readonly device: BackendTraits;
  readonly facts: Choice & Omit<SolverFacts, 'method'> & { readonly reason: string };
  readonly attempts: readonly Attempt[];
  /** Its preconditioner was an exact inverse. */
  readonly isExact: boolean;
}

interface Current {
  readonly attempt: PlannedAttempt;
  readonly solver: PreparedSolver;
}

/** Whatever its rate predicts, an iteration ends at this many times its budget. */
const BUDGET_OVERRUN = 3;

/** Ends a set-up whose analysis has shown that another choice is cheaper. */
const DECLINED = Symbol('declined');

export function choiceOf({ method, preconditioner }: PlannedAttempt, solver?: PreparedSolver): Choice {
  return { method: solver?.facts.method ?? method, preconditioner: preconditioner.type };
}

/** Whether the reduced matrices of two with one pattern have one pattern too. */
async function areReducedAlike(a: Problem, b: Problem): Promise<boolean> {
  const [first, second] = [a, b].map(({ transformation }) => transformation?.elimination?.roles);
  const areAlike = first && second ? first.every((role, i) => role === second[i]) : first === second;
  return (await gather(a.A.communicator, areAlike)).every(Boolean);
}

export class AttemptLoop {
  readonly problem: Problem;
  readonly devices: Devices;
  readonly settings: SolverSettings;
  /** All the time that has gone into set-up. */
  setupMs = 0;
  readonly #planner: Planner;
  /** Where the next solve starts: at the attempt that last succeeded, with the failures that led to it. */
  #start!: { readonly attempt: PlannedAttempt; readonly findings: readonly Finding[]; readonly reason: string };
  /** Only one attempt is set up at a time. */
  #current: Current | undefined;

  /** Takes A over. `earlier` had a matrix of the same pattern, and its choice and its symbolic work are reused. */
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
      const problem = await examine(A, devices, settings, context);
      const reusable = earlier && (await areReducedAlike(problem, earlier.problem)) ? earlier : undefined;
      loop = new AttemptLoop(problem, devices, settings, reusable);
      const setUpBefore = reusable ? reusable.#current : undefined;
      if (earlier && context.keepsChoice) {
        loop.#start = earlier.#start;
        await loop.#setUp(loop.#start.attempt, [], context, setUpBefore);
      } else {
        const inherited = reusable ? reusable.#start.findings : [];
        const findings = planAttempts(loop.#planner.situation, inherited).length > 0 ? [...inherited] : [];
        loop.#startWith((await loop.#next(findings, context, setUpBefore)) as Current, findings);
      }
      loop.setupMs = performance.now() - began;
      return loop;
    } catch (error) {
      (loop ?? A).dispose();
      throw error;
    }
  }

  private constructor(problem: Problem, devices: Devices, settings: SolverSettings, reusable: AttemptLoop | undefined) {
    this.problem = problem;
    this.devices = devices;
    this.settings = settings;
    this.#planner = new Planner(problem, devices, settings, reusable ? reusable.#planner : undefined);
  }

  /** What the next solve starts with. */
  get choice(): Choice {
    return choiceOf(this.#start.attempt, this.prepared);
  }

  /** That choice, if it is set up. A solve then reads its input before it returns. */
  get prepared(): PreparedSolver | undefined {
    return this.#current && isSameAttempt(this.#current.attempt, this.#start.attempt)
      ? this.#current.solver
      : undefined;
  }

  /** Sets that choice up again, if the solver has moved on from it or has had to free it. */
  async prepare(context: AttemptContext): Promise<PreparedSolver> {
    const findings = [...this.#start.findings];
    if (!this.prepared && context.keepsChoice) await this.#setUp(this.#start.attempt, findings, context);
    if (!this.prepared) this.#startWith((await this.#next(findings, context)) as Current, findings);
    return this.prepared as PreparedSolver;
  }

  /** Makes attempts until one succeeds or none is left. Each starts from the best x so far. */
  async solve(given: SolveInput, controls: SolveControls): Promise<Ending> {
    const solver = this.prepared ?? (await this.prepare(controls.context));
    const findings = [...this.#start.findings];
    const attempts = [] as Attempt[];
    let { reason } = this.#start;
    let input = { ...given, fixedValues: given.fixedValues && recycledCopy(given.fixedValues) };
    let best: Ending | undefined;
    for (let current: Current | undefined = { attempt: this.#start.attempt, solver }; current; ) {
      const { attempt } = current;
      // From zero, least squares gives the shortest solution.
      const x0 = given.x0 || METHODS[attempt.method].leastSquares !== 'only' ? input.x0 : undefined;
      const ending = this.#endingOf(
        current,
        await this.#run(current, x0 === input.x0 ? input : { ...input, x0 }, controls),
        reason,
        attempts,
        controls,
        best,
      );
      const { solution, holder } = ending;
      if (ending.solved && !ending.isUnresolved) {
        if (attempts.length > 1) this.#startWith(current, findings);
        return ending;
      }
      const isBest = !best || ending.solved || (!best.solved && solution.merit <= best.solution.merit);
      if (solution.status === 'least-squares' || controls.context.keepsChoice) return ending;
      findings.push(findingOf(attempt, current.solver, solution, ending, controls));
      const isOver =
        solution.iterations === controls.limit ||
        given.transpose ||
        planAttempts(this.#planner.situation, findings).length === 0;
      if (isOver) return isBest ? ending : (best as Ending);
      if (isBest) best = { ...ending, solution: { ...solution, x: await readVector(solution.x, holder) } };
      input = {
        ...input,
        b: attempts.length === 1 ? await readVector(solution.b, holder) : input.b,
        // An x that leaves more than b does is a worse start than zero.
        x0: best && best.solution.merit < 1 ? (best.solution.x as SolveInput['b']) : undefined,
      };
      current = await this.#next(findings, controls.context, undefined, true);
      if (current) reason = this.#planner.reason(findings);
    }
    return best as Ending;
  }

  /** With factors that are set up: the endings of some inputs, from the first on. One that needs more attempts is absent. */
  async solveBlock(inputs: readonly SolveInput[], controls: SolveControls): Promise<(Ending | undefined)[]> {
    const { attempt, reason } = this.#start;
    const solver = this.prepared;
    if (!solver?.factored) return [undefined];
    controls.context.begin(this.choice);
    return (await solver.factored.solveBlock(inputs, controls)).map((solution) => {
      const ending = this.#endingOf({ attempt, solver }, solution, reason, [], controls);
      return ending.solved || this.settings.method ? ending : undefined;
    });
  }

  /** Frees the attempt that is set up. The next solve sets one up afresh. */
  release(): void {
    this.#current?.solver.dispose();
    this.#current = undefined;
  }

  dispose(): void {
    this.release();
    this.problem.dispose();
  }

  #run({ attempt, solver }: Current, input: SolveInput, controls: SolveControls): Promise<Solution> {
    const { budget } = attempt;
    controls.context.begin(choiceOf(attempt, solver));
    if (controls.context.keepsChoice) return solver.solve(input, controls);
    return solver.solve(input, {
      ...controls,
      budget,
      maxIterations: Math.min(controls.maxIterations, BUDGET_OVERRUN * budget.most),
    });
  }

  /** Also adds the attempt to the list. An x that an earlier one has beaten is no best fit. */
  #endingOf(
    { attempt, solver }: Current,
    found: Solution,
    reason: string,
    attempts: Attempt[],
    controls: Controls,
    best?: Ending,
  ): Ending {
    const isBeaten =
      found.status === 'least-squares' && best && best.solution.residual < (1 - controls.rtol) * found.residual;
    const solution = isBeaten ? { ...found, status: 'stagnated' as const } : found;
    const { status, iterations, residual } = solution;
    const choice = choiceOf(attempt, solver);
    attempts.push({
      method: choice.method,
      preconditioner: choice.preconditioner,
      backend: solver.facts.backend,
      status,
      iterations,
      residual,
    });
    const { solved, isUnresolved } = assess(solution, attempt, this.settings, controls, this.problem.A.shape.dtype);
    const facts = Object.assign({ reason }, solver.facts, choice);
    const { type, settings } = attempt.preconditioner;
    const isExact = type === 'lu' && !solver.isTruncated && dropToleranceOf(settings) === 0;
    return { solved, isUnresolved, isExact, solution, holder: solver.holder, device: attempt.device, facts, attempts };
  }

  #startWith({ attempt }: Current, findings: readonly Finding[]): void {
    this.#start = { attempt, findings, reason: this.#planner.reason(findings) };
  }

  #open({ device }: PlannedAttempt): Promise<Connection> | Connection {
    return device === this.devices.main.traits ? this.devices.main : this.devices.host.open();
  }

  /**
   * Sets up the first attempt of the plan for which there is room. Those for which there is none join `findings`. If none
   * is left, it throws the shortage, unless there `isAnswer` already.
   */
  async #next(
    findings: Finding[],
    context: AttemptContext,
    reusable?: Current,
    isAnswer = false,
  ): Promise<Current | undefined> {
    const began = performance.now();
    try {
      for (let shortage: unknown; ; ) {
        const [attempt] = await this.#planner.plan(findings, context);
        if (!attempt && isAnswer) return undefined;
        if (!attempt) throw shortage;
        try {
          return await this.#setUp(attempt, findings, context, reusable);
        } catch (error) {
          if (error === DECLINED) continue;
          if (!isShortage(error)) throw error;
          shortage ??= error;
          findings.push({ attempt, status: 'no-room', hostLimit: (error as Partial<AddressShortage>).limit });
        }
      }
    } finally {
      this.setupMs += performance.now() - began;
    }
  }

  async #setUp(
    attempt: PlannedAttempt,
    findings: readonly Finding[],
    context: AttemptContext,
    reusable?: Current,
  ): Promise<Current> {
    const { problem, settings } = this;
    if (!this.#current || !isSameAttempt(this.#current.attempt, attempt)) this.release();
    context.begin(choiceOf(attempt));
    const prepare = async (): Promise<PreparedSolver> =>
      METHODS[attempt.method].prepare({
        problem,
        preconditioner: attempt.preconditioner,
        settings,
        device: await this.#open(attempt),
        host: this.devices.host,
        context,
        earlier: reusable && isSameAttempt(reusable.attempt, attempt) ? reusable.solver.symbolic : undefined,
        admit: (counts) => {
          if (!this.#planner.keepsTo(attempt, counts, findings) && !context.keepsChoice) throw DECLINED;
        },
      });
    // One rank may not try again alone.
    const solver =
      this.#current?.solver ?? (await (problem.A.communicator ? prepare() : retryAfterCollecting(prepare)));
    this.#current = { attempt, solver };
    try {
      context.check();
    } catch (error) {
      this.release();
      throw error;
    }
    return this.#current;
  }
}
