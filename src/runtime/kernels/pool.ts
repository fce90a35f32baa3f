/** What each thread imports from `../worker.ts`. Thread 0 is the caller's. */

/** Ends that thread's sleep, or else its next one. */
export declare function wake(thread: i32): void;

/** Until this thread is woken, and a millisecond at most. It returns at once on a thread that may not sleep. */
export declare function sleep(): void;

/** Milliseconds. They decide when a thread pauses, and never a result. */
export declare function now(): f64;
