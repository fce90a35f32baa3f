/** The preconditioner for saddle points as its user meets it: settings, reuse, `auto`, and the command. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  add,
  createSolver,
  fromDiagonal,
  gallery,
  identity,
  matmul,
  scale,
  solve,
  submatrix,
  toBsr,
  transpose,
} from '../../dist/index.js';
import { writeMatrix } from '../../dist/io/index.js';
import { folderOf, json, sparsolve } from '../cli/helpers.js';
import { range } from '../conformance/matrices.js';
import { reshaped } from '../solve/families.js';
import { distance, essence, expectHonest, expectSolved, norm, product } from '../solve/systems.js';
import { describeBackends, describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { type Entry, fromEntries, fromRows } from '../support/matrices.js';
import { randomVector, uniform } from '../support/random.js';
import { scratchFolders } from '../support/scratch.js';
import { flow, oseen, saddle, stabilized, stokes, unsteady } from './problems.js';

const SCHUR = { preconditioner: 'schur' } as const;
const A = stokes(6);
const b = randomVector('f64', A.rows, 1);

describeBackends('a solver with schur', (backend) => {
  const device = deviceForEachTest(backend);

  test('chooses its stand-in anew when it is updated, and returns to its bits', async () => {
    using solver = await createSolver(A, { ...SCHUR, backend });
    const [first, heavy] = [await solver.solve(b), unsteady(6, 1000)];
    await solver.update(heavy);
    const result = await solver.solve(b);
    expectSolved(heavy, b, result);
    expect(result.iterations).toBeLessThan(1.5 * first.iterations);
    await solver.update(A);
    expect(essence(await solver.solve(b))).toEqual(essence(await solve(A, b, { ...SCHUR, backend })));
  });

  test('takes a matrix on the device, allocates nothing to solve, and gives all memory back', async () => {
    using a = await device().matrix(oseen(5, 20));
    const idle = device().memory().used;
    const solver = await createSolver(a, SCHUR);
    expect(solver.hierarchy?.levels[0].rows).toBe(3 * 125);
    expect((await solver.solve(b.subarray(0, a.rows))).converged).toBe(true);
    const { allocations } = device().memory();
    await solver.solve(b.subarray(0, a.rows), { maxIterations: 3 });
    expect(device().memory().allocations).toBe(allocations);
    solver.dispose();
    expect(device().memory().used).toBe(idle);
  });
});

describeOnly('cpu', 'schur', () => {
  const device = deviceForEachTest('cpu');
  const withSettings = (settings: object, matrix = A, options = {}) =>
    solve(matrix, b.subarray(0, matrix.rows), {
      backend: 'cpu',
      preconditioner: { type: 'schur', ...settings },
      ...options,
    });

  test('can be aborted anywhere in its set-up, and then holds nothing', async () => {
    using a = await device().matrix(oseen(5, 20));
    const idle = device().memory().used;
    let aborted = 0;
    for (let checks = 2, isDone = false; !isDone; checks += 2) {
      let left = checks;
      const throwIfAborted = () => {
        if (--left < 0) throw new Error('enough');
      };
      const outcome = await createSolver(a, { ...SCHUR, signal: { throwIfAborted } as AbortSignal }).catch(
        (error) => error,
      );
      isDone = !(outcome instanceof Error);
      if (isDone) outcome.dispose();
      else aborted += Number(outcome.message === 'enough');
      expect(device().memory().used).toBe(idle);
    }
    expect(aborted).toBeGreaterThan(10);
  });

  test('follows an update that moves the zeros of the diagonal', async () => {
    const stored = add(A, identity(A.rows), { beta: 0 });
    const moved = reshaped(stored, (i, j, re) => [[i, j, i === j && i === A.rows - 1 ? 5 : re]]);
    using solver = await createSolver(stored, { ...SCHUR, backend: 'cpu' });
    await solver.update(moved);
    expect(solver.hierarchy?.levels[0].rows).toBe(3 * 216 + 1);
    expectSolved(moved, b, await solver.solve(b));
  });

  test('gives the same bits for constraints that are named, on any threads, and takes BSR', async () => {
    const found = essence(await withSettings({}));
    expect(essence(await withSettings({ constraints: flow(6).constraints }, A, { threads: 3 }))).toEqual(found);
    expect((await withSettings({}, toBsr(A, 4))).iterations).toBe(found.iterations);
  });

  // With a diagonal K and few constraints, both blocks are inverted exactly.
  const { B, constraints } = flow(4);
  const inverseMasses = range(B.cols).map((j) => 1 + (j % 7));
  const small = saddle(fromDiagonal(inverseMasses.map((value) => 1 / value)), B);
  const complement = matmul(scale(B, { cols: inverseMasses }), transpose(B));

  test('uses an approximation of any sign and scale, in the order of the constraints', async () => {
    const [order, iterations] = [
      range(64).map((k) => (k * 5) % 64),
      async (settings) => (await withSettings(settings, small)).iterations,
    ];
    const [exact, mixed] = [await iterations({ approximation: complement }), submatrix(complement, order, order)];
    expect(exact).toBeLessThan(4);
    expect(await iterations({ approximation: scale(complement, -1e-30) })).toBe(exact);
    expect(await iterations({ approximation: mixed, constraints: order.map((k) => constraints[k]) })).toBe(exact);
    expect(await iterations({ approximation: mixed })).toBeGreaterThan(5 * exact);
  });

  test('takes held velocities and pressures, for which an approximation still has rows', async () => {
    const held = { fixed: [0, 7, A.rows - 5], fixedValues: [1, 2, 3] };
    const { x } = await solve(A, b, { ...held, method: 'direct' });
    for (const settings of [{}, { approximation: identity(216) }]) {
      expect(distance((await withSettings(settings, A, held)).x, x)).toBeLessThan(1e-6 * norm(x));
    }
  });

  test('reads its settings at the call', async () => {
    const settings = { constraints: Int32Array.from(constraints), approximation: scale(complement, 1) };
    const pending = withSettings(settings, small);
    settings.constraints.fill(0);
    settings.approximation.values.fill(0);
    expect((await pending).iterations).toBeLessThan(4);
  });

  test('does not call an enclosed flow solved if its sources do not balance', async () => {
    const result = await withSettings({}, stokes(4, true));
    expect(result).toMatchObject({ solved: false, advice: expect.stringMatching(/^(?!.*amg)/) });
    expect(result.iterations).toBeLessThan(2000);
  });

  test('ends honestly, and without an error, on random matrices whose entries spread over the range of their type', async () => {
    const next = uniform(11);
    for (let trial = 0; trial < 16; trial++) {
      const [n, dtype] = [trial % 2 ? 30 : 330, trial % 4 < 2 ? 'f32' : 'f64'] as const;
      const digits = (dtype === 'f32' ? 60 : 500) * next() ** 2;
      const value = () => Math.sign(next() - 0.3) * 10 ** (digits * (next() - 0.5));
      const entries = range(n).flatMap((i): Entry[] => {
        const [j, k] = [(i + 1) % n, Math.floor(next() * n)];
        return [
          [i, j, value()],
          [j, i, value()],
          [i, i % 3 ? i : j, value()],
          [i, k === i ? j : k, value()],
        ];
      });
      const [matrix, side] = [fromEntries(dtype, n, n, entries), randomVector(dtype, n, trial)];
      expectHonest(matrix, side, await solve(matrix, side, { ...SCHUR, backend: 'cpu', maxIterations: 10 }));
    }
  });

  const broken = (value: number) => fromDiagonal(range(216).map((k) => (k === 9 ? value : 1)));
  test.each([
    [{}, gallery('laplacian2d:4'), 'invalid-value', /no constraint rows: its diagonal has no zero/],
    [{}, stabilized(3, 1).A, 'invalid-value', /no constraint rows.*list them in constraints/],
    [
      {},
      fromRows([
        [1, 2, 0],
        [2, 9, 0],
        [0, 0, 0],
      ]),
      'invalid-value',
      /no constraint rows/,
    ],
    [{ constraints: [] }, A, 'invalid-value', /no constraint rows: constraints is empty/],
    [{}, gallery('grid2d:4'), 'invalid-value', /nothing but constraint rows: all its diagonal is zero/],
    [{ constraints: range(A.rows) }, A, 'invalid-value', /nothing but constraint rows: constraints lists them all/],
    [{ constraints: [A.rows - 1] }, A, 'invalid-value', /row 648 \(from 0\) has a zero/],
    [{ constraints: [107] }, stabilized(3, 1).A, 'invalid-value', /row 81 \(from 0\) has the other sign/],
    [{ constraints: [1, 1] }, A, 'invalid-value', /constraints\[1\] is 1, which is listed before/],
    [{ constraints: [A.rows] }, A, 'invalid-value', /constraints\[0\] is 864, outside/],
    [{ approximation: identity(5) }, A, 'invalid-size', /approximation is 5 by 5, but A has 216 constraint rows/],
    [{ approximation: [1, 2] }, A, 'invalid-value', /approximation must be a matrix/],
    [{ approximation: identity(216, { dtype: 'c128' }) }, A, 'invalid-value', /approximation must be real/],
    [{ approximation: broken(0) }, A, 'invalid-value', /approximation has a zero on its diagonal, in row 9/],
    [{ approximation: broken(Number.NaN) }, A, 'invalid-value', /approximation.*row 9/],
    [{ bySigns: true }, A, 'invalid-value', /unknown option "bySigns"/],
    [{}, gallery('stokes3d:2', { dtype: 'c128' }), 'not-implemented', /schur needs a real matrix/],
  ])('refuses what it cannot use, with the cause (%#)', (settings, matrix, code, cause) =>
    expectError(() => withSettings(settings, matrix), code, cause),
  );

  test('is refused under cg', () =>
    expectError(
      () => withSettings({}, A, { method: 'cg' }),
      'invalid-value',
      /saddle points, which cg does not solve/,
    ));

  test.each([
    ['Stokes flow', () => gallery('stokes3d:20'), {}, 'gmres'],
    ['Stokes flow under minres', () => gallery('stokes3d:14'), { method: 'minres' }, 'minres'],
    ['stabilized flow, whose constraints only have the other sign', () => stabilized(20, 0.02).A, {}, 'gmres'],
  ])('is what auto takes for %s', async (_, make, options, method) => {
    const large = make();
    const x = randomVector('f64', large.rows, 2);
    const result = await solve(large, product(large, x), { backend: 'cpu', ...options });
    expect(result.attempts).toMatchObject([{ method, preconditioner: 'schur', status: 'converged' }]);
    expect(distance(result.x, x)).toBeLessThan(1e-6 * norm(x));
  });

  test('is passed over where factors cost less', async () => {
    expect((await solve(stokes(3), b.subarray(0, 108), { backend: 'cpu' })).method).toBe('ldl');
  });

  const newFolder = scratchFolders();

  test('takes its settings from files on the command line', async () => {
    const { A: matrix, constraints: rows } = stabilized(4, 0.1);
    const [folder, ones] = [
      folderOf(newFolder(), { 'rows.txt': rows.join('\n'), 'two.txt': '1 2\n3 4\n' }),
      range(256).map(() => 1),
    ];
    await writeMatrix(join(folder, 'A.mtx'), matrix);
    await writeMatrix(join(folder, 'S.mtx'), complement);
    const preconditioner = { type: 'schur', constraints: rows, approximation: complement } as const;
    const { iterations, residual } = await solve(matrix, ones, { backend: 'cpu', preconditioner });
    const line = 'solve A.mtx --rhs ones --backend cpu --approximation S.mtx --constraints';
    expect(json(`${line} rows.txt`, folder)).toMatchObject({ preconditioner: 'schur', iterations, residual });
    expect(sparsolve(`${line} two.txt`, folder)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/two\.txt holds 2 . 2/),
    });
  });
});
