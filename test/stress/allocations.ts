/** Watches every allocation of the process, in WebAssembly memories and on GPUs, and can make them fail. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { vi } from 'vitest';
import { Pool as CudaPool } from '../../dist/backends/cuda/pool.js';
import { Pool as WebGpuPool } from '../../dist/backends/webgpu/pool.js';
import { type Device, SparsolveError } from '../../dist/index.js';
import { WasmMemory } from '../../dist/runtime/memory.js';

const memories = new Set<WasmMemory>();
const disposed = new WeakSet<WasmMemory>();
const pools = new Set<CudaPool | WebGpuPool>();
let isRefused = () => false;

// Set-ups and factors make memories of their own, which only their class leads to.
const { allocate, dispose } = WasmMemory.prototype;
WasmMemory.prototype.allocate = function (...given) {
  if (!disposed.has(this)) memories.add(this);
  return isRefused() ? 0 : allocate.apply(this, given);
};
WasmMemory.prototype.dispose = function () {
  memories.delete(this);
  disposed.add(this);
  dispose.call(this);
};
for (const { prototype } of [CudaPool, WebGpuPool]) {
  const allocateOnGpu = prototype.allocate;
  prototype.allocate = function (...given) {
    pools.add(this);
    if (isRefused()) throw new SparsolveError('out-of-memory', 'no room');
    return allocateOnGpu.apply(this, given);
  };
}

function bytesInUse(): number {
  const all = [...[...memories].map(({ heap }) => heap.usedBytes()), ...[...pools].map((pool) => pool.memory().used)];
  return all.reduce((sum, bytes) => sum + bytes, 0);
}

/** The bytes in use. An aborted call rejects before its work has ended, so this waits a while for them to fall to `expected`. */
export async function bytesHeld(expected = Infinity): Promise<number> {
  await nextTurn();
  for (let turn = 0; turn < 2000 && bytesInUse() > expected; turn++) await nextTurn();
  return bytesInUse();
}

/** Lets `count` allocations succeed, and fails the next `most`. What kernels allocate themselves is not counted. */
export function refuseAfter(count: number, most = Infinity): Disposable & { requests: number } {
  const state = {
    requests: 0,
    [Symbol.dispose]: () => {
      isRefused = () => false;
    },
  };
  isRefused = () => ++state.requests > count && state.requests <= count + most;
  return state;
}

/** The same as `refuseAfter` in the way of WebGPU itself, which gives an invalid buffer, and an error for the scope. */
export function refuseBuffersAfter(count: number, device: Device): Disposable & { requests: number } {
  const gpu = device.gpuDevice as GPUDevice;
  const [create, pop] = [gpu.createBuffer.bind(gpu), gpu.popErrorScope.bind(gpu)];
  const popping = vi.spyOn(gpu, 'popErrorScope');
  const state = { requests: 0, [Symbol.dispose]: () => vi.restoreAllMocks() };
  device.connection.backend.trim();
  vi.spyOn(gpu, 'createBuffer').mockImplementation((descriptor) => {
    if (++state.requests <= count) return create(descriptor);
    gpu.pushErrorScope('validation');
    const invalid = create({ ...descriptor, usage: 0 });
    pop();
    popping.mockImplementationOnce(() => pop().then(() => ({ message: 'no room' })));
    return invalid;
  });
  return state;
}

/** Fills every WebAssembly memory but for a gap of that size, so that kernels and their threads run out too. */
export function leaveOnly(bytes: number): Disposable {
  const taken: [WasmMemory, number][] = [];
  for (const memory of memories) {
    const gap = memory.allocate(bytes);
    for (let size = memory.mostBytes / 2; size >= 1; size /= 2) {
      for (let block = memory.allocate(size); block; block = memory.allocate(size)) taken.push([memory, block]);
    }
    memory.heap.freeBlock(gap);
  }
  return {
    [Symbol.dispose]: () => {
      for (const [{ heap }, block] of taken) heap.freeBlock(block);
    },
  };
}

/**
 * After a shortage the library forces a full collection, by asking for a buffer that cannot exist. That is slow, and
 * it would free what the failed call has leaked. Here the request is refused at once.
 */
export function withoutCollections(): Disposable {
  const construct = (Type: ArrayBufferConstructor, [bytes, options]) => {
    if (bytes > 2 ** 40) throw new RangeError('Array buffer allocation failed');
    return new Type(bytes, options);
  };
  vi.stubGlobal('ArrayBuffer', new Proxy(ArrayBuffer, { construct }));
  return { [Symbol.dispose]: () => vi.unstubAllGlobals() };
}
