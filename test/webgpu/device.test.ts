import { beforeAll, expect, test, vi } from 'vitest';
import { openWebGpu } from '../../dist/backends/webgpu/index.js';
import { groupsFor } from '../../dist/backends/webgpu/kernel.js';
import { loadGpu } from '../../dist/backends/webgpu/node-gpu.js';
import { Usage } from '../../dist/backends/webgpu/queue.js';
import type { Span } from '../../dist/device/storage.js';
import { CSR_RECIPES, pattern, randomBsr, randomDense, range } from '../conformance/matrices.js';
import { productOf, withSums } from '../conformance/product-checks.js';
import { describeOnly } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { REAL_GPU } from '../support/targets.js';
import { plainDevice, rigForEachTest } from './support.js';

describeOnly('webgpu', "the library's own WebGPU device", () => {
  const rig = rigForEachTest(async () => undefined);

  test("has the adapter's limits on buffers, and knows a software adapter", async () => {
    const { limits } = (await (await loadGpu()).requestAdapter({ powerPreference: 'high-performance' })) as GPUAdapter;
    const own = rig.backend.gpuDevice.limits;
    expect(own.maxStorageBufferBindingSize).toBe(limits.maxStorageBufferBindingSize);
    expect(own.maxBufferSize).toBe(limits.maxBufferSize);
    expect(rig.backend.isSoftware).toBe(!REAL_GPU);
  });

  test('is the only one that has an index', () =>
    expectError(() => openWebGpu({ index: 1 }), 'unavailable', /device 1/));

  test('refuses every type but f32', async () => {
    const { backend } = rig;
    for (const dtype of ['f64', 'c64', 'c128'] as const) {
      const out = { ...rig.poisoned(4), dtype, length: 1 };
      await expectError(() => backend.upload(randomDense(dtype, 2, 2, 'row')), 'not-implemented', new RegExp(dtype));
      await expectError(() => backend.submit([{ kind: 'fill', out, value: 1 }]), 'not-implemented', new RegExp(dtype));
    }
    const set = { op: 'set', into: rig.slot(), value: [1, 2] } as const;
    await expectError(() => backend.submit([{ kind: 'scalars', ops: [set] }]), 'not-implemented', /complex/);
  });

  test('puts many iterations into one submission, and repeats a command without new bind groups', async () => {
    const { backend } = rig;
    const [x, stop] = [rig.vector(new Float32Array(8)), rig.slot(0)];
    const step = { kind: 'combine', out: x, alpha: 1, x, beta: 1, y: rig.vector(new Float32Array(8).fill(1)) } as const;
    const program = backend.record([step], { guard: { slot: stop, runWhile: 'zero' }, loop: true });
    const submit = vi.spyOn(backend.gpuDevice.queue, 'submit');
    program.run(400);
    backend.submit([step]);
    const bind = vi.spyOn(backend.gpuDevice, 'createBindGroup');
    backend.submit([step]);
    expect((await rig.read(x))[7]).toBe(402);
    expect(submit.mock.calls.length).toBeGreaterThan(0);
    expect(submit.mock.calls.length).toBeLessThan(10);
    expect(bind).not.toHaveBeenCalled();
  });

  test('frees what a matrix took if the back end is disposed during its upload', async () => {
    const backend = await openWebGpu();
    let seconds = 0;
    vi.spyOn(performance, 'now').mockImplementation(() => 1000 * seconds++);
    const upload = backend.upload(CSR_RECIPES['a stencil with distant diagonals']('f32'));
    backend.dispose();
    await expectError(() => upload, 'disposed', /disposed/);
    expect(backend.memory().reserved).toBe(0);
  });

  test('is replaced once it is lost', async () => {
    const lost = rig.backend.gpuDevice;
    lost.destroy();
    await lost.lost;
    rig.backend = await openWebGpu();
    expect(rig.backend.gpuDevice).not.toBe(lost);
    await rig.check({ kind: 'fill', out: rig.poisoned(5), value: 2 });
  });
});

describeOnly('webgpu', "an application's WebGPU device", () => {
  let device: GPUDevice;
  const rig = rigForEachTest(async () => device);
  beforeAll(async () => {
    device = await plainDevice();
  });

  /** What the application sees, through its own submission. */
  async function look(buffer: GPUBuffer): Promise<number> {
    const copy = device.createBuffer({ size: 4, usage: Usage.MAP_READ | Usage.COPY_DST });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, 4);
    device.queue.submit([encoder.finish()]);
    await copy.mapAsync(Usage.MAP_READ);
    return new Float32Array(copy.getMappedRange())[0];
  }

  test('sees a result in its buffer at once, and later ones from the next task on', async () => {
    const out = rig.poisoned(9);
    rig.backend.submit([{ kind: 'fill', out, value: 3 }]);
    const buffer = rig.backend.bufferOf(out.block);
    expect(await look(buffer)).toBe(3);
    rig.backend.submit([{ kind: 'fill', out, value: 4 }]);
    await new Promise((resolve) => setTimeout(resolve));
    expect(await look(buffer)).toBe(4);
    expect(buffer.usage).toBe(Usage.STORAGE | Usage.VERTEX | Usage.COPY_SRC | Usage.COPY_DST);
  });

  test('is refused if it has the limits of compatibility mode, or is of an early browser', async () => {
    const like = (changes: object) => ({ device: { adapterInfo: device.adapterInfo, ...changes } as GPUDevice });
    const limits = { maxComputeInvocationsPerWorkgroup: 128, maxComputeWorkgroupSizeX: 128 };
    await expectError(() => openWebGpu(like({ limits })), 'unavailable', /PerWorkgroup is 128, but 256/);
    await expectError(() => openWebGpu(like({ adapterInfo: undefined })), 'unavailable', /too old/);
  });

  test('takes and fills arrays in shared memory', async () => {
    const [from, to] = [0, 1].map(() => new Float32Array(new SharedArrayBuffer(16), 4, 2));
    const { block } = rig.poisoned(2);
    from.set([3, 4]);
    rig.backend.write(block, 0, from);
    await rig.backend.read(block, 0, to);
    expect([...to]).toEqual([3, 4]);
  });

  test('outlives the back end', async () => {
    (await openWebGpu({ device })).dispose();
    expect(rig.backend.gpuDevice).toBe(device);
    await rig.check({ kind: 'fill', out: rig.poisoned(5), value: 2 });
  });

  test('runs the kernels that need most of the default limits', async () => {
    expect([device.limits.maxStorageBuffersPerShaderStage, device.limits.maxComputeWorkgroupStorageSize]).toEqual([
      8, 16_384,
    ]);
    const blocks = randomBsr('f32', { blockRows: 9, blockCols: 9, blockSize: 4, direction: 'row', indexBase: 0 });
    for (const A of [blocks, CSR_RECIPES['one huge row']('f32')]) {
      const options = { beta: 2, from: rig.random(A.rows), smoothing: rig.random(A.rows) };
      await rig.check(withSums(rig, productOf(rig, await rig.upload(A), options)));
    }
    const grid = {
      rows: 70,
      cols: 70,
      ld: 70,
      x: rig.random(4900),
      rhs: rig.random(4900),
      scratch: rig.poisoned(4900),
    };
    await rig.check({ kind: 'relax', ...grid, omega: 0.8, sweeps: 17, kernel: 'fused' });
  });

  test('never asks for more workgroups than a dimension allows', () => {
    for (const tiles of [65_535, 65_536, 131_071, 2 ** 30 / 256]) {
      expect(groupsFor(tiles)).toBeLessThanOrEqual(device.limits.maxComputeWorkgroupsPerDimension);
    }
  });

  test('refuses a vector or a matrix that no binding can hold, and stays usable', async () => {
    const limit = device.limits.maxStorageBufferBindingSize;
    const wide = pattern(1, limit / 4 + 1, () => [0])('f32');
    const padded = randomDense('f32', limit / 16 + 1, 0, 'row');
    await expectError(() => rig.backend.allocate(limit + 1), 'too-large', new RegExp(`limit is ${limit}`));
    await expectError(() => rig.backend.upload(wide), 'too-large', /too large/);
    await expectError(
      () => rig.backend.upload({ ...padded, cols: 1, ld: 1, values: new Float32Array(padded.rows) }),
      'too-large',
      /too large/,
    );
    expect(rig.backend.memory().used).toBe(0);
    await rig.check({ kind: 'fill', out: rig.poisoned(5), value: 2 });
  });

  /** Makes the next buffer what WebGPU gives when memory has run out: an invalid one, and an error for the scope. */
  function failNextAllocation(): void {
    const create = device.createBuffer.bind(device);
    const pop = device.popErrorScope.bind(device);
    vi.spyOn(device, 'createBuffer').mockImplementationOnce(({ size }) => {
      device.pushErrorScope('validation');
      const invalid = create({ size, usage: 0 });
      pop();
      vi.spyOn(device, 'popErrorScope').mockImplementationOnce(() => pop().then(() => ({ message: 'no room' })));
      return invalid;
    });
  }

  test('reports a matrix that finds no room, and takes it the next time', async () => {
    const A = CSR_RECIPES['a diagonal']('f32');
    failNextAllocation();
    await expectError(() => rig.backend.upload(A), 'out-of-memory', /no room for \d+ more bytes/);
    expect(rig.backend.memory().used).toBe(0);
    await rig.check(productOf(rig, await rig.upload(A)));
  });

  test('gives no result after work was lost with a vector that found no room', async () => {
    const x = rig.random(100);
    failNextAllocation();
    const out: Span = { ...x, block: rig.backend.allocate(400) };
    rig.backend.submit([
      { kind: 'fill', out, value: 1 },
      { kind: 'fill', out: x, value: 2 },
    ]);
    for (const _ of range(2)) await expectError(() => rig.read(x), 'out-of-memory', /no room for 400 more bytes/);
  });

  test('reports its loss to a wait that is under way, and to every later call', async () => {
    const x = rig.random(100);
    const reading = rig.read(x);
    device.destroy();
    await expectError(() => reading, 'device-lost', /was lost/);
    await device.lost;
    const calls = [
      () => rig.backend.finish(),
      () => rig.backend.allocate(8),
      () => rig.backend.submit([{ kind: 'fill', out: x, value: 1 }]),
    ];
    for (const call of calls) await expectError(call, 'device-lost', /was lost/);
  });
});
