/** Solves on WebGPU, which the CPU judges, and in double precision refines. */
import { expect, test, vi } from 'vitest';
import { createSolver, dense, gallery, type Progress, solve, toBsr, type Values } from '../../dist/index.js';
import { range } from '../conformance/matrices.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { METHODS, problemFor, rectangular, scaledBy } from './families.js';
import { expectHonest, expectSolved, network, product } from './systems.js';

const backend = 'webgpu';
const CG = { backend, method: 'cg', preconditioner: 'jacobi' } as const;

const hilbert = (n: number) =>
  dense({ rows: n, cols: n, values: range(n * n, (k) => 1 / (Math.floor(k / n) + (k % n) + 1)) });

describeOnly(backend, 'refinement', () => {
  const [A, b] = [network('f64', 200), randomVector('f64', 200, 1)];

  test.each(METHODS)('takes %s far beyond single precision, with one history for all corrections', async (method) => {
    const { A: matrix, b: rhs, options } = problemFor(method, 'f64', 60);
    const reports: Progress[] = [];
    const onProgress = (report: Progress) => reports.push(report);
    const result = await solve(matrix, rhs, { ...options, backend, rtol: 1e-14, onProgress });
    expectSolved(matrix, rhs, result, { rtol: 1e-14 });
    expect(result.attempts).toMatchObject([{ backend, method, iterations: result.iterations }]);
    expect(result.x).toBeInstanceOf(Float64Array);
    expect([result.history[0], result.history[result.iterations] <= 1e-14]).toEqual([1, true]);
    expect(reports).toMatchObject(reports.map(({ iteration }) => ({ iteration, residual: result.history[iteration] })));
    expect(reports.at(-1)?.iteration).toBe(result.iterations);
  });

  test('builds one hierarchy for all corrections, and a new one for an update', async () => {
    const [matrix, rhs] = [gallery('diffusion2d:40'), randomVector('f64', 1600, 1)];
    using solver = await createSolver(matrix, { ...CG, preconditioner: 'amg' });
    expect(solver.hierarchy?.levels[0]).toEqual({ rows: 1600, nnz: matrix.colIdx.length });
    const result = await solver.solve(rhs);
    expectSolved(matrix, rhs, result);
    expect(result.iterations).toBeLessThan(40);
    await solver.update(scaledBy(matrix, 1e100));
    expectSolved(scaledBy(matrix, 1e100), rhs, await solver.solve(rhs));
  });

  test('takes a near-null space in double precision', async () => {
    const [matrix, rhs] = [gallery('laplacian2d:40'), randomVector('f64', 1600, 1)];
    const preconditioner = { type: 'amg', nearNullSpace: [new Float64Array(1600).fill(1e200)] } as const;
    expectSolved(matrix, rhs, await solve(matrix, rhs, { ...CG, preconditioner }));
  });

  test.each([
    [1e-200, 1e-200],
    [1e200, 1],
    [1, 1e-300],
    [1e-150, 1e150],
  ])("scales an A of size %d and a b of size %d into single precision's range", async (size, length) => {
    const [matrix, rhs] = [toBsr(scaledBy(A, size), 2), b.map((value) => value * length)];
    expectSolved(matrix, rhs, await solve(matrix, rhs, CG));
  });

  test("gives a user's functions doubles, whatever their scale", async () => {
    const [matrix, seen] = [scaledBy(network('f64', 20), 1e100), new Set<unknown>()];
    const operator = (map: (x: Values) => Values) => ({
      rows: 20,
      cols: 20,
      dtype: 'f64' as const,
      apply: (x: Values, y: Values) => seen.add(x.constructor).add(y.constructor) && y.set(map(x)),
    });
    const preconditioner = operator((x) => x.map((value) => value * 1e-90));
    const rhs = b.subarray(0, 20);
    const result = await solve(
      operator((x) => product(matrix, x)),
      rhs,
      { ...CG, preconditioner },
    );
    expectSolved(matrix, rhs, result, { trusted: true });
    expect(seen).toEqual(new Set([Float64Array]));
  });

  test('counts the iterations of all corrections against maxIterations', async () => {
    const maxIterations = (await solve(A, b, CG)).iterations - 3;
    const result = await solve(A, b, { ...CG, maxIterations });
    expect(result).toMatchObject({ status: 'max-iterations', iterations: maxIterations });
    expect(result.residual).toBeLessThan(1e-7);
  });

  test('can be aborted in a later correction', async () => {
    const controller = new AbortController();
    const onProgress = ({ residual }: Progress) => residual < 1e-6 && controller.abort('enough');
    await expect(solve(A, b, { ...CG, rtol: 1e-14, signal: controller.signal, onProgress })).rejects.toBe('enough');
  });

  test.each([
    ["Hilbert's matrix", hilbert(8)],
    [
      'a matrix that is singular once rounded',
      fromRows([
        [1, 1],
        [1, 1 + 1e-9],
      ]),
    ],
  ])('reports stagnation on %s, which the CPU solves', async (_, matrix) => {
    const rhs = range(matrix.rows, (i) => 1 + i / 8);
    expect((await solve(matrix, rhs, { backend: 'cpu', rtol: 1e-7 })).status).toBe('converged');
    for (const options of [{ backend } as const, CG]) {
      const result = await solve(matrix, rhs, { ...options, rtol: 1e-7 });
      expectHonest(matrix, rhs, result, { rtol: 1e-7 });
      expect(result).toMatchObject({ status: 'stagnated', advice: expect.stringMatching(/single precision.*cpu/) });
      expect(result.attempts.map((attempt) => attempt.backend)).not.toContain('cpu');
    }
  });

  test('equilibrates entries whose ratio no f32 holds', async () => {
    const matrix = fromRows([
      [1e20, 0],
      [0, 1e-60],
    ]);
    const result = await solve(matrix, [1, 1], CG);
    expectSolved(matrix, [1, 1], result);
    expect([result.x[0] * 1e20, result.x[1] * 1e-60]).toEqual([expect.closeTo(1, 7), expect.closeTo(1, 7)]);
  });

  test('tells an indefinite matrix from one that rounding has made so', async () => {
    expect(
      (
        await solve(
          fromRows([
            [0.1, 0.3],
            [0.3, 0.1],
          ]),
          [1, -0.5],
          CG,
        )
      ).status,
    ).toBe('indefinite');
    expect(
      (
        await solve(
          fromRows([
            [1, 1],
            [1, 1 + 1e-9],
          ]),
          [1, -1],
          CG,
        )
      ).status,
    ).toBe('stagnated');
  });

  test('fits as closely as single precision can, and says so if that is not enough', async () => {
    const [tall, rhs] = [rectangular('f64', 50, 20), b.subarray(0, 50)];
    const loose = await solve(tall, rhs, { backend, rtol: 1e-4 });
    expectHonest(tall, rhs, loose, { rtol: 1e-4 });
    expect(loose.status).toBe('least-squares');
    const tight = await solve(tall, rhs, { backend, rtol: 1e-12, x0: loose.x });
    expect(tight).toMatchObject({ status: 'stagnated', advice: expect.stringContaining('least-squares') });
  });
});

describeOnly(backend, 'a solve in single precision', () => {
  const device = deviceForEachTest(backend);
  const [A, b] = [network('f32', 100, { shift: 2 }), randomVector('f32', 100, 1)];

  test('has converged only if the CPU says so', async () => {
    const a = await device().matrix(A);
    // The CPU's matrix is now another than the one that the GPU solves with, and whose residual it finds small.
    vi.spyOn(a.resident, 'download').mockResolvedValue(scaledBy(A, -1));
    const result = await solve(a, b, CG);
    expectHonest(scaledBy(A, -1), b, result);
    expect([result.converged, Math.min(...result.history) <= 1e-5]).toEqual([false, true]);
  });

  test("leaves the CPU out of a benchmark's equal work", async () => {
    const a = await device().matrix(A);
    // The set-up surveys the entries on the host. If the CPU checked x with these, it would not pass.
    vi.spyOn(a.resident, 'download').mockResolvedValue(scaledBy(A, 2));
    using solver = await createSolver(a, { ...CG, stopOnUpdatedResidual: true });
    expect((await solver.solve(device().vector(b))).converged).toBe(true);
  });
});
