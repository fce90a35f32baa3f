/** Singular systems, with a solution and without, whose null space the caller names or `auto` finds. */
import { describe, expect, test } from 'vitest';
import { type CsrMatrix, createSolver, gallery, solve } from '../../dist/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { basisOf, sparseOf } from '../../dist/system/basis.js';
import { distance, type Entry, fromEntries } from '../direct/support.js';
import { describeAtLength, realOn } from '../solve/precision.js';
import { network, product } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import {
  entriesOf,
  expectConsistent,
  gridLaplacian,
  methodsOn,
  scaled,
  tabulate,
  withFixingRows,
  withoutMean,
} from './support.js';

/** Two grids that nothing holds, an empty row, and a pair that is held. */
const N = 45;
const FLOATING = [
  [0, 30],
  [30, 42],
  [42, 43],
];
const ENTRIES: Entry[] = [
  ...gridLaplacian([6, 5]),
  ...gridLaplacian([4, 3], 30),
  ...gridLaplacian([2], 43),
  [44, 44, 1],
];
const A = fromEntries(N, ENTRIES);
const CONSTANTS = FLOATING.map(([from, to]) => tabulate(N, (i) => Number(i >= from && i < to)));

/** An x with no part in the null space, and its b plus a multiple of a null vector. */
function loadFor(M: CsrMatrix, seed: number, imbalance = 0) {
  const x = Float64Array.from(randomVector('f64', N, seed));
  for (const [from, to] of FLOATING) x.set(withoutMean(x.subarray(from, to)), from);
  return { x, b: product(M, x).map((value, i) => value + imbalance * (CONSTANTS[0][i] - 2 * CONSTANTS[2][i])) };
}

describeAtLength('a null space that is named', (backend) => {
  const device = deviceForEachTest(backend);

  describe.each(methodsOn(backend))('under %s', (method) => {
    const mixed = [CONSTANTS[0].map((value, i) => 3 * value + CONSTANTS[1][i]), ...CONSTANTS];

    test.each([
      ['constants', 'constant'],
      ['dependent vectors', mixed],
    ] as const)('as %s gives the shortest x for the projected b', async (_, nullSpace) => {
      using solver = await createSolver(A, { backend, method, nullSpace });
      const loads = [0, 1e-6, 1, 1e4].map((imbalance, seed) => loadFor(A, seed, imbalance));
      const results = await solver.solveMany(
        loads.map(({ b }) => b),
        { x0s: loads.map(() => mixed[0]) },
      );
      for (const [k, { x }] of loads.entries()) {
        expect(results[k].status).toBe('converged');
        expect(distance(results[k].x, x)).toBeLessThan(1e-6);
      }
      const nothing = await solver.solve(mixed[0]);
      expect(nothing.solved).toBe(true);
      expect(Math.max(...nothing.x.map(Math.abs))).toBeLessThan(1e-12);

      const stiffer = scaled(A, (i) => (i < 30 ? 1 : backend === 'webgpu' ? 4 : 1e3));
      await solver.update(stiffer);
      const { x, b } = loadFor(stiffer, 9, 1);
      expect(distance((await solver.solve(b)).x, x)).toBeLessThan(1e-5);
    });

    test('works on the device, and together with fixed', async () => {
      const M = fromEntries(N, ENTRIES, realOn(backend));
      const { x } = loadFor(M, 2);
      x.set(
        x.subarray(30, 42).map((value) => value + 2),
        30,
      );
      const b = product(M, x).map((value, i) => value + CONSTANTS[0][i]);
      const options = { method, nullSpace: 'constant', fixed: [33], fixedValues: [x[33]] } as const;
      const result = await solve(await device().matrix(M), device().vector(b), options);
      expect(result.solved).toBe(true);
      expect(distance(await result.x.read(), x)).toBeLessThan(backend === 'webgpu' ? 1e-3 : 1e-6);
    });

    if (backend === 'webgpu') return;
    test('may be complex', async () => {
      const turned = (i: number, size: number): [number, number] => [size * Math.cos(i), size * Math.sin(i)];
      const M = fromEntries(
        30,
        gridLaplacian([6, 5]).map(([i, j, value]) => [i, j, ...turned(i - j, value)]),
        'c128',
      );
      const turn = (values: Float64Array) => Float64Array.from([...values].flatMap((value, i) => turned(i, value)));
      const [x, vector] = [turn(withoutMean(randomVector('f64', 30, 1))), turn(tabulate(30, () => 1))];
      const result = await solve(
        M,
        product(M, x).map((value, k) => value + vector[k]),
        { backend, method, nullSpace: [vector] },
      );
      expect(result.solved).toBe(true);
      expect(distance(result.x, x)).toBeLessThan(1e-6);
    });
  });

  test.each(['none', 'chebyshev', 'jacobi', 'ic0', 'ilu0', 'lu', 'amg'] as const)(
    'works with the preconditioner %s',
    async (preconditioner) => {
      const [M, x] = [fromEntries(144, gridLaplacian([12, 12])), withoutMean(randomVector('f64', 144, 1))];
      const result = await solve(
        M,
        product(M, x).map((value) => value + 1),
        { backend, preconditioner, nullSpace: 'constant' },
      );
      expect(result).toMatchObject({ solved: true, preconditioner });
      expect(distance(result.x, x)).toBeLessThan(1e-6);
    },
  );

  test('works with a function for A', async () => {
    const { x, b } = loadFor(A, 1, 1);
    const operator = { rows: N, cols: N, dtype: 'f64', apply: (from, to) => to.set(product(A, from)) } as const;
    const result = await solve(operator, b, { backend, nullSpace: CONSTANTS });
    expect(result.solved).toBe(true);
    expect(distance(result.x, x)).toBeLessThan(1e-6);
  });

  test('is empty for the constants of a matrix that is only nearly singular', async () => {
    const [M, x] = [network('f64', N, { shift: 1e-3 }), tabulate(N, (i) => 5 + Math.sin(i))];
    expect(distance((await solve(M, product(M, x), { backend, nullSpace: 'constant' })).x, x)).toBeLessThan(1e-5);
  });

  test('is refused with the cause if it is not one', async () => {
    const attempt = (M: CsrMatrix, nullSpace) => () => solve(M, new Float64Array(N), { backend, nullSpace });
    const ones = tabulate(N, () => 1);
    await expectError(attempt(A, [CONSTANTS[0], ones]), 'invalid-value', /nullSpace\[1\] is not in the null space/);
    // Large rows that annihilate the vector must not hide small ones that do not.
    await expectError(
      attempt(
        scaled(A, (i) => (i < 30 ? 1e12 : 1)),
        [ones],
      ),
      'invalid-value',
      /nullSpace\[0\] is not/,
    );
    await expectError(attempt(A, [[1, 1]]), 'invalid-size', /nullSpace\[0\]/);
    await expectError(attempt(A, [ones.with(3, Infinity)]), 'invalid-value', /nullSpace\[0\].*3/);
    await expectError(attempt(A, 'constants'), 'invalid-value', /nullSpace must be 'constant' or/);
    await expectError(
      attempt(
        scaled(A, (i) => 1 + i),
        'constant',
      ),
      'invalid-value',
      /nullSpace needs a Hermitian A/,
    );
  });
});

describeAtLength('a singular system with no options', (backend) => {
  test.each([1, 1e-14, 1e14])('gets its shortest solution, with entries near %d', async (factor) => {
    const M = scaled(A, () => factor);
    const { x, b } = loadFor(M, 1);
    const result = await solve(M, b, { backend, x0: CONSTANTS[1] });
    expectConsistent(M, b, result);
    expect(result.status).toBe('converged');
    expect(distance(result.x, x)).toBeLessThan(1e-6);
  });

  test.each([1e-6, 1e-3, 1, 1e3])(
    'gets the best fit if b is unbalanced by %d, but is not solved',
    async (imbalance) => {
      const { x, b } = loadFor(A, 2, imbalance);
      const result = await solve(A, b, { backend });
      expectConsistent(A, b, result);
      expect(result).toMatchObject({
        status: 'least-squares',
        solved: false,
        advice: expect.stringMatching(/fixed.*nullSpace/),
      });
      expect(distance(result.x, x)).toBeLessThan(1e-6);
    },
  );

  test('gets zero if all of b is out of range, or A is zero', async () => {
    for (const M of [A, scaled(A, () => 0), fromEntries(N, [])]) {
      const result = await solve(M, CONSTANTS[0], { backend });
      expectConsistent(M, CONSTANTS[0], result);
      expect(result).toMatchObject({ status: 'least-squares', solved: false });
      expect(Math.max(...result.x.map(Math.abs))).toBeLessThan(1e-12);
    }
  });

  test('is solved as least squares if the caller has asked for that, and else by no method', async () => {
    const { x, b } = loadFor(A, 3, 0.1);
    // Corrections in single precision reach no tighter fit.
    const [rtol, bound] = backend === 'webgpu' ? [1e-5, 1e-3] : [undefined, 1e-6];
    for (const method of methodsOn(backend)) {
      const result = await solve(A, b, { backend, method, rtol, maxIterations: backend === 'webgpu' ? 80 : 200 });
      expectConsistent(A, b, result);
      expect(result.solved, method).toBe(method === 'lsqr');
      if (result.solved) expect(distance(result.x, x)).toBeLessThan(bound);
    }
    const damped = await solve(A, b, { backend, rtol, damp: 0 });
    expect(damped).toMatchObject({ solved: true, status: 'least-squares' });
    expect(distance(damped.x, x)).toBeLessThan(bound);
  });

  test('keeps a part that unit rows hold apart from those that float', async () => {
    const M = withFixingRows(A, [31], 1, 'unit');
    const { x } = loadFor(M, 4);
    x.set(
      x.subarray(30, 42).map((value) => value + 2),
      30,
    );
    const result = await solve(
      M,
      product(M, x).map((value, i) => value + 0.01 * CONSTANTS[0][i]),
      { backend },
    );
    expect(result.status).toBe('least-squares');
    expect(distance(result.x, x)).toBeLessThan(1e-6);
  });
});

describeOnly('cpu', 'a singular system whose null space is not constant', () => {
  const n = 30;
  const grid = fromEntries(n, gridLaplacian([6, 5]));
  const wave = (i: number) => 2 + Math.sin(i);

  test.each([
    ['symmetric', wave, wave],
    ['unsymmetric', wave, (j: number) => 2 + Math.cos(j)],
  ])('gets the shortest solution or best fit if %s', async (_, rows, columns) => {
    const M = scaled(grid, rows, columns);
    const x = withoutMean(randomVector('f64', n, 1)).map((value, j) => value * columns(j));
    for (const imbalance of [0, 0.01]) {
      const b = product(M, x).map((value, i) => value + imbalance / rows(i));
      const result = await solve(M, b, { backend: 'cpu' });
      expectConsistent(M, b, result);
      expect(result).toMatchObject({ status: imbalance ? 'least-squares' : 'converged', solved: !imbalance });
      expect(distance(result.x, x)).toBeLessThan(1e-6);
    }
  });

  test('gets the best fit with an empty row or an empty column', async () => {
    const row = await solve(
      fromRows([
        [1, 1],
        [0, 0],
      ]),
      [2, 5],
      { backend: 'cpu' },
    );
    const column = await solve(
      fromRows([
        [1, 0],
        [1, 0],
      ]),
      [2, 4],
      { backend: 'cpu' },
    );
    expect([row.status, column.status]).toEqual(['least-squares', 'least-squares']);
    expect(distance(row.x, Float64Array.of(1, 1))).toBeLessThan(1e-8);
    expect(distance(column.x, Float64Array.of(3, 0))).toBeLessThan(1e-8);
  });

  test('is solved once an update has made it regular, and the other way round', async () => {
    const regular = fromEntries(n, [...entriesOf(grid), [0, 0, 1]]);
    const x = withoutMean(randomVector('f64', n, 2));
    using solver = await createSolver(grid, { backend: 'cpu' });
    for (const [M, level] of [
      [regular, 3],
      [grid, 0],
    ] as const) {
      await solver.update(M);
      const exact = x.map((value) => value + level);
      expect(distance((await solver.solve(product(M, exact))).x, exact)).toBeLessThan(1e-6);
    }
  });
});

describeOnly('webgpu', 'a null space and fixed unknowns, in brief on webgpu', () => {
  test.each(methodsOn('webgpu'))('give %s the shortest x', async (method) => {
    const { x } = loadFor(A, 2);
    x.set(
      x.subarray(30, 42).map((value) => value + 2),
      30,
    );
    const b = product(A, x).map((value, i) => value + CONSTANTS[0][i]);
    const result = await solve(A, b, {
      backend: 'webgpu',
      method,
      nullSpace: 'constant',
      fixed: [33],
      fixedValues: [x[33]],
    });
    expect(result.solved).toBe(true);
    expect(distance(result.x, x)).toBeLessThan(1e-6);
  });
});

test.each([{ method: 'gmres' }, { method: 'bicgstab' }, { preconditioner: 'lu' }] as const)(
  'a system with no solution is called singular under %j',
  async (options) => {
    const A = fromEntries(3, gridLaplacian([3]));
    const { solved, advice } = await solve(A, [1, 0, 0], { ...options, backend: 'cpu' });
    expect(solved).toBe(false);
    expect(advice).toMatch(/singular/);
    expect(advice).not.toMatch(/loosen|dropTolerance/);
  },
);

describeOnly('cpu', 'a singular system with many null vectors', () => {
  /** The adjacency of a grid has as many null vectors as its side. Turning rows and columns makes them complex. */
  function turnedGrid(side: number, dtype: 'f64' | 'c128', isHermitian: boolean): CsrMatrix {
    const entries = entriesOf(gallery(`grid2d:${side}`)).map(([i, j]): Entry => {
      const [size, angle] = [isHermitian ? 1 : 1 + (i % 3), isHermitian ? i - j : 2 * i - j];
      return dtype === 'f64' ? [i, j, size] : [i, j, size * Math.cos(angle), size * Math.sin(angle)];
    });
    return fromEntries(side ** 2, entries, dtype);
  }

  test.each([
    ['f64', true],
    ['f64', false],
    ['c128', true],
    ['c128', false],
  ] as const)('gets from factors the best fit that LSQR finds, in %s (Hermitian: %s)', async (dtype, isHermitian) => {
    const M = turnedGrid(19, dtype, isHermitian);
    using solver = await createSolver(M, { backend: 'cpu', expectedSolves: 100 });
    const any = randomVector(dtype, M.rows, 1);
    for (const [b, status] of [
      [product(M, any), 'converged'],
      [any, 'least-squares'],
    ] as const) {
      const [result, fit] = [await solver.solve(b), await solve(M, b, { backend: 'cpu', method: 'lsqr', rtol: 1e-13 })];
      expect(result).toMatchObject({ status, method: 'lu' });
      expect(distance(result.x, fit.x)).toBeLessThan(1e-9);
    }
  });

  test.each([1, 1e-3, 1e-7])('has an orthonormal basis of vectors that differ by %d', (difference) => {
    const vectors = [1, 2, 3].map((seed) => randomVector('f64', 12, seed).map((value) => 1 + difference * value));
    const given = vectors.map((vector) => sparseOf(Float64Array.from(vector), 1));
    const basis = atOnce(basisOf(given, 'f64', 12, 100));
    for (const vector of vectors) {
      const coordinates = basis.reduce((v, matrix) => product(matrix, v), vector);
      expect(Math.hypot(...coordinates) / Math.hypot(...vector)).toBeCloseTo(1, 8);
    }
    const apart = vectors[0].map((value, i) => value - vectors[2][i]);
    const coordinates = basis.reduce((v, matrix) => product(matrix, v), apart);
    expect(Math.hypot(...coordinates) / Math.hypot(...apart)).toBeCloseTo(1, 7);
  });
});
