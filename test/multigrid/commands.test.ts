/** The forms of a product that only a cycle uses, against the reference. */
import { test, vi } from 'vitest';
import type { Resident } from '../../dist/device/storage.js';
import type { Matrix } from '../../dist/matrix/types.js';
import { CSR_RECIPES, LARGE_CSR_RECIPES, randomBsr, randomDense } from '../conformance/matrices.js';
import { productOf, scaled } from '../conformance/product-checks.js';
import { describeCommands, type Rig } from '../conformance/rig.js';

/** The rig uploads with no options, so they are slipped in beneath it. */
function uploadForProducts(rig: Rig, A: Matrix): Promise<Resident> {
  const upload = rig.backend.upload.bind(rig.backend);
  vi.spyOn(rig.backend, 'upload').mockImplementationOnce((copy) => upload(copy, { productsOnly: true }));
  return rig.upload(A).finally(() => vi.restoreAllMocks());
}

async function checkCycleProducts(rig: Rig, matrix: Resident): Promise<void> {
  const [from, y] = [rig.random(matrix.rows), () => rig.poisoned(matrix.rows)];
  await rig.check(productOf(rig, matrix));
  await rig.check(productOf(rig, matrix, scaled(rig)));
  await rig.check(productOf(rig, matrix, { ...scaled(rig), from, y: y() }));
  if (matrix.rows !== matrix.cols) return;
  await rig.check(productOf(rig, matrix, { ...scaled(rig), from, y: y(), smoothing: -0.375 }));
  const smoothing = rig.random(matrix.rows);
  await rig.check(productOf(rig, matrix, { ...scaled(rig), from, y: y(), smoothing, dot: rig.slot(), dotWith: from }));
}

describeCommands(
  'the products of a cycle',
  (rig) => {
    const scattered = rig.target === 'cpu' && { 'a large power law': LARGE_CSR_RECIPES['a large power law'] };
    const recipes = { ...CSR_RECIPES, ...scattered };
    test.each(Object.keys(recipes))('agree with the reference for %s, whole or for products only', async (name) => {
      const A = recipes[name](rig.dtype);
      await checkCycleProducts(rig, await rig.upload(A));
      await checkCycleProducts(rig, await uploadForProducts(rig, A));
    });

    test('agree with the reference for blocks and for dense matrices', async () => {
      for (const blockSize of [1, 3, 4, 7]) {
        await checkCycleProducts(
          rig,
          await rig.upload(randomBsr(rig.dtype, { blockRows: 90, blockCols: 90, blockSize })),
        );
      }
      for (const order of ['row', 'column'] as const) {
        for (const n of [5, 700]) await checkCycleProducts(rig, await rig.upload(randomDense(rig.dtype, n, n, order)));
      }
    });
  },
  ['f32', 'f64'],
);
