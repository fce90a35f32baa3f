import type { HostFunctions, HostSource, Message } from './worker.js';

export interface WorkerEvents {
  /** It could not start, or has ended. */
  onEnd(): void;
  /** Another part of the program wants it ended. */
  onTerminate(): void;
}

/** What Node or a browser knows and can do. */
export interface Platform {
  readonly processor: string;
  readonly cores: number;
  /** Whether the caller's thread may sleep. A browser's main thread may not. */
  readonly mayWait: boolean;
  /** Starts a thread that runs `listen`, and never keeps the process alive. Returns what sends it a message. */
  startWorker(events: WorkerEvents): (message: Message) => void;
  loadHost?(source: HostSource): Promise<HostFunctions>;
}
