/** The dense products with blocks of vectors: a back end's own, or those that the commands on a basis give. */
import { expect, test } from 'vitest';
import type { BlockOperations } from '../../dist/device/blocks.js';
import { Workspace } from '../../dist/device/workspace.js';
import { blocksByBasis } from '../../dist/eigen/basis-blocks.js';
import { epsilonOf, partsOf, type Values } from '../../dist/matrix/dtype.js';
import { UNWATCHED } from '../../dist/runtime/context.js';
import { range } from './matrices.js';
import { describeCommands } from './rig.js';

/** Rows, vectors of X and vectors of Y: on both sides of a step, a tile, a group and a pass. */
const SHAPES = [
  [1, 1, 1],
  [7, 3, 2],
  [33, 4, 5],
  [513, 9, 17],
  [1031, 17, 3],
  [21, 5, 67],
  [20_011, 2, 1],
];

describeCommands('products with blocks of vectors', (rig) => {
  const parts = partsOf(rig.dtype);

  /** How far a value is from Σ (a + bi)(c + di), over what rounding may leave. */
  function error(found: ArrayLike<number>, at: number, terms: number[][]): number {
    const re = terms.reduce((sum, [a, b, c, d]) => sum + a * c - b * d, 0);
    const im = terms.reduce((sum, [a, b, c, d]) => sum + a * d + b * c, 0);
    const size = terms.reduce((sum, [a, b, c, d]) => sum + Math.hypot(a, b) * Math.hypot(c, d), 0);
    const gap = Math.hypot(found[parts * at] - re, parts === 2 ? found[2 * at + 1] - im : 0);
    return gap / ((6 + Math.sqrt(terms.length)) * epsilonOf(rig.dtype) * size);
  }
  const entryOf = (values: Values, i: number, sign = 1) => [
    values[parts * i],
    parts === 2 ? sign * values[2 * i + 1] : 0,
  ];

  test.each(SHAPES)('of %i rows, %i by %i vectors', async (rows, xCount, yCount) => {
    const workspace = new Workspace(rig.backend, rig.dtype, rows);
    const operations: BlockOperations = (await rig.backend.blockOperations?.(UNWATCHED)) ?? blocksByBasis(workspace);
    const [xs, C] = [range(xCount, () => rig.randomValues(rows)), Float64Array.from(rig.randomValues(xCount * yCount))];
    const [X, Y] = [xs.map((x) => rig.vector(x)), range(yCount, () => rig.poisoned(rows))];
    await operations.combine(Y, X, C);
    const products = await operations.innerProducts(X, Y);
    let worst = 0;
    for (const [k, { block }] of Y.entries()) {
      const whole = new (xs[0].constructor as Float64ArrayConstructor)(block.bytes / xs[0].BYTES_PER_ELEMENT);
      await rig.backend.read(block, 0, whole);
      expect(whole.subarray(parts * rows).every(Number.isNaN), 'the margin is untouched').toBe(true);
      for (let i = 0; i < rows; i++) {
        worst = Math.max(
          worst,
          error(
            whole,
            i,
            xs.map((x, j) => [...entryOf(x, i), ...entryOf(C, j + k * xCount)]),
          ),
        );
      }
      for (const [j, x] of xs.entries()) {
        worst = Math.max(
          worst,
          error(
            products,
            j + k * xCount,
            range(rows, (i) => [...entryOf(x, i, -1), ...entryOf(whole, i)]),
          ),
        );
      }
    }
    expect(worst).toBeLessThanOrEqual(1);
    expect(await operations.innerProducts(X, Y)).toEqual(products);
    workspace.dispose();
  });
});
