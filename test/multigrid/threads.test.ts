/** The set-up on the host's threads. */
import { expect, test } from 'vitest';
import { type CsrMatrix, gallery, solve } from '../../dist/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { BINARY } from '../../dist/multigrid/host/binary.js';
import { multiply } from '../../dist/multigrid/host/multiply.js';
import { type Kernels, ScratchPool } from '../../dist/multigrid/host/scratch.js';
import { lazyModule } from '../../dist/runtime/modules.js';
import { platform } from '../../dist/runtime/node-platform.js';
import { pattern, range } from '../conformance/matrices.js';
import { essence } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { graph, socialEdges } from './problems.js';

Object.assign(platform, { cores: 8 });
const MODULE = await lazyModule<Kernels>(async () => ({ BINARY }))();

/** The arrays of A·B as bytes, in a memory of which all but `spare` bytes may be taken first. */
function productOn(threads: number, [A, B]: CsrMatrix[], limit = 2 ** 30, spare?: number) {
  const scratch = new ScratchPool(MODULE, 0, threads);
  try {
    if (spare) scratch.reals((2 ** 32 - spare) / 8);
    const [a, b] = [A, B].map((M) => {
      const copy = scratch.allocateMatrix(M.rows, M.cols, M.colIdx.length);
      for (const name of ['rowPtr', 'colIdx', 'values'] as const) copy[name].view().set(M[name]);
      return copy;
    });
    const C = atOnce(multiply(scratch, a, b, limit, true));
    return (
      C && Buffer.concat([C.rowPtr, C.colIdx, C.values].map((array) => new Uint8Array(array.view().slice().buffer)))
    );
  } finally {
    scratch.dispose();
  }
}

const randomRows = (rows: number, cols: number, length: (row: number) => number) =>
  pattern(rows, cols, (row, random) => range(length(row), () => random(cols)))('f64');

describeOnly('cpu', "multigrid's set-up on several threads", () => {
  test.each([
    ['short rows', () => [randomRows(60_000, 9000, (i) => i % 7), randomRows(9000, 7000, (i) => i % 9)]],
    ['mostly empty rows', () => [randomRows(300_000, 50, (i) => Number(i % 999 === 0)), randomRows(50, 90, () => 9)]],
    [
      'a few rows that are too long for a buffer',
      () => [
        pattern(90_000, 90_000, (i) => [i % 30_000 === 29_000 ? 0 : 1 + (i % 80_000)])('f64'),
        pattern(90_000, 300_000, (i) => (i === 0 ? range(300_000) : [i, 2 * i]))('f64'),
      ],
    ],
  ])('multiplies %s with the bits of one thread, and up to the same limit', (_, make) => {
    const factors = make();
    const expected = productOn(1, factors) as Buffer;
    const entries = (expected.length - 4 * (factors[0].rows + 1)) / 12;
    for (const threads of [2, 5]) {
      expect(productOn(threads, factors, entries)?.equals(expected)).toBe(true);
      expect(productOn(threads, factors, entries - 1)).toBeUndefined();
    }
  });

  test('makes a product that fits in memory only on one thread', () => {
    const A = gallery('diffusion2d:200');
    expect(productOn(8, [A, A], 2 ** 30, 2 ** 25)?.equals(productOn(1, [A, A]) as Buffer)).toBe(true);
  });

  test.each([
    ['a mesh', () => gallery('mesh2d:250'), 1],
    ['a solid', () => gallery('elasticity3d:13'), 3],
    ['a graph with hubs', () => graph(30_000, socialEdges(30_000)), 1],
  ])('gives the bits of one thread on %s', async (_, make, blockSize) => {
    const A = make();
    const b = Float64Array.from({ length: A.rows }, (_, i) => Math.sin(i));
    const options = {
      backend: 'cpu',
      method: 'cg',
      preconditioner: { type: 'amg', blockSize },
      maxIterations: 3,
    } as const;
    const expected = essence(await solve(A, b, { ...options, threads: 1 }));
    for (const threads of [2, 5]) expect(essence(await solve(A, b, { ...options, threads }))).toEqual(expected);
  });
});
