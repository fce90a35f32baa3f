import { expect, test } from 'vitest';
import { add, bsr, csc, csr, dense, fromTriplets, gallery, toBsr, toCsr, transpose } from '../../dist/index.js';
import { expectError } from '../support/errors.js';

const A = gallery('convection2d:2');
const B = toBsr(A, 2);
const ONE = { rows: 1, cols: 1, values: [2] };

test.each([
  ['indexbase', 'indexBase', () => csr({ ...ONE, rowPtr: [1, 2], colIdx: [1], indexbase: 1 })],
  ['indptr', 'rowPtr', () => csr({ ...ONE, indptr: [0, 1], colIdx: [0] })],
  ['indices', 'rowIdx', () => csc({ ...ONE, colPtr: [0, 1], indices: [0] })],
  ['data', 'values', () => fromTriplets({ rows: 1, cols: 1, rowIdx: [0], colIdx: [0], data: [2] })],
  ['type', 'dtype', () => csr({ ...A, type: 'f32' })],
  ['blocksize', 'blockSize', () => bsr({ ...B, blocksize: 1 })],
  ['oder', 'order', () => dense({ ...ONE, oder: 'column' })],
  ['directon', 'direction', () => toBsr(A, { blockSize: 2, directon: 'column' })],
  ['conjugated', 'conjugate', () => transpose(A, { conjugated: true })],
  ['alfa', 'alpha', () => add(A, A, { alfa: 2 })],
  ['selfloops', 'selfLoops', () => gallery('grid2d:2', { selfloops: true })],
])('the option %s is refused, and %s suggested', async (given, meant, call) => {
  await expectError(call, 'invalid-value', new RegExp(`unknown option "${given}".*did you mean ${meant}\\?`));
});

test("one constructor's field is refused by another", async () => {
  await expectError(() => dense({ ...ONE, indexBase: 1 }), 'invalid-value', /unknown option "indexBase" of dense/);
  await expectError(() => csr({ ...A, format: 'csc' }), 'invalid-value', /unknown option "format" of csr/);
});

test('a constructor takes a matrix, or a spread of one, of any format', () => {
  const D = dense(ONE);
  expect([csr(A), bsr(B), dense(D)]).toEqual([A, B, D]);
  expect(csc({ ...A, colPtr: A.rowPtr, rowIdx: A.colIdx })).toEqual(transpose(A));
  expect(toCsr(bsr({ ...A, blockRows: A.rows, blockCols: A.cols, blockSize: 1, direction: 'row' }))).toEqual(A);
  expect(fromTriplets({ ...D, rowIdx: [0], colIdx: [0] })).toEqual(toCsr(D));
});
