import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { openWebGpu } from '../../dist/backends/webgpu/index.js';
import { Queue } from '../../dist/backends/webgpu/queue.js';
import { TUNING } from '../../dist/backends/webgpu/tuning.js';
import { Device } from '../../dist/device/device.js';
import { type CsrMatrix, gallery, type SolveOptions, solve } from '../../dist/index.js';
import { indefinite } from '../solve/families.js';
import { distance, essence, expectHonest, expectSolved, norm } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { plainDevice } from './support.js';

const named = (name: string) => gallery(name, { dtype: 'f32' }) as CsrMatrix;

describeOnly('webgpu', 'CG on a WebGPU device with the default limits', () => {
  let device: Device;
  beforeAll(async () => {
    device = new Device(await openWebGpu({ device: await plainDevice() }));
  });
  afterAll(() => device?.dispose());

  async function solved(A: CsrMatrix, options: SolveOptions, b = randomVector('f32', A.rows, 1)) {
    using matrix = await device.matrix(A);
    const result = await solve(matrix, b, { method: 'cg', preconditioner: 'jacobi', rtol: 1e-4, ...options });
    expectHonest(A, b, result, { rtol: options.rtol ?? 1e-4 });
    return result;
  }

  describe.each([
    { form: 'in one workgroup', path: 'on-chip', rows: TUNING.oneGroupCgRows },
    { form: 'with a dispatch an iteration', path: 'streaming', rows: 0 },
  ])('$form', ({ path, rows }) => {
    const usual = TUNING.oneGroupCgRows;
    beforeAll(() => {
      TUNING.oneGroupCgRows = rows;
      return () => Object.assign(TUNING, { oneGroupCgRows: usual });
    });

    test.each(['laplacian2d:7', 'diffusion2d:45', 'mesh2d:19'])('follows the recorded steps on %s', async (name) => {
      const [whole, recorded] = [await solved(named(name), {}), await solved(named(name), { onChip: false })];
      expect([whole.path, whole.status, recorded.status]).toEqual([path, 'converged', 'converged']);
      expect(Math.abs(whole.iterations - recorded.iterations)).toBeLessThanOrEqual(2);
      for (let k = 0; k < 10; k++) expect(whole.history[k] / recorded.history[k]).toBeCloseTo(1, 3);
      expect(distance(whole.x, recorded.x)).toBeLessThan(1e-3 * norm(recorded.x));
    });

    test('has the same bits however its iterations are batched', async () => {
      const once = await solved(named('laplacian2d:7'), {});
      const { backend } = device.connection;
      const { bytesPerMs } = backend;
      let batches = 0;
      Object.assign(backend, { bytesPerMs: 500 });
      const batched = await solved(named('laplacian2d:7'), { onProgress: () => batches++ });
      Object.assign(backend, { bytesPerMs });
      expect(batches).toBeGreaterThan(1);
      expect(essence(batched)).toEqual(essence(once));
    });

    test('does nothing for b = 0', async () => {
      const result = await solved(named('laplacian2d:7'), {}, new Float32Array(49));
      expect(result).toMatchObject({ status: 'converged', iterations: 0, x: new Float32Array(49) });
    });

    testStops(true);
  });

  describe('in recorded steps', () => testStops(false));

  test('takes a dispatch an iteration for a system that one workgroup cannot hold', async () => {
    const A = named('diffusion2d:70');
    const { backend } = device.connection;
    const { bytesPerMs } = backend;
    // On a quick device all iterations are one batch.
    Object.assign(backend, { bytesPerMs: Infinity });
    const dispatch = vi.spyOn(Queue.prototype, 'dispatch');
    const result = await solved(A, { maxIterations: 60, rtol: 0 });
    const dispatches = dispatch.mock.calls.length;
    dispatch.mockRestore();
    Object.assign(backend, { bytesPerMs });
    expect([result.path, result.iterations]).toEqual(['streaming', 60]);
    expect(dispatches).toBeLessThan(2 * 60);
    const [whole, recorded] = [
      await solved(A, { maxIterations: 9 }),
      await solved(A, { maxIterations: 9, onChip: false }),
    ];
    expect(distance(whole.x, recorded.x)).toBeLessThan(200 * 2 ** -23 * norm(recorded.x));
  });

  function testStops(onChip: boolean) {
    const plain = { onChip, preconditioner: 'none' } as const;

    test('stops at the limit on iterations', async () => {
      expect(await solved(named('laplacian2d:7'), { onChip, maxIterations: 5 })).toMatchObject({
        status: 'max-iterations',
        iterations: 5,
      });
    });

    test('finds an indefinite matrix, and a direction without curvature', async () => {
      expect((await solved(indefinite('f32', 60), plain)).status).toBe('indefinite');
      const flat = fromRows(
        [
          [1, 0],
          [0, -1],
        ],
        'f32',
      );
      expect(await solved(flat, plain, Float32Array.of(1, 1))).toMatchObject({ status: 'indefinite', iterations: 0 });
    });

    test('breaks down at a product that overflows', async () => {
      const lopsided = fromRows(
        [
          [1e-30, 1e30],
          [1e30, 1e-30],
        ],
        'f32',
      );
      expect(await solved(lopsided, { onChip }, Float32Array.of(1, 1))).toMatchObject({
        status: 'breakdown',
        iterations: 0,
      });
    });
  }

  test('converges quickly with multigrid', async () => {
    const A = named('diffusion2d:40');
    const result = await solved(A, { preconditioner: 'amg' });
    expectSolved(A, randomVector('f32', A.rows, 1), result, { rtol: 1e-4 });
    expect(result.iterations).toBeLessThan(20);
  });
});
