import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { gallery } from '../../dist/gallery/index.js';
import { DTYPES, epsilonOf } from '../../dist/matrix/dtype.js';
import { lu } from '../../dist/preconditioners/factor/lu.js';
import { collectUntil } from '../stress/support.js';
import { fromRows } from '../support/matrices.js';
import { forAll, randomVector } from '../support/random.js';
import {
  alive,
  arrow,
  build,
  dominant,
  EXACT,
  entriesOf,
  inverseOf,
  invert,
  isFiniteOn,
  largestDifference,
  range,
  refinedResidual,
  SHAPES,
  toDense,
} from './model.js';

describe.each(DTYPES)('LU in %s', (dtype) => {
  const epsilon = epsilonOf(dtype);

  test('is the dense inverse when nothing is dropped', () =>
    forAll(40, SHAPES, async (shape) => {
      const A = dominant(dtype, shape, 'shuffled');
      const factors = await lu(A, EXACT, alive);
      expect(largestDifference(inverseOf(factors, A), invert(toDense(A)))).toBeLessThan(20 * epsilon);
      expect(factors.truncated).toBe(false);
    }));

  test('solves with random values, fresh or refactored from other values', () =>
    forAll(40, SHAPES, async (shape) => {
      const A = dominant(dtype, { ...shape, n: 3 * shape.n }, 'shuffled');
      const B = { ...A, values: randomVector(dtype, A.colIdx.length, shape.seed) };
      const first = await lu(A, EXACT, alive);
      const second = await first.refactor(B, alive);
      expect(refinedResidual(B, await lu(B, EXACT, alive), 2)).toBeLessThan(100 * epsilon);
      expect(refinedResidual(B, second, 2)).toBeLessThan(100 * epsilon);
      expect(refinedResidual(A, await second.refactor(A, alive))).toBeLessThan(100 * epsilon);
      expect(refinedResidual(A, first)).toBeLessThan(100 * epsilon);
    }));

  test('keeps within its cap, and is exact unless it says that it truncated', () =>
    forAll(60, fc.tuple(SHAPES, fc.constantFrom(0, 0.3, 1, 1.5, 2.5)), async ([shape, maxFill]) => {
      const A = dominant(dtype, shape, 'shuffled');
      const factors = await lu(A, { dropTolerance: 0, maxFill }, alive);
      expect(factors.entries).toBeLessThanOrEqual(maxFill * A.colIdx.length + A.rows);
      expect(refinedResidual(A, factors)).toBeLessThan(factors.truncated ? 1 : 100 * epsilon);
    }));

  test('gives finite factors for empty rows, empty columns and repeated rows', () =>
    forAll(40, SHAPES, async (shape) => {
      const entries = entriesOf(dominant(dtype, shape, 'shuffled')).filter(([i, j]) => i % 3 === 0 && j % 5 !== 0);
      const A = build(dtype, shape.n + 1, (add) => {
        for (const [i, j, value] of entries) for (const row of [i, i + 1]) add(row, j, ...value);
      });
      expect(isFiniteOn(A, await lu(A, EXACT, alive))).toBe(true);
    }));
});

test('a smaller drop tolerance keeps more entries and leaves a smaller residual, at any scale', async () => {
  const A = gallery('diffusion2d:30');
  const scaled = { ...A, values: A.values.map((value) => value * 2 ** 600) };
  let [entries, residual] = [0, 1];
  for (const dropTolerance of [1e-2, 1e-4, 1e-6, 0]) {
    const factors = await lu(A, { ...EXACT, dropTolerance }, alive);
    expect(factors.entries).toBeGreaterThan(entries);
    expect(refinedResidual(A, factors)).toBeLessThan(residual / 4);
    expect(await lu(scaled, { ...EXACT, dropTolerance }, alive)).toMatchObject({
      entries: factors.entries,
      truncated: false,
    });
    [entries, residual] = [factors.entries, refinedResidual(A, factors)];
  }
});

test('a cap that bites keeps the largest entries', async () => {
  const A = fromRows(range(30).map((i) => range(30).map((j) => (i === j ? 4 : (i ^ 1) === j ? 1 : 1e-9))));
  const factors = await lu(A, { dropTolerance: 0, maxFill: 0.1 }, alive);
  expect(factors.truncated).toBe(true);
  expect(refinedResidual(A, factors)).toBeLessThan(1e-7);
});

test.each(['f64', 'c128'] as const)('factors in %s that outgrow their first room are still exact', async (dtype) => {
  const A = gallery('diffusion3d:19', { dtype });
  const factors = await lu(A, { dropTolerance: 1e-30, maxFill: Infinity }, alive);
  expect(factors.entries).toBeGreaterThan(21 * A.colIdx.length);
  expect(refinedResidual(A, factors)).toBeLessThan(1e-12);
});

test('a cap that the exact factors just meet does not bite, wherever their fill lies', async () => {
  const grid = entriesOf(gallery('laplacian3d:8'));
  const A = build('f64', 512 + 600, (add) => {
    for (const [i, j, [value]] of grid) add(i, j, value);
    for (const i of range(600))
      for (const j of range(150)) add(512 + i, 512 + i - (i % 150) + j, i % 150 === j ? 200 : 1);
  });
  const { entries } = await lu(A, EXACT, alive);
  const maxFill = (entries - A.rows + 0.5) / A.colIdx.length;
  expect(await lu(A, { dropTolerance: 0, maxFill }, alive)).toMatchObject({ entries, truncated: false });
});

test('the ordering leaves no fill around a hub, and a third of the band of a grid', async () => {
  const hub = arrow(50_000);
  const factors = await lu(hub, EXACT, alive);
  expect(factors.entries).toBe(hub.colIdx.length);
  expect(refinedResidual(hub, factors)).toBeLessThan(1e-10);
  expect((await lu(gallery('laplacian2d:80'), EXACT, alive)).entries).toBeLessThan((2 * 80 ** 3) / 3);
});

test.each([20, 60, 200, 20_000])(
  'a chain of %i rows, whose matching scales grow exponentially, is solved',
  async (n) => {
    const A = build('f64', n, (add) => {
      for (const i of range(n)) add(i, i, 2);
      for (const i of range(n - 1)) {
        add(i + 1, i, -4);
        add(i, i + 1, 2);
      }
    });
    expect(refinedResidual(A, await lu(A, EXACT, alive), 2)).toBeLessThan(1e-12);
  },
);

test('rows of sizes from 1e-250 to 1e250 are solved', async () => {
  const entries = entriesOf(dominant('c128', { n: 51, perRow: 4, seed: 3 }, 'shuffled'));
  const A = build('c128', 51, (add) => {
    for (const [i, j, [re, im]] of entries) add(i, j, re * 10 ** (10 * i - 250), im * 10 ** (10 * i - 250));
  });
  expect(refinedResidual(A, await lu(A, EXACT, alive))).toBeLessThan(1e-13);
});

test('a consistent singular system is solved', async () => {
  const A = fromRows([
    [1, 2, 0, 0],
    [2, 4, 0, 0],
    [0, 0, 0, 0],
    [0, 1, 0, 3],
  ]);
  expect(refinedResidual(A, await lu(A, EXACT, alive))).toBeLessThan(1e-14);
});

test.each([0, 1e-3])('factors with a drop tolerance of %d keep no earlier ones alive', async (dropTolerance) => {
  const A = gallery('diffusion2d:20');
  let factors = await lu(A, { ...EXACT, dropTolerance }, alive);
  const first = [new WeakRef(factors), new WeakRef(factors.solve)];
  factors = await factors.refactor(A, alive);
  await collectUntil(() => first.every((reference) => !reference.deref()));
  expect(first.map((reference) => reference.deref())).toEqual([undefined, undefined]);
  expect(refinedResidual(A, factors)).toBeLessThan(0.1);
});
