/** What a result says of itself. */
import { expect, test } from 'vitest';
import { createSolver, gallery, solve } from '../../dist/index.js';
import { distance, type Entry, fromEntries, gridEdges, randomMatrix } from '../direct/support.js';
import { describeAtLength, solvableOn } from '../solve/precision.js';
import { network, product } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { entriesOf, expectConsistent, methodsOn, scaled, tabulate, withFixingRows } from './support.js';

/** The fourth difference on n points between supports, as of a beam. Its condition number is about 16n⁴/π⁴. */
function beam(n: number) {
  const entries = Array.from({ length: n }, (_, i) =>
    [1, -4, i === 0 || i === n - 1 ? 5 : 6, -4, 1].map((value, k): Entry => [i, i + k - 2, value]),
  );
  const x = tabulate(n, (i) => Math.sin((Math.PI * (i + 1)) / (n + 1)));
  const eigenvalue = (2 * Math.sin(Math.PI / (2 * n + 2))) ** 4;
  return {
    A: fromEntries(
      n,
      entries.flat().filter(([, j]) => j >= 0 && j < n),
    ),
    x,
    b: x.map((value) => value * eigenvalue),
  };
}

describeAtLength('a result', (backend) => {
  test.each(solvableOn(backend))('has a true backwardError in %s, however early the solve ends', async (dtype) => {
    const plain = network(dtype, 40);
    const unit = (i: number) => 10 ** (i % 7);
    for (const A of [plain, scaled(plain, unit, unit), withFixingRows(plain, [3, 30], 1e12, 'penalty')]) {
      const b = product(A, randomVector(dtype, 40, 1));
      for (const method of methodsOn(backend)) {
        using solver = await createSolver(A, { backend, method });
        for (const maxIterations of [0, 3, 60]) expectConsistent(A, b, await solver.solve(b, { maxIterations }));
        expectConsistent(
          A,
          b.map(() => 0),
          await solver.solve(b.map(() => 0)),
        );
      }
    }
  });

  test('has converged once a positive atol is met, though small rows are not', async () => {
    const A = fromRows([
      [1e30, -1, 0],
      [-1, 2, -1],
      [0, -1, 1],
    ]);
    const result = await solve(A, [2 ** 8 * 1e30, 0, 0], { backend, method: 'cg', atol: 1e3, maxIterations: 0 });
    expect(result).toMatchObject({ converged: true, iterations: 0 });
  });

  test('advises a capped CG solve only on what it has used', async () => {
    const A = gallery('diffusion2d:12');
    for (const preconditioner of [undefined, 'none', 'jacobi'] as const) {
      const { advice, solved } = await solve(
        A,
        tabulate(A.rows, () => 1),
        { backend, method: 'cg', preconditioner, maxIterations: 1, rtol: 1e-17 },
      );
      expect(solved).toBe(false);
      expect(advice).toMatch(/more iterations/);
      expect(advice).not.toMatch(/dropTolerance|Hermitian|symmetric/);
    }
  });

  test('does not tell a symmetric indefinite matrix to be Hermitian, but does tell an unsymmetric one', async () => {
    const [edges, b] = [gridEdges(6, 6), randomVector('f64', 36, 1)];
    const options = { backend, method: 'cg', preconditioner: 'none', maxIterations: 100 } as const;
    const indefinite = await solve(randomMatrix('hermitian', 'f64', 36, edges, 1), b, options);
    expect(indefinite).toMatchObject({ status: 'indefinite', advice: expect.stringMatching(/not positive definite/) });
    expect(indefinite.advice).not.toMatch(/Hermitian/);
    const unsymmetric = await solve(randomMatrix('general', 'f64', 36, edges, 1), b, options);
    expect(unsymmetric.advice).toMatch(/bicgstab|gmres/);
  });

  test.each(methodsOn(backend))(
    'is refused by %s with the row and column of a value that is not finite',
    async (method) => {
      const A = network('f64', 40);
      const at = entriesOf(A).findIndex(([i, j]) => i === 22 && j === 5);
      const ones = tabulate(40, () => 1);
      for (const bad of [Number.NaN, -Infinity]) {
        const broken = { ...A, values: A.values.with(at, bad) };
        await expectError(() => solve(broken, ones, { backend, method }), 'invalid-value', /A.*22.*5/);
        for (const M of [A, withFixingRows(A, [7], 1e30, 'penalty')])
          await expectError(() => solve(M, ones.with(7, bad), { backend, method }), 'invalid-value', /b.*7/);
        await expectError(() => solve(A, ones, { backend, method, x0: ones.with(9, bad) }), 'invalid-value', /x0.*9/);
      }
    },
  );
});

describeOnly('cpu', 'an ill-conditioned system', () => {
  test.each(['auto', 'direct', 'cg'] as const)(
    'is solved by %s if only rounding keeps it from the tolerance',
    async (method) => {
      const { A, b, x } = beam(400);
      const result = await solve(A, b, { backend: 'cpu', method });
      expectConsistent(A, b, result);
      expect(result).toMatchObject({
        solved: true,
        converged: false,
        advice: expect.stringMatching(/as good as f64 allows/),
      });
      expect(result.advice).not.toMatch(/condition number/);
      expect(distance(result.x, x)).toBeLessThan(1e-6);
    },
  );

  test('is not solved to rounding by a method that has no estimate of the condition number', async () => {
    const { A, b } = beam(400);
    expect(await solve(A, b, { backend: 'cpu', method: 'gmres', preconditioner: 'ilu0' })).toMatchObject({
      solved: false,
    });
  });

  test.each(['auto', 'direct', 'lu'] as const)(
    'gets a warning from %s where its tiny residual says little',
    async (method) => {
      const [{ A }, x] = [beam(6000), tabulate(6000, (i) => 1.5 + Math.sin(i * i) / 2)];
      const result = await solve(A, product(A, x), { backend: 'cpu', method });
      expect(result).toMatchObject({ converged: true, advice: expect.stringMatching(/condition number/) });
      expect(distance(result.x, x)).toBeGreaterThan(1e-7);
    },
  );

  test('gets one too if its pivots are all 1', async () => {
    // LLᵀ for the second difference L, which is a beam that is clamped at one end.
    const n = 4000;
    const columns = Array.from({ length: n }, (_, k) =>
      [1, -2, 1].map((value, d) => [k + d, value]).filter(([i]) => i < n),
    );
    const A = fromEntries(
      n,
      columns.flatMap((column) => column.flatMap(([i, p]) => column.map(([j, q]): Entry => [i, j, p * q]))),
    );
    const result = await solve(A, product(A, randomVector('f64', n, 1)), {
      backend: 'cpu',
      method: 'cholesky',
      ordering: 'natural',
    });
    expect(result).toMatchObject({
      converged: true,
      advice: expect.stringMatching(/condition number is at least \de\+1[45]/),
    });
  });

  test.each(['diffusion2d:32', 'diffusion2d:40', 'convection2d:32'])(
    'is refined until it converges in f32: %s',
    async (name) => {
      const [A, b] = [gallery(name, { dtype: 'f32' }), new Float32Array(gallery(name).rows).fill(1)];
      const result = await solve(A, b, { backend: 'cpu', method: 'direct' });
      expect(result.converged).toBe(true);
      expect(
        distance(result.x, (await solve(gallery(name), [...b], { method: 'bicgstab', preconditioner: 'ilu0' })).x),
      ).toBeLessThan(1e-4);
    },
  );

  test('gets none where only its units are far apart', async () => {
    const unit = (i: number) => 10 ** ((i % 21) - 10);
    const A = scaled(network('f64', 100), unit, unit);
    for (const method of ['direct', 'cg'] as const)
      expect(await solve(A, tabulate(100, unit), { backend: 'cpu', method })).not.toHaveProperty('advice');
  });
});
