import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { Stream } from '../../dist/backends/cuda/stream.js';
import { checkInTurns, patternInTurns, toCsrInTurns } from '../../dist/device/bands.js';
import {
  type CsrMatrix,
  createSolver,
  fromTriplets,
  gallery,
  multiply,
  openDevice,
  type Progress,
  solve,
  toBsr,
  toCsr,
} from '../../dist/index.js';
import { checkMatrix } from '../../dist/matrix/check.js';
import { expandPointers } from '../../dist/matrix/compress.js';
import { STEP_ELEMENTS } from '../../dist/matrix/steps.js';
import { transposing } from '../../dist/matrix/transpose.js';
import { ilu0 } from '../../dist/preconditioners/factor/ilu0.js';
import { UNWATCHED } from '../../dist/runtime/context.js';
import { inTurns } from '../../dist/runtime/event-loop.js';
import { randomDense } from '../conformance/matrices.js';
import { distance, essence, norm } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';
import { systemOn } from './jobs.js';
import { hurryClock, interrupt, sweep } from './support.js';

const A = gallery('mesh2d:330') as CsrMatrix;
const BLOCKS = toBsr(A, { blockSize: 2, direction: 'column', indexBase: 1 });
const COMPLEX = { ...A, dtype: 'c64', values: randomVector('c64', A.colIdx.length, 1) } as const;

/** Vitest compares large typed arrays slowly. */
function expectSame(actual: object, expected: object): void {
  const plain = (matrix: object) =>
    Object.entries(matrix)
      .map(([key, value]) => [key, value.buffer ? createHash('sha1').update(value).digest('hex') : value])
      .sort();
  expect(plain(actual)).toEqual(plain(expected));
}

describe('a pass over a large host matrix', () => {
  test.each([
    ['checking', (context) => checkInTurns('A', A, context)],
    ['hashing', (context) => patternInTurns(A, context)],
    ['expanding', (context) => toCsrInTurns(BLOCKS, context)],
    ['transposing', (context) => inTurns(transposing(A), context)],
  ])('can be ended after every step of %s', async (_, pass) => {
    using _clock = hurryClock();
    const check = vi.fn();
    await pass({ ...UNWATCHED, check });
    expect(check.mock.calls.length).toBeGreaterThanOrEqual(A.colIdx.length / STEP_ELEMENTS);
    await expect(pass({ ...UNWATCHED, check: () => AbortSignal.abort('enough').throwIfAborted() })).rejects.toBe(
      'enough',
    );
  });

  test('gives what one pass gives', async () => {
    const unsorted = { ...A, colIdx: A.colIdx.slice() };
    unsorted.colIdx.subarray(-3).reverse().fill(7, 1);
    for (const M of [A, BLOCKS, COMPLEX, unsorted]) expectSame(await checkInTurns('A', M), checkMatrix('A', M));
    const denses = (['row', 'column'] as const).map((order) => randomDense('c64', 700, 500, order, 3));
    for (const M of [BLOCKS, ...denses]) expectSame(await toCsrInTurns(M), toCsr(M));
    for (const M of [A, BLOCKS, COMPLEX]) {
      const { rowPtr, colIdx, ...rest } = toCsr(M);
      const values = rest.values.map((value, k) => (M === COMPLEX && k % 2 === 1 ? -value : value));
      const swapped = fromTriplets({ ...rest, rowIdx: colIdx, colIdx: expandPointers(rowPtr), values });
      expectSame(toCsr(await inTurns(transposing(M, true))), swapped);
    }
    expect(await patternInTurns(unsorted)).not.toBe(await patternInTurns(A));
  });

  test('names a fault by its place in the whole', async () => {
    const [row, entry] = [A.rows - 9, A.colIdx.length - 9];
    const faults = [
      [{ colIdx: A.colIdx.with(entry, A.cols) }, `colIdx\\[${entry}\\]`],
      ...[-(2 ** 31), 0, 2 ** 31 - 1].map((value) => [{ rowPtr: A.rowPtr.with(row, value) }, 'rowPtr falls .* 1088']),
    ] as const;
    for (const [arrays, message] of faults) {
      await expectError(() => solve({ ...A, ...arrays }, []), 'invalid-value', new RegExp(message));
    }
  });
});

describeOnly('cpu', 'long work on the CPU', () => {
  test('builds a large transpose ahead, once, with the bits of one that a product builds', async () => {
    using device = await openDevice('cpu');
    const b = randomVector('f64', A.rows, 1);
    const [ahead, late] = [await device.matrix(A), await device.matrix(A)];
    const y = device.vector(A.cols);
    late.apply(device.vector(b), y, { transpose: 'transpose' });
    const options = { method: 'lsqr', maxIterations: 3 } as const;
    const results = await Promise.all([ahead, ahead, late].map((a) => solve(a, b, options)));
    for (const { x } of results) expectSame({ x }, { x: results[2].x });
    expectSame({ y: await multiply(A, b, { transpose: 'transpose' }) }, { y: await y.read() });
    expect(ahead.bytes).toBe(late.bytes);
    const { used } = device.memory();
    const { bytes } = ahead;
    ahead.dispose();
    expect(used - device.memory().used).toBeGreaterThanOrEqual(bytes);
  });

  test('can be aborted within the upload of a host matrix and of its transpose, and then holds nothing', async () => {
    using device = await openDevice('cpu');
    const b = device.vector(A.rows);
    const { used } = device.memory();
    using _ = hurryClock();
    const held = new Set<number>();
    for (const turns of sweep(1.4)) {
      const controller = new AbortController();
      const outcome = await interrupt(solve(A, b, { method: 'lsqr', out: b, signal: controller.signal }), turns, () => {
        held.add(device.memory().used);
        controller.abort('enough');
      });
      expect(device.memory().used).toBe(used);
      if (outcome.status === 'fulfilled') break;
      expect(outcome.reason).toBe('enough');
    }
    expect(held.size).toBeGreaterThan(3);
  });

  test.each([
    ['CSR', A],
    ['BSR', BLOCKS],
    ['dense', randomDense('c64', 700, 500, 'column', 3)],
  ])('can be ended within the download of a %s matrix, which gives its entries back', async (_name, M) => {
    using device = await openDevice('cpu');
    using a = await device.matrix(M);
    using _ = hurryClock();
    // The memory grows in the pauses.
    const check = vi.fn(() => device.vector(2 ** 17));
    expectSame(toCsr(await a.resident.download({ ...UNWATCHED, check })), toCsr(M));
    expect(check.mock.calls.length).toBeGreaterThanOrEqual(M.values.byteLength / 2 ** 21);
  });

  test.each(['f64', 'c128'] as const)('pauses within a triangular solve in %s, which stays exact', async (dtype) => {
    // The factors of a tridiagonal matrix have no fill.
    const rows = 2 * STEP_ELEMENTS + 7;
    const parts = dtype === 'f64' ? 1 : 2;
    const rowIdx = Int32Array.from({ length: 3 * rows - 2 }, (_, k) => Math.floor((k + 1) / 3));
    const colIdx = rowIdx.map((i, k) => i + ((k + 1) % 3) - 1);
    const values = randomVector(dtype, rowIdx.length, 3).map((value, k) => value + (k % (3 * parts) === 0 ? 6 : 0));
    const M = fromTriplets({ rows, cols: rows, rowIdx, colIdx, values, dtype });
    const [x, z] = [randomVector(dtype, rows, 1), randomVector(dtype, rows, 2)];
    const steps = [...(await ilu0(M, UNWATCHED)).solve(await multiply(M, x), z)];
    expect(steps.length).toBeGreaterThanOrEqual(12);
    expect(distance(z, x)).toBeLessThan(1e-14 * norm(x));
  });

  test('reports, and so can stop, after fewer iterations of a preconditioner that does more', async () => {
    const { A: M, b } = systemOn('cpu', 100);
    const firstReport = async (degree: number) => {
      const reported: number[] = [];
      const onProgress = ({ iteration }: Progress) => iteration > 0 && reported.push(iteration);
      const preconditioner = { type: 'chebyshev', degree } as const;
      await solve(M, b, { backend: 'cpu', threads: 1, method: 'cg', preconditioner, maxIterations: 8, onProgress });
      return reported[0];
    };
    expect(await firstReport(100)).toBeLessThan((await firstReport(2)) / 2);
  });
});

describeOnly('cuda', 'a long relaxation on CUDA', () => {
  const grid = { rows: 20, cols: 4, omega: 0.01, kernel: 'simple' } as const;

  test('is launched a little at a time, and later calls keep their order', async () => {
    using gpu = await openDevice('cuda');
    const [start, { A: M, b }] = [randomVector('f64', 80, 1), systemOn('cuda', 4)];
    const [x, inSteps, rhs] = [0, 1, 2].map(() => gpu.vector(start));
    for (let step = 0; step < 10; step++) gpu.relax({ ...grid, x: inSteps, rhs, sweeps: 120 });
    const solver = await createSolver(await gpu.matrix(M), { method: 'cg', preconditioner: 'jacobi', onChip: false });
    const expected = essence(await solver.solve(b));

    using _ = hurryClock();
    const launch = vi.spyOn(Stream.prototype, 'launch');
    gpu.relax({ ...grid, x, rhs, sweeps: 1200 });
    expect(launch.mock.calls.length).toBeLessThanOrEqual(256);
    launch.mockRestore();
    const [relaxed, zeros] = [x.read(), new Float64Array(80)];
    x.write(zeros);
    zeros.fill(1);
    rhs.dispose();
    expect(essence(await solver.solve(b))).toEqual(expected);
    expect([await relaxed, await x.read()]).toEqual([await inSteps.read(), zeros.fill(0)]);
  });

  test('ends when its device is disposed', async () => {
    const gpu = await openDevice('cuda');
    gpu.relax({ ...grid, x: gpu.vector(80), rhs: gpu.vector(80), sweeps: 2e9 });
    const finishing = gpu.finish();
    await nextTurn();
    gpu.dispose();
    await expectError(() => finishing, 'disposed', /disposed/);
  });
});
