import { expect, test } from 'vitest';
import { createSolver, solve } from '../../dist/index.js';
import { isSingle, partsOf } from '../../dist/matrix/dtype.js';
import { deviceForEachTest } from '../support/devices.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { describeTypes, rectangular, reshaped } from './families.js';
import { describeAtLength, realOn } from './precision.js';
import { distance, expectHonest, expectSolved, norm, product } from './systems.js';

describeTypes('LSQR', (backend, dtype) => {
  const options = { backend, method: 'lsqr' } as const;
  const [tall, wide] = [rectangular(dtype, 170, 60), rectangular(dtype, 60, 170)];
  const expectNear = (x: ArrayLike<number>, expected: ArrayLike<number>) => {
    expect(x).toHaveLength(expected.length);
    expect(distance(x, expected)).toBeLessThan((isSingle(dtype) ? 1e-3 : 1e-6) * norm(expected));
  };

  test('finds the solution of a tall system that has one', async () => {
    const x = randomVector(dtype, 60, 1);
    const result = await solve(tall, product(tall, x), options);
    expectSolved(tall, product(tall, x), result);
    expectNear(result.x, x);
  });

  test('finds the shortest solution of a wide system', async () => {
    const shortest = product(wide, randomVector(dtype, 60, 1), 'conjugate');
    const result = await solve(wide, product(wide, shortest), options);
    expectSolved(wide, product(wide, shortest), result);
    expectNear(result.x, shortest);
  });

  test('fits a tall system that has no solution, and says so', async () => {
    // Each row comes twice, and the two right-hand sides differ from Ax by opposite amounts.
    const twice = (i: number, j: number, re: number, im: number) =>
      [i, i + 170].map((row) => [row, j, re, im] as const);
    const A = reshaped(tall, twice, { rows: 340, cols: 60 });
    const [x, noise] = [randomVector(dtype, 60, 1), randomVector(dtype, 170, 2)];
    const b = product(A, x).map((value, k) => value + (k < noise.length ? noise[k] : -noise[k - noise.length]));
    const result = await solve(A, b, options);
    expectHonest(A, b, result);
    expect(result).toMatchObject({ status: 'least-squares', converged: false, method: 'lsqr', preconditioner: 'none' });
    expectNear(result.x, x);
  });

  test('shares the fit equally between equal columns, and gives an empty column nothing', async () => {
    const twice = (i: number, j: number, re: number, im: number) => [j, j + 60].map((col) => [i, col, re, im] as const);
    const [A, b] = [reshaped(tall, twice, { rows: 170, cols: 121 }), randomVector(dtype, 170, 1)];
    const result = await solve(A, b, options);
    expectHonest(A, b, result);
    expect(result.status).toBe('least-squares');
    const half = (await solve(tall, b, options)).x.map((value) => value / 2);
    expectNear(result.x, [...half, ...half, ...Array(partsOf(dtype)).fill(0)]);
  });

  test('does not claim a least-squares solution that it has not reached', async () => {
    const b = randomVector(dtype, 170, 1);
    for (const [stop, status] of [
      [{ maxIterations: 2 }, 'max-iterations'],
      [{ rtol: 1e-20 }, 'stagnated'],
    ] as const) {
      const result = await solve(tall, b, { ...options, ...stop });
      expectHonest(tall, b, result, { rtol: 'rtol' in stop ? stop.rtol : undefined });
      expect(result.status).toBe(status);
    }
  });
});

describeAtLength('LSQR', (backend) => {
  const device = deviceForEachTest(backend);
  const real = realOn(backend);
  const [A, b] = [rectangular(real, 170, 60), randomVector(real, 170, 1)];

  test.skipIf(backend === 'webgpu')('fits a line to three points', async () => {
    const result = await solve(
      fromRows([
        [1, 0],
        [1, 1],
        [1, 2],
      ]),
      [6, 0, 0],
      { backend },
    );
    expect(result.status).toBe('least-squares');
    expect(distance(result.x, [5, -3])).toBeLessThan(1e-12);
    expect(result.residual).toBeCloseTo(Math.sqrt(6) / 6, 12);
  });

  test('returns zero when b is orthogonal to every column, or there is none', async () => {
    for (const matrix of [fromRows([[1], [1]]), fromRows([[0], [0]]), fromRows([[], []])]) {
      const result = await solve(matrix, [1, -1], { backend });
      expect(result).toMatchObject({ status: 'least-squares', x: new Float64Array(matrix.cols) });
      expect(result.residual).toBeCloseTo(1, 14);
    }
  });

  test('keeps a guess that is already the fit', async () => {
    const { x } = await solve(A, b, { backend, rtol: real === 'f64' ? 1e-11 : 1e-6 });
    const result = await solve(A, b, { backend, method: 'lsqr', x0: x });
    expectHonest(A, b, result);
    expect(result.status).toBe('least-squares');
    expect(result.iterations).toBeLessThanOrEqual(1);
  });

  test('takes and returns device vectors, each of its own length', async () => {
    using solver = await createSolver(await device().matrix(A));
    const [rhs, out] = [device().vector(b), device().vector(60, real)];
    const { x } = await solver.solve(b);
    expect(await (await solver.solve(rhs)).x.read()).toEqual(x);
    await solver.solve(rhs, { out });
    expect(await out.read()).toEqual(x);
  });
});
