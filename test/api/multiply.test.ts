import { describe, expect, test } from 'vitest';
import { bsr, csr, dense, multiply, toBsr, transpose } from '../../dist/index.js';
import { epsilonOf, zeros } from '../../dist/matrix/dtype.js';
import { CSR_RECIPES, randomDense } from '../conformance/matrices.js';
import { describeAll, realOn, typesOn } from '../solve/precision.js';
import { distance, norm, product } from '../solve/systems.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';

/** Two block rows: the first has a block in column 1 and then one in column 0, the second one in column 1. */
function blocks(indexBase: 0 | 1, direction: 'row' | 'column' = 'row') {
  const based = (...indices: number[]) => indices.map((index) => index + indexBase);
  const shape = { blockRows: 2, blockCols: 2, blockSize: 2, direction, indexBase };
  const values = [1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3];
  return { input: { ...shape, rowPtr: based(0, 2, 3), colIdx: based(1, 0, 1), values }, based };
}

const X = [1, 10, 100, 1000];

describeAll('multiply', (backend) => {
  const dtype = realOn(backend);
  /** [1 0 2; 0 3 0] */
  const SMALL = csr({ dtype, rows: 2, cols: 3, rowPtr: [0, 2, 3], colIdx: [0, 2, 1], values: [1, 2, 3] });
  const run = async (...[A, x, options]: [Parameters<typeof multiply>[0], number[], object?]) => [
    ...(await multiply(A, x, { backend, ...options })),
  ];

  test.each(typesOn(backend))(
    'agrees with the reference in %s for every format, and changes no input',
    async (dtype) => {
      const sparse = CSR_RECIPES['a variable wide stencil'](dtype);
      for (const A of [sparse, toBsr(sparse, 3), randomDense(dtype, 40, 70, 'column', 1)]) {
        const x = randomVector(dtype, A.cols, 1);
        const inputs = structuredClone([A, x]);
        const y = await multiply(A, x, { backend });
        expect(y.constructor).toBe(x.constructor);
        expect(distance(y, product(A, x))).toBeLessThan(8 * epsilonOf(dtype) * norm(y));
        for (const conjugate of [false, true]) {
          const back = await multiply(A, y, { backend, transpose: conjugate ? 'conjugate' : 'transpose' });
          expect(distance(back, product(transpose(A, { conjugate }), y))).toBeLessThan(
            8 * epsilonOf(dtype) * norm(back),
          );
        }
        expect([A, x]).toEqual(inputs);
      }
    },
  );

  test('computes αAx + βy, reading no term whose factor is zero', async () => {
    const nans = (length: number) => Array(length).fill(Number.NaN);
    expect(await run(SMALL, [1, 10, 100], { alpha: 2, beta: -1, y: [1, 2] })).toEqual([401, 58]);
    expect(await run(SMALL, [1, 10, 100], { y: nans(2) })).toEqual([201, 30]);
    expect(await run(SMALL, nans(3), { alpha: 0, beta: 3, y: [1, 2] })).toEqual([3, 6]);
  });

  test.skipIf(backend === 'webgpu')('takes complex factors', async () => {
    const complex = dense({ rows: 1, cols: 1, values: [1, 2], dtype: 'c64' });
    expect(await run(complex, [3, 0], { alpha: [0, 1], beta: [2, 0], y: [1, 1] })).toEqual([-4, 5]);
  });

  test('multiplies all columns of a dense matrix, in either order', async () => {
    const byRow = dense({ dtype, rows: 3, cols: 2, ld: 3, values: [1, 2, 0, 10, 20, 0, 100, 200] });
    const byColumn = dense({ dtype, rows: 3, cols: 2, order: 'column', values: [1, 10, 100, 2, 20, 200] });
    const y = dense({ dtype, rows: 2, cols: 2, values: [1, 2, 3, 4] });
    const expected = dense({ dtype, rows: 2, cols: 2, order: 'column', values: [202, 33, 404, 64] });
    for (const x of [byRow, byColumn]) expect(await multiply(SMALL, x, { backend, beta: 1, y })).toEqual(expected);
  });

  test('takes matrices without rows or columns', async () => {
    const empty = { dtype, blockSize: 2, direction: 'row', colIdx: [], values: [] } as const;
    expect(await run(bsr({ ...empty, blockRows: 0, blockCols: 1, rowPtr: [0] }), [1, 2], { mask: [] })).toEqual([]);
    expect(
      await run(bsr({ ...empty, blockRows: 1, blockCols: 0, rowPtr: [0, 0] }), [], { beta: 2, y: [1, 2] }),
    ).toEqual([2, 4]);
    expect(await run(dense({ dtype, rows: 2, cols: 0, values: [] }), [])).toEqual([0, 0]);
  });

  test('refuses bad vectors and factors', async () => {
    await expectError(() => run(SMALL, [1, 2]), 'invalid-size', /^x /);
    await expectError(() => run(SMALL, [1, 2, 3], { y: [1] }), 'invalid-size', /^y /);
    await expectError(() => run(SMALL, undefined as never), 'missing-argument', /^x /);
    await expectError(() => run(SMALL, [1, 2, 3], { beta: 1 }), 'missing-argument', /^y/);
    await expectError(
      () => run(SMALL, zeros(dtype === 'f64' ? 'f32' : 'f64', 3) as never),
      'invalid-value',
      /Float\d\dArray/,
    );
    await expectError(() => run(SMALL, [1, 2, 3], { alpha: [1, 1] }), 'invalid-value', /^alpha /);
    await expectError(() => run(SMALL, [1, 2], { transpose: true }), 'invalid-value', /^transpose /);
    await expectError(() => run(SMALL, [1, 2, 3], { mask: [0] }), 'invalid-value', /BSR/);
  });

  test('refuses a matrix that was spoiled after it was built', async () => {
    await expectError(() => run({ ...SMALL, colIdx: Int32Array.of(0, 3, 1) }, [1, 2, 3]), 'invalid-value', /^colIdx/);
    await expectError(() => run({ ...SMALL, values: zeros(dtype, 2) }, [1, 2, 3]), 'invalid-size', /^values/);
  });

  describe.each([0, 1] as const)('with blocks indexed from %i', (indexBase) => {
    const { input, based } = blocks(indexBase);
    const A = bsr({ ...input, dtype });

    test('reads blocks in either direction', async () => {
      expect(await run(A, X)).toEqual([2165, 4387, 1900, 3200]);
      expect(await run(bsr({ ...blocks(indexBase, 'column').input, dtype }), X)).toEqual([3175, 4286, 2900, 3100]);
    });

    test('computes the rows of the mask only, and applies β to no others', async () => {
      const options = { beta: 2, y: [-0, Number.NaN, 1, 2] };
      expect(await run(A, X, { ...options, mask: based(1) })).toEqual([-0, Number.NaN, 1902, 3204]);
      expect(await run(A, X, { ...options, mask: [] })).toEqual(options.y);
      expect(await run(A, X, { mask: based(1, 0) })).toEqual(await run(A, X));
    });

    test('uses the blocks of each range only, in the order given', async () => {
      expect(await run(A, X, { rowStart: based(1, 3) })).toEqual([65, 87, 0, 0]);
      expect(await run(A, X, { rowEnd: based(1, 3) })).toEqual([2100, 4300, 1900, 3200]);
      expect(await run(A, X, { mask: based(1), rowStart: based(0, 1), rowEnd: based(0, 2) })).toEqual([0, 0, 65, 87]);
    });

    test('refuses a bad mask or range', async () => {
      const refuse = (options: object, ...error: [Parameters<typeof expectError>[1], RegExp]) =>
        expectError(() => run(A, X, options), ...error);
      for (const mask of [based(2), based(-1), based(1, 1), [0.5]]) await refuse({ mask }, 'invalid-value', /^mask\[/);
      await refuse({ rowStart: based(0) }, 'invalid-size', /^rowStart /);
      await refuse({ rowEnd: based(2, 3, 3) }, 'invalid-size', /^rowEnd /);
      await refuse({ rowStart: based(-1, 2) }, 'invalid-value', /^rowStart\[0\]/);
      await refuse({ rowEnd: based(2, 4) }, 'invalid-value', /^rowEnd\[1\]/);
      await refuse({ rowStart: based(2, 2), rowEnd: based(1, 3) }, 'invalid-value', /before/);
      await refuse({ mask: based(0), transpose: 'transpose' }, 'not-implemented', /transposed/);
    });
  });
});

test.each([
  ['blockSize', 0, 'invalid-size'],
  ['blockRows', -1, 'invalid-size'],
  ['blockCols', -1, 'invalid-size'],
  ['rowPtr', [0, 3], 'invalid-size'],
  ['colIdx', [1, 0], 'invalid-size'],
  ['values', [1, 2, 3], 'invalid-size'],
  ['rowPtr', undefined, 'missing-argument'],
  ['colIdx', undefined, 'missing-argument'],
  ['values', undefined, 'missing-argument'],
  ['direction', 'diagonal', 'invalid-value'],
  ['indexBase', 2, 'invalid-value'],
  ['colIdx', [1, 0, 2], 'invalid-value'],
] as const)('a BSR matrix whose %s is %j is refused as %s', (name, value, code) =>
  expectError(() => bsr({ ...blocks(0).input, [name]: value }), code, new RegExp(name)),
);

test.each([
  [[0, 3, 2, 4], /rowPtr falls from 3 to 2 at index 2/],
  [[0, 2 ** 31 - 1, 2, 4], /rowPtr falls from 2147483647 to 2 at index 2/],
  [[0, -(2 ** 31), 2, 4], /rowPtr falls from 0 to -2147483648 at index 1/],
  [[0, 1, 2, 5], /colIdx has length 4, but 5 is needed/],
])('a product from host arrays refuses the pointers %j', async (pointers, message) => {
  const A = csr({ rows: 3, cols: 4, rowPtr: [0, 1, 2, 4], colIdx: [0, 1, 2, 3], values: [1, 2, 3, 4] });
  const bad = { ...A, rowPtr: Int32Array.from(pointers) };
  await expect(multiply(bad, [1, 1, 1, 1])).rejects.toThrow(message);
  await expect(multiply(bad, [1, 1, 1, 1], { alpha: 0 })).rejects.toThrow(message);
  await expect(multiply(bad, [1, 1, 1], { transpose: 'transpose' })).rejects.toThrow(message);
});
