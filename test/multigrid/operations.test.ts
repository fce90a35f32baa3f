/** The sparse primitives of every back end, against plain code. */

import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { SparseOperations, WorkMatrix } from '../../dist/device/sparse.js';
import { type CsrMatrix, type Device, gallery, transpose } from '../../dist/index.js';
import { hostOperations } from '../../dist/multigrid/host/operations.js';
import { UNWATCHED as alive } from '../../dist/runtime/context.js';
import { pattern, range } from '../conformance/matrices.js';
import { distance, norm, product } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { forAll, randomVector } from '../support/random.js';
import { type Edge, graph, gridEdges, socialEdges } from './problems.js';

async function operationsOf({ connection: { backend } }: Device) {
  const operations: SparseOperations = await (backend.sparseOperations?.('f64', alive) ??
    hostOperations(backend, 'f64', alive));
  const span = (length: number) => ({ block: backend.allocate(8 * length), dtype: 'f64', length }) as const;
  return {
    operations,
    open: async (A: CsrMatrix) => operations.fromResident(await backend.upload(A)),
    /** A·x. It uses A up. */
    async times(A: WorkMatrix, values: ArrayLike<number>): Promise<Float64Array> {
      const [x, y, result] = [span(A.cols), span(A.rows), new Float64Array(A.rows)];
      backend.write(x.block, 0, Float64Array.from(values));
      backend.submit([{ kind: 'product', matrix: await operations.toResident(A), x, y, alpha: 1, beta: 0 }]);
      await backend.read(y.block, 0, result);
      return result;
    },
    async aggregates(A: CsrMatrix): Promise<Int32Array> {
      const opened = await operations.fromResident(await backend.upload(A));
      const measures = await operations.measureRows(opened, 0);
      const { of } = await operations.aggregate(opened, measures, await operations.strongLinks(opened, measures, 0.25));
      const [block, result] = [backend.allocate(4 * A.rows), new Int32Array(A.rows)];
      operations.copyToDevice(of, block);
      await backend.read(block, 0, result);
      return result;
    },
  };
}

function entriesOfProduct(A: CsrMatrix, B: CsrMatrix): number {
  const row = (M: CsrMatrix, i: number) => [...M.colIdx.subarray(M.rowPtr[i], M.rowPtr[i + 1])];
  return range(A.rows).reduce((sum, i) => sum + new Set(row(A, i).flatMap((j) => row(B, j))).size, 0);
}

function expectClose(found: ArrayLike<number>, expected: ArrayLike<number>, tolerance = 1e-13): void {
  expect(distance(found, expected)).toBeLessThanOrEqual(tolerance * norm(expected));
}

const lengths = fc.array(fc.oneof(fc.nat(4), fc.nat(40), fc.nat(700)), { minLength: 1, maxLength: 9 });
const side = fc.integer({ min: 1, max: 400 });
const withLengths = (rows: number, cols: number, given: number[]) =>
  pattern(rows, cols, (i, random) => range(given[i % given.length], () => random(cols)))('f64');

for (const backend of ['cpu', 'cuda'] as const) {
  describeOnly(backend, `the sparse primitives for ${backend}`, () => {
    const device = deviceForEachTest(backend);

    test('multiply rows of any lengths, and refuse a product past its limit', async () => {
      const { operations, open, times } = await operationsOf(device());
      await forAll(12, fc.tuple(fc.nat(40), side, side, lengths, lengths), async ([rows, inner, cols, left, right]) => {
        const [A, B] = [
          withLengths(rows, inner, left),
          withLengths(
            inner,
            cols,
            right.map((n) => n % 50),
          ),
        ];
        const [a, b, entries] = [await open(A), await open(B), entriesOfProduct(A, B)];
        if (entries > 0) expect(await operations.multiply(a, b, entries - 1)).toBeUndefined();
        const C = (await operations.multiply(a, b, 2 ** 30)) as WorkMatrix;
        expect(C).toMatchObject({ rows, cols, entries });
        const x = randomVector('f64', cols, 1);
        expectClose(await times(C, x), product(A, product(B, x)));
      });
    });

    test('multiply where rows of either factor have thousands of entries', async () => {
      const { operations, open, times } = await operationsOf(device());
      const pairs = [
        [withLengths(40, 9000, [3, 0, 5, 8000, 2]), withLengths(9000, 7000, [1, 2, 0])],
        [withLengths(1300, 4000, [...range(400, (i) => i % 5), 3500, 100]), withLengths(4000, 5000, [1, 2, 0])],
        [
          withLengths(1100, 600, [...range(500, (i) => i % 3), 500]),
          withLengths(600, 900, [...range(290, () => 1), 600]),
        ],
        [withLengths(30, 50, [0, 1, 9, 40]), withLengths(50, 20_000, [2, 0, 3, 1, 1, 1, 6000])],
      ];
      for (const [A, B] of pairs) {
        const [a, b, entries] = [await open(A), await open(B), entriesOfProduct(A, B)];
        for (const limit of [10, entries - 1]) expect(await operations.multiply(a, b, limit)).toBeUndefined();
        const C = (await operations.multiply(a, b, entries)) as WorkMatrix;
        expect(C.entries).toBe(entries);
        const x = randomVector('f64', B.cols, 1);
        expectClose(await times(C, x), product(A, product(B, x)));
      }
    });

    test('transpose into sorted rows, which a product can merge', async () => {
      const { operations, open, times } = await operationsOf(device());
      const hub = pattern(2600, 30, (i) => [0, 1 + (i % 29)])('f64');
      for (const A of [hub, withLengths(300, 170, [0, 3, 40]), withLengths(5, 900, [600])]) {
        const mixer = withLengths(7, A.cols, [5]);
        const C = (await operations.multiply(
          await open(mixer),
          await operations.transpose(await open(A)),
          2 ** 30,
        )) as WorkMatrix;
        expect(C.entries).toBe(entriesOfProduct(mixer, transpose(A)));
        const x = randomVector('f64', A.rows, 1);
        expectClose(await times(C, x), product(mixer, product(A, x, 'conjugate')));
      }
    });

    test('invert a definite matrix, and a singular one within its range', async () => {
      const { operations, open, times } = await operationsOf(device());
      for (const A of [gallery('mesh2d:10'), graph(77, [...gridEdges(7), ...gridEdges(5, 49, 0.3)])]) {
        const opened = await open(A);
        const inverse = await operations.invert(opened, 2 ** -46, (await operations.measureRows(opened, 0)).sizes);
        const b = product(A, randomVector('f64', A.rows, 1));
        const x = await times(inverse, b);
        expectClose(product(A, x), b, 1e-12);
        expect(norm(x)).toBeLessThan(100);
      }
    });
  });
}

describeOnly('cuda', 'aggregates on the GPU', () => {
  const [gpu, cpu] = [deviceForEachTest('cuda'), deviceForEachTest('cpu')];
  test('are those that the host finds in one sweep', async () => {
    const hubs = graph(6400, [
      ...gridEdges(80),
      ...range(5000).map((i): Edge => [1000 + i, 7, 1e-3]),
      ...range(2100).map((i): Edge => [3 * i, 6398, 1e4]),
    ]);
    for (const A of [gallery('mesh2d:50'), gallery('diffusion3d:13'), graph(1500, socialEdges(1400)), hubs]) {
      const [found, expected] = await Promise.all(
        [gpu(), cpu()].map(async (on) => (await operationsOf(on)).aggregates(A)),
      );
      expect(found).toEqual(expected);
      expect(Math.max(...expected)).toBeGreaterThan(A.rows / 20);
    }
  });
});
