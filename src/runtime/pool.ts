/** The one pool of threads: the caller's, which is thread 0, and workers that start once there is work to repay them. */
import { IN_NODE } from '../matrix/platform.js';
import { MAX_THREADS } from './abi.js';
import type { AddressSpace, Platform } from './platform.js';
import { type Attachment, type HostFunctions, importsFor, type Message, SIGNAL_WORDS, wake } from './worker.js';

/** Whether memory can be shared between threads. */
export const SHARED = typeof SharedArrayBuffer !== 'undefined';

/** Most kernels are bound by memory, which more threads than this seldom read any faster. */
const DEFAULT_THREADS = 16;

/** Starting a worker takes the caller about this long, and the worker itself ten times as long. */
export const MS_BEFORE_WORKERS = 3;

/**
 * A memory goes back to the system once every thread that had it has collected its garbage, which a worker never does.
 * So the workers are replaced when they have let go of this much. A memory counts as an eighth of it at least.
 */
const MOST_GARBAGE_BYTES = 2 ** 25;

function sharedWords(count: number): Int32Array {
  return new Int32Array(new (SHARED ? SharedArrayBuffer : ArrayBuffer)(4 * count));
}

const signals = sharedWords(MAX_THREADS * SIGNAL_WORDS);
/** By thread. A worker that failed keeps its place, so that it is not tried again. */
const workers: (PoolWorker | undefined)[] = [];
let platform: Platform | undefined;
let loading: Promise<Platform | undefined> | undefined;
let sharedMs = 0;

class PoolWorker {
  readonly #thread: number;
  readonly #sent = sharedWords(1);
  readonly #attached = new Set<number>();
  #post: ((message: Message) => void) | undefined;
  #garbageBytes = 0;

  constructor(thread: number) {
    this.#thread = thread;
    const onEnd = (): void => {
      this.#post = undefined;
    };
    try {
      this.#post = platform?.startWorker({ onEnd, onTerminate: () => this.#exit() });
    } catch {
      // The system or a security policy refused the thread. The others take its work.
    }
    this.#send({ start: { thread, signals, sent: this.#sent } });
  }

  /** It is starting or running. */
  get isAlive(): boolean {
    return this.#post !== undefined;
  }

  attach(attachment: Attachment): void {
    if (this.#attached.has(attachment.id)) return;
    this.#attached.add(attachment.id);
    this.#send({ attach: attachment });
  }

  detach(ids: readonly number[], bytes: number): void {
    const held = ids.filter((id) => this.#attached.delete(id));
    if (held.length === 0) return;
    for (const id of held) this.#send({ detach: id });
    this.#garbageBytes += Math.max(bytes, MOST_GARBAGE_BYTES / 8);
    if (this.#garbageBytes >= MOST_GARBAGE_BYTES) this.#exit();
  }

  #exit(): void {
    if (!this.#post) return;
    this.#send({ exit: true });
    this.#post = undefined;
    workers[this.#thread] = undefined;
    sharedMs = 0;
  }

  #send(message: Message): void {
    if (!this.#post) return;
    try {
      this.#post(message);
    } catch {
      // The host cannot pass a module or a memory to a thread. The others take its work.
      return;
    }
    Atomics.add(this.#sent, 0, 1);
    wake(signals, this.#thread);
  }
}

async function importPlatform(): Promise<Platform | undefined> {
  if (IN_NODE) ({ platform } = await import('./node-platform.js'));
  else if (globalThis.crossOriginIsolated && typeof Worker !== 'undefined') {
    ({ platform } = await import('./browser-platform.js'));
  }
  return platform;
}

/** Loading a module does this, so the functions below need no wait. Deno 2.8 fails if two such imports overlap. */
export function loadPlatform(): Promise<Platform | undefined> {
  loading ??= importPlatform();
  return loading;
}

/** Where the platform can tell of it. */
export function addressSpace(): AddressSpace | undefined {
  return platform?.addresses;
}

/** How many threads work gets, the caller's included. More than cores could only take turns, and hold each other up. */
export function threadsFor(requested = DEFAULT_THREADS): number {
  return platform && SHARED ? Math.min(requested, platform.cores, MAX_THREADS) : 1;
}

/** Counts milliseconds of work, done or to come, that threads could share. Starts workers once there is enough. */
export function expectWork(ms: number, requested?: number): void {
  const threads = threadsFor(requested);
  if (threads > 1) sharedMs += ms;
  if (sharedMs < MS_BEFORE_WORKERS) return;
  for (let thread = 1; thread < threads; thread++) workers[thread] ??= new PoolWorker(thread);
}

/** Makes the workers among the first `threads` serve a module on a memory. Returns how many threads now do. */
export function attachWorkers(attachment: Attachment, threads: number): number {
  let serving = 1;
  for (let thread = 1; thread < threads && workers[thread]; thread++) {
    workers[thread]?.attach(attachment);
    if (workers[thread]?.isAlive) serving = thread + 1;
  }
  return serving;
}

/** Makes the workers let go of a memory of that size, given its attachments. */
export function detachWorkers(ids: readonly number[], bytes: number): void {
  for (const worker of workers) worker?.detach(ids, bytes);
}

/** The imports of a module on the caller's thread. */
export function callerImports(memory: WebAssembly.Memory, host?: HostFunctions): WebAssembly.Imports {
  return importsFor(memory, { signals, thread: 0, mayWait: SHARED && Boolean(platform?.mayWait) }, host);
}
