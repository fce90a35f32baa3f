/** WebGPU's entry point on this platform. It is chosen at run time, because import maps do not reach a worker. */
import { SparsolveError } from '../../matrix/errors.js';
import { IN_NODE } from '../../matrix/platform.js';

/** The host's own comes first, as in Deno and Electron. Rejects as `unavailable` where there is none. */
export async function loadGpu(): Promise<GPU> {
  const own = globalThis.navigator?.gpu;
  if (own) return own;
  if (IN_NODE) return (await import('./node-gpu.js')).loadGpu();
  const message = 'there is no WebGPU here: it needs a browser that has it, and a page from https or localhost';
  throw new SparsolveError('unavailable', message);
}
