import fc from 'fast-check';
import { test } from 'vitest';
import { forAll } from '../support/random.js';
import { anyCoefficient, coefficientOf, wantsLarge } from './inputs.js';
import { randomDense } from './matrices.js';
import { checkEverything, checkMainProducts, productOf } from './product-checks.js';
import { describeCommands } from './rig.js';

const ORDERS = ['row', 'column'] as const;

/** Rows, columns, and the padding of each line. */
const SHAPES = [
  [0, 0, 0],
  [0, 4, 1],
  [4, 0, 1],
  [1, 1, 0],
  [3, 3, 2],
  [33, 31, 0],
  [128, 128, 0],
  [129, 129, 3],
  [257, 130, 1],
  [1, 5001, 0],
  [5001, 1, 2],
  [3, 9001, 0],
  [9001, 3, 0],
  [1025, 17, 4],
  [16, 2052, 4],
];
const LARGE_SHAPES = [
  [1500, 1501, 0],
  [300_001, 5, 0],
  [6, 300_004, 0],
];

describeCommands('dense products', (rig) => {
  for (const order of ORDERS) {
    test.each(SHAPES)(`give the reference for %i × %i by ${order}, padded by %i`, async (rows, cols, padding) => {
      await checkEverything(rig, randomDense(rig.dtype, rows, cols, order, padding));
    });

    test.runIf(wantsLarge(rig)).each(LARGE_SHAPES)(`fill a real GPU at %i × %i by ${order}`, async (rows, cols) => {
      await checkMainProducts(rig, await rig.upload(randomDense(rig.dtype, rows, cols, order)));
    });
  }

  test('agree with the reference for any shape, padding and coefficients', async () => {
    const options = fc.record({
      transpose: fc.constantFrom(undefined, 'transpose' as const, 'conjugate' as const),
      columns: fc.constantFrom(1, 1, 2, 5),
    });
    const shape = fc.tuple(fc.nat(300), fc.nat(300), fc.constantFrom(...ORDERS), fc.nat(5));
    await forAll(25, fc.tuple(shape, options, anyCoefficient, anyCoefficient), async ([size, given, a, b]) => {
      const matrix = await rig.upload(randomDense(rig.dtype, ...size));
      await rig.check(productOf(rig, matrix, { ...given, alpha: coefficientOf(rig, a), beta: coefficientOf(rig, b) }));
    });
  });
});
