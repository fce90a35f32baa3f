/** Runs work in the order given: at once while it is short, and otherwise in time slices between turns of the event loop. */
import { nextTurn, TIME_SLICE_MS } from './event-loop.js';

/** Does a few milliseconds of work at most, and returns whether that was all. */
export type Task = () => boolean;

interface Entry {
  readonly task: Task;
  readonly reject?: (reason: unknown) => void;
}

/** Returns whether the task ended within a time slice. */
function runTimeSlice(task: Task): boolean {
  if (task()) return true;
  for (const deadline = performance.now() + TIME_SLICE_MS; performance.now() < deadline; ) if (task()) return true;
  return false;
}

export class Backlog {
  private entries: Entry[] = [];
  /** The first entry that has not ended. */
  private head = 0;
  private lastTurn = performance.now();

  get idle(): boolean {
    return this.head === this.entries.length;
  }

  /** A task must not throw. `reject` is called if it is dropped. */
  add(task: Task, reject?: Entry['reject']): void {
    if (!this.idle) {
      this.entries.push({ task, reject });
    } else if (!runTimeSlice(task)) {
      this.entries.push({ task, reject });
      void this.drain();
    }
  }

  /** Runs all that is waiting, without a pause. */
  flush(): void {
    while (!this.step());
  }

  drop(reason: unknown): void {
    const dropped = this.entries.slice(this.head);
    this.entries = [];
    this.head = 0;
    for (const entry of dropped) entry.reject?.(reason);
  }

  /** Gives the event loop a turn if a time slice has passed since the last. */
  async turnIfDue(): Promise<void> {
    if (performance.now() - this.lastTurn < TIME_SLICE_MS) return;
    await nextTurn();
    this.lastTurn = performance.now();
  }

  private step(): boolean {
    // A task that fails drops all entries, its own included.
    if (!this.idle && this.entries[this.head].task() && !this.idle) this.head++;
    if (!this.idle) return false;
    this.entries = [];
    this.head = 0;
    return true;
  }

  private async drain(): Promise<void> {
    do await nextTurn();
    while (!runTimeSlice(() => this.step()));
    this.lastTurn = performance.now();
  }
}
