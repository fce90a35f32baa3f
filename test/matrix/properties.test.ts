import fc from 'fast-check';
import { expect, test } from 'vitest';
import { add } from '../../dist/matrix/add.js';
import { checkMatrix } from '../../dist/matrix/check.js';
import { csc, csr, fromTriplets } from '../../dist/matrix/construct.js';
import { toBsr, toCsr } from '../../dist/matrix/convert.js';
import { diagonal } from '../../dist/matrix/diagonal.js';
import { transpose } from '../../dist/matrix/transpose.js';
import {
  bases,
  blockShapes,
  entriesOf,
  expectCanonical,
  grid,
  holds,
  matrices,
  matricesOf,
  modelOf,
  orders,
  partsOf,
  pointersOf,
  positionsOf,
  shapes,
  summed,
  tripletsOf,
  valueAt,
} from './model.js';

const triplets = shapes.chain(tripletsOf);
const listOf = ({ rowIdx, colIdx, values, dtype }) => rowIdx.map((i, k) => [i, colIdx[k], valueAt(values, dtype, k)]);

/** The triplets grouped by row (axis 0) or column (axis 1), but otherwise in the order given. */
function compressed(input, axis, base) {
  const list = listOf(input).sort((a, b) => a[axis] - b[axis]);
  return [
    pointersOf(
      list.map((entry) => entry[axis]),
      axis === 0 ? input.rows : input.cols,
      base,
    ),
    list.map((entry) => entry[1 - axis] + base),
    list.flatMap(([, , value]) => value.slice(0, partsOf(input.dtype))),
  ];
}

test('triplets are sorted and summed, and stored zeros stay', () => {
  holds(triplets, (input) => {
    const A = fromTriplets(input);
    expectCanonical(A);
    expect(modelOf(A)).toEqual(summed(input.rows, input.cols, listOf(input)));
    expect(positionsOf(entriesOf(A))).toEqual(positionsOf(listOf(input)));
  });
});

test('rows, columns and triplets give the same matrix from either index base', () => {
  holds(fc.tuple(triplets, bases), ([input, indexBase]) => {
    const expected = fromTriplets(input);
    const [rowPtr, colIdx, byRow] = compressed(input, 0, indexBase);
    const [colPtr, rowIdx, byColumn] = compressed(input, 1, indexBase);
    const shape = { rows: input.rows, cols: input.cols, dtype: input.dtype };
    expect(csr({ ...shape, indexBase, rowPtr, colIdx, values: byRow })).toEqual(expected);
    expect(csc({ ...shape, indexBase, colPtr, rowIdx, values: byColumn })).toEqual(expected);
    const [i, j] = [input.rowIdx, input.colIdx].map((indices) => indices.map((index) => index + indexBase));
    expect(fromTriplets({ ...input, indexBase, rowIdx: i, colIdx: j })).toEqual(expected);
  });
});

test('an unsorted CSR object made by hand is sorted in a copy', () => {
  holds(triplets, (input) => {
    const expected = fromTriplets(input);
    const [rowPtr, colIdx, values] = compressed(input, 0, 0);
    const arrays = {
      rowPtr: Int32Array.from(rowPtr),
      colIdx: Int32Array.from(colIdx),
      values: expected.values.constructor.from(values),
    };
    const before = structuredClone(arrays);
    expect(checkMatrix('A', { ...expected, ...arrays })).toEqual(expected);
    expect(arrays).toEqual(before);
  });
});

test('toCsr keeps every entry of a block, and drops the zeros of a dense matrix', () => {
  holds(matrices, (A) => {
    const B = toCsr(structuredClone(A));
    const kept = entriesOf(A).filter(([, , [re, im]]) => A.format !== 'dense' || re !== 0 || im !== 0);
    expectCanonical(B);
    expect(modelOf(B)).toEqual(modelOf(A));
    expect(positionsOf(entriesOf(B))).toEqual(positionsOf(kept));
  });
});

test('toBsr pads with zeros, and stores only the blocks that hold an entry', () => {
  const settings = fc.record({ blockSize: fc.integer({ min: 1, max: 9 }), direction: orders, indexBase: bases });
  holds(fc.tuple(matrices, settings), ([A, options]) => {
    const B = toBsr(A, options);
    const [model, d] = [modelOf(A), options.blockSize];
    const blocks = positionsOf(entriesOf(toCsr(A)).map(([i, j]) => [Math.floor(i / d), Math.floor(j / d)]));
    expect(checkMatrix('B', B)).toMatchObject({ ...options, format: 'bsr', dtype: A.dtype });
    expect(modelOf(B)).toEqual(
      grid(d * Math.ceil(A.rows / d), d * Math.ceil(A.cols / d), (i, j) => model[i]?.[j] ?? [0, 0]),
    );
    expect(B.colIdx).toHaveLength(blocks.size);
  });
});

test('transpose keeps the format, and conjugates when asked', () => {
  holds(fc.tuple(matrices, fc.boolean()), ([A, conjugate]) => {
    const B = transpose(A, { conjugate });
    const mirrored = entriesOf(A).map(([i, j, [re, im]]) => [j, i, [re, conjugate ? -im : im]]);
    expect(checkMatrix('B', B)).toMatchObject({ format: A.format, dtype: A.dtype, rows: A.cols, cols: A.rows });
    expect(modelOf(B)).toEqual(summed(A.cols, A.rows, mirrored));
    if (B.format === 'csr') expectCanonical(B);
  });
});

test('diagonal has a value for each place on it', () => {
  holds(matrices, (A) => {
    const values = modelOf(A).flatMap((row, i) => row[i]?.slice(0, partsOf(A.dtype)) ?? []);
    expect(diagonal(A)).toEqual(A.values.constructor.from(values));
  });
});

test('add gives αA + βB on the union of the patterns', () => {
  const whole = fc.integer({ min: -3, max: 3 });
  const operands = blockShapes.chain((shape) => {
    const factor = partsOf(shape.dtype) === 2 ? fc.oneof(whole, fc.tuple(whole, whole)) : whole;
    return fc.tuple(matricesOf(shape), matricesOf(shape), fc.option(factor, { nil: undefined }), factor);
  });
  const scaled = (M, factor = 1) => {
    const [a, b = 0] = [factor].flat();
    return entriesOf(toCsr(M)).map(([i, j, [re, im]]) => [i, j, [a * re - b * im, a * im + b * re]]);
  };
  holds(operands, ([A, B, alpha, beta]) => {
    const C = add(A, B, { alpha, beta });
    const terms = [...scaled(A, alpha), ...scaled(B, beta)];
    expectCanonical(C);
    expect(modelOf(C)).toEqual(summed(A.rows, A.cols, terms));
    expect(positionsOf(entriesOf(C))).toEqual(positionsOf(terms));
  });
});

test('no operation changes its input, or returns its values', () => {
  holds(matrices, (A) => {
    const before = structuredClone(A);
    const results = [add(A, A), transpose(A, { conjugate: true }), toBsr(A, 1), { values: diagonal(A) }];
    for (const { values } of results) values.fill(99);
    expect(A).toEqual(before);
  });
});
