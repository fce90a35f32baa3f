import { describe, expect, test } from 'vitest';
import { estimateCondition } from '../../dist/direct/index.js';
import { DTYPES, epsilonOf, isComplex, isSingle } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { fromRows } from '../support/matrices.js';
import { uniform } from '../support/random.js';
import { invert, negativeEigenvalues } from './dense-reference.js';
import {
  distance,
  type Entry,
  errorOfSolve,
  factor,
  fromEntries,
  gridEdges,
  prepare,
  randomEdges,
  randomMatrix,
  STRUCTURES,
  solve,
  times,
} from './support.js';

const TRANSPOSES = [undefined, 'transpose', 'conjugate'] as const;
const CASES = DTYPES.flatMap((dtype) =>
  STRUCTURES.filter((structure) => structure !== 'symmetric' || isComplex(dtype)).map((structure) => ({
    dtype,
    structure,
  })),
);

describe.each(CASES)('a $structure matrix in $dtype', ({ dtype, structure }) => {
  const epsilon = epsilonOf(dtype);

  test('has the solutions, determinant, inertia and condition of its dense copy', async () => {
    let compared = 0;
    for (let seed = 0; seed < 30; seed++) {
      const n = seed < 6 ? seed + 1 : 2 * seed;
      const A = randomMatrix(structure, dtype, n, randomEdges(n, [1, 2, 5][seed % 3], seed), seed, [1, 1e-3][seed % 2]);
      const { logDeterminant, sign, condition } = invert(A);
      const tolerance = 200 * epsilon * condition;
      if (!(tolerance < 0.1)) continue;
      compared++;
      using factors = await factor(A, structure, { ordering: seed % 5 < 2 ? 'natural' : 'auto' });
      for (const transpose of TRANSPOSES) {
        for (const columns of [1, 3]) expect(errorOfSolve(A, factors, { transpose, columns })).toBeLessThan(tolerance);
      }
      const { facts } = factors;
      expect(Math.abs(facts.logDeterminant - logDeterminant)).toBeLessThan(n * tolerance);
      const unit = new Float64Array([facts.determinantSign].flat());
      expect(unit).toHaveLength(isComplex(dtype) ? 2 : 1);
      expect(distance(unit, new Float64Array(sign))).toBeLessThan(n * tolerance);
      const negative = structure === 'definite' || structure === 'hermitian' ? negativeEigenvalues(A) : undefined;
      expect(facts.inertia).toEqual(negative === undefined ? undefined : { positive: n - negative, negative, zero: 0 });
      const share = atOnce(estimateCondition(A, factors)) / condition;
      expect(share).toBeGreaterThan(1 / 3);
      expect(share).toBeLessThan(1 + tolerance);
      const rough = atOnce(estimateCondition(A, factors, undefined, Number.POSITIVE_INFINITY)) / condition;
      expect(rough).toBeGreaterThan(1 / 30);
      expect(rough).toBeLessThan(1 + tolerance);
    }
    expect(compared).toBeGreaterThanOrEqual(15);
  });

  test.each([
    ['fronts of several tiles', 900, randomEdges(900, 8, 1), 1],
    ['a grid whose diagonal is too small to pivot on', 1000, gridEdges(10, 10, 10), 1e-3],
  ])('with %s is solved, singly and in blocks', async (_, n, edges, diagonal) => {
    const A = randomMatrix(structure, dtype, n, edges, 3, diagonal);
    const tolerance = isSingle(dtype) ? 1e-5 : 1e-11;
    // An order that ignores the values delays many pivots.
    const next = uniform(5);
    const shuffled = Array.from({ length: n }, (_, i) => [next(), i]).sort(([a], [b]) => a - b);
    for (const ordering of ['auto', Int32Array.from(shuffled, ([, i]) => i)] as const) {
      using factors = await factor(A, structure, { ordering });
      const steps = isSingle(dtype) ? 4 : 1;
      expect(errorOfSolve(A, factors, {}, steps)).toBeLessThan(tolerance);
      expect(errorOfSolve(A, factors, { columns: 17, transpose: 'conjugate' }, steps)).toBeLessThan(tolerance);
    }
  });
});

describe('a saddle point', () => {
  const [side, constraints] = [30, 400];
  const n = side * side;
  const next = uniform(2);
  const entries = gridEdges(side, side).flatMap(([i, j]): Entry[] => [
    [i, j, -1],
    [j, i, -1],
  ]);
  for (let i = 0; i < n; i++) entries.push([i, i, 4]);
  for (let c = 0; c < constraints; c++) {
    for (const [i, value] of [
      [2 * c, 1],
      [2 * c + 1, next()],
      [2 * c + side, next() / 2],
    ]) {
      entries.push([n + c, i, value], [i, n + c, value]);
    }
  }
  const A = fromEntries(n + constraints, entries);
  const constraintsFirst = Int32Array.from({ length: A.rows }, (_, k) => A.rows - 1 - k);

  test.each([['auto'], ['nested-dissection'], [constraintsFirst]] as const)(
    'has a negative eigenvalue for each constraint, in order %#',
    async (ordering) => {
      using factors = await factor(A, 'hermitian', { ordering });
      expect(factors.facts.inertia).toEqual({ positive: n, negative: constraints, zero: 0 });
      expect(errorOfSolve(A, factors)).toBeLessThan(1e-11);
    },
  );

  test('is indefinite under cholesky', async () => {
    const { factors } = await prepare(A, 'definite');
    expect(atOnce(factors.factor(A, undefined))?.indefiniteRow).toBeGreaterThanOrEqual(n);
  });
});

test.each([
  [
    'a negative pivot',
    [
      [1, 2, 0],
      [2, 1, 0],
      [0, 0, 1],
    ],
    [0, 1],
  ],
  [
    'a negative diagonal entry',
    [
      [1, 0],
      [0, -1e-300],
    ],
    [1],
  ],
  [
    'a zero pivot beside an entry',
    [
      [1, 1, 0],
      [1, 1, 1],
      [0, 1, 1],
    ],
    [1],
  ],
  [
    'a small negative pivot',
    [
      [1, 1],
      [1, 1 - 1e-10],
    ],
    [1],
  ],
  [
    'entries whose squares overflow',
    [
      [1e-300, 1e300],
      [1e300, 1e-300],
    ],
    [0, 1],
  ],
])('cholesky names a row of %s', async (_, rows, possible) => {
  const A = fromRows(rows);
  const { factors } = await prepare(A, 'definite', { ordering: 'natural' });
  expect(possible).toContain(atOnce(factors.factor(A, undefined))?.indefiniteRow);
});

describe.each(STRUCTURES)('in units from 1e-100 to 1e100, a %s matrix', (structure) => {
  const n = 60;
  const A = randomMatrix(structure, 'f64', n, randomEdges(n, 3, 1), 1);
  const next = uniform(9);
  const unit = Float64Array.from({ length: n }, () => 10 ** (200 * next() - 100));
  const values = A.values.slice();
  for (let i = 0; i < n; i++)
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) values[k] *= unit[i] * unit[A.colIdx[k]];
  const scaled = { ...A, values };

  test('is solved in every entry, and has the determinant and the scaled condition of the original', async () => {
    using factors = await factor(scaled, structure);
    const ones = new Float64Array(n).fill(1);
    const inverse = unit.map((value) => 1 / value);
    const x = solve(factors, times(scaled, inverse));
    expect(
      distance(
        x.map((value, i) => value * unit[i]),
        ones,
      ),
    ).toBeLessThan(1e-9);
    const { logDeterminant, condition } = invert(A);
    expect(factors.facts.logDeterminant).toBeCloseTo(
      unit.reduce((sum, u) => sum + 2 * Math.log(u), logDeterminant),
      7,
    );
    const share = atOnce(estimateCondition(scaled, factors, { rowScale: inverse, columnScale: inverse })) / condition;
    expect(share).toBeGreaterThan(1 / 3);
    expect(share).toBeLessThan(1.001);
  });
});

test.each(DTYPES)('unit rows and triangular parts in %s are solved, transposed too', async (dtype) => {
  const n = 90;
  const entries = randomEdges(n, 6, 4).filter(([i, j]) => i !== j && (j < i || (i >= 30 && j < 60)));
  const next = uniform(1);
  const diagonal = Array.from({ length: n }, (_, i): Entry => [i, (7 * i) % n, 3 + next(), next()]);
  const A = fromEntries(
    n,
    [...entries.map(([i, j]): Entry => [i, (7 * j) % n, next() - 0.5, next() - 0.5]), ...diagonal],
    dtype,
  );
  using factors = await factor(A, 'general');
  for (const transpose of TRANSPOSES) {
    for (const columns of [1, 5])
      expect(errorOfSolve(A, factors, { transpose, columns })).toBeLessThan(50 * epsilonOf(dtype));
  }
  const { logDeterminant, sign } = invert(A);
  expect(factors.facts.logDeterminant).toBeCloseTo(logDeterminant, 3);
  expect([factors.facts.determinantSign].flat()[0]).toBeCloseTo(sign[0], 3);
});

describe.each(['definite', 'hermitian', 'general'] as const)('a %s matrix of 50,000 rows', (structure) => {
  const n = 50_000;
  const all = Array.from({ length: n - 1 }, (_, i) => i + 1);
  test.each([
    ['is diagonal', []],
    ['is a chain', all.map((i) => [i, i - 1])],
    ['has a dense row', all.map((i) => [i, 0])],
    ['has thousands of components', all.filter((i) => i % 5).map((i) => [i, i - 1])],
  ])('that %s has few entries in its factors', async (_, edges) => {
    const A = randomMatrix(structure, 'f64', n, edges as [number, number][], 1, 3);
    using factors = await factor(A, structure, { threads: 2 });
    expect(errorOfSolve(A, factors, {}, 1)).toBeLessThan(1e-11);
    expect(factors.facts.nnz).toBeLessThan(4 * n);
  });
});

test.each(['hermitian', 'general'] as const)(
  'a long chain under one constraint stays sparse as %s',
  async (structure) => {
    const n = 30_000;
    const entries = gridEdges(n).flatMap(([i, j]): Entry[] => [
      [i, i, 1],
      [j, j, 1],
      [i, j, -1],
      [j, i, -1],
    ]);
    for (let i = 0; i < n; i++) entries.push([n, i, 1], [i, n, 1]);
    const A = fromEntries(n + 1, entries);
    for (const ordering of ['minimum-degree', 'nested-dissection'] as const) {
      using factors = await factor(A, structure, { ordering });
      expect(factors.facts.nnz).toBeLessThan(400 * n);
      expect(factors.facts.inertia?.negative ?? 1).toBe(1);
      expect(errorOfSolve(A, factors, {}, 2)).toBeLessThan(1e-7);
    }
  },
);

describe.each(['f32', 'f64'] as const)('in %s', (dtype) => {
  test.each([1e-15, 1, 1e15])('a matrix in units of %d is solved', async (unit) => {
    for (const structure of ['definite', 'hermitian', 'general'] as const) {
      const plain = randomMatrix(structure, dtype, 200, randomEdges(200, 2, 1), 1, 5);
      const A = { ...plain, values: plain.values.map((value) => value * unit) };
      using factors = await factor(A, structure);
      expect(factors.smallestPivot).toBeGreaterThan(0.01);
      expect(errorOfSolve(A, factors)).toBeLessThan(100 * epsilonOf(dtype));
    }
  });
});

test.each([
  ['plain rows', 1, 0],
  ['some rows weighted by 1e7', 1e7, 0],
  ['some rows weighted by 1e12, and columns in units of up to 1e±12', 1e12, 12],
])('the augmented system of least squares with %s gives x', async (_, weight, spread) => {
  const [rows, cols] = [600, 200];
  const next = uniform(3);
  const units = Array.from({ length: cols }, () => 10 ** (spread * (2 * next() - 1)));
  const entries: Entry[] = [];
  for (let i = 0; i < rows; i++) {
    entries.push([i, i, 1]);
    for (const j of [i % cols, Math.floor(next() * cols), Math.floor(next() * cols)]) {
      const value = (next() + 0.1) * units[j] * (i % 7 ? 1 : weight);
      entries.push([i, rows + j, value], [rows + j, i, value]);
    }
  }
  const A = fromEntries(rows + cols, entries);
  using factors = await factor(A, 'hermitian');
  expect(factors.facts.inertia).toEqual({ positive: rows, negative: cols, zero: 0 });
  const x = solve(factors, times(A, Float64Array.from([...Array(rows).fill(0), ...units.map((unit) => 1 / unit)])));
  expect(
    distance(
      x.slice(rows).map((value, j) => value * units[j]),
      new Float64Array(cols).fill(1),
    ),
  ).toBeLessThan(1e-9);
});
