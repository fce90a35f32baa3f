/** Loops over rows that take very different times, in steps of similar work. */
import type { Steps } from '../../matrix/steps.js';

/** The entries that a step visits, each with a few calls. */
const STEP_WORK = 20_000;

/** What a visit returns to end its loop early. */
export const STOP = -1;

/** Visits 0 to count − 1. A visit returns about how many entries it touched. False if one returned STOP. */
export function* each(count: number, visit: (i: number) => number): Steps<boolean> {
  for (let i = 0, work = 0; i < count; i++) {
    const more = visit(i);
    if (more === STOP) return false;
    work += more + 1;
    if (work < STEP_WORK) continue;
    work = 0;
    yield;
  }
  return true;
}

/** Sets each element of an array to `value` of its index, and returns the array. */
export function* fill<T extends Int32Array | Float64Array>(array: T, value: (i: number) => number): Steps<T> {
  yield* each(array.length, (i) => {
    array[i] = value(i);
    return 0;
  });
  return array;
}

/** Visits each row of a compressed pattern, with the range of its entries. */
export function* eachRow(rowPtr: Int32Array, visit: (i: number, start: number, end: number) => void): Steps {
  yield* each(rowPtr.length - 1, (i) => {
    visit(i, rowPtr[i], rowPtr[i + 1]);
    return rowPtr[i + 1] - rowPtr[i];
  });
}
