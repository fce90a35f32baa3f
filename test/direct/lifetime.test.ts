import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, test, vi } from 'vitest';
import { rescale } from '../../dist/direct/analysis/index.js';
import { checkFits } from '../../dist/direct/index.js';
import { gallery } from '../../dist/index.js';
import { atOnce, type Steps } from '../../dist/matrix/steps.js';
import { Arena } from '../../dist/runtime/arena.js';
import { expectWork } from '../../dist/runtime/pool.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { errorOfSolve, factor, gridEdges, ORDERING, prepare, randomMatrix, STRUCTURES, solve } from './support.js';

/** The bytes in use in the memory that small factorizations share. */
function usedBytes(): number {
  using arena = new Arena('a test', 0);
  return arena.usage().used;
}

function closeAfter(steps: Steps<unknown>, count: number): boolean {
  for (let step = 0; step < count; step++) if (steps.next().done) return false;
  steps.return(undefined);
  return true;
}

test.each(STRUCTURES)('a %s matrix gives the same bits on any number of threads', async (structure) => {
  const dtype = structure === 'symmetric' ? 'c64' : 'f64';
  const A = randomMatrix(structure, dtype, 20 ** 3, gridEdges(20, 20, 20), 1, 0.3);
  const b = randomVector(dtype, 4 * A.rows, 2);
  expectWork(1000, 4);
  await new Promise((resolve) => setTimeout(resolve, 200));
  const results = [];
  for (const threads of [1, 2, 4]) {
    using factors = await factor(A, structure, { threads });
    const solutions = [solve(factors, b.subarray(0, b.length / 4)), solve(factors, b, { columns: 4 })];
    results.push({
      facts: factors.facts,
      bits: Buffer.concat(solutions.map((x) => Buffer.from(x.buffer))).toString('hex'),
    });
  }
  expect(results.map(({ facts }) => facts)).toEqual(results.map(() => results[0].facts));
  expect(new Set(results.map(({ bits }) => bits)).size).toBe(1);
});

describe.each(['definite', 'hermitian', 'general'] as const)('the factors of a %s matrix', (structure) => {
  const matrixOf = (seed: number) => {
    const A = randomMatrix(structure, 'f64', 144, gridEdges(12, 12), 1, 3);
    return { ...A, values: A.values.map((value) => value * 10 ** ((seed % 41) - 20)) };
  };

  test('take new values in the same memory, and give all of it back', async () => {
    const before = usedBytes();
    const { analysis, factors } = await prepare(matrixOf(0), structure);
    const used = new Set<number>();
    for (let seed = 0; seed < 100; seed++) {
      const A = matrixOf(seed);
      atOnce(factors.factor(A, atOnce(rescale(ORDERING, A, analysis))?.scaling));
      expect(errorOfSolve(A, factors)).toBeLessThan(1e-11);
      used.add(usedBytes());
    }
    expect(Math.max(...used) / Math.min(...used)).toBeLessThan(1.05);
    factors.dispose();
    expect(usedBytes()).toBe(before);
    await expectError(() => solve(factors, new Float64Array(144)), 'disposed', /disposed/);
  });

  test('keep nothing of work that is closed early, and can be made again', async () => {
    const A = randomMatrix(structure, 'f64', 1000, gridEdges(10, 10, 10), 1, 3);
    const { analysis, factors } = await prepare(A, structure, { threads: 2 });
    const empty = usedBytes();
    for (let count = 1; closeAfter(factors.factor(A, analysis.scaling), count); count++) {
      expect(usedBytes()).toBe(empty);
      await expectError(() => factors.facts, 'disposed', /no factors/);
    }
    const full = usedBytes();
    const b = randomVector('f64', 16_000, 1);
    for (let count = 1; closeAfter(factors.solve(b, b.slice(), { columns: 16 }), count); count++) {
      expect(usedBytes()).toBe(full);
    }
    expect(errorOfSolve(A, factors)).toBeLessThan(1e-10);
    factors.dispose();
  });
});

test('10,000 factorizations take no more memory than the first', async () => {
  const A = randomMatrix('general', 'f64', 36, gridEdges(6, 6), 1, 0.01);
  const { analysis, factors } = await prepare(A, 'general');
  atOnce(factors.factor(A, analysis.scaling));
  const first = usedBytes();
  for (let k = 0; k < 10_000; k++) atOnce(factors.factor(A, analysis.scaling));
  expect(usedBytes()).toBeLessThanOrEqual(first);
  factors.dispose();
});

test('factors that are dropped give their memory back', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const before = usedBytes();
  await factor(randomMatrix('definite', 'f64', 400, gridEdges(20, 20), 1), 'definite').then(() => {});
  expect(usedBytes()).toBeGreaterThan(before);
  await vi.waitFor(() => {
    collect();
    expect(usedBytes()).toBeLessThanOrEqual(before);
  }, 20_000);
});

test('factors that met an indefinite matrix go back to the old one', async () => {
  const [good, bad] = [
    fromRows([
      [2, 1],
      [1, 2],
    ]),
    fromRows([
      [1, 2],
      [2, 1],
    ]),
  ];
  using factors = await factor(good, 'definite');
  expect(atOnce(factors.factor(bad, undefined))).toBeDefined();
  expect(atOnce(factors.factor(good, undefined))).toBeUndefined();
  expect([...solve(factors, new Float64Array([3, 3]))]).toEqual([1, 1]);
});

test('a large factorization pauses often, and its progress rises to the end', async () => {
  const A = gallery('laplacian3d:30');
  const { analysis, factors } = await prepare(A, 'definite');
  const fractions = [...factors.factor(A, undefined)].filter((fraction) => typeof fraction === 'number');
  factors.dispose();
  // No processor does this many operations in a step's few milliseconds.
  expect(fractions.length).toBeGreaterThan(analysis.flops / 1e9);
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
  expect(fractions.at(-1)).toBeGreaterThan(0.5);
});

test('factors that cannot fit are refused, with their size and advice', async () => {
  const n = 40_000;
  const arrow = randomMatrix(
    'definite',
    'f64',
    n,
    Array.from({ length: n }, (_, i) => [i, 0]),
    1,
  );
  const message = /need \d+\.\d GiB \(\d+ bytes\).*nested-dissection.*iterative/;
  await expectError(() => prepare(arrow, 'definite', { ordering: 'natural' }), 'out-of-memory', message);
  const { analysis, factors } = await prepare(arrow, 'definite');
  factors.dispose();
  expect(() => checkFits(analysis)).not.toThrow();
});
