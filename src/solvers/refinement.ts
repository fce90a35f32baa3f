/**
 * Iterative refinement of a solve with factors (Wilkinson, 1963). It goes on only while more than rounding remains and
 * the residual still halves. Several right-hand sides go in step, so that each substitution takes them as one block.
 */
import { ROUNDINGS } from '../device/survey.js';
import { type DType, epsilonOf, isSingle } from '../matrix/dtype.js';
import type { Ending } from './conclusion.js';
import { type Verdict, verdictOn, verdictOnZero } from './convergence.js';
import { refuseNotFinite } from './inputs.js';
import type { Controls } from './outcome.js';
import type { Rounds } from './rounds.js';
import type { Requests } from './runner.js';

/** Sets the `candidate` of each to the factors' solution for its r. */
export type Substitution = (lanes: readonly Rounds[]) => Requests;

/**
 * The ε that refinement leaves in the worst row. Residuals are computed in double precision, so a single-precision x
 * becomes the exact one, rounded, which left 0.3 to 0.4 on grids.
 */
const LEFT = { single: 0.25, double: 1 };

/** A residual that is further from the tolerance than from what refinement leaves cannot pass. */
function isWorthRefining({ componentwise, shortfall }: Verdict, dtype: DType): boolean {
  const roundings = componentwise / epsilonOf(dtype);
  return (
    roundings > ROUNDINGS || (shortfall > 1 && roundings > shortfall * LEFT[isSingle(dtype) ? 'single' : 'double'])
  );
}

function hasHalved(now: Verdict, before: Verdict): boolean {
  return now.working <= before.working / 2 || now.componentwise <= before.componentwise / 2;
}

function isBetter(now: Verdict, before: Verdict): boolean {
  if (now.status !== before.status) return now.status !== undefined;
  return now.working < before.working || now.componentwise <= before.componentwise / 2;
}

/** One right-hand side. */
class Lane {
  readonly rounds: Rounds;
  ending: Ending | undefined;
  readonly #history: number[] = [];
  #last: Verdict | undefined;

  constructor(rounds: Rounds) {
    this.rounds = rounds;
  }

  /** Looks at the candidate, and either ends or sets up the next step. */
  *verify(controls: Controls): Requests {
    const [{ rounds }, history, last] = [this, this.#history, this.#last];
    if (!Number.isFinite(rounds.value('bNorm'))) yield* refuseNotFinite('b', rounds.b, rounds);
    const verdict = verdictOn(rounds, controls);
    if (rounds.hasNothingToSolve) {
      this.ending = { status: 'converged', x: 'x', verdict: verdictOnZero(true, true), history: [0] };
    } else if (!verdict.isFinite && !last) {
      rounds.clearX();
      this.ending = { status: 'breakdown', x: 'x', verdict: verdictOnZero(true, false), history: [1] };
    } else if (last && !(verdict.isFinite && isBetter(verdict, last))) {
      this.ending = { status: last.status ?? 'stagnated', x: 'x', verdict: last, history };
    } else {
      history.push(verdict.working);
      const goesOn =
        rounds.workingNorm > 0 &&
        isWorthRefining(verdict, rounds.workspace.dtype) &&
        (!last || hasHalved(verdict, last));
      const status = verdict.status ?? (goesOn ? 'max-iterations' : 'stagnated');
      if (goesOn && history.length <= controls.maxIterations) rounds.restart(0);
      else this.ending = { status, x: 'candidate', verdict, history };
      this.#last = verdict;
      controls.onIteration?.(history.length - 1, verdict.working);
    }
  }
}

/** Solves for the b that each of the `Rounds` holds. */
export function* refine(all: readonly Rounds[], substitute: Substitution, controls: Controls): Requests<Ending[]> {
  const lanes = all.map((rounds) => new Lane(rounds));
  for (const rounds of all) {
    rounds.configure(controls);
    yield { run: rounds.prepare };
  }
  for (let active = lanes; active.length > 0; active = active.filter(({ ending }) => !ending)) {
    yield* substitute(active.map(({ rounds }) => rounds));
    for (const lane of active) {
      lane.rounds.endRound();
      yield { run: lane.rounds.verify };
      yield { read: lane.rounds.workspace };
      yield* lane.verify(controls);
    }
  }
  return lanes.map(({ ending }) => ending as Ending);
}
