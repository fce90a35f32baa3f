import type { Platform } from './platform.js';
import { SOURCE } from './worker-source.js';

interface TrustedTypes {
  createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(input: string): string };
}

let workerUrl: string | undefined;

/** The address as a page with Trusted Types wants it, if that lets the package have a policy. */
function trusted(url: string): string {
  const { trustedTypes } = globalThis as unknown as { trustedTypes: TrustedTypes };
  try {
    return trustedTypes.createPolicy('sparsolve', { createScriptURL: () => url }).createScriptURL('');
  } catch {
    return url;
  }
}

export const platform: Platform = {
  cores: navigator.hardwareConcurrency,
  mayWait: 'DedicatedWorkerGlobalScope' in globalThis,
  startWorker({ onEnd }) {
    // A file's address does not survive every bundler, and a page may not start a worker from another origin.
    workerUrl ??= trusted(URL.createObjectURL(new Blob([SOURCE, 'listen(self);'], { type: 'text/javascript' })));
    const worker = new Worker(workerUrl, { type: 'module' });
    worker.onerror = (event: Event): void => {
      event.preventDefault();
      onEnd();
    };
    return (message) => worker.postMessage(message);
  },
};
