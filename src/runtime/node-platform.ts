import type { Worker, WorkerOptions } from 'node:worker_threads';
import { offerHugePages } from '../matrix/fresh.js';
import { adviseHugePages } from './huge-pages.js';
import { addressAdvice, freeAddresses, threadsWithinQuota } from './node-limits.js';
import { nodeModule } from './node-modules.js';
import type { Platform } from './platform.js';
import { SOURCE } from './worker-source.js';

/** An address from which any thread can import a module, also in a program that has been bundled into one file. Bun needs Base64. */
export function moduleUrl(source: string): string {
  return `data:text/javascript;base64,${Buffer.from(source).toString('base64')}`;
}

const WORKER = `import { parentPort } from 'node:worker_threads'; ${SOURCE}; listen(parentPort, (url) => import(url));`;

/** A worker reserves 590 MiB of addresses, or 92 MiB with this little room for compiled JavaScript. */
const SMALL_WORKER: WorkerOptions = { resourceLimits: { codeRangeSizeMb: 16 } };
/** V8 ends the process if a worker finds no addresses. So one starts only if this many are free for each that is starting. */
const BYTES_PER_WORKER = 2 ** 28;

let starting = 0;

/** Deno asks the user before it tells the model, so there it stays unknown. */
function processorName(): string {
  return ('Deno' in globalThis ? '' : nodeModule('node:os').cpus()[0]?.model.trim()) || 'CPU';
}

function usableCores(): number {
  const { permission } = process as { permission?: { has(scope: string): boolean } };
  return permission?.has('worker') === false
    ? 1
    : Math.min(nodeModule('node:os').availableParallelism(), threadsWithinQuota());
}

function newWorker(): Worker {
  const free = freeAddresses();
  if (free < (starting + 1) * BYTES_PER_WORKER) throw new Error('there are no addresses for another thread');
  // The flags of the main script, such as --input-type, would stop the worker's from loading.
  const { Worker } = nodeModule('node:worker_threads');
  const worker = new Worker(new URL(moduleUrl(WORKER)), { execArgv: [], ...(free < Infinity && SMALL_WORKER) });
  starting++;
  worker.once('online', () => starting--);
  return worker;
}

// Deno would ask the user before it loads native code.
if (process.platform === 'linux' && !('Deno' in globalThis)) offerHugePages(adviseHugePages);

export const platform: Platform = {
  processorName,
  cores: usableCores(),
  mayWait: true,
  addresses: { free: freeAddresses, advice: addressAdvice },
  // The streams of the web take Node 10 ms to load.
  gunzip: (base64) => nodeModule('node:zlib').gunzipSync(Buffer.from(base64, 'base64')) as Uint8Array<ArrayBuffer>,
  loadHost: async ({ url, data }) => (await import(url)).load(data),
  startWorker({ onEnd, onTerminate }) {
    const worker = newWorker();
    worker.on('error', onEnd);
    worker.on('exit', onEnd);
    worker.unref();
    // A program can find the worker through `process.on('worker')`. Ended inside a chunk, it would leave the other
    // threads waiting for that chunk, so it is asked to exit instead.
    worker.terminate = (): Promise<number> => {
      onTerminate();
      if (worker.threadId < 0) return Promise.resolve(0);
      worker.ref();
      return new Promise((resolve) => worker.once('exit', resolve));
    };
    return (message) => worker.postMessage(message);
  },
};
