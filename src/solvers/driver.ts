/**
 * The host's side of a solve: runs rounds until the true residual meets the tolerance or nothing more is gained.
 * Nearly every solve is one round, and a short one is enqueued whole before the host waits.
 */
import { type Program, type Span, Stop } from '../device/contract.js';
import { epsilonOf } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { nextTurn } from '../runtime/event-loop.js';
import { BatchSizer, bytesMovedBy } from './batches.js';
import type { Controls, Outcome, Status } from './outcome.js';
import type { Rounds } from './rounds.js';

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

/** An outcome, and which of the solver's vectors holds x. */
export interface Solved extends Outcome {
  readonly x: Span;
  /** The method met its target, and only rounding keeps the true residual from it. */
  readonly isLimitedByRounding?: boolean;
}

export class Driver {
  readonly rounds: Rounds;
  readonly #whole: Program | undefined;
  readonly #batches: BatchSizer;

  /** `whole`, if given, runs in place of the recorded step. */
  constructor(rounds: Rounds, whole?: Program) {
    const { step, perStep = 1 } = rounds.iteration;
    const msPerIteration = Math.min(
      Number.MAX_VALUE,
      0.002 + bytesMovedBy(step) / perStep / rounds.workspace.backend.bytesPerMs,
    );
    this.rounds = rounds;
    this.#whole = whole;
    this.#batches = new BatchSizer(msPerIteration, whole !== undefined);
  }

  /** Solves for the b in `rounds.b`. `loadGuess` puts the initial guess into the vector that it is given. */
  async solve(controls: Controls, loadGuess?: (into: Span) => void): Promise<Solved> {
    const { rounds } = this;
    const history = [1];
    rounds.configure(controls);
    await rounds.prepare.run(1, controls.context);
    if (!loadGuess) return this.#refine(controls, history, 1);

    loadGuess(rounds.candidate);
    rounds.proposeGuess();
    await rounds.verify.run(1, controls.context);
    await this.#read(controls);
    if (!Number.isFinite(rounds.value('xLargest'))) throw notFinite('x0');
    // With b = 0 the answer is 0, and a guess whose residual overflows is worse than none.
    if (rounds.value('bNorm') === 0 || !this.#isFinite()) return this.solve(controls);
    history[0] = rounds.value('rNorm') / rounds.value('bNorm');
    if (this.#passes()) return this.#outcome('converged', 'candidate', history[0], history);
    if (controls.maxIterations === 0) return this.#outcome('max-iterations', 'candidate', history[0], history);
    return this.#refine(controls, history, rounds.restart(rounds.value('tolerance')));
  }

  /** Runs the round that has been set up, in units of `scale`, and further rounds for as long as they help. */
  async #refine(controls: Controls, history: number[], firstScale: number): Promise<Solved> {
    const { rounds } = this;
    let [best, bestAngle] = [history[0], Infinity];
    let bestIn: 'x' | 'spare' = 'x';
    for (let scale = firstScale, isFirst = true; ; isFirst = false) {
      const before = history.length;
      await this.#runRound(controls, history, scale);
      if (rounds.value('bNorm') === 0) return this.#outcome('converged', 'x', 0, [0]);
      const stop = rounds.value('stop');
      if (!this.#isFinite())
        return this.#outcome(stop === Stop.diverged ? 'diverged' : 'breakdown', bestIn, best, history);
      const [residual, angle] = [rounds.value('rNorm') / rounds.value('bNorm'), this.#angle()];
      if (this.#passes()) return this.#outcome('converged', 'candidate', residual, history);
      if (angle <= controls.rtol) return this.#outcome('least-squares', 'candidate', residual, history);

      const isFalsePass = stop === Stop.converged || stop === Stop.leastSquares;
      const isStuck = stop === Stop.restart && history.length === before;
      const carryOn = isFalsePass
        ? !controls.stopOnUpdatedResidual && (residual < WORTHWHILE * best || angle < WORTHWHILE * bestAngle)
        : stop === Stop.restart && !isStuck && (rounds.iteration.isErratic || residual < ANY_GAIN * best);
      if (!carryOn || rounds.value('iterations') >= controls.maxIterations) {
        const status = carryOn ? 'max-iterations' : isStuck ? 'breakdown' : STATUS_OF_STOP[stop];
        const wantsLast = (isFirst && rounds.iteration.lowersError) || controls.stopOnUpdatedResidual;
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

  async #runRound(controls: Controls, history: number[], scale: number): Promise<void> {
    const { rounds } = this;
    const { context } = controls;
    const { perStep = 1, cycle = Infinity } = rounds.iteration;
    // Enqueuing the check behind every batch saves a read-back. A host step in it would not be held back by its guard.
    const verifiesEagerly = !rounds.verify.hasHostSteps && !rounds.finish;
    const endOfCycle = history.length - 1 + cycle;
    await rounds.start.run(1, context);
    for (let running = true; running; ) {
      const [before, began] = [history.length - 1, performance.now()];
      const batch = Math.min(this.#batches.next(before), endOfCycle - before);
      context.check();
      if (this.#whole) this.#whole.run(batch);
      else await rounds.step.run(Math.ceil(batch / perStep), context);
      if (verifiesEagerly) await rounds.verify.run(1, context);
      await this.#read(controls);

      const iteration = rounds.value('iterations');
      const unit = rounds.value('bNorm') * scale;
      this.#batches.measured(iteration - before, performance.now() - began);
      for (let k = before; k < iteration; k++) {
        const norm = rounds.workspace.logged(k);
        history.push(Number.isNaN(norm) ? Infinity : norm / unit);
      }
      if (iteration > before) controls.onProgress?.({ iteration, residual: history[iteration] });
      running = rounds.value('stop') === 0;
      if (running || rounds.value('stop') === Stop.restart) await nextTurn();
    }
    if (verifiesEagerly) return context.check();
    await rounds.finish?.run(1, context);
    await rounds.verify.run(1, context);
    await this.#read(controls);
  }

  /** An upper bound on ‖Aᴴr‖ / (‖A‖·‖r‖) for the candidate, if the method has one. It allows for the rounding of Aᴴr. */
  #angle(): number {
    const { iteration, workspace } = this.rounds;
    if (!iteration.leastSquares) return Infinity;
    const [normal, size] = [iteration.leastSquares.normal, iteration.leastSquares.size].map((slot) =>
      workspace.value(slot),
    );
    return normal === 0 ? 0 : normal / (size * this.rounds.value('rNorm')) + 4 * epsilonOf(workspace.dtype);
  }

  async #read(controls: Controls): Promise<void> {
    controls.context.check();
    await this.rounds.workspace.read();
    controls.context.check();
    if (!Number.isFinite(this.rounds.value('bNorm'))) throw notFinite('b');
  }

  #isFinite(): boolean {
    return Number.isFinite(this.rounds.value('xLargest')) && Number.isFinite(this.rounds.value('rNorm'));
  }

  /** The residual was rounded to the type before its norm was taken, and that rounding must not decide a pass. */
  #passes(): boolean {
    const { rounds } = this;
    const norm = rounds.value('rNorm');
    return norm * (1 + epsilonOf(rounds.workspace.dtype) / 2) <= rounds.value('tolerance');
  }

  #outcome(status: Status, x: 'x' | 'spare' | 'candidate', residual: number, history: number[]): Solved {
    // An iteration that overflowed ended the solve and left no iterate, so it does not count.
    if (history.length > 1 && history.at(-1) === Infinity) history.pop();
    return { status, x: this.rounds[x], residual, iterations: history.length - 1, history: new Float64Array(history) };
  }
}

export function notFinite(name: string): SparsolveError {
  return new SparsolveError('invalid-value', `${name} holds a value that is not finite (NaN or Infinity)`);
}
