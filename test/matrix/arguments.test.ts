import { describe, expect, test } from 'vitest';
import { add } from '../../dist/matrix/add.js';
import { bsr, csc, csr, dense, fromTriplets } from '../../dist/matrix/construct.js';
import { toBsr, toCsr } from '../../dist/matrix/convert.js';
import { diagonal } from '../../dist/matrix/diagonal.js';
import { SparsolveError } from '../../dist/matrix/errors.js';
import { transpose } from '../../dist/matrix/transpose.js';

const shape = { rows: 2, cols: 3, values: [1, 2, 3] };
const GOOD = {
  csr: { ...shape, rowPtr: [0, 2, 3], colIdx: [0, 2, 1] },
  csc: { ...shape, colPtr: [0, 1, 2, 3], rowIdx: [0, 1, 0] },
  fromTriplets: { ...shape, rowIdx: [0, 0, 1], colIdx: [0, 2, 1] },
  bsr: {
    blockRows: 1,
    blockCols: 2,
    blockSize: 2,
    direction: 'row',
    rowPtr: [0, 1],
    colIdx: [1],
    values: [1, 2, 3, 4],
  },
  dense: { ...shape, values: [1, 2, 3, 4, 5, 6] },
};
const CONSTRUCTORS = { csr, csc, fromTriplets, bsr, dense };
const make = (name, changes = {}) => CONSTRUCTORS[name]({ ...GOOD[name], ...changes });

function expectRefusal(call, code, words) {
  expect(call).toThrow(SparsolveError);
  expect(call).toThrow(expect.objectContaining({ code, message: expect.stringContaining(words) }));
}

describe.each(Object.keys(GOOD))('%s', (name) => {
  test.each(Object.keys(GOOD[name]))('says when %s is missing', (field) => {
    expectRefusal(() => make(name, { [field]: undefined }), 'missing-argument', field);
    expectRefusal(() => make(name, { [field]: null }), 'missing-argument', field);
  });

  test('says when it is given nothing', () => {
    expectRefusal(() => CONSTRUCTORS[name](), 'missing-argument', 'matrix');
  });

  test('copies typed arrays, and leaves them as they were', () => {
    const arrays = Object.entries(GOOD[name]).filter(([, value]) => Array.isArray(value));
    const typed = arrays.map(([field, value]) => [field, (field === 'values' ? Float64Array : Int32Array).from(value)]);
    const A = make(name, Object.fromEntries(typed));
    expect(typed.map(([field, array]) => [field, [...array]])).toEqual(arrays);
    for (const [, array] of typed) array.fill(77);
    expect(A).toEqual(make(name));
  });

  test('takes f32 from a Float32Array, and f64 from any other', () => {
    const dtypes = [Float32Array, Float64Array, Uint8Array, Array].map(
      (type) => make(name, { values: type.from(GOOD[name].values) }).dtype,
    );
    expect(dtypes).toEqual(['f32', 'f64', 'f64', 'f64']);
  });

  test('refuses values that are no numbers, too large for the type, or too few', () => {
    const rest = GOOD[name].values.slice(1);
    expectRefusal(() => make(name, { values: ['1', ...rest] }), 'invalid-value', 'values[0]');
    expectRefusal(() => make(name, { values: new Array(rest.length + 1) }), 'invalid-value', 'values[0]');
    expectRefusal(() => make(name, { values: new BigInt64Array(rest.length + 1) }), 'invalid-value', 'values');
    expectRefusal(() => make(name, { values: [1e39, ...rest], dtype: 'f32' }), 'invalid-value', 'range of f32');
    expectRefusal(() => make(name, { values: rest }), 'invalid-size', 'values');
    expectRefusal(() => make(name, { dtype: 'c128' }), 'invalid-size', 'values');
    expectRefusal(() => make(name, { dtype: 'float64' }), 'invalid-value', 'dtype');
  });
});

test.each([
  ['csr', { rows: -1 }, 'invalid-size', 'rows'],
  ['csr', { cols: 2.5 }, 'invalid-size', 'cols'],
  ['csr', { rows: '2' }, 'invalid-size', 'rows'],
  ['csr', { cols: 2 ** 31 }, 'too-large', 'cols'],
  ['csr', { rowPtr: [0, 3] }, 'invalid-size', 'rowPtr'],
  ['csr', { rowPtr: [1, 3, 4] }, 'invalid-value', 'indexBase: 1'],
  ['csr', { rowPtr: [0, 4, 3] }, 'invalid-value', 'rowPtr falls'],
  ['csr', { rowPtr: [0, 2, 4] }, 'invalid-size', 'colIdx'],
  ['csr', { colIdx: [0, 3, 1] }, 'invalid-value', 'colIdx[1] is 3'],
  ['csr', { colIdx: [0, 2, -1] }, 'invalid-value', 'colIdx[2] is -1'],
  ['csr', { colIdx: [0, 1.5, 1] }, 'invalid-value', 'colIdx[1]'],
  ['csr', { colIdx: [0, 2 ** 32 + 1, 1] }, 'invalid-value', 'colIdx[1]'],
  ['csr', { colIdx: [0, Number.NaN, 1] }, 'invalid-value', 'colIdx[1]'],
  ['csr', { colIdx: '021' }, 'invalid-value', 'colIdx'],
  ['csr', { indexBase: 2 }, 'invalid-value', 'indexBase'],
  ['csr', { indexBase: 1, rowPtr: [1, 3, 4] }, 'invalid-value', 'colIdx[0] is 0'],
  ['csc', { rowIdx: [0, 2, 0] }, 'invalid-value', 'rowIdx[1] is 2'],
  ['csc', { colPtr: [0, 2, 3] }, 'invalid-size', 'colPtr'],
  ['fromTriplets', { rowIdx: [0, 0, 2] }, 'invalid-value', 'rowIdx[2] is 2'],
  ['fromTriplets', { colIdx: [0, 2] }, 'invalid-size', 'colIdx'],
  ['fromTriplets', { rows: 0 }, 'invalid-value', 'empty range'],
  ['fromTriplets', { indexBase: 1 }, 'invalid-value', 'rowIdx[0] is 0'],
  ['bsr', { blockSize: 0 }, 'invalid-size', 'blockSize'],
  ['bsr', { blockRows: -1 }, 'invalid-size', 'blockRows'],
  ['bsr', { blockCols: 2 ** 30 }, 'too-large', 'blockCols'],
  ['bsr', { rowPtr: [0, 1, 1] }, 'invalid-size', 'rowPtr'],
  ['bsr', { direction: 'diagonal' }, 'invalid-value', 'direction'],
  ['bsr', { indexBase: -1 }, 'invalid-value', 'indexBase'],
  ['bsr', { colIdx: [2] }, 'invalid-value', 'colIdx[0] is 2'],
  ['dense', { order: 'F' }, 'invalid-value', 'order'],
  ['dense', { ld: 2 }, 'invalid-size', 'ld'],
  ['dense', { ld: 4 }, 'invalid-size', 'values'],
  ['dense', { rows: 1 }, 'invalid-size', 'values'],
])('%s refuses %j', (name, changes, code, words) => {
  expectRefusal(() => make(name, changes), code, words);
});

describe.each([
  ['toCsr', toCsr],
  ['toBsr', (A) => toBsr(A, 2)],
  ['transpose', transpose],
  ['diagonal', diagonal],
  ['add', (A) => add(make('csr'), A)],
])('%s', (_, operation) => {
  test('checks a matrix that no constructor made', () => {
    const A = make('csr');
    expectRefusal(() => operation(undefined), 'missing-argument', 'missing');
    expectRefusal(() => operation([[1, 2]]), 'invalid-value', 'must be a matrix');
    expectRefusal(() => operation({ ...A, colIdx: Int32Array.of(0, 9, 1) }), 'invalid-value', 'colIdx[1]');
    expectRefusal(() => operation({ ...A, rowPtr: [0, 2, 3] }), 'invalid-value', 'Int32Array');
    expectRefusal(() => operation({ ...A, values: new Float32Array(3) }), 'invalid-value', 'Float64Array');
  });
});

test('add refuses operands that do not match, and factors that do not fit the type', () => {
  const A = make('csr');
  expectRefusal(() => add(A, transpose(A)), 'invalid-size', '3 by 2');
  expectRefusal(() => add(A, make('csr', { dtype: 'f32' })), 'invalid-value', 'f32');
  expectRefusal(() => add(A, A, { alpha: [1, 1, 1] }), 'invalid-value', 'alpha');
  expectRefusal(() => add(A, A, { beta: '2' }), 'invalid-value', 'beta');
});

test('toBsr refuses bad settings', () => {
  const A = make('csr');
  expectRefusal(() => toBsr(A), 'missing-argument', 'blockSize');
  expectRefusal(() => toBsr(A, 0), 'invalid-size', 'blockSize');
  expectRefusal(() => toBsr(A, 100_000), 'too-large', 'entries');
  expectRefusal(() => toBsr(A, { blockSize: 2, direction: 'C' }), 'invalid-value', 'direction');
  expectRefusal(() => toBsr(A, { blockSize: 2, indexBase: 2 }), 'invalid-value', 'indexBase');
});

test('bsr keeps its index base and the order of its blocks', () => {
  const A = make('bsr', { indexBase: 1, rowPtr: [1, 3], colIdx: [2, 1], values: [1, 2, 3, 4, 5, 6, 7, 8] });
  expect(A).toMatchObject({ rows: 2, cols: 4, indexBase: 1, colIdx: Int32Array.of(2, 1) });
  expect([...toCsr(A).values]).toEqual([5, 6, 1, 2, 7, 8, 3, 4]);
});

test.each([3, 60])('duplicates in a row of %i entries are summed in the order given', (length) => {
  const padding = Array.from({ length: length - 3 }, (_, k) => length - k);
  const colIdx = [0, ...padding, 0, 0];
  const values = [1e20, ...padding, -1e20, 1];
  expect(csr({ rows: 1, cols: 99, rowPtr: [0, length], colIdx, values }).values[0]).toBe(1);
});
