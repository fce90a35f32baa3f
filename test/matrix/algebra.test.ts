import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  add,
  assembler,
  csr,
  dense,
  diagonal,
  fromBlocks,
  fromDiagonal,
  fromTriplets,
  gallery,
  identity,
  matmul,
  multiply,
  scale,
  submatrix,
  toComplex,
  toCsr,
  transpose,
} from '../../dist/index.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';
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
  partsOf,
  positionsOf,
  shapes,
  summed,
  tripletsOf,
  valueAt,
} from './model.js';

const times = ([a, b], [c, d]) => [a * c - b * d, a * d + b * c];
const stored = (A) => entriesOf(toCsr(A));
const complexOf = (dtype) => (['f32', 'c64'].includes(dtype) ? 'c64' : 'c128');
const realOf = (dtype) => (['f32', 'c64'].includes(dtype) ? 'f32' : 'f64');
const alike = (dtype) => fc.constantFrom(realOf(dtype), complexOf(dtype));
const promoted = (...dtypes) => dtypes.find((dtype) => partsOf(dtype) === 2) ?? dtypes[0];
const whole = fc.integer({ min: -3, max: 3 });
const wholes = (length) => fc.array(whole, { minLength: length, maxLength: length });
const ones = (rows, cols) => toCsr(dense({ rows, cols, values: new Float64Array(rows * cols).fill(1) }));

function expectSumOf(C, [rows, cols, dtype], terms) {
  expectCanonical(C);
  expect(C).toMatchObject({ rows, cols, dtype });
  expect(summed(rows, cols, entriesOf(C))).toEqual(summed(rows, cols, terms));
  expect(positionsOf(entriesOf(C))).toEqual(positionsOf(terms));
}

describe('matmul', () => {
  test('sums the products of stored entries, for any formats, real or complex', () => {
    const operands = fc.tuple(blockShapes, fc.nat(6)).chain(([shape, cols]) =>
      fc.tuple(
        matricesOf(shape),
        alike(shape.dtype).chain((dtype) => matricesOf({ rows: shape.cols, cols, dtype })),
      ),
    );
    holds(operands, ([A, B]) => {
      const terms = stored(A).flatMap(([i, k, a]) =>
        stored(B).flatMap(([l, j, b]) => (k === l ? [[i, j, times(a, b)]] : [])),
      );
      expectSumOf(matmul(A, B), [A.rows, B.cols, promoted(A.dtype, B.dtype)], terms);
    });
  });

  test.each(['mesh2d:100', 'wheel:300'])(
    'of %s, over many steps or with long rows, acts as the two factors do',
    async (name) => {
      const pattern = gallery(name);
      const A = { ...pattern, values: pattern.values.map((_, k) => (k % 7) - 3) };
      const x = Float64Array.from({ length: A.cols }, (_, j) => (j % 11) - 5);
      const C = matmul(A, A);
      expect(toCsr(C).colIdx).toBe(C.colIdx);
      const expected = await multiply(A, await multiply(A, x));
      expect((await multiply(C, x)).findIndex((value, i) => value !== expected[i])).toBe(-1);
    },
  );

  test('is right beyond the 33 million entries whose columns its first pass keeps', () => {
    const [rows, cols] = [4200, 8192];
    const column = dense({ rows, cols: 1, values: Float32Array.from({ length: rows }, (_, i) => i + 1) });
    const colIdx = Int32Array.from({ length: cols }, (_, k) => 3 * k + 1);
    const row = csr({
      rows: 1,
      cols: 3 * cols,
      rowPtr: [0, cols],
      colIdx,
      values: Float32Array.from(colIdx, (j) => j % 7),
    });
    const C = matmul(column, row);
    expect(C.rowPtr).toEqual(Int32Array.from({ length: rows + 1 }, (_, i) => i * cols));
    for (const i of [0, 4095, 4096, rows - 1]) {
      expect(C.colIdx.subarray(i * cols, (i + 1) * cols)).toEqual(colIdx);
      expect(C.values.subarray(i * cols, (i + 1) * cols)).toEqual(row.values.map((value) => (i + 1) * value));
    }
  });

  test('sums single precision in double', () => {
    const row = dense({ rows: 1, cols: 3, values: Float32Array.of(2 ** 30, 1, -(2 ** 30)) });
    expect(matmul(row, toCsr(ones(3, 1), { dtype: 'f32' })).values).toEqual(Float32Array.of(1));
  });
});

describe('add', () => {
  test('is complex if a matrix or a factor is', () => {
    const factor = fc.oneof(whole, fc.tuple(whole, whole));
    const operands = blockShapes.chain((shape) =>
      fc.tuple(
        matricesOf(shape),
        alike(shape.dtype).chain((dtype) => matricesOf({ ...shape, dtype })),
        factor,
        factor,
      ),
    );
    const scaled = (A, by) => stored(A).map(([i, j, a]) => [i, j, times(a, Array.isArray(by) ? by : [by, 0])]);
    holds(operands, ([A, B, alpha, beta]) => {
      const dtype = [alpha, beta].some(Array.isArray) ? complexOf(A.dtype) : promoted(A.dtype, B.dtype);
      expectSumOf(add(A, B, { alpha, beta }), [A.rows, A.cols, dtype], [...scaled(A, alpha), ...scaled(B, beta)]);
    });
  });

  test('joins the steps of a large sum', () => {
    const A = gallery('convection2d:200');
    const sum = add(
      A,
      fromBlocks([[submatrix(A, null, [A.cols - 1]), submatrix(A, null, [...Array(A.cols - 1).keys()])]]),
    );
    const rowIdx = [...A.colIdx].map((_, k) => k);
    for (let i = 0; i < A.rows; i++) rowIdx.fill(i, A.rowPtr[i], A.rowPtr[i + 1]);
    const colIdx = [...A.colIdx, ...A.colIdx.map((j) => (j + 1) % A.cols)];
    const expected = fromTriplets({
      rows: A.rows,
      cols: A.cols,
      rowIdx: [...rowIdx, ...rowIdx],
      colIdx,
      values: [...A.values, ...A.values],
    });
    for (const name of ['rowPtr', 'colIdx', 'values']) expect(sum[name].join() === expected[name].join()).toBe(true);
  });
});

describe('scale', () => {
  test('multiplies by a number, or by [re, im], which makes it complex', () => {
    holds(fc.tuple(matrices, whole, fc.option(whole)), ([A, re, im]) => {
      const terms = stored(A).map(([i, j, a]) => [i, j, times(a, [re, im ?? 0])]);
      expectSumOf(
        scale(A, im === null ? re : [re, im]),
        [A.rows, A.cols, im === null ? A.dtype : complexOf(A.dtype)],
        terms,
      );
    });
  });

  test('multiplies rows and columns by real factors, or by those of the type of A', () => {
    const factors = (count, dtype) =>
      fc.option(
        fc
          .constantFrom('f64', dtype)
          .chain((type) => wholes(count * partsOf(type)).map((values) => ({ type, values }))),
      );
    const cases = matrices.chain((A) => fc.tuple(fc.constant(A), factors(A.rows, A.dtype), factors(A.cols, A.dtype)));
    const factor = (given, at) => (given ? valueAt(given.values, given.type, at) : [1, 0]);
    holds(cases, ([A, rows, cols]) => {
      const terms = stored(A).map(([i, j, a]) => [i, j, times(times(factor(rows, i), a), factor(cols, j))]);
      expectSumOf(scale(A, { rows: rows?.values, cols: cols?.values }), [A.rows, A.cols, A.dtype], terms);
    });
  });

  test('by a complex column makes a real matrix complex', () => {
    const rows = dense({ rows: 2, cols: 1, dtype: 'c128', values: [0, 1, 2, 0] });
    expect(scale(identity(2), { rows, cols: [3, 4] })).toEqual(fromDiagonal([0, 3, 8, 0], { dtype: 'c128' }));
  });
});

test('submatrix takes rows and columns in any order, with repeats, or all of them', () => {
  const list = (count) => fc.option(count === 0 ? fc.constant([]) : fc.array(fc.nat(count - 1), { maxLength: 9 }));
  holds(
    matrices.chain((A) => fc.tuple(fc.constant(A), list(A.rows), list(A.cols))),
    ([A, rows, cols]) => {
      const [I, J] = [rows ?? [...Array(A.rows).keys()], cols ?? [...Array(A.cols).keys()]];
      const terms = stored(A).flatMap(([i, j, a]) =>
        grid(I.length, J.length, (p, q) => [p, q, a])
          .flat()
          .filter(([p, q]) => I[p] === i && J[q] === j),
      );
      expectSumOf(submatrix(A, rows, cols ?? undefined), [I.length, J.length, A.dtype], terms);
    },
  );
});

test('fromBlocks puts each block in its place', () => {
  const sizes = fc.array(fc.nat(3), { minLength: 1, maxLength: 3 });
  const cases = fc.tuple(sizes, sizes, shapes).chain(([heights, widths, { dtype: base }]) => {
    const block = (i, j) => {
      const matrix = alike(base).chain((dtype) => matricesOf({ rows: heights[i], cols: widths[j], dtype }));
      return i === j % heights.length || j === i % widths.length ? matrix : fc.option(matrix, { freq: 2 });
    };
    return fc.tuple(
      fc.constant([heights, widths]),
      fc.tuple(...grid(heights.length, widths.length, block).map((row) => fc.tuple(...row))),
    );
  });
  const before = (lengths, index?) => lengths.slice(0, index).reduce((sum, length) => sum + length, 0);
  holds(cases, ([[heights, widths], blocks]) => {
    const terms = blocks.flatMap((row, p) =>
      row.flatMap((A, q) =>
        (A ? stored(A) : []).map(([i, j, a]) => [i + before(heights, p), j + before(widths, q), a]),
      ),
    );
    const dtype = promoted(...blocks.flat().flatMap((A) => A?.dtype ?? []));
    expectSumOf(fromBlocks(blocks), [before(heights), before(widths), dtype], terms);
  });
});

test('identity and fromDiagonal store the whole diagonal and nothing else', () => {
  holds(
    shapes.chain((shape) => fc.tuple(fc.constant(shape), wholes(shape.rows * partsOf(shape.dtype)))),
    ([{ rows: n, dtype }, values]) => {
      const entries = (value) => Array.from({ length: n }, (_, i) => [i, i, value(i)]);
      expectSumOf(
        identity(n, { dtype }),
        [n, n, dtype],
        entries(() => [1, 0]),
      );
      expectSumOf(
        fromDiagonal(values, { dtype }),
        [n, n, dtype],
        entries((i) => valueAt(values, dtype, i)),
      );
      expect(fromDiagonal(dense({ rows: n, cols: 1, dtype, values }))).toEqual(fromDiagonal(values, { dtype }));
    },
  );
  expect([identity(1).dtype, fromDiagonal([1]).dtype, fromDiagonal(Float32Array.of(1)).dtype]).toEqual([
    'f64',
    'f64',
    'f32',
  ]);
  expect(diagonal(fromDiagonal(dense({ rows: 1, cols: 1, values: [2] }), { dtype: 'c64' }))).toEqual(
    Float32Array.of(2, 0),
  );
});

test('toCsr converts to any type that holds the values, and back', () => {
  holds(fc.tuple(matrices, shapes), ([A, { dtype: wanted }]) => {
    const dtype = partsOf(A.dtype) === 2 ? complexOf(wanted) : wanted;
    const B = toCsr(A, { dtype });
    expectSumOf(B, [A.rows, A.cols, dtype], stored(A));
    expect(toCsr(B, { dtype: A.dtype })).toEqual(toCsr(A));
    expect([A, A].map(toCsr).map(modelOf)).toEqual([modelOf(A), modelOf(A)]);
  });
});

test('toComplex interleaves, in the precision of the real part', () => {
  expect(toComplex([1, 2], [3, 4])).toEqual(Float64Array.of(1, 3, 2, 4));
  expect(toComplex(Float32Array.of(1, 2))).toEqual(Float32Array.of(1, 0, 2, 0));
  expect(toComplex(dense({ rows: 2, cols: 1, ld: 2, values: Float32Array.of(1, 9, 2) }), [3, 4])).toEqual(
    Float32Array.of(1, 3, 2, 4),
  );
});

describe('an assembler', () => {
  const positions = { rows: 2, cols: 2, rowIdx: [1, 0], colIdx: [1, 0] };

  test('gives the bits of fromTriplets, into a new matrix or an earlier one', () => {
    holds(fc.tuple(shapes.chain(tripletsOf), bases), ([{ values: wholeValues, ...input }, indexBase]) => {
      const [rowIdx, colIdx] = [input.rowIdx, input.colIdx].map((indices) => indices.map((index) => index + indexBase));
      const { assemble } = assembler({ ...input, rowIdx, colIdx, indexBase });
      const values = wholeValues.map((value, k) => -value / (3 + k));
      const [first, second] = [assemble(wholeValues), assemble(values)];
      expect(first).toEqual(fromTriplets({ ...input, values: wholeValues }));
      expect(second).toEqual(fromTriplets({ ...input, values }));
      expect([second.rowPtr === first.rowPtr, second.colIdx === first.colIdx]).toEqual([true, true]);
      expect(assemble(first.values.constructor.from(values), { out: first })).toBe(first);
      expect(first).toEqual(second);
    });
  });

  test.each(['f64', 'c128'] as const)('gives them in %s for many triplets, in order and not', (dtype) => {
    for (const stride of [1, 7919]) {
      const rowIdx = Int32Array.from({ length: 30_001 }, (_, k) => ((k * stride) % 30_001) >> 3);
      const input = { rows: 4000, cols: 3, dtype, rowIdx, colIdx: rowIdx.map((_, k) => k % 3) };
      const { assemble } = assembler(input);
      const [first, second] = [1, 2].map((seed) => randomVector(dtype, rowIdx.length, seed));
      const { values } = assemble(second, { out: assemble(first) });
      expect(values.join()).toBe(fromTriplets({ ...input, values: second }).values.join());
    }
  });

  test('takes its type from the values if it is given none, and may read the array that it writes', () => {
    const { assemble } = assembler(positions);
    const A = assemble(Float32Array.of(1, 2));
    expect([A.dtype, assemble([1, 2]).dtype]).toEqual(['f32', 'f64']);
    expect(assemble(A.values, { out: A }).values).toEqual(Float32Array.of(1, 2));
  });

  test('leaves out as it was when it refuses a call', async () => {
    const { assemble } = assembler({ ...positions, dtype: 'f32' });
    const out = assemble([1, 2]);
    await expectError(() => assemble([1, 2, 3], { out }), 'invalid-size', /values has length 3, but 2 is needed/);
    await expectError(() => assemble([1, 1e39], { out }), 'invalid-value', /values\[1\] is 1e\+39, beyond the range/);
    await expectError(() => assemble(undefined, { out }), 'missing-argument', /values is missing/);
    await expectError(
      () => assemble([1, 2], { out: identity(2, { dtype: 'f32' }) }),
      'invalid-value',
      /an earlier result/,
    );
    expect(out.values).toEqual(Float32Array.of(2, 1));
  });
});

test('no operation changes an operand, or shares an array with it', () => {
  holds(matrices, (A) => {
    const before = structuredClone(A);
    const results = [
      scale(A, 1),
      scale(A, {}),
      submatrix(A, null),
      fromBlocks([[A]]),
      matmul(A, transpose(A)),
      add(A, A),
    ];
    for (const { rowPtr, colIdx, values } of results) for (const array of [rowPtr, colIdx, values]) array.fill(99);
    expect(A).toEqual(before);
  });
});

describe('is refused:', () => {
  const [A, B] = [ones(2, 3), ones(4, 5)];
  const single = toCsr(A, { dtype: 'f32' });
  const wide = csr({ rows: 1, cols: 2 ** 30, rowPtr: [0, 0], colIdx: [], values: [] });
  const [column, row] = [ones(50_000, 1), ones(1, 50_000)];
  const repeats = new Int32Array(50_000);
  const positions = { rows: 2, cols: 2, rowIdx: [0, 1], colIdx: [0, 1] };

  test.each([
    ['invalid-size', /A is 2 by 3, but B is 4 by 5/, () => matmul(A, B)],
    ['invalid-size', /A is 2 by 3, but B is 4 by 5/, () => add(A, B)],
    ['invalid-size', /blocks\[0\]\[0\] is 2 by 3, but blocks\[0\]\[1\] is 4 by 5.*rows/, () => fromBlocks([[A, B]])],
    [
      'invalid-size',
      /blocks\[0\]\[0\] is 2 by 3, but blocks\[1\]\[0\] is 4 by 5.*columns/,
      () => fromBlocks([[A], [B]]),
    ],
    ['invalid-size', /column 1 of blocks has no matrix/, () => fromBlocks([[A, null]])],
    ['invalid-size', /row 0 of blocks has no matrix/, () => fromBlocks([[]])],
    ['invalid-size', /blocks\[1\] has length 1, but 2 is needed/, () => fromBlocks([[A, A], [A]])],
    ['invalid-value', /blocks must be rows of matrices/, () => fromBlocks([A, A])],
    ['invalid-value', /blocks\[0\]\[1\] must be a matrix/, () => fromBlocks([[A, 0]])],
    ['invalid-size', /A is 2 by 3, but rows has length 3/, () => scale(A, { rows: [1, 2, 3] })],
    ['invalid-size', /A is 2 by 3, but cols has length 6/, () => scale(A, { cols: toComplex([1, 2, 3]) })],
    ['invalid-value', /alpha must be a number or \[re, im\]/, () => scale(A, Float64Array.of(1, 2))],
    ['invalid-value', /unknown option "row" of scale; did you mean rows/, () => scale(A, { row: [1, 2] })],
    ['missing-argument', /alpha is missing/, () => scale(A)],
    ['missing-argument', /B is missing/, () => matmul(A)],
    ['missing-argument', /rows is missing/, () => submatrix(A)],
    ['invalid-value', /cols\[1\] is 3, outside the range 0 to 2; A is 2 by 3/, () => submatrix(A, [0], [0, 3])],
    ['invalid-value', /rows\[0\] is true, not a number/, () => submatrix(A, [true, false])],
    ['invalid-value', /A is f64, but B is f32: convert one with toCsr/, () => matmul(transpose(A), single)],
    ['invalid-value', /blocks\[0\]\[0\] is f64, but blocks\[0\]\[1\] is f32/, () => fromBlocks([[A, single]])],
    [
      'invalid-value',
      /imaginary part in row 1, column 1/,
      () => toCsr(fromDiagonal([1, 0, 1, 2], { dtype: 'c128' }), { dtype: 'f64' }),
    ],
    ['invalid-value', /beyond the range of f32/, () => toCsr(scale(A, 1e300), { dtype: 'f32' })],
    ['invalid-value', /dtype must be one of/, () => toCsr(A, { dtype: 'float' })],
    ['invalid-size', /values has length 3, but 4 is needed/, () => fromDiagonal([1, 2, 3], { dtype: 'c128' })],
    ['invalid-size', /n must be a whole number/, () => identity(1.5)],
    ['invalid-size', /im has length 1, but 2 is needed/, () => toComplex([1, 2], [3])],
    [
      'invalid-value',
      /re must be real, but is c128/,
      () => toComplex(dense({ rows: 1, cols: 1, dtype: 'c128', values: [1, 2] })),
    ],
    ['invalid-value', /colIdx\[1\] is 2, outside/, () => assembler({ ...positions, colIdx: [0, 2] })],
    ['invalid-value', /unknown option "values" of assembler/, () => assembler({ ...positions, values: [1, 2] })],
    ['too-large', /50000 by 50000 with at least 2500000000 entries/, () => matmul(column, row)],
    ['too-large', /50000 by 50000 with at least 2500000000 entries/, () => submatrix(A, repeats, repeats)],
    ['too-large', /1 by 2147483648/, () => fromBlocks([[wide, wide]])],
    ['too-large', /n is 2147483648/, () => identity(2 ** 31)],
  ])('%s, %s', (code, message, call) => expectError(call, code, message));
});
