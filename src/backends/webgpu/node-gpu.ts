/** WebGPU in Node: Dawn, from the optional `webgpu` package. */
import { pathToFileURL } from 'node:url';
import { SparsolveError } from '../../matrix/errors.js';
import { pathOfPackage } from '../../runtime/native.js';
import { loadStderrSilencer, type StderrSilencer } from '../../runtime/native-messages.js';
import { TUNING } from './tuning.js';

/** Dawn aborts the process if this is collected. */
let gpu: GPU | undefined;

interface Dawn {
  create(options: string[]): GPU;
}

/** Dawn and Vulkan print warnings as they look for adapters, which they do before `requestAdapter` returns. */
function quietGpu(dawn: Dawn, silenced: StderrSilencer): GPU {
  const made = silenced(() => dawn.create(TUNING.dawn));
  const request = made.requestAdapter.bind(made);
  const value: GPU['requestAdapter'] = (options) => silenced(() => request(options));
  return Object.defineProperty(made, 'requestAdapter', { value, configurable: true, writable: true });
}

/** The entry point of WebGPU. */
export async function loadGpu(): Promise<GPU> {
  if (gpu) return gpu;
  try {
    const dawn: Dawn = await import(pathToFileURL(pathOfPackage('webgpu')).href);
    const silenced = loadStderrSilencer();
    gpu ??= quietGpu(dawn, silenced);
    return gpu;
  } catch (cause) {
    const reason = (cause as Error).message.split('\n')[0];
    const message = `WebGPU in Node needs the webgpu package, 0.6.2 or later: run "npm install webgpu" (${reason})`;
    throw new SparsolveError('unavailable', message, { cause });
  }
}
