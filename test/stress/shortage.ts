/** Makes memory run out at a chosen allocation. */
import { vi } from 'vitest';
import { Pool } from '../../dist/backends/cuda/pool.js';
import { type Device, SparsolveError } from '../../dist/index.js';
import { WasmMemory } from '../../dist/runtime/memory.js';

/** Lets that many allocations succeed, and fails all that follow in the back end's own way. */
export function runOutAfter(device: Device, count: number): { failures: number } {
  const state = { failures: 0 };
  let left = count;
  const fails = () => left-- <= 0 && ++state.failures > 0;
  if (device.backend === 'cpu') {
    // Set-ups and factors make memories of their own, which only their class leads to.
    const { allocate } = WasmMemory.prototype;
    vi.spyOn(WasmMemory.prototype, 'allocate').mockImplementation(function (this: WasmMemory, ...given) {
      return fails() ? 0 : allocate.apply(this, given);
    });
  } else if (device.backend === 'cuda') {
    const { allocate } = Pool.prototype;
    vi.spyOn(Pool.prototype, 'allocate').mockImplementation(function (this: Pool, bytes) {
      if (fails()) throw new SparsolveError('out-of-memory', 'no room');
      return allocate.call(this, bytes);
    });
  } else {
    // WebGPU gives an invalid buffer, and an error for the scope.
    const gpu = device.gpuDevice as GPUDevice;
    const [create, pop] = [gpu.createBuffer.bind(gpu), gpu.popErrorScope.bind(gpu)];
    const popping = vi.spyOn(gpu, 'popErrorScope');
    device.connection.backend.trim();
    vi.spyOn(gpu, 'createBuffer').mockImplementation((descriptor) => {
      if (!fails()) return create(descriptor);
      gpu.pushErrorScope('validation');
      const invalid = create({ ...descriptor, usage: 0 });
      pop();
      popping.mockImplementationOnce(() => pop().then(() => ({ message: 'no room' })));
      return invalid;
    });
  }
  return state;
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
