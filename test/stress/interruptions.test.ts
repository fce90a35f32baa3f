import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { createSolver, openDevice, relax, type Solver, solve } from '../../dist/index.js';
import { describeAll } from '../solve/precision.js';
import { essence } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { kindsOn, systemOn } from './jobs.js';
import { hurryClock, interrupt, isEmulated, scribble, sweep } from './support.js';

const REASON = new Error('enough');

describeAll('an interruption', (backend) => {
  const device = deviceForEachTest(backend);
  const { A, b } = systemOn(backend);
  const growth = isEmulated(backend) ? 2.5 : backend === 'cpu' ? 1.3 : 2;

  describe.each(kindsOn(backend))('of $method with $preconditioner', (kind) => {
    const options = { ...kind, maxIterations: 2 };

    test('by an abort, at any turn, gives its reason and leaks nothing', async () => {
      using _ = hurryClock();
      const a = await device().matrix(A);
      using solver = await createSolver(a, options);
      const expected = essence(await solver.solve(b));
      if (kind.method === 'lsqr') await solve(a, b, options);
      const { used } = device().memory();
      const calls = [
        (signal: AbortSignal) => solve(a, b, { ...options, signal }),
        (signal: AbortSignal) => solver.solve(b, { signal }),
      ];
      for (const call of calls) {
        for (const turns of sweep(growth)) {
          const controller = new AbortController();
          const outcome = await interrupt(call(controller.signal), turns, () => controller.abort(REASON));
          if (outcome.status === 'rejected') expect(outcome.reason).toBe(REASON);
          else expect(essence(outcome.value)).toEqual(expected);
          expect(device().memory().used).toBe(used);
          if (turns === 0) expect(outcome.status).toBe('rejected');
          if (!controller.signal.aborted) break;
        }
      }
    });

    test.each(['matrix', 'solver', 'device'])('by disposing the %s, at any turn, is an error', async (victim) => {
      using _ = hurryClock();
      let errors = 0;
      for (const turns of sweep(growth)) {
        using own = await openDevice(backend);
        const matrix = await own.matrix(A);
        let solver: Solver | undefined;
        if (victim === 'solver') solver = await createSolver(matrix, options);
        const work = solver ? Promise.all([solver.update(matrix), solver.solve(b)]) : solve(matrix, b, options);
        const outcome = await interrupt<unknown>(work, turns, () => {
          ({ matrix, solver, device: own })[victim]?.dispose();
          if (victim !== 'device') scribble(own);
        });
        if (outcome.status === 'fulfilled') break;
        expect(outcome.reason, `after ${turns} turns`).toMatchObject({ name: 'SparsolveError', code: 'disposed' });
        errors++;
        if (victim === 'device') continue;
        matrix.dispose();
        await own.finish();
        expect(own.memory().used, `after ${turns} turns`).toBe(0);
      }
      expect(errors).toBeGreaterThan(0);
    });
  });

  test('by an abort reaches a solve that waits its turn, and one whose operator never answers', async () => {
    const { rows, cols, dtype } = A;
    const [called, answer] = [deferred(), deferred()];
    const apply = async (r: Float64Array, z: Float64Array) => {
      called.resolve();
      await answer.promise;
      z.set(r);
    };
    using solver = await createSolver(A, { backend, method: 'cg', preconditioner: { rows, cols, dtype, apply } });
    const controllers = [new AbortController(), new AbortController()];
    const out = b.slice();
    const solves = controllers.map(({ signal }) => solver.solve(b, { signal, out }));
    await called.promise;
    for (const k of [1, 0]) {
      controllers[k].abort(k);
      await expect(solves[k]).rejects.toBe(k);
    }
    answer.resolve();
    expect(await solver.solve(b, { maxIterations: 2 })).toMatchObject({ iterations: 2 });
    expect(out).toEqual(b);
  });

  test("refuses another device's vector or matrix in every place of a solve, and the solver goes on", async () => {
    using other = await openDevice(backend);
    using solver = await createSolver(await device().matrix(A), { ...kindsOn(backend)[0], maxIterations: 2 });
    const [own, foreign, matrix] = [device().vector(b), other.vector(b), await other.matrix(A)];
    const preconditioner = other.operator({ rows: A.rows, cols: A.cols, dtype: A.dtype, apply: (r, z) => z.copy(r) });
    const calls = [
      () => solver.solve(foreign),
      () => solver.solve(own, { x0: foreign }),
      () => solver.solve(own, { out: foreign }),
      () => solver.solveMany([own, foreign]),
      () => solver.update(matrix),
      async () => solve(await device().matrix(A), b, { preconditioner }),
    ];
    for (const call of calls) await expectError(call, 'invalid-value', /another device/);
    expect(await solver.solve(own)).toMatchObject({ iterations: 2 });
    const solving = solver.solve(own, { out: own });
    own.dispose();
    await expectError(() => solving, 'disposed', /disposed/);
    solver.dispose();
    for (const call of [() => solver.solve(b), () => solver.update(A)]) await expectError(call, 'disposed', /solver/);
  });
});

function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

describeOnly('cpu', 'an abort', () => {
  test('frees the solutions that solveMany had found on the device', async () => {
    using device = await openDevice('cpu');
    const { A, b } = systemOn('cpu');
    using solver = await createSolver(await device.matrix(A));
    const [rhs, controller] = [device.vector(b), new AbortController()];
    const { used } = device.memory();
    const solving = solver.solveMany(Array(9).fill(rhs), { signal: controller.signal });
    while (device.memory().used === used) await nextTurn();
    controller.abort(REASON);
    await expect(solving).rejects.toBe(REASON);
    expect(device.memory().used).toBe(used);
  });

  test('ends relax within a batch, and a signal that is none is refused', async () => {
    const grid = { x: new Float64Array(1e6), rhs: new Float64Array(1e6), rows: 1000, cols: 1000, omega: 1 };
    const controller = new AbortController();
    const sweeps: number[] = [];
    const onProgress = ({ sweep }: { sweep: number }) => sweeps.push(sweep) && controller.abort(REASON);
    const options = { ...grid, backend: 'cpu', sweeps: 1e6, onProgress } as const;
    await expect(relax({ ...options, signal: controller.signal })).rejects.toBe(REASON);
    expect(sweeps).toEqual([16]);
    await expectError(() => relax({ ...options, signal: controller as never }), 'invalid-value', /AbortSignal/);
  });
});
