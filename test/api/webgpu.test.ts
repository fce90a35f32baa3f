/** What the public interface adds for WebGPU, and when `auto` takes it. */

import { fileURLToPath } from 'node:url';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { listDevices } from '../../dist/api/devices.js';
import { Context } from '../../dist/backends/webgpu/context.js';
import type { Backend } from '../../dist/device/contract.js';
import {
  createSolver,
  type DenseMatrix,
  dense,
  gallery,
  multiply,
  openDevice,
  relax,
  type SolveResult,
  SparsolveError,
  solve,
} from '../../dist/index.js';
import { type DType, partsOf, zeros } from '../../dist/matrix/dtype.js';
import { expectSolved } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';

const backend = 'webgpu';

// Each test file has a process of its own, and this one has no CUDA.
process.env.SPARSOLVE_CUDA_LIBRARY = fileURLToPath(new URL('no-such-driver.so', import.meta.url));

describeOnly(backend, 'WebGPU', () => {
  const device = deviceForEachTest(backend);

  test.each(['f64', 'c64', 'c128'] as const)('refuses %s, and never rounds it', async (dtype) => {
    const [A, x] = [gallery('laplacian2d:2', { dtype }), zeros(dtype, 4)];
    const calls = [
      () => device().vector(4, dtype),
      () => device().scalar(0, dtype),
      () => device().matrix(A),
      () => device().operator({ rows: 4, cols: 4, dtype, apply: () => undefined }),
      () => openDevice(backend, { dtype }),
      () => multiply(A, x, { backend }),
      () => solve(A, device().vector(4, 'f32')),
      dtype === 'f64'
        ? () => relax({ backend, x, rhs: x, rows: 2, cols: 2, omega: 1, sweeps: 1 })
        : () => createSolver(A, { backend }),
    ];
    for (const call of calls) await expectError(call, 'not-implemented', new RegExp(`webgpu.*${dtype}`));
  });

  test("works on an application's device, shows it a vector's buffer, and leaves the device open", async () => {
    const own = device().gpuDevice as GPUDevice;
    const guest = await openDevice(backend, { device: own });
    expect(guest.gpuDevice).toBe(own);
    const x = guest.vector([1, 2, 3], 'f32');
    x.axpby(1, x, 1);
    const [buffer, encoder] = [own.createBuffer({ size: 12, usage: 0x09 }), own.createCommandEncoder()];
    encoder.copyBufferToBuffer(x.gpuBuffer as GPUBuffer, 0, buffer, 0, 12);
    own.queue.submit([encoder.finish()]);
    guest.dispose();
    await buffer.mapAsync(1);
    expect([...new Float32Array(buffer.getMappedRange())]).toEqual([2, 4, 6]);
    await expectError(() => x.gpuBuffer, 'disposed', /device/);
  });

  test('takes nothing else for a device, and no other back end takes one', async () => {
    for (const other of [null, {}, device()]) {
      await expectError(() => openDevice(backend, { device: other as never }), 'invalid-value', /GPUDevice/);
    }
    await expectError(() => openDevice('cpu', { device: device().gpuDevice }), 'invalid-value', /webgpu/);
    using cpu = await openDevice('cpu');
    expect([cpu.gpuDevice, cpu.vector(1).gpuBuffer]).toEqual([undefined, undefined]);
  });

  test('is listed between CUDA and the CPU', async () => {
    const listed = (await listDevices()).slice(-2);
    expect(listed).toMatchObject([{ backend, available: true, description: device().description }, { backend: 'cpu' }]);
  });

  test('is passed over by auto if its adapter is software', async () => {
    using chosen = await openDevice('auto', { dtype: 'f32' });
    expect(chosen.backend).toBe(device().connection.backend.isSoftware ? 'cpu' : backend);
  });
});

/** A million entries, which are worth a GPU: 1000 · 1000 of a dense matrix, nearly all of them zero. */
function large(dtype: DType, corner = [1, 0.125, 1], far = 0): DenseMatrix {
  const [n, parts] = [1000, partsOf(dtype)];
  const values = zeros(dtype, n * n);
  for (let i = 0; i < n; i++) values[parts * i * (n + 1)] = 1.25;
  // A row with its diagonal entry alone would be taken out, and leave too little for a GPU. Rows in pairs
  // take few iterations, and each of those takes a software adapter long.
  const couple = (i: number, j: number, value: number) => {
    values[parts * (i * n + j)] = values[parts * (j * n + i)] = value;
  };
  for (let i = 3; i < n; i += 2) couple(i - 1, i, 0.125);
  couple(2, n - 1, far);
  [values[0], values[parts], values[parts * (n + 1)]] = corner;
  values[parts * n] = corner[1];
  return dense({ rows: n, cols: n, values, dtype });
}

describeOnly(backend, 'auto, with WebGPU as the only GPU,', () => {
  const b = Array.from({ length: 1000 }, (_, i) => 1 + (i % 7) / 8);
  const routeOf = ({ attempts }: SolveResult) => attempts.map((attempt) => `${attempt.backend} ${attempt.status}`);
  const CG = { method: 'cg', preconditioner: 'jacobi' } as const;
  let prototype: Backend;

  // The adapter is made to pass for hardware, whatever it is.
  beforeEach(async () => {
    const open = Context.of.bind(Context);
    vi.spyOn(Context, 'of').mockImplementation(async (own) => Object.assign(await open(own), { isSoftware: false }));
    using probe = await openDevice(backend);
    prototype = Object.getPrototypeOf(probe.connection.backend);
  });
  afterEach(() => vi.restoreAllMocks());

  test.each(['f32', 'f64'] as const)('solves a large system in %s there', async (dtype) => {
    const result = await solve(large(dtype), b, CG);
    expectSolved(large(dtype), b, result);
    expect(routeOf(result)).toEqual(['webgpu converged']);
  });

  test('opens it only for a device that is needed for f32 alone', async () => {
    using single = await openDevice('auto', { dtype: 'f32' });
    using any = await openDevice('auto');
    expect([single.backend, any.backend]).toEqual([backend, 'cpu']);
  });

  test('keeps from it what it cannot do, or would not do faster', async () => {
    const upload = vi.spyOn(prototype, 'allocate');
    const results = [
      await solve(large('c64'), [...b, ...b]),
      await solve(large('f64'), b, { method: 'lsqr' }),
      await solve(large('f64', undefined, 1e-60), b, CG),
      await solve(gallery('laplacian2d:3', { dtype: 'f32' }), b.slice(0, 9)),
    ];
    expect(results.map(routeOf)).toEqual(Array(4).fill(['cpu converged']));
    const grid = { x: zeros('f64', 1e4), rhs: zeros('f64', 1e4), rows: 100, cols: 100, omega: 1, sweeps: 1e6 };
    await expect(relax({ ...grid, signal: AbortSignal.abort('begun') })).rejects.toBe('begun');
    await multiply(large('f32'), b);
    expect(upload).not.toHaveBeenCalled();
  });

  test('finishes on the CPU when single precision is not enough, and a solver then stays there', async () => {
    const A = large('f64', [1, 1, 1 + 1e-8]);
    using solver = await createSolver(A, { ...CG, rtol: 1e-7 });
    const first = await solver.solve(b);
    expectSolved(A, b, first, { rtol: 1e-7 });
    expect([routeOf(first), first.backend]).toEqual([['webgpu stagnated', 'cpu converged'], 'cpu']);
    await solver.update(A);
    expect(routeOf(await solver.solve(b))).toEqual(['cpu converged']);
  });

  test.each([
    ['the matrix', 'upload', 'f32'],
    ['the iteration', 'record', 'f64'],
  ] as const)('takes the CPU when %s is too large there, which webgpu by name refuses', async (_, method, dtype) => {
    const original = prototype[method];
    vi.spyOn(prototype, method).mockImplementation(function (this: Backend, ...args) {
      if (method === 'record' && !args[1]?.loop) return original.apply(this, args);
      throw new SparsolveError('too-large', 'it exceeds a limit');
    });
    expect(routeOf(await solve(large(dtype), b, CG))).toEqual(['cpu converged']);
    await expectError(
      () => solve(gallery('laplacian2d:2', { dtype }), b.slice(0, 4), { ...CG, backend }),
      'too-large',
      /limit/,
    );
  });
});
