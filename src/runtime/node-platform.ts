import { availableParallelism, cpus } from 'node:os';
import { Worker } from 'node:worker_threads';
import type { Platform } from './platform.js';
import type { HostFunctions, HostSource } from './worker.js';

export async function loadHost({ url, data }: HostSource): Promise<HostFunctions> {
  return (await import(url)).load(data);
}

export const platform: Platform = {
  processor: cpus()[0]?.model.trim() || 'CPU',
  cores: availableParallelism(),
  mayWait: true,
  loadHost,
  startWorker({ onEnd, onTerminate }) {
    // The flags of the main script, such as --input-type, would stop the worker's from loading.
    const worker = new Worker(new URL('./node-worker.js', import.meta.url), { execArgv: [] });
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
