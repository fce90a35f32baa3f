/**
 * The host's side of a solve: runs rounds until the true residual meets the tolerance or nothing more is gained.
 * Nearly every solve is one round, and a short one is enqueued whole before the host waits.
 */
import { LOOP_GRAIN, Stop, type WholeLoop } from '../device/contract.js';
import type { Span } from '../device/storage.js';
import { BatchSizer } from './batches.js';
import { conclude, type Ending, tolerancesFor } from './conclusion.js';
import { type Tolerances, toleranceOf, type Verdict, verdictOn, verdictOnZero } from './convergence.js';
import { Forecast, remainingIterations } from './forecast.js';
import { refuseNotFinite } from './inputs.js';
import type { Controls, Status } from './outcome.js';
import type { Solution } from './prepared.js';
import type { Rounds } from './rounds.js';
import type { Requests } from './runner.js';

/** A round has helped if it leaves less than this share of the true residual. */
const WORTHWHILE = 0.9;

/** A restart that the method asks for is granted for less: restarted GMRES can be slow for a while, and recover. */
const ANY_GAIN = 1 - 1e-6;

/** After a false pass, the next round aims at this share of the tolerance, or stops at this gain if that is sooner. */
const RETRY_MARGIN = 0.5;
const RETRY_GAIN = 1e-3;

/** The tests of a transformed system weigh rows otherwise than the method does, so a round aims this far below them. */
const TRANSFORMED_MARGIN = 0.25;

/** What a stop means when the true residual has not passed. */
const STATUS_OF_STOP: Record<number, Status> = {
  [Stop.converged]: 'stagnated',
  [Stop.maxIterations]: 'max-iterations',
  [Stop.breakdown]: 'breakdown',
  [Stop.indefinite]: 'indefinite',
  [Stop.diverged]: 'diverged',
  [Stop.restart]: 'stagnated',
  [Stop.leastSquares]: 'stagnated',
};

export interface DriverOptions {
  /** For benchmarks, and inside refinement: a solve ends with the method's own test, and its last iterate. */
  readonly stopOnUpdatedResidual: boolean;
  /** The size of the largest entry of the reduced matrix. */
  readonly largest: number;
  /** Runs in place of the recorded step. */
  readonly whole?: WholeLoop;
}

/** One solve. */
interface Run {
  readonly controls: Controls;
  readonly tolerances: Tolerances;
  readonly history: number[];
  readonly forecast: Forecast;
  maxIterations: number;
}

export class Driver {
  readonly #rounds: Rounds;
  readonly #options: DriverOptions;
  readonly #batches: BatchSizer;

  constructor(rounds: Rounds, options: DriverOptions) {
    this.#rounds = rounds;
    this.#options = options;
    this.#batches = new BatchSizer(rounds.workspace.backend, rounds.iteration, options.whole);
  }

  /** Solves for the b in `rounds.b`. `loadGuess` puts the initial guess into the vector that it is given. */
  *solve(controls: Controls, loadGuess?: (into: Span) => void): Requests<Solution> {
    const { largest, stopOnUpdatedResidual } = this.#options;
    return yield* conclude(
      this.#rounds,
      yield* this.#iterate(controls, loadGuess),
      controls,
      largest,
      stopOnUpdatedResidual,
    );
  }

  *#iterate(controls: Controls, loadGuess?: (into: Span) => void): Requests<Ending> {
    const rounds = this.#rounds;
    const { maxIterations } = controls;
    const run = {
      controls,
      tolerances: controls as Tolerances,
      history: [1],
      forecast: new Forecast(controls.budget),
      maxIterations,
    };
    rounds.configure(controls);
    loadGuess?.(rounds.candidate);
    yield { run: loadGuess ? rounds.prepareForGuess : rounds.prepare };
    if (!loadGuess && !rounds.measurement) return yield* this.#refine(run, this.#ofZero(false), 1);

    yield { run: rounds.verifyGuess };
    yield* this.#read();
    if (loadGuess && !Number.isFinite(rounds.value('xLargest'))) yield* refuseNotFinite('x0', rounds.candidate, rounds);
    if (rounds.hasNothingToSolve) return { status: 'converged', x: 'x', verdict: this.#ofZero(true), history: [0] };
    run.tolerances = tolerancesFor(rounds, controls);
    const verdict = verdictOn(rounds, run.tolerances, true);
    // A guess whose residual overflows is worse than none, and so is one where the fixing rows have settled all.
    if (loadGuess && (!verdict.isFinite || rounds.workingReference === 0)) return yield* this.#iterate(controls);
    if (!verdict.isFinite) {
      rounds.clearX();
      return { status: 'breakdown', x: 'x', verdict: this.#ofZero(false), history: run.history };
    }
    run.history[0] = verdict.working;
    const ending = { x: 'candidate', verdict, history: run.history } as const;
    if (verdict.status === 'converged') return { ...ending, status: 'converged' };
    if (maxIterations === 0) return { ...ending, status: 'max-iterations' };
    if (rounds.workingNorm === 0) return { ...ending, status: 'stagnated', isLimitedByRounding: true };
    return yield* this.#refine(run, verdict, rounds.restart(this.#targetAfter(run, verdict, false)));
  }

  /** Runs the round that has been set up, in units of `scale`, and further rounds for as long as they help. */
  *#refine(run: Run, first: Verdict, firstScale: number): Requests<Ending> {
    const rounds = this.#rounds;
    const { history } = run;
    const { stopOnUpdatedResidual, whole } = this.#options;
    const { isErratic, lowersError, coefficients } = rounds.iteration;
    let best: Pick<Ending, 'x' | 'verdict'> | undefined;
    let condition: number | undefined;
    for (let scale = firstScale, isFirst = true; ; isFirst = false) {
      const before = history.length;
      yield* this.#runRound(run, scale);
      if (rounds.hasNothingToSolve) return { status: 'converged', x: 'x', verdict: this.#ofZero(true), history: [0] };
      if (isFirst && coefficients && !whole && !stopOnUpdatedResidual && history.length > 1) {
        yield { read: coefficients };
        condition = coefficients.condition(history.length - 1);
      }
      const stop = rounds.value('stop');
      const verdict = verdictOn(rounds, run.tolerances);
      if (verdict.isFinite && verdict.status)
        return { x: 'candidate', verdict, history, condition, status: verdict.status };
      const last = { x: 'candidate', verdict, history, condition } as const;
      best ??= { x: 'x', verdict: { ...first, angle: Infinity } };
      if (!verdict.isFinite) return { ...last, ...best, status: stop === Stop.diverged ? 'diverged' : 'breakdown' };

      const reference = best.verdict;
      const gains = (measure: 'working' | 'angle' | 'shortfall', share: number): boolean =>
        verdict[measure] < share * reference[measure];
      const isFalsePass = stop === Stop.converged || stop === Stop.leastSquares;
      const isStuck = stop === Stop.restart && history.length === before;
      const isBetter = gains('working', 1) || (isFalsePass && !isFirst && gains('shortfall', WORTHWHILE));
      const carryOn = isFalsePass
        ? !stopOnUpdatedResidual &&
          rounds.workingNorm > 0 &&
          (gains('working', WORTHWHILE) || gains('angle', WORTHWHILE) || (!isFirst && gains('shortfall', WORTHWHILE)))
        : stop === Stop.restart && !isStuck && (isErratic || gains('working', ANY_GAIN));
      if (!carryOn || rounds.value('iterations') >= run.maxIterations) {
        const status = carryOn ? 'max-iterations' : isStuck ? 'breakdown' : STATUS_OF_STOP[stop];
        const wantsLast = (isFirst && lowersError) || stopOnUpdatedResidual;
        const keep = isBetter || (stop === Stop.maxIterations && wantsLast);
        return { ...last, ...(keep ? {} : best), status, isLimitedByRounding: isFalsePass && !carryOn };
      }
      if (isErratic && !isBetter) {
        if (best.x === 'x') rounds.saveX();
        best = { ...best, x: 'spare' };
      } else best = { x: 'x', verdict };
      scale = rounds.restart(this.#targetAfter(run, verdict, isFalsePass));
    }
  }

  /** The norm at which the method's next round may stop. */
  #targetAfter({ tolerances }: Run, { shortfall }: Verdict, isFalsePass: boolean): number {
    const rounds = this.#rounds;
    if (rounds.measurement) return (TRANSFORMED_MARGIN * rounds.workingNorm) / shortfall;
    const tolerance = toleranceOf(rounds, tolerances);
    return isFalsePass ? Math.max(RETRY_MARGIN * tolerance, RETRY_GAIN * rounds.workingNorm) : tolerance;
  }

  *#runRound(run: Run, scale: number): Requests {
    const rounds = this.#rounds;
    const { controls, history, forecast } = run;
    const { whole } = this.#options;
    const { perStep = 1, cycle = Infinity } = rounds.iteration;
    // Enqueuing the check behind every batch saves a read-back. A host step in it would not be held back by its guard.
    const verifiesEagerly = !rounds.verify.hasHostSteps && !rounds.finish;
    const endOfCycle = history.length - 1 + cycle;
    yield { run: rounds.start };
    for (let running = true, expected = Infinity; running; ) {
      const before = history.length - 1;
      const began = performance.now();
      const size = this.#batches.next(before, expected, controls.onIteration !== undefined);
      const batch = Math.min(size, endOfCycle - before, forecast.checkpoint - before);
      if (whole) whole.run(batch);
      else yield { run: rounds.step, times: Math.ceil(batch / perStep) };
      if (verifiesEagerly) yield { run: rounds.verify };
      yield* this.#read();

      const iteration = rounds.value('iterations');
      const unit = rounds.workingReference * scale;
      this.#batches.measured(iteration - before, performance.now() - began);
      for (let k = before; k < iteration; k++) {
        const norm = rounds.workspace.logged(k);
        history.push(Number.isNaN(norm) ? Infinity : norm / unit);
      }
      const goal = rounds.value('target') / unit;
      const givenUpAt = forecast.givenUpAt(history, goal);
      if (givenUpAt !== undefined) {
        // The batch may have run on past the checkpoint, but not as far as this.
        const overshoot = perStep * (rounds.workspace.backend.traits.isHost ? 1 : LOOP_GRAIN);
        run.maxIterations = Math.min(run.maxIterations, givenUpAt + overshoot);
        rounds.limit(run.maxIterations);
      }
      if (iteration > before) controls.onIteration?.(iteration, history[iteration]);
      controls.context.check();
      running = rounds.value('stop') === 0;
      if (running) expected = remainingIterations(history, iteration, goal);
      if (running || rounds.value('stop') === Stop.restart) yield 'pause';
    }
    if (verifiesEagerly) return;
    if (rounds.finish) yield { run: rounds.finish };
    yield { run: rounds.verify };
    yield* this.#read();
  }

  *#read(): Requests {
    const rounds = this.#rounds;
    yield { read: rounds.workspace };
    if (!Number.isFinite(rounds.value('bNorm'))) yield* refuseNotFinite('b', rounds.b, rounds);
  }

  #ofZero(isSolution: boolean): Verdict {
    return verdictOnZero(this.#rounds.A.matrix !== undefined, isSolution);
  }
}
