/** What a call may assume of its caller: nothing once it has returned, and not that its functions ever settle. */
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { createSolver, fromTriplets, gallery, multiply, openDevice, relax, solve } from '../../dist/index.js';
import { arrayTypeOf } from '../../dist/matrix/dtype.js';
import { describeAll, realOn } from '../solve/precision.js';
import { essence, expectSolved } from '../solve/systems.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';

const identity = (dtype = 'f64') =>
  fromTriplets({ rows: 2, cols: 2, rowIdx: [0, 1], colIdx: [0, 1], values: [1, 1], dtype: dtype as never });
const firsts = (results) => results.map(({ x }) => x[0]);

describeAll('inputs are read at the call', (backend) => {
  const device = deviceForEachTest(backend);
  const dtype = realOn(backend);
  const A = identity(dtype);

  test('of solve, solver.solve and solveMany', async () => {
    using solver = await createSolver(A, { backend });
    const b = new (arrayTypeOf(dtype))(2);
    const many = async (rhs) => (await solver.solveMany([rhs]))[0];
    for (const call of [(rhs) => solve(A, rhs, { backend }), (rhs) => solver.solve(rhs), many]) {
      expect(firsts(await Promise.all([1, 2, 3].map((k) => call(b.fill(k)))))).toEqual([1, 2, 3]);
    }
  });

  test('also on the device', async () => {
    const [a, b] = [await device().matrix(A), device().vector(2, dtype)];
    using solver = await createSolver(a);
    for (const call of [() => solve(a, b), () => solver.solve(b)]) {
      const pending = [1, 2, 3].map((k) => {
        b.fill(k);
        return call();
      });
      b.fill(9);
      const xs = await Promise.all((await Promise.all(pending)).map(({ x }) => x.read()));
      expect(xs.map((x) => x[0])).toEqual([1, 2, 3]);
    }
  });

  test('with x0 and the options', async () => {
    using solver = await createSolver(A, { backend, method: 'cg', preconditioner: 'none' });
    const options = { x0: new (arrayTypeOf(dtype))(2), maxIterations: 0 };
    const named = { backend, method: 'cg', preconditioner: 'none' } as const;
    for (const call of [() => solver.solve([9, 9], options), () => solve(A, [9, 9], Object.assign(options, named))]) {
      options.maxIterations = 0;
      const pending = [1, 2, 3].map((k) => options.x0.fill(k) && call());
      options.x0.fill(4);
      options.maxIterations = 5;
      expect(firsts(await Promise.all(pending))).toEqual([1, 2, 3]);
    }
  });
});

test("multiply, relax and a preconditioner's settings are read at the call", async () => {
  const [x, options] = [Float64Array.of(1, 1), { alpha: 2, beta: 1, y: [1, 1] }];
  const grid = { x: new Float64Array(9), rhs: new Float64Array(9).fill(1), rows: 3, cols: 3, omega: 1, sweeps: 1 };
  const [A, b] = [gallery('laplacian2d:12'), new Float64Array(144).fill(1)];
  const preconditioner = { type: 'amg' as const, nearNullSpace: [b.slice()] };
  const expected = await solve(A, b, { preconditioner });
  const pending = [multiply(identity(), x, options), relax(grid), solve(A, b, { preconditioner })] as const;
  for (const array of [x, options.y, grid.x, grid.rhs, preconditioner.nearNullSpace[0]]) array.fill(Number.NaN);
  Object.assign(options, { alpha: 5 });
  Object.assign(preconditioner, { type: 'none' });
  const [y, field, result] = await Promise.all(pending);
  expect([[...y], field[4], essence(result)]).toEqual([[3, 3], 1, essence(expected)]);
});

/** 2I as a function, which stops answering while `isStuck`. */
function fickle(isStuck: boolean) {
  const late: (() => void)[] = [];
  const state = { isStuck, calls: 0, late };
  const apply = (x, y) => {
    state.calls++;
    if (state.isStuck) return new Promise<void>((resolve) => late.push(() => resolve(void y.fill(1e9))));
    y.set(x.map((value) => 2 * value));
  };
  const untilStuck = async () => {
    while (late.length === 0) await sleep(1);
  };
  return { state, untilStuck, operator: { rows: 2, cols: 2, dtype: 'f64', apply } as const };
}

describeAll('a function that never settles', (backend) => {
  const reason = new Error('enough');

  test.each([{}, { preconditioner: 'chebyshev' as const, method: 'cg' as const }])(
    'does not hold up an abort of the set-up of %j',
    async (named) => {
      const [{ operator, untilStuck }, controller] = [fickle(true), new AbortController()];
      const pending = createSolver(operator, { ...named, backend, signal: controller.signal });
      await untilStuck();
      controller.abort(reason);
      await expect(pending).rejects.toBe(reason);
    },
  );

  test.each(['solve', 'update'])(
    'leaves the solver usable after an aborted %s, whatever it does later',
    async (call) => {
      const [{ operator, state, untilStuck }, controller] = [fickle(false), new AbortController()];
      using solver = await createSolver(operator, { backend });
      state.isStuck = true;
      const options = { signal: controller.signal };
      const pending = call === 'solve' ? solver.solve([2, 4], options) : solver.update(operator, options);
      await untilStuck();
      controller.abort(reason);
      await expect(pending).rejects.toBe(reason);
      state.isStuck = false;
      const next = solver.solve([2, 4], { onProgress: () => state.late.pop()?.() });
      const { x, converged } = await next;
      expect([converged, x[0], x[1]]).toEqual([true, expect.closeTo(1, 7), expect.closeTo(2, 7)]);
    },
  );

  test('is left when the solver is disposed, and so are the calls behind it', async () => {
    const { operator, state, untilStuck } = fickle(false);
    const solver = await createSolver(operator, { backend });
    state.isStuck = true;
    const pending = [solver.solve([2, 4]), solver.update(operator)].map((call) =>
      expectError(() => call, 'disposed', /solver/),
    );
    await untilStuck();
    solver.dispose();
    await Promise.all(pending);
  });
});

test.each(['device', 'operator'])(
  "a device's function that never settles is left when the %s is disposed",
  async (what) => {
    using device = await openDevice('cpu');
    let isCalled = false;
    const apply = () => {
      isCalled = true;
      return new Promise(() => {});
    };
    const operator = device.operator({ rows: 2, cols: 2, dtype: 'f64', apply });
    const pending = expectError(() => solve(operator, [1, 1]), 'disposed', new RegExp(what));
    while (!isCalled) await sleep(1);
    (what === 'device' ? device : operator).dispose();
    await pending;
  },
);

describe('an onProgress that rejects', () => {
  const [A, b] = [gallery('laplacian2d:20'), new Float64Array(400).fill(1)];
  const reason = new Error('the listener failed');
  const failing = (ms: number) => async () => {
    await sleep(ms);
    throw reason;
  };
  const named = { method: 'cg', preconditioner: 'jacobi' } as const;

  test.each([0, 50])('%i ms later rejects a solve, and the solver goes on', async (ms) => {
    using solver = await createSolver(A, named);
    await expect(solver.solve(b, { onProgress: failing(ms) })).rejects.toBe(reason);
    await expect(solver.solveMany([b, b], { onProgress: failing(ms) })).rejects.toBe(reason);
    await expect(solve(A, b, { ...named, onProgress: failing(ms) })).rejects.toBe(reason);
    expectSolved(A, b, await solver.solve(b, { onProgress: async () => {} }));
  });

  test('rejects relax', async () => {
    const grid = { x: b, rhs: b, rows: 20, cols: 20, omega: 1, sweeps: 2 };
    await expect(relax({ ...grid, onProgress: failing(1) })).rejects.toBe(reason);
  });

  test('hears of a long set-up, and rejects it', async () => {
    const slow = { rows: 2, cols: 2, dtype: 'f64', apply: (x, y) => sleep(60).then(() => y.set(x)) } as const;
    const reports: unknown[] = [];
    const onProgress = async (progress) => {
      reports.push(progress);
      throw reason;
    };
    await expect(createSolver(slow, { method: 'cg', preconditioner: 'chebyshev', onProgress })).rejects.toBe(reason);
    expect(reports).toEqual([{ iteration: 0, residual: 1, phase: 'setup', method: 'cg', preconditioner: 'chebyshev' }]);
  });
});
