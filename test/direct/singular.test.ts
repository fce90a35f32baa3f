import { describe, expect, test } from 'vitest';
import { estimateCondition } from '../../dist/direct/index.js';
import { nullVectorsOf } from '../../dist/direct/null-vectors.js';
import type { CsrMatrix, DType } from '../../dist/index.js';
import { DTYPES, epsilonOf, isComplex, partsOf } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { denseOf } from '../../dist/system/basis.js';
import { fromRows } from '../support/matrices.js';
import { randomVector, uniform } from '../support/random.js';
import {
  distance,
  type Edges,
  type Entry,
  errorOfSolve,
  factor,
  fromEntries,
  gridEdges,
  largest,
  STRUCTURES,
  type Structure,
  solve,
  times,
} from './support.js';

const REAL_STRUCTURES = ['definite', 'hermitian', 'general'] as const;

function laplacian(n: number, edges: Edges, weight: () => number): CsrMatrix {
  const entries = edges.flatMap(([i, j]): Entry[] => {
    const w = weight();
    return [
      [i, i, w],
      [j, j, w],
      [i, j, -w],
      [j, i, -w],
    ];
  });
  return fromEntries(n, entries);
}

/** X·S·Yᵀ for factors of `rank` columns, with Y and the signs S as the structure asks. */
function lowRank(structure: Structure, dtype: DType, n: number, rank: number, seed: number): CsrMatrix {
  const next = uniform(seed);
  const draw = () => Array.from({ length: n }, () => [2 * next() - 1, isComplex(dtype) ? 2 * next() - 1 : 0]);
  const entries = Array.from({ length: n * n }, (_, k): Entry => [Math.floor(k / n), k % n, 0, 0]);
  for (let r = 0; r < rank; r++) {
    const x = draw();
    const y = structure === 'general' ? draw() : x.map(([re, im]) => [re, structure === 'symmetric' ? im : -im]);
    const sign = structure === 'hermitian' && r % 2 ? -1 : 1;
    for (const entry of entries) {
      const [[a, b], [c, d]] = [x[entry[0]], y[entry[1]]];
      entry[2] += sign * (a * c - b * d);
      entry[3] = (entry[3] ?? 0) + sign * (a * d + b * c);
    }
  }
  return fromEntries(n, entries, dtype);
}

async function expectNullity(A: CsrMatrix, structure: Structure, nullity: number, tolerance: number): Promise<void> {
  using factors = await factor(A, structure);
  const { rows, columns } = factors.nullPivots;
  const parts = partsOf(A.dtype);
  expect([new Set(rows).size, new Set(columns).size]).toEqual([nullity, nullity]);
  expect(factors.facts.logDeterminant).toBe(Number.NEGATIVE_INFINITY);
  expect(factors.smallestPivot).toBe(0);
  expect(factors.facts.inertia?.zero ?? nullity).toBe(nullity);
  expect(atOnce(estimateCondition(A, factors))).toBe(Number.POSITIVE_INFINITY);
  for (const transpose of [undefined, 'conjugate'] as const) {
    const b = times(A, randomVector(A.dtype, A.rows, 1), transpose);
    const x = solve(factors, b, { transpose });
    expect(largest(times(A, x, transpose).map((value, k) => value - b[k]))).toBeLessThanOrEqual(tolerance * largest(b));
    const free = transpose ? rows : columns;
    expect(largest(Float64Array.from(free, (j) => x[j * parts]))).toBe(0);
    expect(solve(factors, randomVector(A.dtype, A.rows, 2), { transpose }).every(Number.isFinite)).toBe(true);

    const count = Math.min(nullity, 16);
    const basis = new Float64Array(count * A.rows * parts);
    for (const [k, vector] of atOnce(nullVectorsOf(factors.nullSource, 0, transpose !== undefined)).entries())
      basis.set(denseOf(vector, parts, A.rows), k * A.rows * parts);
    expect(largest(times(A, basis, transpose))).toBeLessThanOrEqual(tolerance * largest(basis) * largest(A.values));
    // Each is zero at the other free unknowns, so they are independent.
    for (let k = 0; k < count; k++) {
      expect([...free.slice(0, count)].map((j) => basis[(k * A.rows + j) * parts] !== 0).lastIndexOf(true)).toBe(k);
      expect([...free.slice(0, k)].every((j) => basis[(k * A.rows + j) * parts] === 0)).toBe(true);
    }
  }
}

describe.each(REAL_STRUCTURES)('taken as %s', (structure) => {
  test.each([1, 0.1, 0.7, 1 / 3])('a free grid with conductances of %f has one null pivot', async (weight) => {
    await expectNullity(
      laplacian(150 ** 2, gridEdges(150, 150), () => weight),
      structure,
      1,
      1e-9,
    );
    await expectNullity(
      laplacian(12 ** 3, gridEdges(12, 12, 12), () => weight),
      structure,
      1,
      1e-9,
    );
  });

  test('a graph has a null pivot for each component', async () => {
    const edges = gridEdges(10, 10, 300).filter(([i, j]) => i - j < 100);
    await expectNullity(laplacian(30_000, edges, uniform(1)), structure, 300, 1e-10);
  });

  test.each([
    [
      'no entries',
      [
        [0, 0],
        [0, 0],
      ],
      2,
    ],
    [
      'an empty row and column',
      [
        [2, 0, 1],
        [0, 0, 0],
        [1, 0, 2],
      ],
      1,
    ],
    [
      'equal entries',
      [
        [3, 3, 3],
        [3, 3, 3],
        [3, 3, 3],
      ],
      2,
    ],
  ])('a matrix with %s is singular', async (_, rows, nullity) => {
    await expectNullity(fromRows(rows), structure, nullity, 1e-14);
  });

  test("Hilbert's matrix of order 10 is not singular", async () => {
    const A = fromRows(Array.from({ length: 10 }, (_, i) => Array.from({ length: 10 }, (_, j) => 1 / (i + j + 1))));
    using factors = await factor(A, structure);
    expect(factors.nullPivots.rows).toHaveLength(0);
    expect(factors.smallestPivot).toBeGreaterThan(1e-12);
    expect(factors.smallestPivot).toBeLessThan(1e-7);
    expect(errorOfSolve(A, factors)).toBeLessThan(3e-3);
    expect(atOnce(estimateCondition(A, factors)) / 3.535e13).toBeCloseTo(1, 1);
  });

  test('of many grids, those that are held by weak springs are not singular', async () => {
    const edges = gridEdges(10, 10, 100).filter(([i, j]) => i - j < 100);
    const A = laplacian(10_000, edges, () => 0.7);
    for (let grid = 0; grid < 100; grid += 2) A.values[A.rowPtr[100 * grid]] += 2e-12;
    using factors = await factor(A, structure);
    const grids = [...factors.nullPivots.rows].map((row) => Math.floor(row / 100)).sort((a, b) => a - b);
    expect(grids).toEqual(Array.from({ length: 50 }, (_, k) => 2 * k + 1));
  });

  test('a grid that is held by a spring of 1e-9 is not singular', async () => {
    const A = laplacian(900, gridEdges(30, 30), () => 1);
    A.values[0] += 1e-9;
    using factors = await factor(A, structure);
    const ones = new Float64Array(900).fill(1);
    expect(distance(solve(factors, times(A, ones)), ones)).toBeLessThan(1e-3);
  });
});

describe.each(DTYPES)('in %s', (dtype) => {
  test.each(STRUCTURES)('a dense %s matrix has as many null pivots as it lacks in rank', async (structure) => {
    for (const [n, rank] of [
      [3, 2],
      [8, 3],
      [20, 19],
      [50, 10],
      [70, 40],
    ]) {
      await expectNullity(lowRank(structure, dtype, n, rank, n), structure, n - rank, 1e5 * epsilonOf(dtype));
    }
  });
});

test.each([
  [
    'an empty column',
    [
      [1, 0, 2],
      [3, 0, 4],
      [5, 0, 7],
    ],
  ],
  [
    'an empty row',
    [
      [1, 2, 3],
      [0, 0, 0],
      [4, 5, 7],
    ],
  ],
  [
    'two rows with one column',
    [
      [1, 0, 0, 0],
      [2, 0, 0, 0],
      [1, 2, 3, 4],
      [0, 1, 1, 5],
    ],
  ],
  [
    'a shift',
    [
      [0, 1, 0],
      [0, 0, 1],
      [0, 0, 0],
    ],
  ],
  [
    'rows in arithmetic progression',
    [
      [1, 2, 3],
      [4, 5, 6],
      [7, 8, 9],
    ],
  ],
  [
    'a singular block between singletons',
    [
      [2, 0, 0, 0],
      [1, 1, 2, 0],
      [3, 2, 4, 0],
      [1, 1, 1, 5],
    ],
  ],
])('lu finds one null pivot in %s', async (_, rows) => {
  await expectNullity(fromRows(rows), 'general', 1, 1e-14);
});

test('a saddle point with repeated constraints has their number of zero eigenvalues', async () => {
  const n = 400;
  const entries = gridEdges(20, 20).flatMap(([i, j]): Entry[] => [
    [i, j, -1],
    [j, i, -1],
  ]);
  for (let i = 0; i < n; i++) entries.push([i, i, 4.1]);
  for (let c = 0; c < 60; c++) {
    for (const k of [0, 1, 150]) {
      const [i, value] = [3 * (c % 50) + k, (1 + c / 7) / (k + 3)];
      entries.push([n + c, i, value], [i, n + c, value]);
    }
  }
  const A = fromEntries(n + 60, entries);
  for (const structure of ['hermitian', 'general'] as const) await expectNullity(A, structure, 10, 1e-12);
  using factors = await factor(A, 'hermitian');
  expect(factors.facts.inertia).toEqual({ positive: n, negative: 50, zero: 10 });
});

test('a solution that overflows is still finite', async () => {
  const A = fromRows([
    [1e-300, 0],
    [1, 1],
  ]);
  using factors = await factor(A, 'general');
  expect(solve(factors, new Float64Array([1e300, 1])).every(Number.isFinite)).toBe(true);
});

test.each(REAL_STRUCTURES)('a free plane truss has three rigid motions, taken as %s', async (structure) => {
  const side = 60;
  const bars = [
    ...gridEdges(side, side),
    ...gridEdges(side, side)
      .filter(([i, j]) => i - j === side && i % side > 0)
      .map(([i, j]) => [i, j - 1]),
  ];
  const entries = bars.flatMap(([i, j]) => {
    const [dx, dy] = [0.3 * ((i % side) - (j % side)), 0.7 * (Math.floor(i / side) - Math.floor(j / side))];
    const strain = [
      [2 * i, dx],
      [2 * i + 1, dy],
      [2 * j, -dx],
      [2 * j + 1, -dy],
    ];
    return strain.flatMap(([k, a]) => strain.map(([l, b]): Entry => [k, l, a * b]));
  });
  await expectNullity(fromEntries(2 * side * side, entries), structure, 3, 1e-8);
});
