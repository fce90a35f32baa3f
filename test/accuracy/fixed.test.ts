/** Unknowns that the caller holds, and rows that only fix an unknown. */
import { describe, expect, test } from 'vitest';
import { type CsrMatrix, createSolver, type DType, solve, toBsr } from '../../dist/index.js';
import { isSingle, partsOf } from '../../dist/matrix/dtype.js';
import { distance, fromEntries } from '../direct/support.js';
import { describeAtLength, realOn, solvableOn } from '../solve/precision.js';
import { network, product } from '../solve/systems.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { entriesOf, expectConsistent, gridLaplacian, methodsOn, scaled, tabulate, withFixingRows } from './support.js';

const N = 36;
const FIXED = [35, 0, 17, 4];

const boundOf = (dtype: DType) => (isSingle(dtype) ? 1e-3 : 1e-6);

/** A random x, and its b with nonsense in the equations that are left out. */
function loadFor(A: CsrMatrix, seed: number) {
  const [x, parts] = [randomVector(A.dtype, A.rows, seed), partsOf(A.dtype)];
  const b = product(A, x);
  for (const i of FIXED) b[parts * i] = 1e20;
  return { x, b, fixedValues: FIXED.flatMap((i) => [...x.subarray(parts * i, parts * (i + 1))]) };
}

describeAtLength('fixed unknowns', (backend) => {
  const device = deviceForEachTest(backend);
  const floating = fromEntries(N, gridLaplacian([6, 6]));

  describe.each(methodsOn(backend))('with %s', (method) => {
    test.each(solvableOn(backend))('are held exactly in %s, and the rest is solved for', async (dtype) => {
      const A = network(dtype, N);
      const { x, b, fixedValues } = loadFor(A, 1);
      const result = await solve(A, b, { backend, method, fixed: FIXED, fixedValues });
      expect(result.status).toBe('converged');
      expect(result.backwardError).toBeLessThan(boundOf(dtype));
      expect(distance(result.x, x)).toBeLessThan(boundOf(dtype));
      for (const i of FIXED) expect(result.x[partsOf(dtype) * i]).toBe(x[partsOf(dtype) * i]);
    });

    test('take new values in each solve, zeros by default, and stay through updates', async () => {
      using solver = await createSolver(floating, { backend, method, fixed: FIXED });
      const loads = [1, 2, 3].map((seed) => loadFor(floating, seed));
      const results = await solver.solveMany(
        loads.map(({ b }) => b),
        { fixedValues: loads.map(({ fixedValues }) => fixedValues) },
      );
      for (const [k, { x }] of loads.entries()) expect(distance(results[k].x, x)).toBeLessThan(1e-6);

      const [level] = await solver.solveMany([new Float64Array(N)], { fixedValues: [7, 7, 7, 7] });
      expect(
        distance(
          level.x,
          tabulate(N, () => 7),
        ),
      ).toBeLessThan(1e-6);
      const zero = await solver.solve(new Float64Array(N), { x0: level.x });
      expect(zero.solved).toBe(true);
      expect(zero.x.every((value) => value === 0)).toBe(true);

      for (const A of [
        scaled(floating, () => 1e9),
        network('f64', N),
        withFixingRows(floating, [4, 9], 1e30, 'penalty'),
      ]) {
        if (method === 'lsqr' && A.values.includes(1e30)) continue;
        await solver.update(A);
        const { x, b, fixedValues } = loadFor(A, 4);
        const result = await solver.solve(b, { fixedValues, x0: level.x });
        expect(result.solved).toBe(true);
        expect(distance(result.x, x)).toBeLessThan(1e-6);
      }
    });

    test('work with a matrix and vectors on the device', async () => {
      const A = network(realOn(backend), N);
      const { x, b, fixedValues } = loadFor(A, 5);
      const result = await solve(await device().matrix(A), device().vector(b), { method, fixed: FIXED, fixedValues });
      expect(result.solved).toBe(true);
      expect(distance(await result.x.read(), x)).toBeLessThan(boundOf(A.dtype));
    });

    test('may be all of them, or none', async () => {
      const A = fromRows([
        [2, -1],
        [-1, 2],
      ]);
      const all = await solve(A, [5, 5], { backend, method, fixed: [1, 0], fixedValues: [3, 4] });
      expect(all).toMatchObject({ solved: true, x: Float64Array.of(4, 3) });
      const none = await solve(A, [0, 3], { backend, method, fixed: [], fixedValues: [] });
      expect(distance(none.x, Float64Array.of(1, 2))).toBeLessThan(1e-7);
    });

    if (method === 'lsqr') return;
    test.each([
      ['unit', 1],
      ['unit', 3e-20],
      ['penalty', 1e30],
      ['penalty', 1e12],
    ] as const)('are found in %s rows of %d, which do not hide the symmetry', async (kind, diagonal) => {
      const A = withFixingRows(floating, FIXED, diagonal, kind);
      const x = tabulate(N, (i) => 300 + Math.sin(i));
      const result = await solve(A, product(A, x), { backend, method });
      expectConsistent(A, product(A, x), result);
      expect(result.status).toBe('converged');
      expect(distance(result.x, x)).toBeLessThan(1e-6);
    });
  });

  test.each(['none', 'jacobi', 'block-jacobi', 'chebyshev', 'ic0', 'ilu0', 'lu', 'amg'] as const)(
    'work with the preconditioner %s',
    async (preconditioner) => {
      const { x, b, fixedValues } = loadFor(floating, 6);
      const result = await solve(toBsr(floating, 2), b, { backend, preconditioner, fixed: FIXED, fixedValues });
      expect(result).toMatchObject({ solved: true, preconditioner });
      expect(distance(result.x, x)).toBeLessThan(1e-6);
    },
  );

  test.each(['auto', 'cg', 'gmres', 'lsqr'] as const)('work under %s with functions for A and M', async (method) => {
    const { x, b, fixedValues } = loadFor(floating, 7);
    const asFunction = (M: CsrMatrix) => {
      const apply = (from, to) => to.set(product(M, from));
      return { rows: N, cols: N, dtype: 'f64', apply, applyAdjoint: apply } as const;
    };
    const preconditioner = method === 'lsqr' ? undefined : asFunction(network('f64', N, { shift: 30 }));
    const result = await solve(asFunction(floating), b, { backend, method, preconditioner, fixed: FIXED, fixedValues });
    expect(result).toMatchObject({ solved: true, backwardError: Number.NaN });
    expect(distance(result.x, x)).toBeLessThan(1e-6);
  });

  test('may have empty rows, or rows that break the symmetry', async () => {
    const kept = entriesOf(floating).filter(([i]) => !FIXED.includes(i));
    const A = fromEntries(N, [...kept, [0, 20, 1e15]]);
    const { x, b, fixedValues } = loadFor(A, 8);
    for (const method of methodsOn(backend)) {
      const result = await solve(A, b, { backend, method, fixed: FIXED, fixedValues });
      expect(distance(result.x, x), method).toBeLessThan(1e-6);
    }
  });

  test('are left out of a damped fit', async () => {
    // Only 2·x₁ = 3 + 4 is left, which damping by 1 turns into x₁ = 14/5.
    const result = await solve(
      fromRows([
        [2, -1],
        [-1, 2],
      ]),
      [9, 3],
      { backend, damp: 1, fixed: [0], fixedValues: [4], rtol: backend === 'webgpu' ? 1e-5 : undefined },
    );
    expect(result.solved).toBe(true);
    expect(distance(result.x, Float64Array.of(4, 2.8))).toBeLessThan(backend === 'webgpu' ? 1e-5 : 1e-7);
  });

  test('are refused with the cause if their list or their values are bad', async () => {
    const attempt = (options) => () => solve(floating, new Float64Array(N), { backend, ...options });
    await expectError(attempt({ fixed: [1, N] }), 'invalid-value', /fixed\[1\] is 36/);
    await expectError(attempt({ fixed: [-1] }), 'invalid-value', /fixed\[0\] is -1/);
    await expectError(attempt({ fixed: [2, 5, 2] }), 'invalid-value', /fixed\[2\] is 2, which is listed before/);
    await expectError(attempt({ fixed: [2], fixedValues: [1, 2] }), 'invalid-size', /fixedValues/);
    await expectError(attempt({ fixed: [2, 3], fixedValues: [1, Number.NaN] }), 'invalid-value', /fixedValues.*1/);
    await expectError(attempt({ fixedValues: [1] }), 'invalid-value', /fixedValues needs .* fixed/);
  });
});
