import type { Platform } from './platform.js';
import { SOURCE } from './worker-source.js';

let workerUrl: string | undefined;

export const platform: Platform = {
  processor: 'CPU',
  cores: navigator.hardwareConcurrency,
  mayWait: 'DedicatedWorkerGlobalScope' in globalThis,
  startWorker({ onEnd }) {
    // A file's address does not survive every bundler, and a page may not start a worker from another origin.
    workerUrl ??= URL.createObjectURL(new Blob([SOURCE, 'listen(self);'], { type: 'text/javascript' }));
    const worker = new Worker(workerUrl, { type: 'module' });
    worker.onerror = (event: Event): void => {
      event.preventDefault();
      onEnd();
    };
    return (message) => worker.postMessage(message);
  },
};
