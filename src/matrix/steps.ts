/** Long work in steps. runtime/event-loop.ts lets the event loop run between them. */

/** The array elements of one step of long work, which then takes a few milliseconds at most. */
export const STEP_ELEMENTS = 2 ** 18;

/**
 * Work that offers a pause every few milliseconds. No result depends on where it is taken. A step may yield the share
 * of the work that is done.
 */
// biome-ignore lint/suspicious/noConfusingVoidType: a step may be written as `yield work()`.
export type Steps<T = void> = Generator<number | void, T>;

/** Runs the steps without a pause. */
export function atOnce<T>(steps: Steps<T>): T {
  for (let state = steps.next(); ; state = steps.next()) if (state.done) return state.value;
}

/** The numbers below `count`, in consecutive ranges. */
export function* rangesOf(count: number, step = STEP_ELEMENTS): Generator<[from: number, to: number]> {
  for (let from = 0; from < count; from += step) yield [from, Math.min(count, from + step)];
}

/** A step for each item. */
export function* eachOf<T>(items: Iterable<T>, visit: (item: T) => void): Steps {
  for (const item of items) {
    yield;
    visit(item);
  }
}

/** A step for each of the `rangesOf`. */
export function inRanges(count: number, step: number, work: (from: number, to: number) => void): Steps {
  return eachOf(rangesOf(count, step), ([from, to]) => work(from, to));
}

/** How many rows of average length make a step. */
export function rowsOfAStep(rows: number, entries: number): number {
  return Math.ceil((STEP_ELEMENTS * rows) / (rows + entries + 1));
}
