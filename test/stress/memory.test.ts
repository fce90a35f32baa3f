import { expect, test, vi } from 'vitest';
import { createSolver, type Device, openDevice, type Solver } from '../../dist/index.js';
import { describeAll } from '../solve/precision.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { kindsOn, systemOn } from './jobs.js';
import { collectUntil, isEmulated, runScript, runScriptWith } from './support.js';

const MIB = 2 ** 20;

describeAll('memory', (backend) => {
  const device = deviceForEachTest(backend);
  const { A, b } = systemOn(backend);
  const cycles = !isEmulated(backend) ? 10_000 : backend === 'cuda' ? 160 : 48;

  test(`stays flat over ${cycles} cycles of create, solve and dispose`, async () => {
    const [first, , , last] = await runScript('cycles.js', backend, cycles);
    for (const pool of ['own', 'shared']) {
      expect(last[pool].allocations).toBeGreaterThan(2 * first[pool].allocations);
      expect(last[pool]).toMatchObject({ used: 0, reserved: first[pool].reserved });
    }
    // Over 7,500 cycles, these find a leak of 300 bytes a cycle in the heap, and of 9 kB outside it.
    expect(last.heapUsed - first.heapUsed).toBeLessThan(2 * MIB);
    expect(last.external - first.external).toBeLessThan(2 * MIB);
    expect(last.uncollected - first.uncollected).toBeLessThan(64 * MIB);
  }, 300_000);

  test('comes back from forgotten vectors, scalars, matrices and solvers, whatever they have been through', async () => {
    await (async () => {
      const [a, rhs] = [await device().matrix(A), device().vector(b)];
      rhs.norm(device().scalar(0, A.dtype));
      for (const kind of kindsOn(backend).slice(0, 3)) {
        const solver = await createSolver(a, { ...kind, maxIterations: 2 });
        await solver.update(a);
        await solver.solve(rhs);
      }
    })();
    expect(device().memory().used).toBeGreaterThan(0);
    await collectUntil(() => device().memory().used === 0);
    expect(device().memory().used).toBe(0);
  });

  test("comes back from a forgotten solver that the user's own functions refer to", async () => {
    await (async () => {
      const owner: { solver?: Solver } = {};
      const { rows, cols, dtype } = A;
      const preconditioner = device().operator({ rows, cols, dtype, apply: (r, z) => owner.solver && z.copy(r) });
      const options = { method: 'cg', preconditioner, maxIterations: 2, onProgress: () => owner.solver } as const;
      owner.solver = await createSolver(A, options);
      await owner.solver.solve(b);
    })();
    expect(device().memory().used).toBeGreaterThan(0);
    await collectUntil(() => device().memory().used === 0);
    expect(device().memory().used).toBe(0);
  });

  test('comes back from a forgotten device, but not while one of its vectors is in use', async () => {
    const held = await (async () => {
      const forgotten: Device = await openDevice(backend);
      return { vector: [forgotten.vector(b)], pool: forgotten.connection.backend };
    })();
    await collectUntil(() => held.pool.memory().reserved === 0, 3);
    expect(await held.vector[0].read()).toEqual(b);
    held.vector.pop();
    await collectUntil(() => held.pool.memory().reserved === 0);
    expect(held.pool.memory().reserved).toBe(0);
  });

  test("is not held for the caller's arrays once a solver is set up", async () => {
    const [solver, values] = await (async () => {
      const copy = structuredClone(A);
      return [await createSolver(copy, kindsOn(backend)[0]), new WeakRef(copy.values)] as const;
    })();
    let isCollected = false;
    const registry = new FinalizationRegistry(() => {
      isCollected = true;
    });
    registry.register(values.deref() as object, 0, registry);
    await collectUntil(() => isCollected);
    expect(isCollected).toBe(true);
    registry.unregister(registry);
    solver.dispose();
  });
});

describeOnly('cpu', 'a CPU device', () => {
  test('gives its memory back after it is disposed, though the program never asks for a collection', async () => {
    // They take 40 MiB each.
    expect(await runScript('devices.js', 30)).toBeLessThan(15 * 40 * MIB);
  });

  test('ends its workers when it is forgotten', async () => {
    const exits = vi.fn();
    process.once('worker', (worker) => worker.once('exit', exits));
    await (async () => {
      const x = (await openDevice('cpu', { threads: 2 })).vector(2 ** 23);
      await x.read();
    })();
    await vi.waitFor(async () => {
      await collectUntil(() => false, 1);
      expect(exits).toHaveBeenCalled();
    }, 20_000);
  });
});

describeOnly('webgpu', "a WebGPU solver's copy on the CPU", () => {
  test('is freed by disposing the solver after its device', async () => {
    const { A, b } = systemOn('webgpu');
    using onCpu = await createSolver(A, { backend: 'cpu' });
    const used = () => onCpu.connection.backend.memory().used;
    const before = used();
    const gpu = await openDevice('webgpu');
    const solver = await createSolver(await gpu.matrix(A), { ...kindsOn('webgpu')[0], maxIterations: 2 });
    await solver.solve(b);
    expect(used()).toBeGreaterThan(before);
    gpu.dispose();
    solver.dispose();
    expect(used()).toBeLessThanOrEqual(before);
  });
});

/** Without these, code is compiled and dropped all the time, which would hide a small leak. */
const STEADY_HEAP = [
  '--no-opt',
  '--no-maglev',
  '--always-sparkplug',
  '--no-flush-bytecode',
  '--no-lazy-feedback-allocation',
];

describeAll('any work that is repeated', (backend) => {
  test('holds no more memory, listeners, threads or files', async () => {
    const only = isEmulated(backend) ? { cuda: 'factors', webgpu: 'update with' }[backend] : '';
    const growth = await runScriptWith(STEADY_HEAP, 'repeats.js', backend, only);
    expect(Object.keys(growth).length).toBeGreaterThan(2);
    for (const [name, { heap, ...others }] of Object.entries(growth)) {
      expect(heap, `bytes for each run of ${name}`).toBeLessThan(250);
      expect(others, name).toEqual({ kernels: 0, device: 0, listeners: 0, threads: 0, files: 0 });
    }
  }, 300_000);
});
