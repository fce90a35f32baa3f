import { expect, test } from 'vitest';
import { createSolver, type Progress, solve } from '../../dist/index.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';
import { realOn } from './precision.js';
import { describeRoutes, endless, essence } from './systems.js';

const A = endless();
const b = randomVector('f64', A.rows, 1);

describeRoutes('a long solve', (route) => {
  const device = deviceForEachTest(route.backend);
  const real = realOn(route.backend);
  const [resident, rhs] = [endless(real), randomVector(real, A.rows, 1)];
  const options = { ...route, preconditioner: 'none', maxIterations: 100_000 } as const;

  test('reports its history as it goes, and lets the event loop turn between reports', async () => {
    const reports: (Progress & { turned: boolean })[] = [];
    let turned = true;
    const onProgress = (progress: Progress) => {
      if (progress.phase === 'setup') return;
      reports.push({ ...progress, turned });
      turned = false;
      setImmediate(() => {
        turned = true;
      });
    };
    const { history } = await solve(A, b, { ...options, maxIterations: 2100, onProgress });
    const iterations = reports.map(({ iteration }) => iteration);
    expect(iterations.length).toBeGreaterThan(1);
    expect(iterations).toEqual([...new Set(iterations)].sort((first, second) => first - second));
    const choice = { phase: 'solve', method: 'cg', preconditioner: 'none', turned: true };
    expect(reports).toEqual(iterations.map((iteration) => ({ iteration, residual: history[iteration], ...choice })));
  });

  test("rejects with the signal's reason when a timer aborts it, and the solver is as good as before", async () => {
    using solver = await createSolver(A, options);
    const before = await solver.solve(b, { maxIterations: 20 });
    const [controller, reason] = [new AbortController(), new Error('enough')];
    const onProgress = () => setTimeout(() => controller.abort(reason));
    await expect(solver.solve(b, { signal: controller.signal, onProgress })).rejects.toBe(reason);
    expect(essence(await solver.solve(b, { maxIterations: 20 }))).toEqual(essence(before));
  });

  test('does not start under a signal that is already aborted', async () => {
    const a = await device().matrix(resident);
    const { allocations } = device().memory();
    await expect(solve(a, rhs, { ...options, signal: AbortSignal.abort('too late') })).rejects.toBe('too late');
    expect(device().memory().allocations).toBe(allocations);
  });

  test('passes on an error from onProgress, and frees its memory', async () => {
    const a = await device().matrix(resident);
    const { used } = device().memory();
    const onProgress = () => {
      throw new RangeError('from the callback');
    };
    await expect(solve(a, rhs, { ...options, onProgress })).rejects.toThrow('from the callback');
    expect(device().memory().used).toBe(used);
  });

  test.each(['solver', 'matrix', 'device'] as const)('ends with an error when its %s is disposed', async (victim) => {
    const matrix = await device().matrix(resident);
    const solver = await createSolver(matrix, options);
    const onProgress = () => setImmediate(() => ({ solver, matrix, device: device() })[victim].dispose());
    await expectError(() => solver.solve(rhs, { onProgress }), 'disposed', /disposed/);
  });
});
