/** A worker's main loop, and the imports of a module on any thread. It imports nothing, because workers load it as text. */

export type HostFunctions = (memory: WebAssembly.Memory) => WebAssembly.ModuleImports;

/** A JavaScript module that supplies the imports of a `host.ts`, on each thread. Only Node has them. */
interface HostModule {
  load(data: unknown): Promise<HostFunctions>;
}

export interface HostSource {
  /** That of a `HostModule`. */
  readonly url: string;
  /** It must survive `postMessage`. */
  readonly data?: unknown;
}

/** A module on a memory. */
export interface Attachment {
  readonly id: number;
  readonly memory: WebAssembly.Memory;
  readonly compiled: WebAssembly.Module;
  readonly moduleId: number;
  readonly host?: HostSource;
}

interface Start {
  readonly thread: number;
  /** `SIGNAL_WORDS` for each thread. */
  readonly signals: Int32Array;
  /** One word: how many messages have been sent to this worker. */
  readonly sent: Int32Array;
}

export type Message = { start: Start } | { attach: Attachment } | { detach: number } | { exit: true };

interface Port {
  onmessage: ((event: { data: Message }) => void) | null;
  close(): void;
}

interface Served {
  /** Works for a few milliseconds. Returns 0 if there was no work, in which case any that comes will wake the thread. */
  serve(thread: number, moduleId: number): number;
  /** Is called after `serve` has thrown. */
  abandon(): void;
}

/** A cache line. The first word is 1 once the thread has been woken, and the second while a worker has its index. */
export const SIGNAL_WORDS = 16;

export function wake(signals: Int32Array, thread: number): void {
  if (Atomics.exchange(signals, thread * SIGNAL_WORDS, 1) === 0) Atomics.notify(signals, thread * SIGNAL_WORDS);
}

function sleep(signals: Int32Array, thread: number, ms?: number): void {
  Atomics.wait(signals, thread * SIGNAL_WORDS, 0, ms);
  Atomics.store(signals, thread * SIGNAL_WORDS, 0);
}

function missing(): never {
  throw new Error('a kernel called a host function that was not supplied');
}

/** The imports of `kernels/pool.ts`, and the rest. */
export function importsFor(
  memory: WebAssembly.Memory,
  { signals, thread, mayWait }: { signals: Int32Array; thread: number; mayWait: boolean },
  host?: HostFunctions,
): WebAssembly.Imports {
  const pool = {
    wake: (other: number): void => wake(signals, other),
    sleep: (): void => (mayWait ? sleep(signals, thread, 1) : undefined),
    now: (): number => performance.now(),
  };
  return { env: { memory }, pool, host: host?.(memory) ?? new Proxy({}, { get: () => missing }) };
}

export function listen(port: Port, importHost?: (url: string) => Promise<HostModule>): void {
  const attached = new Map<number, { kernels: Served; moduleId: number }>();
  let self: Start;
  let received = 0;
  let hasIndex = false;
  let queue = Promise.resolve();

  async function attach({ id, memory, compiled, moduleId, host }: Attachment): Promise<void> {
    const functions = host && (await (await importHost?.(host.url))?.load(host.data));
    const imports = importsFor(memory, { ...self, mayWait: true }, functions);
    attached.set(id, { kernels: new WebAssembly.Instance(compiled, imports).exports as unknown as Served, moduleId });
  }

  function serveAll(): boolean {
    let hasWorked = false;
    for (const { kernels, moduleId } of attached.values()) {
      try {
        if (kernels.serve(self.thread, moduleId)) hasWorked = true;
      } catch {
        kernels.abandon();
        hasWorked = true;
      }
    }
    return hasWorked;
  }

  async function receive(message: Message): Promise<void> {
    received++;
    if ('start' in message) self = message.start;
    // A worker that cannot load a module leaves its work to the others.
    if ('attach' in message) await attach(message.attach).catch(() => {});
    if ('detach' in message) attached.delete(message.detach);
    const { signals, thread, sent } = self;
    const inUse = thread * SIGNAL_WORDS + 1;
    if ('exit' in message) {
      if (hasIndex) Atomics.store(signals, inUse, 0);
      return port.close();
    }
    while (Atomics.load(sent, 0) <= received) {
      // The worker that this one replaces may still be in its last step.
      hasIndex ||= Atomics.exchange(signals, inUse, 1) === 0;
      if (!hasIndex) Atomics.wait(signals, inUse, 1, 1);
      else if (!serveAll()) sleep(signals, thread);
    }
  }

  port.onmessage = ({ data }): void => {
    queue = queue.then(() => receive(data));
  };
}
