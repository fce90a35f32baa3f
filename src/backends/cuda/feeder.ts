/**
 * Feeds a stream. The driver queues about a thousand launches, and beyond that a launch blocks until there is room.
 * So a long series is launched a group at a time while the event loop runs, and later calls wait behind it.
 */

import { SparsolveError } from '../../matrix/errors.js';
import { Backlog, type Task } from '../../runtime/backlog.js';

/** The runs of a group. Two groups are in the driver's queue at a time. */
const GROUP = 64;

/** Two places in the stream, 0 and 1. */
interface Marks {
  /** Moves one to the end of what has been launched. */
  set(mark: number): void;
  /** Whether the GPU has got there. */
  isReached(mark: number): boolean;
}

export class Feeder {
  readonly #backlog = new Backlog();
  readonly #marks: Marks;
  #isDirect = false;
  /** Why it has stopped, if it has. */
  failure: unknown;

  constructor(marks: Marks) {
    this.#marks = marks;
  }

  /** Whether a call that is made now reaches the driver at once. */
  get isOpen(): boolean {
    return this.#isDirect || this.#backlog.idle;
  }

  /** Makes a call after all before it. `reject` is called if a call that had to wait is never made. */
  inOrder(call: () => void, reject?: (reason: unknown) => void): void {
    if (this.isOpen) call();
    else {
      this.#defer(() => {
        call();
        return true;
      }, reject);
    }
  }

  /** Makes calls that pass the waiting ones, as those of a capture may. */
  directly<T>(calls: () => T): T {
    const was = this.#isDirect;
    this.#isDirect = true;
    try {
      return calls();
    } finally {
      this.#isDirect = was;
    }
  }

  repeat(times: number, run: () => void): void {
    const runGroup = (count: number): void => {
      for (let time = 0; time < count; time++) run();
    };
    if (this.#isDirect || times <= 2 * GROUP) {
      runGroup(times);
      return;
    }
    let groups = 0;
    this.#defer(() => {
      if (groups >= 2 && !this.#marks.isReached(groups % 2)) return false;
      runGroup(Math.min(GROUP, times - groups * GROUP));
      this.#marks.set(groups++ % 2);
      return groups * GROUP >= times;
    });
  }

  /** A caller whose waits are all short would otherwise starve the event loop. */
  turnIfDue(): Promise<void> {
    return this.#backlog.turnIfDue();
  }

  /** Makes all waiting calls, without a pause. */
  flush(): void {
    if (!this.#isDirect) this.#backlog.flush();
  }

  stop(reason: unknown): void {
    this.failure ??= reason;
    this.#backlog.drop(reason);
  }

  #defer(task: Task, reject?: (reason: unknown) => void): void {
    this.#backlog.add(() => {
      try {
        return this.directly(task);
      } catch (cause) {
        // Its caller has long returned, and later work would build on what is missing.
        this.stop(new SparsolveError('device-lost', `enqueued work failed: ${(cause as Error).message}`, { cause }));
        return true;
      }
    }, reject);
  }
}
