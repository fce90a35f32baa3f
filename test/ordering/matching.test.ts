import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rescale } from '../../dist/direct/analysis/index.js';
import { gallery } from '../../dist/gallery/index.js';
import { DTYPES } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import type { CsrMatrix } from '../../dist/matrix/types.js';
import { matchRows } from '../../dist/ordering/matching.js';
import { Workspace } from '../../dist/ordering/workspace.js';
import { build, dominant, entriesOf, range, SHAPES } from '../factor/model.js';
import { fromRows } from '../support/matrices.js';
import { forAll, uniform } from '../support/random.js';
import { analysed, matrixOf, module, shapes, shuffled } from './model.js';

function matched(A: CsrMatrix, isSymmetric = false, isBest = false) {
  using work = new Workspace(module, A);
  return atOnce(matchRows(work, A, atOnce(work.loadPattern(A)), { isSymmetric, isBest }));
}

/** The largest sum of scores over all ways to give each row a column. */
function bestSum(scores: number[][], i = 0, taken = 0): number {
  if (i === scores.length) return 0;
  const sums = scores[i].map((score, j) =>
    taken & (1 << j) ? -Infinity : score + bestSum(scores, i + 1, taken | (1 << j)),
  );
  return Math.max(...sums);
}

function scaledEntries(A: CsrMatrix, { rowScale, columnScale }) {
  return entriesOf(A).map(([i, j, value]) => ({ i, j, size: Math.hypot(...value) * rowScale[i] * columnScale[j] }));
}

test.each([
  ['the best matching has the largest product', true, 1],
  ['so has the usual one, where products differ by more than its slack', false, 40],
])('%s', (_, isBest, step) =>
  forAll(200, fc.nat(1e6), async (seed) => {
    const next = uniform(seed);
    const logs = range(6).map((i) =>
      range(6).map((j) => (i + j === 5 || next() < 0.6 ? step * Math.floor(8 * next()) : -Infinity)),
    );
    const { columnOf } = matched(fromRows(logs.map((row) => row.map((log) => 2 ** log))), false, isBest);
    expect(logs.reduce((sum, row, i) => sum + row[columnOf[i]], 0)).toBe(bestSum(logs));
  }),
);

test('it matches as many rows as can be, and the analysis names one that is left', () =>
  forAll(200, fc.nat(1e6), async (seed) => {
    const next = uniform(seed);
    const rows = range(6).map(() => range(6).map(() => (next() < 0.3 ? 0.1 + next() : 0)));
    const pattern = rows.map((row) => row.map(Math.sign));
    const A = build('f64', 6, (add) => {
      for (const i of range(6)) for (const j of range(6)) if (rows[i][j] || next() < 0.1) add(i, j, rows[i][j]);
    });
    const rank = bestSum(pattern);
    const columns = [...matched(A).columnOf].filter((j, i) => j >= 0 && rows[i][j] > 0);
    expect(new Set(columns).size).toBe(rank);
    const { unmatchedRow } = analysed(A, { kind: 'lu' });
    expect(unmatchedRow === undefined).toBe(rank === 6);
    expect(bestSum(pattern.map((row, i) => (i === unmatchedRow ? row.map(() => 0) : row)))).toBe(rank);
  }));

describe.each([false, true])('the scaling, symmetric: %s,', (isSymmetric) => {
  test('is in powers of two, and brings the largest entry of every row and column near 1', () =>
    forAll(300, shapes(30), async (shape) => {
      const A = matrixOf(shape, isSymmetric);
      const { scaling } = matched(A, isSymmetric);
      expect([...scaling.rowScale, ...scaling.columnScale].map(Math.log2).every(Number.isInteger)).toBe(true);
      const largest = new Float64Array(2 * A.rows);
      for (const { i, j, size } of scaledEntries(A, scaling)) {
        for (const line of [i, A.rows + j]) largest[line] = Math.max(largest[line], size);
      }
      expect([...largest].filter((size) => size > 2.5 || (size > 0 && size < 1 / 20))).toEqual([]);
    }));

  test.each(DTYPES)('keeps a dominant diagonal in %s, in any units', (dtype) =>
    forAll(30, SHAPES, async (shape) => {
      const next = uniform(shape.seed);
      const units = range(shape.n).map(() => 10 ** (30 * next() - 15));
      const A = build(dtype, shape.n, (add) => {
        for (const [i, j, [re, im]] of entriesOf(dominant(dtype, shape, 'hermitian'))) {
          const unit = units[i] * (isSymmetric ? units[j] : 1);
          add(i, j, unit * re, unit * im);
        }
      });
      expect([...matched(A, isSymmetric).columnOf]).toEqual(range(shape.n));
    }),
  );
});

test('an augmented system with rows that are 1e15 times heavier gets large pivots', () => {
  const [rows, columns] = [40, 10];
  const next = uniform(1);
  const A = build('f64', rows + columns, (add) => {
    for (const i of range(rows)) {
      add(i, i, 1);
      for (const j of range(columns).map((j) => rows + j)) {
        const value = (i < 3 ? 1e15 : 1) * (0.5 + next());
        add(i, j, value);
        add(j, i, value);
      }
    }
  });
  const { columnOf, scaling } = matched(A, true);
  const pivots = scaledEntries(A, scaling).filter(({ i, j }) => columnOf[i] === j);
  expect(pivots.filter(({ size }) => size > 0.01)).toHaveLength(A.rows);
});

test('every row of a matrix with no diagonal is paired with a neighbour', () => {
  const order = shuffled(200, 1);
  const A = build('f64', 200, (add) => {
    for (const k of range(199)) {
      add(order[k], order[k + 1], 1 + (k % 3));
      add(order[k + 1], order[k], 1 + (k % 3));
    }
  });
  const { pairs, rowOrder } = analysed(A, { kind: 'ldl' });
  const found = range(100).map((k) => [
    pairs?.[2 * k],
    Math.abs(order.indexOf(rowOrder[2 * k]) - order.indexOf(rowOrder[2 * k + 1])),
  ]);
  expect(found).toEqual(range(100).map(() => [1, 1]));
});

describe('new values in the same pattern', () => {
  const A = gallery('diffusion2d:12');
  const changed = (value: (i: number, j: number, old: number) => number) => ({
    ...A,
    values: Float64Array.from(entriesOf(A), ([i, j, [old]]) => value(i, j, old)),
  });

  test.each(['ldl', 'lu'] as const)(
    'keep the analysis for %s and get their own scaling, unless the pivots vanish',
    (kind) => {
      const analysis = analysed(A, { kind });
      const B = changed((i, j, old) => old * 2 ** (i % 20) * 2 ** (j % 20));
      expect(atOnce(rescale(module, B, analysis))).toEqual({ ...analysis, scaling: analysed(B, { kind }).scaling });
      expect(
        atOnce(
          rescale(
            module,
            changed((i, j, old) => (i === j ? 0 : old)),
            analysis,
          ),
        ),
      ).toBeUndefined();
    },
  );

  test.each(['ldl', 'lu'] as const)(
    'keep the analysis for %s if they are a multiple of the old, whatever the diagonal',
    (kind) =>
      forAll(200, fc.tuple(shapes(30), fc.constantFrom('auto', 'natural')), async ([shape, ordering]) => {
        const B = matrixOf(shape, kind === 'ldl');
        const analysis = analysed(B, { kind, ordering });
        expect(atOnce(rescale(module, { ...B, values: B.values.map((value) => 4 * value) }, analysis))?.fronts).toBe(
          analysis.fronts,
        );
      }),
  );

  test('need a new analysis if one singleton loses its pivot', () => {
    const T = build('f64', 100, (add) => {
      for (const i of range(100)) for (const j of range(i + 1)) add(i, j, 1);
    });
    const values = T.values.slice().fill(0, -1);
    expect(atOnce(rescale(module, { ...T, values }, analysed(T, { kind: 'lu' })))).toBeUndefined();
  });
});
