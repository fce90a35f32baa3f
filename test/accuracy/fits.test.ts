/** Least squares against a dense QR. */
import { describe, expect, test } from 'vitest';
import { type CsrMatrix, createSolver, fromTriplets, solve } from '../../dist/index.js';
import type { Entry } from '../direct/support.js';
import { distance, gridEdges } from '../direct/support.js';
import { describeAtLength } from '../solve/precision.js';
import { product } from '../solve/systems.js';
import { expectError } from '../support/errors.js';
import { randomVector, uniform } from '../support/random.js';
import { denseFit, entriesOf, expectConsistent, scaled, tabulate, transposed } from './support.js';

const SIDE = 6;
const [ROWS, COLS] = [200, SIDE * SIDE];

function matrixOf(rows: number, cols: number, entries: Entry[]): CsrMatrix {
  const [rowIdx, colIdx, values] = [0, 1, 2].map((k) => entries.map((entry) => entry[k]));
  return fromTriplets({ rows, cols, rowIdx, colIdx, values });
}

/** Noisy samples of a bilinear surface on a grid. The first ten have the weight, and the columns span ±`decades`. */
function surfaceFit(weight = 1, decades = 0) {
  const next = uniform(5);
  const [entries, b] = [[] as Entry[], new Float64Array(ROWS)];
  for (let i = 0; i < ROWS; i++) {
    const [p, q, s, t] = [(7 * i) % (SIDE - 1), Math.floor(i / 5) % (SIDE - 1), next(), next()];
    for (const [dp, dq] of [
      [0, 0],
      [0, 1],
      [1, 0],
      [1, 1],
    ])
      entries.push([i, p + dp + SIDE * (q + dq), (dp ? s : 1 - s) * (dq ? t : 1 - t)]);
    b[i] = (2 + Math.sin(p + s) * Math.cos(q + t) + 0.1 * next()) * (i < 10 ? weight : 1);
  }
  const units = tabulate(COLS, () => 10 ** (decades * (2 * next() - 1)));
  return {
    A: scaled(
      matrixOf(ROWS, COLS, entries),
      (i) => (i < 10 ? weight : 1),
      (j) => units[j],
    ),
    b,
    units,
  };
}

function dampedFit(A: CsrMatrix, b: ArrayLike<number>, damp: number): Float64Array {
  const below = Array.from({ length: A.cols }, (_, j): Entry => [A.rows + j, j, damp]);
  const stacked = matrixOf(A.rows + A.cols, A.cols, [...entriesOf(A), ...below]);
  return denseFit(
    stacked,
    tabulate(stacked.rows, (i) => b[i] ?? 0),
  );
}

describeAtLength('least squares', (backend) => {
  // Corrections in single precision reach no tighter fit. Either way, the bound is 100 times the tolerance.
  const [rtol, bound] = backend === 'webgpu' ? [1e-5, 1e-3] : [undefined, 1e-6];

  describe.each(['auto', 'lsqr', ...(backend === 'webgpu' ? [] : ['direct' as const])] as const)('by %s', (method) => {
    const options = { backend, method, rtol };
    /** Without factors, weights may put the fit out of reach, but never unnoticed. */
    async function expectFit(
      A: CsrMatrix,
      b,
      exact: Float64Array,
      { units = exact.map(() => 1), damp = undefined, isHard = false } = {},
    ) {
      const result = await solve(A, b, { ...options, damp, maxIterations: backend === 'cpu' ? undefined : 400 });
      expectConsistent(A, b, result);
      const hasFactors = backend !== 'webgpu' && method !== 'lsqr';
      if (hasFactors || !isHard) expect(result.solved, result.advice).toBe(true);
      const inUnits = (x) => x.map((value, j) => value * units[j]);
      if (result.solved) expect(distance(inUnits(result.x), inUnits(exact))).toBeLessThan(bound);
      return result;
    }

    test.each([
      [1, 0],
      [1e3, 0],
      [1e7, 0],
      [1e12, 0],
      [1e-7, 0],
      [1, 3],
      [1, 12],
      [1e7, 3],
    ])('ten rows weighted by %d, with columns scaled by up to 10^±%i, give the fit', async (weight, decades) => {
      const { A, b, units } = surfaceFit(weight, decades);
      const result = await expectFit(A, b, denseFit(A, b), {
        units,
        isHard: weight > (backend === 'webgpu' ? 1 : 1e3),
      });
      if (result.solved && weight < 1e7) expect(result.status).toBe('least-squares');
    });

    test.each([1e-20, 1e20])('all of A times %d gives the fit', async (factor) => {
      const { A, b } = surfaceFit();
      await expectFit(
        scaled(A, () => factor),
        b,
        denseFit(A, b).map((value) => value / factor),
      );
    });

    test.each([1, 2 ** 20, 2 ** 70, 2 ** -60])(
      'slopes on a grid give heights without a mean, in units of %d',
      async (unit) => {
        const edges = gridEdges(SIDE, SIDE);
        const entries = edges.flatMap(([i, j], e): Entry[] => [
          [e, i, -1],
          [e, j, 1],
        ]);
        const slopes = randomVector('f64', edges.length, 1);
        const withMean = [...entries, ...Array.from({ length: COLS }, (_, j): Entry => [edges.length, j, 1])];
        const heights = denseFit(matrixOf(edges.length + 1, COLS, withMean), [...slopes, 0]);
        const A = scaled(matrixOf(edges.length, COLS, entries), () => unit);
        await expectFit(
          A,
          slopes.map((slope) => unit * slope),
          heights,
        );
      },
    );

    test.each([1, 1e3])('a column that is %d times another gives the shortest x', async (factor) => {
      const { A, b } = surfaceFit();
      const copies = entriesOf(A)
        .filter(([, j]) => j === 8)
        .map(([i, , value]): Entry => [i, COLS, factor * value]);
      const x = denseFit(A, b);
      const shortest = Float64Array.of(...x, (factor * x[8]) / (1 + factor ** 2), 0);
      shortest[8] = x[8] / (1 + factor ** 2);
      await expectFit(matrixOf(ROWS, COLS + 2, [...entriesOf(A), ...copies]), b, shortest, {
        isHard: backend === 'webgpu' && factor > 1,
      });
    });

    test.each([
      [1, 0],
      [1e3, 0],
      [1, 6],
    ])('fewer rows than columns give the shortest x (%d, %i)', async (weight, decades) => {
      const tall = surfaceFit(weight, decades);
      // A vector in the range of Aᵀ is the shortest solution for its own b.
      const x = product(
        tall.A,
        randomVector('f64', COLS, 3).map((value, j) => value / tall.units[j]),
      ) as Float64Array;
      const A = transposed(tall.A);
      await expectFit(A, product(A, x), x, { isHard: weight > 1 || decades > 0 });
    });

    test.each([
      [1, 0, 0.3],
      [1, 3, 1e-2],
      [1e7, 0, 5],
      [1, 0, 1e-9],
      [1, 0, 1e6],
    ])('weight %d, columns of 10^±%i and damp %d give the damped fit', async (weight, decades, damp) => {
      const { A, b } = surfaceFit(weight, decades);
      await expectFit(A, b, dampedFit(A, b, damp), { damp, isHard: weight > 1 });
    });

    test('damp also takes a wide or a square A', async () => {
      const wide = transposed(surfaceFit().A);
      const square = matrixOf(
        COLS,
        COLS,
        entriesOf(wide).filter(([, j]) => j < COLS),
      );
      const b = randomVector('f64', COLS, 4);
      for (const A of [wide, square]) await expectFit(A, b, dampedFit(A, b, 0.2), { damp: 0.2 });
    });

    test('a solver fits several right-hand sides, zero among them, and new weights', async () => {
      const [first, second] = [surfaceFit(300), surfaceFit(1, 2)];
      using solver = await createSolver(first.A, options);
      const [one, zero, other] = await solver.solveMany([first.b, new Float64Array(ROWS), second.b]);
      expect(distance(one.x, denseFit(first.A, first.b))).toBeLessThan(bound);
      expect(zero).toMatchObject({ solved: true, x: new Float64Array(COLS) });
      expect(distance(other.x, denseFit(first.A, second.b))).toBeLessThan(bound);
      await solver.update(second.A);
      expect(distance((await solver.solve(second.b)).x, denseFit(second.A, second.b))).toBeLessThan(bound);
    });

    if (backend === 'webgpu') return;
    test('a complex fit is that of its real form', async () => {
      const { A, b } = surfaceFit(300, 2);
      const entries = entriesOf(A).map(([i, j, size]) => [
        i,
        j,
        size * Math.cos(i + j * j),
        size * Math.sin(i + j * j),
      ]);
      const real = entries.flatMap(([i, j, re, im]): Entry[] => [
        [2 * i, 2 * j, re],
        [2 * i, 2 * j + 1, -im],
        [2 * i + 1, 2 * j, im],
        [2 * i + 1, 2 * j + 1, re],
      ]);
      const complex = {
        ...A,
        dtype: 'c128',
        values: Float64Array.from(entries.flatMap((entry) => entry.slice(2))),
      } as const;
      const rhs = tabulate(2 * ROWS, (k) => b[k >> 1] * (k % 2 ? -0.5 : 1));
      await expectFit(complex, rhs, denseFit(matrixOf(2 * ROWS, 2 * COLS, real), rhs));
      await expectFit(complex, rhs, dampedFit(matrixOf(2 * ROWS, 2 * COLS, real), rhs, 0.1), { damp: 0.1 });
    });
  });

  test.each([undefined, 0.3])('at the default tolerance, with damp %s, x is right or is not solved', async (damp) => {
    const { A, b } = surfaceFit();
    const result = await solve(A, b, { backend, damp });
    expectConsistent(A, b, result);
    if (!result.solved) expect([backend, result.advice]).toEqual(['webgpu', expect.stringMatching(/single precision/)]);
    expect(distance(result.x, dampedFit(A, b, damp ?? 0))).toBeLessThan(result.solved ? 1e-6 : 1e-4);
  });

  test('damp works on a function', async () => {
    const { A, b } = surfaceFit();
    const operator = {
      rows: ROWS,
      cols: COLS,
      dtype: 'f64',
      apply: (x, y) => y.set(product(A, x)),
      applyAdjoint: (y, x) => x.set(product(A, y, 'conjugate')),
    } as const;
    const result = await solve(operator, b, { backend, rtol, damp: 0.3 });
    expect(result).toMatchObject({ solved: true, backwardError: Number.NaN });
    expect(distance(result.x, dampedFit(A, b, 0.3))).toBeLessThan(bound);
  });

  test('a damp that is negative or not finite is refused, and so is a method that cannot fit', async () => {
    const { A, b } = surfaceFit();
    for (const damp of [-1, Number.NaN, Infinity])
      await expectError(() => solve(A, b, { backend, damp }), 'invalid-value', /damp/);
    await expectError(() => solve(A, b, { backend, method: 'cholesky' }), 'invalid-size', /square.*lsqr or direct/);
  });
});
