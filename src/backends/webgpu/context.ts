/** A `GPUDevice` with its compiled kernels, which all the back ends on it share. */
import { SparsolveError } from '../../matrix/errors.js';
import { Latency } from './latency.js';
import { loadGpu } from './platform.js';
import { TUNING } from './tuning.js';

/** The limits that are raised to the adapter's. The kernels work within the defaults too. */
const WANTED_LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxComputeWorkgroupStorageSize',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
] as const;

/** Kernels count bytes in 32 bits. */
const LARGEST_BLOCK = 2 ** 32 - 16;

/** `GPUShaderStage.COMPUTE`. Node has no such global. */
const COMPUTE = 4;

/** How long to wait for the device: when the CPU can do the work instead, and when WebGPU was asked for by name. */
const WAIT_SECONDS = { optional: 3, named: 30 };

/** A compiled kernel. */
export interface Pipeline {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
}

const contexts = new WeakMap<GPUDevice, Context>();
let ownDevice: Promise<GPUDevice> | undefined;

function unavailable(what: string): (cause: Error) => never {
  return (cause) => {
    throw new SparsolveError('unavailable', `WebGPU gave no ${what}: ${cause.message}`, { cause });
  };
}

async function requestDevice(): Promise<GPUDevice> {
  const gpu = await loadGpu();
  const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' }).catch(unavailable('adapter'));
  if (!adapter) {
    const message = 'WebGPU found no adapter: it needs a driver for Vulkan, Metal or Direct3D 12';
    throw new SparsolveError('unavailable', message);
  }
  const requiredLimits = Object.fromEntries(WANTED_LIMITS.map((name) => [name, adapter.limits[name]]));
  return adapter.requestDevice({ label: 'sparsolve', requiredLimits }).catch(unavailable('device'));
}

/** Early browsers have no `adapterInfo`, and a device in compatibility mode has less than the default limits. */
function checkDevice({ adapterInfo, limits }: GPUDevice): void {
  if (!adapterInfo) throw new SparsolveError('unavailable', 'this WebGPU is too old: its devices have no adapterInfo');
  for (const name of ['maxComputeInvocationsPerWorkgroup', 'maxComputeWorkgroupSizeX'] as const) {
    if (limits[name] >= TUNING.threads) continue;
    const message = `the WebGPU device's ${name} is ${limits[name]}, but ${TUNING.threads} is needed`;
    throw new SparsolveError('unavailable', message);
  }
}

/** The library's own device. It lasts as long as the process, unless it is lost. */
function sharedDevice(): Promise<GPUDevice> {
  if (ownDevice) return ownDevice;
  const forget = (): void => {
    ownDevice = undefined;
  };
  ownDevice = requestDevice();
  ownDevice.then((device) => device.lost.then(forget), forget);
  return ownDevice;
}

/** A browser may never answer. The request stays open, so an answer that comes late serves a later call. */
function sharedDeviceWithin(seconds: number): Promise<GPUDevice> {
  return new Promise((resolve, reject) => {
    const message = `WebGPU gave no adapter and device within ${seconds} s`;
    const timer = setTimeout(() => reject(new SparsolveError('unavailable', message)), 1000 * seconds);
    sharedDevice()
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** One for each `GPUDevice`. */
export class Context {
  readonly device: GPUDevice;
  readonly description: string;
  readonly isSoftware: boolean;
  /** The bytes of the largest buffer that a kernel can bind. */
  readonly largestBlock: number;
  readonly latency = new Latency();
  /** Set once the device is lost. */
  loss: SparsolveError | undefined;
  readonly #pipelines = new Map<string, Pipeline>();

  /** Of an application's device, or else of the library's own. */
  static async of(given: GPUDevice | undefined, isOptional = false): Promise<Context> {
    const device = given ?? (await sharedDeviceWithin(isOptional ? WAIT_SECONDS.optional : WAIT_SECONDS.named));
    const context = contexts.get(device) ?? new Context(device);
    contexts.set(device, context);
    return context;
  }

  private constructor(device: GPUDevice) {
    checkDevice(device);
    const { vendor, architecture, device: model, description, isFallbackAdapter } = device.adapterInfo;
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    const words = [vendor, model || architecture, description].filter(Boolean).join(', ');
    this.device = device;
    this.description = words || 'a WebGPU adapter';
    this.isSoftware = isFallbackAdapter || /swiftshader|llvmpipe|basic.render/i.test(`${architecture} ${words}`);
    this.largestBlock = Math.min(maxBufferSize, maxStorageBufferBindingSize, LARGEST_BLOCK);
    device.lost.then(({ reason, message }) => {
      this.loss = new SparsolveError('device-lost', `the WebGPU device was lost: ${message || reason}`);
    });
  }

  /** Compiles a kernel, once. Its bindings count from 0. */
  pipeline(code: string, types: readonly GPUBufferBindingType[]): Pipeline {
    const known = this.#pipelines.get(code);
    if (known) return known;
    const { device } = this;
    const entries = types.map((type, binding) => ({ binding, visibility: COMPUTE, buffer: { type } }));
    const layout = device.createBindGroupLayout({ entries });
    const pipeline = device.createComputePipeline({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ code }) },
    });
    const compiled = { pipeline, layout };
    this.#pipelines.set(code, compiled);
    return compiled;
  }
}
