import type { HostFunctions, HostSource, Message } from './worker.js';

interface WorkerEvents {
  /** It could not start, or has ended. */
  onEnd(): void;
  /** Another part of the program wants it ended. */
  onTerminate(): void;
}

/** The process's address space. */
export interface AddressSpace {
  /** The bytes that may still be reserved. Infinite if there is no limit. */
  free(): number;
  /** Why a reservation may have been refused, and what helps. */
  advice(): string;
}

/** What Node or a browser knows and can do. */
export interface Platform {
  readonly cores: number;
  /** Whether the caller's thread may sleep. A browser's main thread may not. */
  readonly mayWait: boolean;
  readonly addresses?: AddressSpace;
  processorName?(): string;
  /** Unpacks a module's Base64 without a wait. */
  gunzip?(base64: string): Uint8Array<ArrayBuffer>;
  /** Starts a thread that runs `listen`, and never keeps the process alive. Returns what sends it a message. */
  startWorker(events: WorkerEvents): (message: Message) => void;
  loadHost?(source: HostSource): Promise<HostFunctions>;
}
