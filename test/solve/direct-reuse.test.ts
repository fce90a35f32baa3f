/** The life of a direct solver: blocks of right-hand sides, updates, refusals, progress and aborts. */
import { expect, test } from 'vitest';
import { type CsrMatrix, createSolver, gallery, type Progress, solve } from '../../dist/index.js';
import { DTYPES, isSingle, zeros } from '../../dist/matrix/dtype.js';
import { DIRECT, loadOf, scaled, tabulate, withFixingRows } from '../accuracy/support.js';
import { distance, gridEdges, randomMatrix } from '../direct/support.js';
import { hurryClock } from '../stress/support.js';
import { describeBackends } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';

const N = 42;
const EDGES = gridEdges(7, 6);
const definite = (seed: number) => randomMatrix('definite', 'f64', N, EDGES, seed);

/** Its hub comes first, so in the natural order its factors fill the whole triangle. */
function star(n: number): CsrMatrix {
  return randomMatrix(
    'definite',
    'f64',
    n,
    Array.from({ length: n - 1 }, (_, i) => [0, i + 1]),
    1,
  );
}

async function expectSolves(solver, A: CsrMatrix): Promise<void> {
  const x = randomVector(A.dtype, A.rows, 1);
  for (const transpose of [undefined, 'transpose'] as const) {
    const result = await solver.solve(loadOf(A, x, transpose), { transpose });
    expect(result.solved).toBe(true);
    expect(distance(result.x, x)).toBeLessThan(1e-11);
  }
}

describeBackends('a direct solver', (backend) => {
  const device = deviceForEachTest(backend);

  test.each(DTYPES)(
    'solves for 70 right-hand sides in %s, of any size or zero, into the arrays given',
    async (dtype) => {
      const A = withFixingRows(randomMatrix('general', dtype, N, EDGES, 1, 3), [5], 1, 'unit');
      const xs = Array.from({ length: 70 }, (_, k) =>
        randomVector(dtype, N, k).map((value) => (k === 17 ? 0 : value * 10 ** ((k % 21) - 10))),
      );
      using solver = await createSolver(A, { backend, method: 'lu' });
      for (const transpose of [undefined, 'conjugate'] as const) {
        const outs = xs.map(() => zeros(dtype, N).fill(1));
        const results = await solver.solveMany(
          xs.map((x) => loadOf(A, x, transpose)),
          { outs, transpose },
        );
        for (const [k, { x, solved }] of results.entries()) {
          expect([solved, x === outs[k]]).toEqual([true, true]);
          if (k === 17) expect(x.every((value) => value === 0)).toBe(true);
          else expect(distance(x, xs[k])).toBeLessThan(isSingle(dtype) ? 1e-4 : 1e-12);
        }
      }
      expect(await solver.solveMany([])).toEqual([]);
    },
  );

  test('keeps vectors on the device, and goes on after a bad right-hand side', async () => {
    const [A, x] = [definite(1), randomVector('f64', N, 1)];
    using solver = await createSolver(await device().matrix(A), { method: 'cholesky' });
    const b = loadOf(A, x);
    await expectError(() => solver.solveMany([b, b.with(3, Number.NaN)]), 'invalid-value', /b.*3/);
    for (const result of await solver.solveMany([device().vector(b), device().vector(b)]))
      expect(distance(await result.x.read(), x)).toBeLessThan(1e-12);
  });

  test.each(DIRECT)(
    'by %s follows updates of the values, the units, the fixing rows and the pattern',
    async (method) => {
      const unit = (i: number) => 1 + 30 * (i % 3);
      using solver = await createSolver(definite(1), { backend, method });
      await expectSolves(solver, definite(1));
      const others = [
        definite(2),
        scaled(definite(3), unit, unit),
        withFixingRows(definite(4), [0, 9], 1e30, 'penalty'),
        withFixingRows(definite(4), [1, 9], 1e30, 'penalty'),
        randomMatrix('definite', 'f64', N, gridEdges(2, 3, 7), 5),
      ];
      for (const A of others) {
        await solver.update(A);
        await expectSolves(solver, A);
        using fresh = await createSolver(A, { backend, method });
        expect(solver.factors.logDeterminant).toBeCloseTo(fresh.factors.logDeterminant, 9);
      }
    },
  );

  test('by direct changes its kind with the matrix', async () => {
    using solver = await createSolver(definite(1), { backend, method: 'direct' });
    const indefinite = randomMatrix('hermitian', 'f64', N, EDGES, 2, 3);
    for (const [A, method] of [
      [indefinite, 'ldl'],
      [scaled(definite(3), (i) => 1 + i / N), 'lu'],
      [definite(4), 'cholesky'],
    ] as const) {
      await solver.update(A);
      expect(solver.method).toBe(method);
      await expectSolves(solver, A);
    }
  });

  test('by cholesky recovers from an indefinite matrix', async () => {
    using solver = await createSolver(definite(1), { backend, method: 'cholesky' });
    await solver.update(scaled(definite(1), () => -1));
    expect(await solver.solve(tabulate(N, () => 1))).toMatchObject({ status: 'indefinite', solved: false });
    expect(solver.factors).toBeUndefined();
    await expectError(() => solver.condition(), 'invalid-value', /not positive definite/);
    await solver.update(definite(2));
    await expectSolves(solver, definite(2));
  });

  test('keeps the old factors if an update is refused', async () => {
    const A = definite(1);
    using solver = await createSolver(A, { backend, method: 'cholesky' });
    const { factors } = solver;
    await expectError(() => solver.update({ ...A, values: A.values.with(0, Number.NaN) }), 'invalid-value', /A/);
    await expectError(() => solver.update(scaled(A, (i) => 1 + i)), 'invalid-value', /symmetric/);
    await expectError(() => solver.update(gallery('diffusion2d:3')), 'invalid-size', /42/);
    expect(solver.factors).toEqual(factors);
    await expectSolves(solver, A);
  });

  // Their sizes are chosen for the CPU's speed and memory.
  const onCpu = test.runIf(backend === 'cpu');

  onCpu(
    'reports the progress of a long factorization, and keeps the old matrix if an update is aborted there',
    async () => {
      using _ = hurryClock(101);
      const A = star(1000);
      const [x, heard] = [randomVector('f64', A.rows, 1), [] as Progress[]];
      const options = { backend, method: 'cholesky', ordering: 'natural', threads: 1 } as const;
      using solver = await createSolver(A, { ...options, onProgress: (progress) => void heard.push(progress) });
      expect(heard.length).toBeGreaterThan(0);
      for (const progress of heard) expect(progress).toMatchObject({ phase: 'setup', iteration: 0, residual: 1 });
      const fractions = heard.flatMap(({ fraction }) => fraction ?? []);
      expect(fractions.length).toBeGreaterThan(0);
      expect(fractions.every((fraction) => fraction >= 0 && fraction <= 1)).toBe(true);

      const [controller, reason] = [new AbortController(), new Error('enough')];
      const onProgress = ({ fraction }: Progress) => void (fraction !== undefined && controller.abort(reason));
      const doubled = { ...A, values: A.values.map((value) => 2 * value) };
      await expect(solver.update(doubled, { signal: controller.signal, onProgress })).rejects.toBe(reason);
      const result = await solver.solve(loadOf(A, x));
      expect(result.solved).toBe(true);
      expect(distance(result.x, x)).toBeLessThan(1e-9);
      await expect(solve(A, x, { ...options, signal: controller.signal })).rejects.toBe(reason);
    },
  );

  onCpu('refuses factors that cannot fit before it allocates them, with their size and what to try', async () => {
    const A = star(50_000);
    const x = tabulate(A.rows, () => 1);
    const natural = { backend, method: 'cholesky', ordering: 'natural' } as const;
    await expectError(() => createSolver(A, natural), 'out-of-memory', /need .*\(\d{11} bytes\).*Try ordering/);
    expect(distance((await solve(A, loadOf(A, x), { ...natural, ordering: 'auto' })).x, x)).toBeLessThan(1e-9);
  });
});
