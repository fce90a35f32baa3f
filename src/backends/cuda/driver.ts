/** The CUDA driver API, through koffi. Handles travel as 64-bit integers, and every failure becomes an error. */

import { promisify } from 'node:util';
import { type ErrorCode, SparsolveError } from '../../matrix/errors.js';
import {
  hasAsyncStack,
  intFrom,
  type Koffi,
  loadKoffi,
  type NativeLibrary,
  openLibrary,
  variable,
} from '../../runtime/native.js';
import { CallQueue } from './call-queue.js';

/** A context, stream, event, library, kernel or graph. */
export type Handle = bigint;
type Address = number | bigint;
type Out = BigUint64Array | Int32Array;

/** Each throws if the driver reports an error. */
interface Calls {
  cuInit(flags: number): void;
  cuDriverGetVersion(version: Out): void;
  cuDeviceGetCount(count: Out): void;
  cuDeviceGet(device: Out, index: number): void;
  cuDeviceGetName(name: Uint8Array, length: number, device: number): void;
  cuDeviceTotalMem_v2(bytes: Out, device: number): void;
  cuDeviceGetAttribute(value: Out, attribute: number, device: number): void;
  cuDevicePrimaryCtxRetain(context: Out, device: number): void;
  cuCtxSetCurrent(context: Handle): void;
  cuStreamCreate(stream: Out, flags: number): void;
  cuStreamDestroy_v2(stream: Handle): void;
  cuStreamSynchronize(stream: Handle): void;
  cuEventCreate(event: Out, flags: number): void;
  cuEventRecord(event: Handle, stream: Handle): void;
  /** Whether the event has happened. */
  cuEventQuery(event: Handle): boolean;
  cuEventDestroy_v2(event: Handle): void;
  cuMemAlloc_v2(address: Out, bytes: number): void;
  cuMemFree_v2(address: Address): void;
  cuMemAllocHost_v2(address: Out, bytes: number): void;
  cuMemFreeHost(address: Address): void;
  cuMemcpyHtoDAsync_v2(to: Address, from: ArrayBufferView | bigint, bytes: number, stream: Handle): void;
  cuMemcpyDtoHAsync_v2(to: ArrayBufferView | bigint, from: Address, bytes: number, stream: Handle): void;
  cuMemcpyDtoDAsync_v2(to: Address, from: Address, bytes: number, stream: Handle): void;
  cuMemsetD8Async(to: Address, value: number, bytes: number, stream: Handle): void;
  cuLibraryLoadData(library: Out, image: Uint8Array, ...noOptions: [null, null, 0, null, null, 0]): void;
  cuLibraryGetKernel(kernel: Out, library: Handle, name: string): void;
  cuKernelGetFunction(inContext: Out, kernel: Handle): void;
  cuFuncSetAttribute(kernel: Handle, attribute: number, value: number): void;
  cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: Out, kernel: Handle, threads: number, shared: number): void;
  cuLaunchKernel(...call: [...Launch, extra: null]): void;
  cuLaunchCooperativeKernel(...call: Launch): void;
  cuStreamBeginCapture_v2(stream: Handle, mode: number): void;
  cuStreamEndCapture(stream: Handle, graph: Out): void;
  cuGraphInstantiateWithFlags(executable: Out, graph: Handle, flags: number): void;
  cuGraphLaunch(executable: Handle, stream: Handle): void;
  cuGraphDestroy(graph: Handle): void;
  cuGraphExecDestroy(executable: Handle): void;
}

type Dimensions = [x: number, y: number, z: number];
type Launch = [
  kernel: Handle,
  ...Dimensions,
  ...Dimensions,
  shared: number,
  stream: Handle,
  parameters: BigUint64Array,
];

const LAUNCH = 'uint64, uint, uint, uint, uint, uint, uint, uint, uint64, void *';

const PARAMETERS: Record<keyof Calls, string> = {
  cuInit: 'uint',
  cuDriverGetVersion: 'void *',
  cuDeviceGetCount: 'void *',
  cuDeviceGet: 'void *, int',
  cuDeviceGetName: 'void *, int, int',
  cuDeviceTotalMem_v2: 'void *, int',
  cuDeviceGetAttribute: 'void *, int, int',
  cuDevicePrimaryCtxRetain: 'void *, int',
  cuCtxSetCurrent: 'uint64',
  cuStreamCreate: 'void *, uint',
  cuStreamDestroy_v2: 'uint64',
  cuStreamSynchronize: 'uint64',
  cuEventCreate: 'void *, uint',
  cuEventRecord: 'uint64, uint64',
  cuEventQuery: 'uint64',
  cuEventDestroy_v2: 'uint64',
  cuMemAlloc_v2: 'void *, size_t',
  cuMemFree_v2: 'uint64',
  cuMemAllocHost_v2: 'void *, size_t',
  cuMemFreeHost: 'uint64',
  cuMemcpyHtoDAsync_v2: 'uint64, void *, size_t, uint64',
  cuMemcpyDtoHAsync_v2: 'void *, uint64, size_t, uint64',
  cuMemcpyDtoDAsync_v2: 'uint64, uint64, size_t, uint64',
  cuMemsetD8Async: 'uint64, uint8, size_t, uint64',
  cuLibraryLoadData: 'void *, void *, void *, void *, uint, void *, void *, uint',
  cuLibraryGetKernel: 'void *, uint64, const char *',
  cuKernelGetFunction: 'void *, uint64',
  cuFuncSetAttribute: 'uint64, int, int',
  cuOccupancyMaxActiveBlocksPerMultiprocessor: 'void *, uint64, int, size_t',
  cuLaunchKernel: `${LAUNCH}, void *`,
  cuLaunchCooperativeKernel: LAUNCH,
  cuStreamBeginCapture_v2: 'uint64, int',
  cuStreamEndCapture: 'uint64, void *',
  cuGraphInstantiateWithFlags: 'void *, uint64, uint64',
  cuGraphLaunch: 'uint64, uint64',
  cuGraphDestroy: 'uint64',
  cuGraphExecDestroy: 'uint64',
};

/** The long calls that need no current context, so that any thread may make them. */
const CONTEXT_FREE = ['cuLibraryLoadData', 'cuLibraryGetKernel'] as const;

export type BackgroundCalls = {
  [Name in (typeof CONTEXT_FREE)[number]]: (...values: Parameters<Calls[Name]>) => Promise<void>;
};

/** An array, or the address of native memory. Electron forbids a view of that. */
type HostMemory = ArrayBufferView | bigint;

/** The loaded library. The `Calls` are synchronous, because a context is current on one thread. */
export interface Driver extends Calls {
  /** Calls on the threads of Node's pool. Absent if their stacks are too small for the driver's compiler. */
  readonly background: BackgroundCalls | undefined;
  copy(to: HostMemory, from: HostMemory, bytes: number): void;
  copyInBackground(to: HostMemory, from: HostMemory, bytes: number): Promise<void>;
  /** The address of an array's memory, which stays valid for as long as the array is referred to. */
  addressOf(array: Uint8Array): bigint;
}

const CUDA_ERROR_NOT_READY = 600;

/** The results that leave the context usable: no memory, and a launch with too many registers or resident blocks. */
const RECOVERABLE: Readonly<Record<number, ErrorCode>> = { 2: 'out-of-memory', 701: 'too-large', 720: 'too-large' };

/** The results that, as cuda.h says, every later call of the process gives too: mostly faults of a kernel. */
const STICKY = [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

/** The calls that open a device. Whatever stops them, a full or a lost GPU too, `auto` must be free to look further. */
const OPENING = /^cu(Init|Driver|Device|StreamCreate)/;

/** The oldest driver that loads PTX 8.0. */
const OLDEST_DRIVER = 12_000;

/** koffi refuses a call on another thread while 256 are under way, and the program may make some of its own. */
const backgroundCalls = new CallQueue(64);

/** The handle, address or size that a call leaves behind a pointer. */
export function handleFrom(call: (out: BigUint64Array) => void): Handle {
  const out = new BigUint64Array(1);
  call(out);
  return out[0];
}

function codeOf(call: string, status: number): ErrorCode {
  if (OPENING.test(call)) return 'unavailable';
  const isCompiling = /^cu(Library|Kernel)/.test(call) && !STICKY.includes(status);
  return RECOVERABLE[status] ?? (isCompiling ? 'unavailable' : 'device-lost');
}

function inBackground<T>(native: ReturnType<NativeLibrary['func']>): (...values: unknown[]) => Promise<T> {
  const call = promisify(native.async) as (...values: unknown[]) => Promise<T>;
  return (...values) => backgroundCalls.run(() => call(...values));
}

function bind(koffi: Koffi, path: string): Driver {
  const library = openLibrary(koffi, path);
  const [describe, nameOf] = ['cuGetErrorString', 'cuGetErrorName'].map((call) => {
    const native = library.func(`int ${call}(int, _Out_ const char **)`);
    return (status: number): string => {
      const text: (string | null)[] = [null];
      native(status, text);
      return text[0] ?? `error ${status}`;
    };
  });
  const isDone = (name: string, status: number): boolean => {
    if (status === 0 || status === CUDA_ERROR_NOT_READY) return status === 0;
    const cause = `${describe(status)} (${nameOf(status)} from ${name})`;
    const advice = STICKY.includes(status) ? '; only a new process can use this GPU again' : '';
    throw new SparsolveError(codeOf(name, status), `CUDA: ${cause}${advice}`);
  };
  const declare = (name: keyof Calls) => library.func(`int ${name}(${PARAMETERS[name]})`);
  const calls = (Object.keys(PARAMETERS) as (keyof Calls)[]).map((name) => {
    const native = declare(name);
    return [name, (...values: unknown[]) => isDone(name, native(...values))];
  });
  const background = CONTEXT_FREE.map((name) => {
    const native = inBackground<number>(declare(name));
    return [name, async (...values: unknown[]) => isDone(name, await native(...values))];
  });
  // The driver links to the C library, but on Windows a search for a symbol does not go on to such others.
  const runtime = process.platform === 'win32' ? openLibrary(koffi, 'msvcrt.dll') : library;
  const memcpy = runtime.func('void memcpy(void *, void *, size_t)');
  return {
    ...(Object.fromEntries(calls) as Calls),
    background: hasAsyncStack(koffi) ? Object.fromEntries(background) : undefined,
    copy: memcpy,
    copyInBackground: inBackground<void>(memcpy),
    addressOf: (array) => koffi.address(array),
  };
}

/** Finds the library of this platform. `loadDriver` does that once. */
export async function bindDriver(): Promise<Driver> {
  const koffi = loadKoffi('the cuda back end');
  const path = variable('SPARSOLVE_CUDA_LIBRARY') || (process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1');
  try {
    return bind(koffi, path);
  } catch (cause) {
    const reason = process.platform === 'darwin' ? 'there is none for macOS' : (cause as Error).message;
    throw new SparsolveError('unavailable', `the NVIDIA driver (${path}) could not be loaded: ${reason}`, { cause });
  }
}

async function start(): Promise<Driver> {
  const driver = await bindDriver();
  driver.cuInit(0);
  const version = intFrom(driver.cuDriverGetVersion);
  if (version >= OLDEST_DRIVER) return driver;
  const found = `${Math.floor(version / 1000)}.${(version % 1000) / 10}`;
  throw new SparsolveError('unavailable', `the NVIDIA driver supports CUDA ${found}, but 12.0 or later is needed`);
}

let started: Promise<Driver> | undefined;

/** Loads and initializes the driver, once. Rejects as `unavailable` without one. */
export function loadDriver(): Promise<Driver> {
  started ??= start();
  return started;
}
