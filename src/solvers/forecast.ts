/**
 * Gives an iteration up once its rate predicts that the rest of it will cost more than its budget. It looks at the
 * history only at fixed counts of iterations, so the outcome does not depend on the clock that sizes the batches.
 */

/** Residuals often stall or rise at first, so this share of the budget is spent before any forecast. */
const TRIAL_SHARE = 0.1;
const FEWEST_TRIED = 6;

/** Each checkpoint is this much later than the last. */
const SPACING = 1.3;

/** In iterations: as many as would cost as much as the next choice, and as many as were predicted. */
export interface Budget {
  readonly most: number;
  readonly expected: number;
}

/** How many more iterations the rate over the second half of the first `count` predicts. `goal` is on the history's scale. */
export function remainingIterations(history: ArrayLike<number>, count: number, goal: number): number {
  // The least residual of the last few iterations, since it may be erratic.
  const least = (end: number): number => {
    let found = Infinity;
    for (let k = Math.ceil(0.8 * end); k <= end; k++) found = Math.min(found, history[k]);
    return found;
  };
  const half = Math.floor(count / 2);
  const rate = Math.log(least(half) / least(count)) / (count - half);
  return least(count) <= goal ? 0 : rate > 0 ? Math.log(least(count) / goal) / rate : Infinity;
}

export class Forecast {
  /** The count of iterations at which the history is looked at next. */
  checkpoint: number;
  readonly #budget: Budget;

  constructor(budget: Budget = { most: Infinity, expected: 0 }) {
    this.#budget = budget;
    this.checkpoint = Math.ceil(Math.max(FEWEST_TRIED, TRIAL_SHARE * budget.most));
  }

  /** The checkpoint at which the iteration was found too slow, if one has been passed. */
  givenUpAt(history: readonly number[], goal: number): number | undefined {
    for (; this.checkpoint < history.length; this.checkpoint = Math.ceil(SPACING * this.checkpoint)) {
      const now = this.checkpoint;
      // Krylov methods speed up as they go, so a forecast is discounted by as much as it is early.
      const discount = Math.min(1, now / this.#budget.expected);
      if (discount * remainingIterations(history, now, goal) <= this.#budget.most) continue;
      this.checkpoint = Infinity;
      return now;
    }
    return undefined;
  }
}
