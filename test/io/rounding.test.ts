import { expect, test } from 'vitest';
import { dense, fromTriplets, solve } from '../../dist/index.js';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { encoded, failure } from './helpers.js';

const LOST = /1e-50.*below the range of (f32|c64)/;
const column = (values) => dense({ rows: values.length, cols: 1, values });

test.each(['mtx', 'rb', 'npz', 'npy', 'csv', 'mat', 'petsc'])(
  'single precision may lose some values of a .%s, but not all',
  async (format) => {
    const file = async (...values) => new File([await encoded(column(values), format)], `A.${format}`);
    for (const dtype of ['f32', 'c64']) {
      expect((await failure(readMatrix(await file(0, 1e-50, -2e-50), { dtype }))).message).toMatch(LOST);
    }
    const read = async (...values) => [...(await readVector(await file(...values), { dtype: 'f32' })).values];
    expect([await read(1e-50, 3), await read(0, 0)]).toEqual([
      [0, 3],
      [0, 0],
    ]);
  },
);

test('nor all of a matrix or a vector that is given as numbers', async () => {
  const diagonal = (values) => fromTriplets({ dtype: 'f32', rows: 2, cols: 2, rowIdx: [0, 1], colIdx: [0, 1], values });
  expect(() => diagonal([1e-50, 0])).toThrow(LOST);
  expect((await failure(solve(diagonal([1, 1]), [1e-50, 2e-50], { backend: 'cpu' }))).message).toMatch(LOST);
});
