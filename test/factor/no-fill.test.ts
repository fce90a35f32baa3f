import { describe, expect, test } from 'vitest';
import { DTYPES, epsilonOf } from '../../dist/matrix/dtype.js';
import type { CsrMatrix } from '../../dist/matrix/types.js';
import { ic0 } from '../../dist/preconditioners/factor/ic0.js';
import { ilu0 } from '../../dist/preconditioners/factor/ilu0.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { forAll } from '../support/random.js';
import {
  alive,
  arrow,
  build,
  type Dense,
  distance,
  dominant,
  entriesOf,
  inverseOf,
  invert,
  isFiniteOn,
  largestDifference,
  minus,
  over,
  range,
  SHAPES,
  times,
  toDense,
} from './model.js';

/** The factors L (unit) and U of a dense matrix, in one array, with no pivoting. */
function denseFactors(M: Dense): Dense {
  const F = M.map((row) => [...row]);
  for (let k = 0; k < F.length; k++) {
    for (let i = k + 1; i < F.length; i++) {
      F[i][k] = over(F[i][k], F[k][k]);
      for (let j = k + 1; j < F.length; j++) F[i][j] = minus(F[i][j], times(F[i][k], F[k][j]));
    }
  }
  return F;
}

/** The definition: M equals A on A's pattern, and its factors are zero off it. */
function expectNoFillFactors(A: CsrMatrix, M: Dense, shift = 0): void {
  const factors = denseFactors(M);
  let error = 0;
  for (const [i, j, value] of entriesOf(A)) {
    error = Math.max(error, distance(M[i][j], times(value, [i === j ? 1 + shift : 1, 0])));
    factors[i][j] = [0, 0];
  }
  error = Math.max(error, ...factors.flat().map((value) => Math.hypot(...value)));
  expect(error).toBeLessThan(1000 * epsilonOf(A.dtype));
}

describe.each(DTYPES)('in %s', (dtype) => {
  test('ILU(0) equals A on its pattern and has no fill', () =>
    forAll(25, SHAPES, async (shape) => {
      const A = dominant(dtype, shape);
      const factors = await ilu0(A, alive);
      expectNoFillFactors(A, invert(inverseOf(factors, A)));
      expect(factors.entries).toBe(A.colIdx.length);
    }));

  test('IC(0) equals A on its pattern, has no fill, and reads only the lower triangle', () =>
    forAll(25, SHAPES, async (shape) => {
      const A = dominant(dtype, shape, 'hermitian');
      const lower = build(dtype, A.rows, (add) => {
        for (const [i, j, value] of entriesOf(A)) if (j <= i) add(i, j, ...value);
      });
      const factors = await ic0(A, alive);
      expect(factors.shift).toBe(0);
      expectNoFillFactors(A, invert(inverseOf(factors, A)));
      expect(inverseOf(await ic0(lower, alive), A)).toEqual(inverseOf(factors, A));
    }));

  test("IC(0) shifts Kershaw's matrix, on which it breaks down, to a positive definite M", async () => {
    const A = fromRows(
      [
        [3, -2, 0, 2],
        [-2, 3, -2, 0],
        [0, -2, 3, -2],
        [2, 0, -2, 3],
      ],
      dtype,
    );
    const factors = await ic0(A, alive);
    // The last pivot changes sign at a shift of 2/√3 − 1, and each attempt doubles the shift.
    expect(factors.shift).toBeGreaterThan(2 / Math.sqrt(3) - 1);
    expect(factors.shift).toBeLessThan(2 * (2 / Math.sqrt(3) - 1));
    const M = invert(inverseOf(factors, A));
    expectNoFillFactors(A, M, factors.shift);
    for (const [i, row] of denseFactors(M).entries()) expect(row[i][0]).toBeGreaterThan(0);
  });
});

describe.each([
  ['ic0', ic0],
  ['ilu0', ilu0],
])('%s', (_, factorize) => {
  test('names the row of a missing or zero diagonal entry', async () => {
    await expectError(
      () =>
        factorize(
          fromRows([
            [1, 1],
            [1, 0],
          ]),
          alive,
        ),
      'invalid-value',
      /diagonal.*row 1/,
    );
    const storedZero = build('c64', 1, (add) => add(0, 0, 0));
    await expectError(() => factorize(storedZero, alive), 'invalid-value', /diagonal.*row 0/);
  });

  test('matches a matrix with a hub on its pattern', async () => {
    const A = arrow(60);
    expectNoFillFactors(A, invert(inverseOf(await factorize(A, alive), A)));
  });

  test('gives finite factors when a pivot cancels', async () => {
    const A = fromRows([
      [1, 1, 0],
      [1, 1, 1],
      [0, 1, 1],
    ]);
    expect(isFiniteOn(A, await factorize(A, alive))).toBe(true);
  });

  test('refactors new values, and leaves the old factors as they were', async () => {
    const A = dominant('f64', { n: 20, perRow: 3, seed: 1 }, 'hermitian');
    const B = { ...A, values: A.values.map((value) => value ** 3) };
    const factors = await factorize(A, alive);
    const before = inverseOf(factors, A);
    expect(inverseOf(await factors.refactor(B, alive), B)).toEqual(inverseOf(await factorize(B, alive), B));
    expect(inverseOf(factors, A)).toEqual(before);
  });

  test('is exact on a dense matrix', async () => {
    const A = fromRows(range(6).map((i) => range(6).map((j) => 1 + Math.min(i, j))));
    expect(largestDifference(inverseOf(await factorize(A, alive), A), invert(toDense(A)))).toBeLessThan(1e-13);
  });
});

test('IC(0) refuses a negative diagonal, and entries that no shift outweighs', async () => {
  await expectError(
    () =>
      ic0(
        fromRows([
          [1, 0],
          [0, -2],
        ]),
        alive,
      ),
    'invalid-value',
    /positive diagonal.*-2.*row 1/,
  );
  await expectError(
    () =>
      ic0(
        fromRows([
          [1, 1e200],
          [1e200, 1],
        ]),
        alive,
      ),
    'invalid-value',
    /positive definite.*row 1/,
  );
});

test('ILU(0) stays finite on a diagonal that is tiny beside its rows', async () => {
  const A = fromRows([
    [1e-300, 1],
    [1, 1e-300],
  ]);
  expect(isFiniteOn(A, await ilu0(A, alive))).toBe(true);
});
