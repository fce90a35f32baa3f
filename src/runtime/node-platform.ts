import { availableParallelism, cpus } from 'node:os';
import { Worker } from 'node:worker_threads';
import type { Platform } from './platform.js';
import { SOURCE } from './worker-source.js';

/** An address from which any thread can import a module, also in a program that has been bundled into one file. */
export function moduleUrl(source: string): string {
  return `data:text/javascript,${encodeURIComponent(source)}`;
}

const WORKER = `import { parentPort } from 'node:worker_threads'; ${SOURCE}; listen(parentPort, (url) => import(url));`;

export const platform: Platform = {
  processor: cpus()[0]?.model.trim() || 'CPU',
  cores: availableParallelism(),
  mayWait: true,
  loadHost: async ({ url, data }) => (await import(url)).load(data),
  startWorker({ onEnd, onTerminate }) {
    // The flags of the main script, such as --input-type, would stop the worker's from loading.
    const worker = new Worker(new URL(moduleUrl(WORKER)), { execArgv: [] });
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
