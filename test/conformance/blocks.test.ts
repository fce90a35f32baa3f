/** The dense products with blocks of vectors: a back end's own, or those that the commands on a basis give. */
import { expect, onTestFinished, test } from 'vitest';
import { Context } from '../../dist/backends/cuda/context.js';
import { type BlockOperations, panelWidth } from '../../dist/device/blocks.js';
import { Workspace } from '../../dist/device/workspace.js';
import { blocksByBasis } from '../../dist/eigen/basis-blocks.js';
import { randomValues } from '../../dist/gallery/random.js';
import { gallery } from '../../dist/index.js';
import { epsilonOf, partsOf, type Values } from '../../dist/matrix/dtype.js';
import { UNWATCHED } from '../../dist/runtime/context.js';
import { STAND_IN } from '../support/targets.js';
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

/** Rows of each length that has a kernel, and panels of each width. */
const PANELS = [
  ...range(8, (k) => ['mesh2d:6', 2 * k + 1 + (k % 2)] as const),
  ['grid2d:3', 1],
  ['diffusion2d:23', 3],
  ['elasticity3d:3', 11],
  ['wheel:700', 2],
] as const;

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

  async function checkProducts(rows: number, xCount: number, yCount: number): Promise<void> {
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
  }

  test.each(SHAPES)('of %i rows, %i by %i vectors', checkProducts);

  if (rig.target === 'cuda' && rig.dtype === 'f64' && STAND_IN) {
    test.each([SHAPES[0], [131, 53, 35], [1031, 5, 3]])(
      'on tensor cores: %i rows, %i by %i vectors',
      async (...shape) => {
        const { attributes } = await Context.of(0);
        const { major } = attributes;
        onTestFinished(() => void Object.assign(attributes, { major }));
        attributes.major = 9;
        await checkProducts(shape[0], shape[1], shape[2]);
      },
    );
  }

  if (rig.target === 'cuda') {
    test('random vectors have the bits of the host', async () => {
      const x = rig.poisoned(300);
      (await rig.backend.blockOperations?.(UNWATCHED))?.random?.(x, 7, 1009);
      expect(await rig.read(x)).toEqual(randomValues(rig.dtype, 300, 7, 1009));
    });
  }

  if (rig.target === 'webgpu' || parts === 2) return;
  test.each(PANELS)('%s times a panel of %i vectors', async (name, count) => {
    const panels = (await rig.backend.blockOperations?.(UNWATCHED))?.panels as NonNullable<BlockOperations['panels']>;
    const A = gallery(name, { dtype: rig.dtype });
    const [{ rows, rowPtr, colIdx, values }, matrix] = [A, await rig.upload(A)];
    expect(panels.canMultiply(matrix)).toBe(true);
    const [xs, bs] = range(2, () => range(count, () => rig.randomValues(rows)));
    const [x, from, y] = range(3, () => rig.poisoned(rows * panelWidth(rig.dtype, count)));
    const [weights, Y] = [rig.randomValues(rows), range(count, () => rig.poisoned(rows))];
    await panels.gather(
      x,
      xs.map((one) => rig.vector(one)),
    );
    await panels.gather(
      from,
      bs.map((one) => rig.vector(one)),
    );
    // y = x + w∘(2Ax + 3b), by way of each operand's absence.
    await panels.multiply({ rows, alpha: 0, beta: 1, from, weight: 3, y }, count);
    await panels.multiply(
      { rows, matrix, alpha: 2, x, beta: 1, from: y, weight: rig.vector(weights), plus: x, y },
      count,
    );
    await panels.scatter(Y, y);
    let worst = 0;
    for (const [j, span] of Y.entries()) {
      const found = await rig.read(span);
      for (let i = 0; i < rows; i++) {
        const terms = range(rowPtr[i + 1] - rowPtr[i], (k) => [
          2 * weights[i] * values[rowPtr[i] + k],
          0,
          xs[j][colIdx[rowPtr[i] + k]],
          0,
        ]);
        worst = Math.max(worst, error(found, i, [...terms, [3 * weights[i], 0, bs[j][i], 0], [1, 0, xs[j][i], 0]]));
      }
    }
    expect(worst).toBeLessThanOrEqual(1);
  });
});
