import { afterEach, expect, test, vi } from 'vitest';
import { createSolver, gallery, openDevice, solve } from '../../dist/index.js';
import { describeAll } from '../solve/precision.js';
import { essence, expectSolved } from '../solve/systems.js';
import { describeBackends, describeOnly, describeStandIn } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { REAL_GPU } from '../support/targets.js';
import { refuseAfter, refuseBuffersAfter, withoutCollections } from './allocations.js';
import { kindsOn, systemOn } from './jobs.js';
import { isEmulated, sweep } from './support.js';

afterEach(() => vi.unstubAllEnvs());

describeAll('running out of memory', (backend) => {
  const device = deviceForEachTest(backend);
  const { A, b } = systemOn(backend);
  const runOutAfter = (count: number) =>
    backend === 'webgpu' ? refuseBuffersAfter(count, device()) : refuseAfter(count);

  test.each(kindsOn(backend))(
    'anywhere in $method with $preconditioner gives out-of-memory, leaks nothing, and the next solve works',
    async (kind) => {
      using _ = withoutCollections();
      const options = { ...kind, maxIterations: 2 };
      const rhs = device().vector(b);
      const run = async () => {
        const result = await solve(A, rhs, options);
        using x = result.x;
        return essence({ ...result, x: await x.read() });
      };
      const [expected, { used }] = [await run(), device().memory()];
      let refusals = 0;
      for (const count of sweep(isEmulated(backend) ? 1.8 : 1.1)) {
        const shortage = runOutAfter(count);
        const [outcome] = await Promise.allSettled([run()]);
        shortage[Symbol.dispose]();
        expect(device().memory().used, `after ${count} allocations`).toBe(used);
        if (outcome.status === 'fulfilled') expect(outcome.value).toEqual(expected);
        else expect(outcome.reason, `after ${count} allocations`).toMatchObject({ code: 'out-of-memory' });
        if (shortage.requests <= count) break;
        refusals++;
      }
      expect(refusals).toBeGreaterThan(4);
      expect(await run()).toEqual(expected);
    },
  );

  test('in an update or a solve leaves the solver as it was', async () => {
    using solver = await createSolver(await device().matrix(A), { ...kindsOn(backend)[0], maxIterations: 2 });
    const rhs = device().vector(b);
    const expected = essence(await solver.solve(b));
    for (const call of [() => solver.update(A), async () => (await solver.solve(rhs)).x.read()]) {
      const shortage = runOutAfter(0);
      await expectError(call, 'out-of-memory', /room|allocate/).finally(shortage[Symbol.dispose]);
      expect(essence(await solver.solve(b))).toEqual(expected);
    }
  });
});

describeBackends('a basis that the device really cannot hold', (backend) => {
  test('gives out-of-memory, and the next solve works', async () => {
    const A = gallery(`laplacian2d:${backend === 'cuda' && REAL_GPU ? 4500 : 520}`);
    const options = { backend, method: 'gmres', preconditioner: 'none', restart: 2000 } as const;
    await expectError(() => solve(A, new Float64Array(A.rows).fill(1), options), 'out-of-memory', /\d/);
    const small = systemOn(backend);
    expectSolved(small.A, small.b, await solve(small.A, small.b, { backend }));
  });
});

describeStandIn('a full GPU', () => {
  test("gives one device what another's pool keeps unused", async () => {
    using first = await openDevice('cuda');
    using second = await openDevice('cuda');
    vi.stubEnv('SPARSOLVE_STAND_IN_MEMORY', String(64 << 20));
    const large = first.vector(5 << 20);
    await expectError(() => second.vector(5 << 20), 'out-of-memory', /no room for 41943040/);
    large.dispose();
    expect(second.vector(5 << 20).length).toBe(5 << 20);
  });
});

describeOnly('webgpu', 'a shortage on WebGPU', () => {
  const device = deviceForEachTest('webgpu');

  test('costs only the vectors whose work was dropped with it, and writing one mends it', async () => {
    const [idle, busy] = [0, 1].map(() => device().vector([1, 2], 'f32'));
    await device().finish();
    const shortage = refuseBuffersAfter(0, device());
    device().vector(100, 'f32');
    shortage[Symbol.dispose]();
    busy.fill(3);
    await expectError(() => device().finish(), 'out-of-memory', /no room for \d+/);
    await expectError(() => busy.read(), 'out-of-memory', /dropped the work/);
    await expectError(() => idle.copy(busy), 'out-of-memory', /dropped the work/);
    busy.write([5, 6]);
    idle.axpby(1, busy, 1);
    expect([...(await idle.read())]).toEqual([6, 8]);
  });
});
