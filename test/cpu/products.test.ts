import { expect, test } from 'vitest';
import { gallery, openDevice } from '../../dist/index.js';
import { randomBsr, randomDense } from '../conformance/matrices.js';
import { checkMainProducts, productOf, scaled } from '../conformance/product-checks.js';
import { product } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { randomVector } from '../support/random.js';
import { openRig, SCATTERED } from './support.js';

describeOnly('cpu', 'a product on the CPU', () => {
  test('agrees with the reference for more columns than one pass takes', async () => {
    using rig = await openRig('f64', 1);
    for (const A of [gallery('wheel:5000'), randomDense('f64', 150, 600, 'column')]) {
      await rig.check(productOf(rig, await rig.upload(A), { columns: 35, beta: 0.5, y: rig.random(35 * A.rows) }));
    }
  });

  test.each(['f32', 'f64'] as const)(
    'agrees with the reference in %s for rows scattered over a long x',
    async (dtype) => {
      using rig = await openRig(dtype, 2);
      const matrix = await rig.upload(SCATTERED(dtype));
      expect(matrix.layout).toBe('column-sorted');
      await rig.check(productOf(rig, matrix));
      await rig.check(productOf(rig, matrix, scaled(rig)));
    },
  );

  test.each(['f32', 'f64'] as const)(
    'of a grid in %s takes a NaN only to the rows that have its column',
    async (dtype) => {
      using device = await openDevice('cpu');
      for (const name of ['laplacian2d:40', 'diffusion2d:37', 'laplacian3d:19', 'diffusion3d:16']) {
        const A = gallery(name, { dtype });
        const x = randomVector(dtype, A.cols, 1).map((value, j) => (j % 53 === 0 ? Number.NaN : value));
        const result = device.vector(A.rows, dtype);
        (await device.matrix(A)).apply(device.vector(x), result);
        const [y, expected] = [await result.read(), product(A, x)];
        const isWrong = (value, i) => (Number.isNaN(value) ? !Number.isNaN(y[i]) : !(Math.abs(y[i] - value) < 1e-3));
        expect(expected.findIndex(isWrong), name).toBe(-1);
      }
    },
  );

  test('agrees with the reference for blocks that are summed in several slabs', async () => {
    using rig = await openRig('f32', 1);
    const A = randomBsr('f32', { blockRows: 1, blockCols: 1, blockSize: 1, direction: 'row', indexBase: 0 });
    const [blockSize, rowPtr, colIdx] = [2051, Int32Array.of(0, 1), Int32Array.of(0)];
    const values = rig.randomValues(blockSize ** 2);
    await checkMainProducts(
      rig,
      await rig.upload({ ...A, rows: blockSize, cols: blockSize, blockSize, rowPtr, colIdx, values }),
    );
  });
});
