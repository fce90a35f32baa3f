import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DTYPES, epsilonOf } from '../../dist/matrix/dtype.js';
import { blockDiagonalInverse } from '../../dist/preconditioners/factor/block-inverse.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { forAll } from '../support/random.js';
import { build, dominant, entriesOf, invert, largestDifference, range, SHAPES, toDense } from './model.js';

test.each(DTYPES)('the inverses of the blocks are the dense ones in %s, though their rows are reversed', (dtype) =>
  forAll(40, fc.tuple(SHAPES, fc.integer({ min: 1, max: 9 })), async ([shape, size]) => {
    const first = (i: number) => i - (i % size);
    const reversed = (i: number) => Math.min(first(i) + size, shape.n) - 1 - (i % size);
    const entries = entriesOf(dominant(dtype, shape));
    const [A, blocks] = [entries, entries.filter(([i, j]) => first(i) === first(j))].map((list) =>
      build(dtype, shape.n, (add) => {
        for (const [i, j, value] of list) add(reversed(i), j, ...value);
      }),
    );
    const inverse = await blockDiagonalInverse(A, size);
    expect(inverse.values.constructor).toBe(A.values.constructor);
    expect(largestDifference(toDense(inverse), invert(toDense(blocks)))).toBeLessThan(10 * epsilonOf(dtype));
  }),
);

test('a block that is singular, or whose inverse is out of range, is named by its first row', async () => {
  const A = fromRows([
    [1, 0, 5, 0],
    [0, 1, 0, 0],
    [7, 0, 0.1, 0.3],
    [0, 0, 0.3, 0.9],
  ]);
  await expectError(() => blockDiagonalInverse(A, 2), 'invalid-value', /row 2 \(from 0\) is singular/);
  await expectError(() => blockDiagonalInverse(fromRows([[0]]), 2), 'invalid-value', /row 0 \(from 0\) is singular/);
  await expectError(() => blockDiagonalInverse(fromRows([[1e-42]], 'f32'), 1), 'invalid-value', /singular in f32/);
});

test('a badly scaled block is not taken for a singular one', async () => {
  const { values } = await blockDiagonalInverse(
    fromRows([
      [1, 2 ** -200],
      [2 ** 300, 2 ** 101],
    ]),
    2,
  );
  expect([...values]).toEqual([2, -(2 ** -300), -(2 ** 200), 2 ** -100]);
});

test('an empty matrix has an empty inverse, and blocks too large to index are refused', async () => {
  expect(await blockDiagonalInverse(fromRows([]), 4)).toEqual(fromRows([]));
  const identity = build('f32', 50_000, (add) => {
    for (const i of range(50_000)) add(i, i, 1);
  });
  await expectError(() => blockDiagonalInverse(identity, 50_000), 'too-large', /blocks of size 50000/);
});
