import type { WorkContext } from './context.js';
import { nextTurn, SPELL_MS } from './event-loop.js';

/** Entries visited between looks at the clock, which then cost nothing beside the work. */
const WORK_PER_LOOK = 20_000;

/** What a step returns to end its loop early. */
export const STOP = -1;

/** Runs long loops in slices, with a turn of the event loop between them. No result depends on the clock. */
export class Pacer {
  private readonly context: WorkContext;
  private deadline = performance.now() + SPELL_MS;
  private work = 0;

  constructor(context: WorkContext) {
    this.context = context;
  }

  /** Calls `step` on 0 to count − 1. It returns about how many entries it visited. False if it returned STOP. */
  async each(count: number, step: (i: number) => number): Promise<boolean> {
    for (let i = 0; i < count; i++) {
      const work = step(i);
      if (work === STOP) return false;
      this.work += work + 1;
      if (this.work < WORK_PER_LOOK) continue;
      this.work = 0;
      if (performance.now() < this.deadline) continue;
      this.context.report();
      await nextTurn();
      this.context.check();
      this.deadline = performance.now() + SPELL_MS;
    }
    return true;
  }

  /** Sets each element of an array to `value` of its index, and returns the array. */
  async fill<T extends Int32Array | Float64Array>(array: T, value: (i: number) => number): Promise<T> {
    await this.each(array.length, (i) => {
      array[i] = value(i);
      return 0;
    });
    return array;
  }

  /** Calls `visit` on each row of a compressed pattern, with the range of its entries. */
  async eachRow(rowPtr: Int32Array, visit: (i: number, start: number, end: number) => void): Promise<void> {
    await this.each(rowPtr.length - 1, (i) => {
      visit(i, rowPtr[i], rowPtr[i + 1]);
      return rowPtr[i + 1] - rowPtr[i];
    });
  }
}
