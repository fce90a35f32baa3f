/** The order of a slender body's separators. */
import { expect, test } from 'vitest';
import { countFactors } from '../../dist/direct/analysis/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { loadOrdering } from '../../dist/ordering/index.js';
import { sweepSlender } from '../../dist/ordering/slender.js';
import { link, matrixOf, range } from '../eigen/support.js';

/** A box of nodes, each linked to its 26 neighbours. */
function box(length: number, side: number) {
  const placeOf = (i: number) => [i % side, Math.floor(i / side) % side, Math.floor(i / side ** 2)];
  const n = length * side ** 2;
  const offsets = range(13).map((k) => [((k + 14) % 3) - 1, (Math.floor((k + 14) / 3) % 3) - 1, Math.floor((k + 14) / 9) - 1]);
  const links = range(n).flatMap((i) =>
    offsets.flatMap((offset) => {
      const [x, y, z] = placeOf(i).map((place, axis) => place + offset[axis]);
      const isInside = Math.min(x, y) >= 0 && Math.max(x, y) < side && z < length;
      return isInside ? link(i, x + side * (y + side * z)) : [];
    }),
  );
  return matrixOf(n, links);
}

async function countsOf(A: ReturnType<typeof box>) {
  const [module, options] = [await loadOrdering(), { kind: 'cholesky', ordering: 'nested-dissection' } as const];
  return [undefined, sweepSlender].map((improveDissection) =>
    atOnce(countFactors(module, A, { ...options, improveDissection })),
  );
}

test('a bar takes fewer operations from its ends inwards', async () => {
  const A = box(100, 6);
  const [nested, swept] = await countsOf(A);
  expect(swept.flops).toBeLessThan(0.9 * nested.flops);
  expect([...swept.rowOrder].sort((i, j) => i - j)).toEqual(range(A.rows));
});

test('a cube keeps its order', async () => {
  const [nested, swept] = await countsOf(box(10, 10));
  expect(swept.rowOrder).toEqual(nested.rowOrder);
});
