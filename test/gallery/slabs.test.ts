import { expect, test } from 'vitest';
import { assemble } from '../../dist/distributed/assemble.js';
import { FAMILY_NAMES, gallery, gallerySlab } from '../../dist/gallery/index.js';
import { shareOf } from '../../dist/matrix/rows.js';

const SIZES = { mesh2d: 35, elasticity3d: 3, dense: '9x4', wheel: 30, powerlaw: 90 };

test.each(FAMILY_NAMES)('the shares of %s have the bits of the whole', (family) => {
  for (const name of [`${family}:${SIZES[family] ?? 5}`, `${family}:${family === 'dense' ? '1x1' : 1}`]) {
    for (const count of [2, 7, 13]) {
      const options = { dtype: count === 7 ? 'c64' : 'f64', seed: count } as const;
      const A = gallery(name, options);
      const slabs = Array.from({ length: count }, (_, k) =>
        gallerySlab(name, options, (rows) => shareOf(rows, k, count)),
      );
      const lengths = ({ rowPtr }) => [...rowPtr.subarray(1)].map((end, i) => end - rowPtr[i]);
      expect(slabs.flatMap((slab) => lengths(slab.A))).toEqual(lengths(A));
      expect(slabs.flatMap((slab) => [...slab.A.colIdx].map((j) => j + slab.start))).toEqual([...A.colIdx]);
      expect(slabs.flatMap((slab) => [...slab.A.values])).toEqual([...A.values]);
    }
  }
});

test('shares are nearly equal, and start at whole units', () => {
  expect([0, 1, 2, 3].map((k) => shareOf(17, k, 4, 3).end)).toEqual([6, 12, 15, 17]);
  expect([0, 1, 2].map((k) => shareOf(1, k, 3).end)).toEqual([1, 1, 1]);
});

test('rows beyond 2³² are generated, and split at their true columns', async () => {
  const [n, start] = [2000, 7_000_000_000 + 2000 * 5 + 7];
  const slab = gallerySlab(`laplacian3d:${n}`, {}, () => ({ start, end: start + 2 }));
  // The middle rank of three. The other two would hold too much for a test.
  const gathered = [
    [start, 2, n ** 3 - start - 2],
    [2 ** 35, 14, 2 ** 33],
  ];
  const team = { wire: { rank: 1 }, checkSame: async () => {}, gather: async () => gathered.shift() };
  const A = await assemble(team, { ...slab.A, origin: slab.start });
  expect(A).toMatchObject({ rows: 8e9, start, end: start + 2, nnz: 2 ** 35 + 2 ** 33 + 14 });
  expect([...A.parts.block.values]).toEqual([6, -1, -1, 6]);
  const offsets = [-n * n, 1 - n * n, -n, 1 - n, -1, 2, n, n + 1, n * n, n * n + 1];
  expect([...A.parts.ghosts]).toEqual(offsets.map((offset) => start + offset));
});
