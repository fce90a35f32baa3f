/** WebGPU in Node: Dawn, from the optional `webgpu` package. */
import { pathToFileURL } from 'node:url';
import { SparsolveError } from '../../matrix/errors.js';
import { pathOfPackage } from '../../runtime/native.js';
import { TUNING } from './tuning.js';

/** Dawn aborts the process if this is collected. */
let gpu: GPU | undefined;

/** The entry point of WebGPU. */
export async function loadGpu(): Promise<GPU> {
  try {
    const dawn: { create(options: string[]): GPU } = await import(pathToFileURL(pathOfPackage('webgpu')).href);
    gpu ??= dawn.create(TUNING.dawn);
    return gpu;
  } catch (cause) {
    const reason = (cause as Error).message.split('\n')[0];
    const message = `WebGPU in Node needs the webgpu package, 0.6.2 or later: run "npm install webgpu" (${reason})`;
    throw new SparsolveError('unavailable', message, { cause });
  }
}
