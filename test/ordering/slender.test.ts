/** The order of a slender body's separators. */
import { expect, test } from 'vitest';
import { countFactors } from '../../dist/direct/analysis/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { loadOrdering } from '../../dist/ordering/index.js';
import { sweepSlender } from '../../dist/ordering/slender.js';
import { link, matrixOf, range } from '../eigen/support.js';

/** A box of nodes, each linked to its six neighbours. */
function box(length: number, side: number) {
  const n = length * side ** 2;
  const links = range(n).flatMap((i) => [
    ...((i + 1) % side > 0 ? link(i, i + 1) : []),
    ...((i % side ** 2) + side < side ** 2 ? link(i, i + side) : []),
    ...(i + side ** 2 < n ? link(i, i + side ** 2) : []),
  ]);
  return matrixOf(n, links);
}

async function countsOf(A: ReturnType<typeof box>) {
  const [module, options] = [await loadOrdering(), { kind: 'cholesky', ordering: 'nested-dissection' } as const];
  return [undefined, sweepSlender].map((improveDissection) =>
    atOnce(countFactors(module, A, { ...options, improveDissection })),
  );
}

test('a bar takes fewer operations from its ends inwards', async () => {
  const A = box(200, 12);
  const [nested, swept] = await countsOf(A);
  expect(swept.flops).toBeLessThan(nested.flops);
  expect([...swept.rowOrder].sort((i, j) => i - j)).toEqual(range(A.rows));
});

test('a cube keeps its order', async () => {
  const [nested, swept] = await countsOf(box(10, 10));
  expect(swept.rowOrder).toEqual(nested.rowOrder);
});
