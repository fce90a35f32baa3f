/**
 * The host's side of a solve: runs rounds until the true residual meets the tolerance or nothing more is gained.
 * Nearly every solve is one round, and a short one is enqueued whole before the host waits.
 */
import { type Program, type Span, Stop } from '../device/contract.js';
import { notFinite } from '../matrix/errors.js';
import { BatchSizer, bytesMovedBy } from './batches.js';
import { verdictOn } from './convergence.js';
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

export class Driver {
  readonly #rounds: Rounds;
  readonly #stopsOnUpdatedResidual: boolean;
  readonly #whole: Program | undefined;
  readonly #batches: BatchSizer;

  /** `whole`, if given, runs in place of the recorded step. */
  constructor(rounds: Rounds, stopsOnUpdatedResidual: boolean, whole?: Program) {
    const { step, perStep = 1 } = rounds.iteration;
    const msPerIteration = Math.min(
      Number.MAX_VALUE,
      0.002 + bytesMovedBy(step) / perStep / rounds.workspace.backend.bytesPerMs,
    );
    this.#rounds = rounds;
    this.#stopsOnUpdatedResidual = stopsOnUpdatedResidual;
    this.#whole = whole;
    this.#batches = new BatchSizer(msPerIteration, whole !== undefined);
  }

  /** Solves for the b in `rounds.b`. `loadGuess` puts the initial guess into the vector that it is given. */
  *solve(controls: Controls, loadGuess?: (into: Span) => void): Requests<Solution> {
    const rounds = this.#rounds;
    const history = [1];
    rounds.configure(controls);
    loadGuess?.(rounds.candidate);
    yield { run: loadGuess ? rounds.prepareForGuess : rounds.prepare };
    if (!loadGuess) return yield* this.#refine(controls, history, 1);

    yield { run: rounds.verify };
    yield* this.#read();
    if (!Number.isFinite(rounds.value('xLargest'))) throw notFinite('x0');
    const { isFinite: isUsable, residual, status } = verdictOn(rounds, 0);
    // With b = 0 the answer is 0, and a guess whose residual overflows is worse than none.
    if (rounds.value('bNorm') === 0 || !isUsable) return yield* this.solve(controls);
    history[0] = residual;
    if (status === 'converged') return this.#outcome(status, 'candidate', residual, history);
    if (controls.maxIterations === 0) return this.#outcome('max-iterations', 'candidate', residual, history);
    return yield* this.#refine(controls, history, rounds.restart(rounds.value('tolerance')));
  }

  /** Runs the round that has been set up, in units of `scale`, and further rounds for as long as they help. */
  *#refine(controls: Controls, history: number[], firstScale: number): Requests<Solution> {
    const rounds = this.#rounds;
    let [best, bestAngle] = [history[0], Infinity];
    let bestIn: 'x' | 'spare' = 'x';
    for (let scale = firstScale, isFirst = true; ; isFirst = false) {
      const before = history.length;
      yield* this.#runRound(controls, history, scale);
      if (rounds.value('bNorm') === 0) return this.#outcome('converged', 'x', 0, [0]);
      const [stop, verdict] = [rounds.value('stop'), verdictOn(rounds, controls.rtol)];
      const { residual, angle } = verdict;
      if (!verdict.isFinite)
        return this.#outcome(stop === Stop.diverged ? 'diverged' : 'breakdown', bestIn, best, history);
      if (verdict.status) return this.#outcome(verdict.status, 'candidate', residual, history);

      const isFalsePass = stop === Stop.converged || stop === Stop.leastSquares;
      const isStuck = stop === Stop.restart && history.length === before;
      const carryOn = isFalsePass
        ? !this.#stopsOnUpdatedResidual && (residual < WORTHWHILE * best || angle < WORTHWHILE * bestAngle)
        : stop === Stop.restart && !isStuck && (rounds.iteration.isErratic || residual < ANY_GAIN * best);
      if (!carryOn || rounds.value('iterations') >= controls.maxIterations) {
        const status = carryOn ? 'max-iterations' : isStuck ? 'breakdown' : STATUS_OF_STOP[stop];
        const wantsLast = (isFirst && rounds.iteration.lowersError) || this.#stopsOnUpdatedResidual;
        const keep = residual < best || (stop === Stop.maxIterations && wantsLast);
        const outcome = keep
          ? this.#outcome(status, 'candidate', residual, history)
          : this.#outcome(status, bestIn, best, history);
        return { ...outcome, isLimitedByRounding: isFalsePass && !carryOn };
      }
      if (rounds.iteration.isErratic && residual >= best) {
        if (bestIn === 'x') rounds.saveX();
        bestIn = 'spare';
      } else [best, bestAngle, bestIn] = [residual, angle, 'x'];
      const tolerance = rounds.value('tolerance');
      const retry = Math.max(RETRY_MARGIN * tolerance, RETRY_GAIN * rounds.value('rNorm'));
      scale = rounds.restart(isFalsePass ? retry : tolerance);
    }
  }

  *#runRound(controls: Controls, history: number[], scale: number): Requests {
    const rounds = this.#rounds;
    const { perStep = 1, cycle = Infinity } = rounds.iteration;
    // Enqueuing the check behind every batch saves a read-back. A host step in it would not be held back by its guard.
    const verifiesEagerly = !rounds.verify.hasHostSteps && !rounds.finish;
    const endOfCycle = history.length - 1 + cycle;
    yield { run: rounds.start };
    for (let running = true; running; ) {
      const [before, began] = [history.length - 1, performance.now()];
      const batch = Math.min(this.#batches.next(before), endOfCycle - before);
      if (this.#whole) this.#whole.run(batch);
      else yield { run: rounds.step, times: Math.ceil(batch / perStep) };
      if (verifiesEagerly) yield { run: rounds.verify };
      yield* this.#read();

      const iteration = rounds.value('iterations');
      const unit = rounds.value('bNorm') * scale;
      this.#batches.measured(iteration - before, performance.now() - began);
      for (let k = before; k < iteration; k++) {
        const norm = rounds.workspace.logged(k);
        history.push(Number.isNaN(norm) ? Infinity : norm / unit);
      }
      if (iteration > before) controls.onIteration?.(iteration, history[iteration]);
      controls.context.check();
      running = rounds.value('stop') === 0;
      if (running || rounds.value('stop') === Stop.restart) yield 'pause';
    }
    if (verifiesEagerly) return;
    if (rounds.finish) yield { run: rounds.finish };
    yield { run: rounds.verify };
    yield* this.#read();
  }

  *#read(): Requests {
    yield { read: this.#rounds.workspace };
    if (!Number.isFinite(this.#rounds.value('bNorm'))) throw notFinite('b');
  }

  #outcome(status: Status, x: 'x' | 'spare' | 'candidate', residual: number, norms: number[]): Solution {
    // An iteration that overflowed ended the solve and left no iterate, so it does not count.
    if (norms.length > 1 && norms.at(-1) === Infinity) norms.pop();
    const [history, { b }] = [new Float64Array(norms), this.#rounds];
    return { status, x: this.#rounds[x], b, residual, iterations: norms.length - 1, history };
  }
}
