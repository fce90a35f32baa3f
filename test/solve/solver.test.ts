import { expect, test } from 'vitest';
import { add, createSolver, gallery, openDevice, solve, type Values } from '../../dist/index.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';
import { realOn } from './precision.js';
import { describeRoutes, essence, expectSolved, network, pathOf } from './systems.js';

const A = network('f64', 500, { shift: 2 });
const [b, other] = [1, 2].map((seed) => randomVector('f64', 500, seed));

describeRoutes('a solver', (route) => {
  test('gives the bits of a one-call solve, whatever it solved or refused before', async () => {
    using solver = await createSolver(A, route);
    await solver.solve(other, { rtol: 1e-3, x0: b });
    await solver.solve(other, { maxIterations: 3 });
    await expectError(() => solver.solve(b.map(() => Number.NaN)), 'invalid-value', /finite/);
    const result = await solver.solve(b);
    expectSolved(A, b, result);
    expect(result.path).toBe(pathOf(route));
    expect(essence(result)).toEqual(essence(await solve(A, b, route)));
  });

  test('takes the options of its creation as defaults', async () => {
    using solver = await createSolver(A, { ...route, maxIterations: 2 });
    expect((await solver.solve(b)).iterations).toBe(2);
    expect((await solver.solve(b, { maxIterations: 5 })).iterations).toBe(5);
  });

  test('gives one result for each of many right-hand sides, and for calls that overlap', async () => {
    using solver = await createSolver(A, route);
    const sides = [b, b.map(() => 0), other];
    const many = await solver.solveMany(sides);
    for (const [k, side] of sides.entries()) expectSolved(A, side, many[k]);
    expect((await Promise.all(sides.map((side) => solver.solve(side)))).map(essence)).toEqual(many.map(essence));
    expect(await solver.solveMany([])).toEqual([]);
    await expectError(() => solver.solveMany([b, [1]]), 'invalid-size', /b\[1\]/);
  });

  test('writes x into out, which may be b', async () => {
    using solver = await createSolver(A, route);
    const out = b.slice();
    const result = await solver.solve(out, { out });
    expect(result.x).toBe(out);
    expectSolved(A, b, result);
    await expectError(() => solver.solve(b, { out: new Float64Array(3) }), 'invalid-size', /out/);
  });

  test('takes new values for its matrix, and renews the preconditioner', async () => {
    using solver = await createSolver(A, route);
    const changed = add(A, network('f64', 500, { contrast: 50 }));
    await solver.update(changed);
    expect(essence(await solver.solve(b))).toEqual(essence(await solve(changed, b, route)));
  });

  test('refuses an update of another size or type, or a bad one, and keeps the old matrix', async () => {
    using solver = await createSolver(A, route);
    await expectError(() => solver.update(network('f64', 499)), 'invalid-size', /499/);
    await expectError(() => solver.update(network('f32', 500)), 'invalid-value', /f32/);
    await expectError(() => solver.update({ ...A, values: A.values.map(() => Infinity) }), 'invalid-value', /finite/);
    expectSolved(A, b, await solver.solve(b));
  });

  test('takes an update of another pattern, and then solves as a new solver does', async () => {
    using solver = await createSolver(A, route);
    const other = network('f64', 500, { shift: 2, reach: [2, 5, 31] });
    await solver.update(other);
    const result = await solver.solve(b);
    expectSolved(other, b, result);
    expect(essence(result)).toEqual(essence(await solve(other, b, route)));
  });
});

describeRoutes('a solver with data on the device', (route) => {
  const device = deviceForEachTest(route.backend);
  const real = realOn(route.backend);
  const A = network(real, 500, { shift: 2 });
  const [b, other] = [1, 2].map((seed) => randomVector(real, 500, seed));

  test('returns x where b was given, and leaves b and x0 as they were', async () => {
    const [a, rhs, x0] = [await device().matrix(A), device().vector(b), device().vector(other)];
    const [resident, onHost] = [await solve(a, rhs, { ...route, x0 }), await solve(a, b, { ...route, x0: other })];
    expectSolved(A, b, onHost);
    expect([await resident.x.read(), await rhs.read(), await x0.read()]).toEqual([onHost.x, b, other]);
  });

  test.each(['laplacian2d:60', 'diffusion3d:15', 'mesh2d:60'])(
    'holds at most twice the CSR bytes and 8 vectors for %s, allocates nothing to solve, and frees it all',
    async (name) => {
      const matrix = gallery(name, { dtype: real });
      const values = randomVector(real, matrix.rows, 1);
      const [rhs, out] = [device().vector(values), device().vector(matrix.rows, real)];
      const before = device().memory().used;
      const a = await device().matrix(matrix);
      const solver = await createSolver(a, { ...route, maxIterations: 10 });
      await solver.solve(rhs, { out });
      const { used, allocations } = device().memory();
      const csrBytes = matrix.values.byteLength + matrix.colIdx.byteLength + matrix.rowPtr.byteLength;
      expect(used - before).toBeLessThanOrEqual(2 * csrBytes + 8 * values.byteLength);
      await solver.solve(rhs, { out, x0: out });
      await solver.solve(values);
      expect(device().memory().allocations).toBe(allocations);
      await solver.update(matrix);
      solver.dispose();
      a.dispose();
      expect(device().memory().used).toBe(before);
    },
  );

  test('works beside one on a second device, with the same bits', async () => {
    using second = await openDevice(route.backend);
    const run = async (on: typeof second, side: Values) => essence(await solve(await on.matrix(A), side, route));
    const together = await Promise.all([run(device(), b), run(second, other)]);
    expect(together).toEqual([await run(second, b), await run(device(), other)]);
  });

  test('shares a device and a matrix with others that run at the same time', async () => {
    const a = await device().matrix(A);
    const together = await Promise.all([b, other].map((side) => solve(a, side, route)));
    expect(together.map(essence)).toEqual([essence(await solve(a, b, route)), essence(await solve(a, other, route))]);
  });

  test('refuses to work once it, or the device matrix that it borrows, is disposed', async () => {
    const a = await device().matrix(A);
    const [first, second] = [await createSolver(a, route), await createSolver(a, route)];
    first.dispose();
    await expectError(() => first.solve(b), 'disposed', /solver/);
    await expectError(() => first.update(A), 'disposed', /solver/);
    expectSolved(A, b, await second.solve(b));
    a.dispose();
    await expectError(() => second.solve(b), 'disposed', /^A /);
  });
});
