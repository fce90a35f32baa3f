/** Opening devices. This is the one place that names all back ends. */
import { CPU } from '../backends/cpu/traits.js';
import { CUDA } from '../backends/cuda/traits.js';
import { WEBGPU } from '../backends/webgpu/traits.js';
import type { Backend, BackendOptions } from '../device/contract.js';
import { Device } from '../device/device.js';
import { type BackendName, type BackendTraits, checkComputable } from '../device/traits.js';
import type { WebGpuDevice } from '../device/webgpu.js';
import { checkOptions, oneOf, show, size } from '../matrix/arguments.js';
import { DTYPES, type DType } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { IN_NODE } from '../matrix/platform.js';

/** A back end by name, or `auto` for the best that is present. */
export type BackendChoice = BackendName | 'auto';

/** The options of `openDevice`. */
export interface DeviceOptions {
  /** Which GPU, from 0. */
  readonly index?: number;
  /** How many threads the CPU back end may use. Default: one for each core. */
  readonly threads?: number;
  /** The one type that the device is needed for. `auto` considers WebGPU, which has no other, only if it is `f32`. */
  readonly dtype?: DType;
  /** The application's own `GPUDevice`, for `webgpu` to work on. Disposing leaves it open. */
  readonly device?: WebGpuDevice;
}

type Settings = BackendOptions & Pick<DeviceOptions, 'device'> & { readonly isOptional?: boolean };

/** @internal In the order that `auto` prefers them. */
export const TRAITS: Record<BackendName, BackendTraits> = { cuda: CUDA, webgpu: WEBGPU, cpu: CPU };

/** @internal */
export const HOST = CPU;

/** @internal */
export const BACKEND_CHOICES = ['auto', ...Object.keys(TRAITS)] as BackendChoice[];

const BACKENDS: Record<BackendName, (options: Settings) => Promise<Backend>> = {
  cuda: async (options) => {
    if (!IN_NODE) throw new SparsolveError('unavailable', 'the cuda back end needs Node');
    return (await import('../backends/cuda/index.js')).openCuda(options);
  },
  webgpu: async (options) => (await import('../backends/webgpu/index.js')).openWebGpu(options),
  cpu: async (options) => (await import('../backends/cpu/index.js')).openCpu(options),
};

/** @internal */
export function checkChoice(choice: unknown): BackendChoice {
  return oneOf('backend', choice, BACKEND_CHOICES);
}

function checkSettings(choice: BackendChoice, { index, threads, device }: DeviceOptions): Settings {
  if (device !== undefined && typeof device?.createComputePipeline !== 'function') {
    throw new SparsolveError('invalid-value', `device must be a GPUDevice, not ${show(device)}`);
  }
  if (device && choice !== 'webgpu' && choice !== 'auto') {
    throw new SparsolveError('invalid-value', `device is for the webgpu back end, not for ${choice}`);
  }
  return {
    index: index === undefined ? undefined : size('index', index),
    threads: threads === undefined ? undefined : size('threads', threads, 1),
    device,
  };
}

/** @internal How many GPUs a back end has, usable or not, if it can tell. It opens no context, which would take memory on each. */
export async function countGpus(name: BackendName): Promise<number> {
  return IN_NODE && name === 'cuda' ? (await import('../backends/cuda/index.js')).countGpus() : 0;
}

/** Resolves to the error if the back end is not there. */
async function ifAvailable(name: BackendName, options: Settings): Promise<Backend | SparsolveError> {
  try {
    return await BACKENDS[name](options);
  } catch (error) {
    if (error instanceof SparsolveError && error.code === 'unavailable') return error;
    throw error;
  }
}

/** @internal The GPUs that `auto` considers for work in a type, or in any type, best first. */
export function gpusFor(dtype?: DType): BackendTraits[] {
  const needed = dtype ? [dtype] : DTYPES;
  return Object.values(TRAITS).filter(({ isHost, dtypes }) => !isHost && needed.every((type) => dtypes.includes(type)));
}

/** @internal A GPU, if there is a real one. An adapter that emulates one is slower than the CPU back end. */
export async function openHardware(name: BackendName, options: Settings = {}): Promise<Device | undefined> {
  const opened = await ifAvailable(name, { ...options, isOptional: true });
  if (opened instanceof SparsolveError) return undefined;
  if (!opened.isSoftware) return new Device(opened);
  opened.dispose();
  return undefined;
}

/** Opens a device of its own. A back end that is named is used or the call fails; `auto` takes the best present. */
export async function openDevice(backend: BackendChoice = 'auto', options: DeviceOptions = {}): Promise<Device> {
  const choice = checkChoice(backend);
  const settings = checkSettings(choice, checkOptions(options, ['index', 'threads', 'dtype', 'device'], 'openDevice'));
  const dtype = options.dtype === undefined ? undefined : oneOf('dtype', options.dtype, DTYPES);
  const named = settings.device ? 'webgpu' : choice;
  if (named !== 'auto') {
    if (dtype) checkComputable(TRAITS[named], 'device', dtype);
    return new Device(await BACKENDS[named](settings));
  }
  for (const { name } of gpusFor(dtype)) {
    const gpu = await openHardware(name, settings);
    if (gpu) return gpu;
  }
  return new Device(await BACKENDS.cpu(settings));
}

export interface DeviceListing {
  readonly backend: BackendName;
  readonly index?: number;
  readonly available: boolean;
  /** The hardware, or why there is none. */
  readonly description: string;
}

/** Every CUDA GPU, WebGPU's adapter, and the CPU. */
export async function listDevices(): Promise<DeviceListing[]> {
  const describe = async (backend: BackendName, index?: number): Promise<DeviceListing> => {
    const opened = await ifAvailable(backend, { index });
    if (opened instanceof SparsolveError) return { backend, available: false, description: opened.message };
    opened.dispose();
    return { backend, index, available: true, description: opened.description };
  };
  const gpus = [await describe('cuda', 0)];
  for (const count = await countGpus('cuda'); gpus.length < count; ) gpus.push(await describe('cuda', gpus.length));
  return [...gpus, await describe('webgpu'), await describe('cpu')];
}
