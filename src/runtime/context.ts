/** Carries the abort and the progress callback of a call through the long work that it starts. */

export interface WorkContext {
  /** Throws if the work is no longer wanted, as after an abort or a `dispose`. Call it after every pause. */
  check(): void;
  /** Says that the work goes on and, if that is known, what share of its present phase is done. */
  report(fraction?: number): void;
  /** Waits for what may never settle, such as a user's function. Rejects as soon as the work is no longer wanted. */
  wait<T>(pending: T | PromiseLike<T>): Promise<T>;
}

/** For work that cannot be aborted, and has no listener. */
export const UNWATCHED: WorkContext = { check(): void {}, report(): void {}, wait: async (pending) => pending };

/** The same context, which also ends when `check` throws. */
export function alsoChecking(context: WorkContext, check: () => void): WorkContext {
  return {
    check(): void {
      context.check();
      check();
    },
    report: (fraction) => context.report(fraction),
    wait: (pending) => context.wait(pending),
  };
}
