import { expect, test } from 'vitest';
import { BUFFER_BYTES, BUFFERS_AT } from '../../dist/backends/cpu/abi.js';
import { gallery } from '../../dist/gallery/index.js';
import { DTYPES, isComplex } from '../../dist/matrix/dtype.js';
import { pattern, randomBsr, randomDense, range } from '../conformance/matrices.js';
import { checkMainProducts } from '../conformance/product-checks.js';
import { describeOnly } from '../support/backends.js';
import { type CpuRig, openRig } from './support.js';

const GIB = 2 ** 30;
const MIB = 2 ** 20;
const OUT_OF_MEMORY = expect.objectContaining({ name: 'SparsolveError', code: 'out-of-memory' });

/** Takes all the memory but about `spare` bytes. Pages that are never written cost nothing. */
function exhaust({ backend }: CpuRig, spare: number) {
  return backend.allocate(4 * GIB - 65_536 - BUFFERS_AT - BUFFER_BYTES - backend.memory().reserved - spare - 8192);
}

describeOnly('cpu', 'the memory of the CPU back end', () => {
  test('refuses what does not fit, and goes on working', async () => {
    using rig = await openRig('f64', 1);
    const first = rig.backend.allocate(3 * GIB);
    const before = rig.backend.memory();
    expect(() => rig.backend.allocate(2 * GIB)).toThrow(OUT_OF_MEMORY);
    expect(() => rig.backend.allocate(2 ** 40)).toThrow(/cannot allocate 1048576.0 MiB: 3072.0 MiB are in use/);
    expect(rig.backend.memory()).toEqual(before);
    rig.backend.release(first);
    expect(rig.backend.allocate(2 * GIB).address).toBe(first.address);
    await rig.check({ kind: 'dot', x: rig.random(100), y: rig.random(100), into: rig.slot() });
  });

  test('allocates and frees among 400,000 gaps that are too small, and joins them up again', async () => {
    using rig = await openRig('f64', 1);
    const { backend } = rig;
    // A search through the gaps for each block would take 10¹¹ steps.
    const small = range(800_000).map(() => backend.allocate(16));
    for (let k = 0; k < small.length; k += 2) backend.release(small[k]);
    const large = range(400_000).map(() => backend.allocate(100));
    expect(large[0].address).toBeGreaterThan(small[small.length - 1].address);
    for (let k = 1; k < small.length; k += 2) backend.release(small[k]);
    expect(backend.allocate(800_000 * 48).address).toBe(small[0].address);
  });

  test('keeps nothing of a matrix or a transpose that did not fit', async () => {
    using rig = await openRig('f64', 1);
    const A = gallery('mesh2d:120');
    const matrix = await rig.upload(A);
    const [x, y] = [rig.random(A.rows), rig.poisoned(A.rows)];
    const product = { kind: 'product', matrix, x, y, alpha: 1, beta: 0, transpose: 'transpose' } as const;
    const ballast = exhaust(rig, 1.5 * A.values.byteLength);
    const [{ used }, { bytes }] = [rig.backend.memory(), matrix];
    await expect(rig.backend.upload(A)).rejects.toEqual(OUT_OF_MEMORY);
    expect(() => rig.backend.submit([product])).toThrow(OUT_OF_MEMORY);
    expect([rig.backend.memory().used, matrix.bytes]).toEqual([used, bytes]);
    rig.backend.release(ballast);
    await rig.check(product);
  });

  test('uses a block whose release is waiting behind other work', async () => {
    using rig = await openRig('f64', 1);
    const [count, block] = [rig.slot(0), rig.backend.allocate(3 * GIB)];
    rig.backend.record([{ kind: 'scalars', ops: [{ op: 'increment', into: count, a: count }] }]).run(1e7);
    rig.backend.release(block);
    expect(rig.backend.allocate(3 * GIB).address).toBe(block.address);
    expect(await rig.readSlot(count)).toEqual([1e7, 0]);
  });

  test.each(DTYPES)('serves every kernel in %s at the top of its 4 GiB', async (dtype) => {
    using rig = await openRig(dtype, 1);
    exhaust(rig, 64 * MIB);
    const [x, y, z] = range(3).map(() => rig.random(5003));
    expect(x.block.address).toBeGreaterThan(3.9 * GIB);
    const squares = { plain: rig.slot(), weighted: rig.slot(), weight: z };
    await rig.check({ kind: 'combine', out: y, alpha: rig.held(0.3), x, beta: 1, y, squares });
    await rig.check({ kind: 'advance', x, alpha: 0.5, p: y, beta: 0.25, z, weight: 2 });
    await rig.check({ kind: 'reduce', reduction: 'norm2', x, into: rig.slot() });
    const matrices = [
      pattern(500, 500, (row) => [row - 20, row, row + 1].filter((col) => col >= 0 && col < 500))(dtype),
      pattern(4500, 4500, (row) => (row === 7 ? range(4500) : range(row % 5, (k) => 900 * k + ((row * row) % 900))))(
        dtype,
      ),
      ...[3, 6].map((blockSize) =>
        randomBsr(dtype, { blockRows: 40, blockCols: 40, blockSize, direction: 'row', indexBase: 0 }),
      ),
      randomDense(dtype, 301, 301, 'column'),
    ];
    for (const A of matrices) {
      const matrix = await rig.upload(A);
      await checkMainProducts(rig, matrix);
      const [b, out] = [rig.random(A.rows), rig.poisoned(A.rows)];
      await rig.check({ kind: 'residual', matrix, x: rig.random(A.cols), b, scale: rig.slot(2), out });
      await rig.check({ kind: 'inverseDiagonal', matrix, out });
    }
    if (isComplex(dtype)) return;
    const [field, rhs, scratch] = range(3).map(() => rig.random(1100 * 20));
    const grid = { x: field, rhs, scratch, rows: 1100, cols: 20, ld: 1100 };
    await rig.check({ kind: 'relax', ...grid, omega: 0.8, sweeps: 7, kernel: 'fused' });
    await rig.check({ kind: 'defect', ...grid });
  });

  test.each(['laplacian2d:40', 'diffusion3d:12', 'mesh2d:40', 'elasticity3d:6', 'powerlaw:5000', 'wheel:9000'])(
    'holds %s in at most twice its CSR bytes',
    async (name) => {
      using rig = await openRig('f64', 1);
      const A = gallery(name);
      const { bytes, workspaceBytes } = await rig.upload(A);
      expect(bytes + workspaceBytes).toBeLessThanOrEqual(2 * (4 * A.rows + 12 * A.colIdx.length));
    },
  );
});
