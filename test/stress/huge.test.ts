import { describe, expect, test } from 'vitest';
import { type CsrMatrix, type Matrix, multiply, openDevice, solve } from '../../dist/index.js';
import { describeOnly } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';
import { REAL_GPU, TARGETS } from '../support/targets.js';

/** 545 million doubles are 4.06 GiB. */
const ENTRIES = 2 ** 29 + 2 ** 23;

/** Its period is a prime, so an address that wraps at a power of two finds other values. */
const TILE = randomVector('f64', 1_000_003, 1);

function hugeValues(length: number): Float64Array {
  const values = new Float64Array(length);
  for (let at = 0; at < length; at += TILE.length) values.set(TILE.subarray(0, length - at), at);
  return values;
}

/** Row i holds `width` consecutive columns around i, with a diagonal that dominates. */
function band(rows: number, width: number, values: Float64Array): CsrMatrix {
  const [rowPtr, colIdx] = [new Int32Array(rows + 1), new Int32Array(rows * width)];
  for (let i = 0, k = 0; i < rows; i++) {
    const first = Math.min(Math.max(0, i - width / 2), rows - width);
    values[k + i - first] = width;
    for (let j = first; j < first + width; j++) colIdx[k++] = j;
    rowPtr[i + 1] = k;
  }
  return { format: 'csr', dtype: 'f64', rows, cols: rows, rowPtr, colIdx, values };
}

function blocksOf(blockRows: number, values: Float64Array): Matrix {
  const [blockSize, rows] = [64, 64 * blockRows];
  const rowPtr = Int32Array.from({ length: blockRows + 1 }, (_, i) => i);
  for (let i = 0; i < rows; i++) values[i * blockSize + (i % blockSize)] = blockSize;
  const shape = {
    rows,
    cols: rows,
    blockRows,
    blockCols: blockRows,
    blockSize,
    direction: 'row',
    indexBase: 0,
  } as const;
  return { format: 'bsr', dtype: 'f64', ...shape, rowPtr, colIdx: rowPtr.subarray(0, blockRows), values };
}

function square(rows: number, values: Float64Array): Matrix {
  for (let i = 0; i < rows; i++) values[i * rows + i] = rows;
  return { format: 'dense', dtype: 'f64', rows, cols: rows, order: 'row', ld: rows, values };
}

/** ‖y − Ax‖/‖y‖. In all these matrices, a row is a run of values in consecutive columns. */
function misfit(A: Matrix, x: ArrayLike<number>, y: ArrayLike<number>): number {
  const { rows, values } = A;
  const width = values.length / rows;
  let [error, size] = [0, 0];
  for (let i = 0; i < rows; i++) {
    const first = A.format === 'csr' ? A.colIdx[i * width] : i - (i % width);
    let sum = 0;
    for (let j = 0; j < width; j++) sum += values[i * width + j] * x[first + j];
    error += (y[i] - sum) ** 2;
    size += y[i] ** 2;
  }
  return Math.sqrt(error / size);
}

const SIDE = Math.ceil(Math.sqrt(ENTRIES));
const LAYOUTS: Record<string, () => Matrix> = {
  'jagged-16': () => band(ENTRIES / 256, 256, hugeValues(ENTRIES)),
  'merge-path': () => band(ENTRIES / 1024, 1024, hugeValues(ENTRIES)),
  bsr: () => blocksOf(ENTRIES / 64 ** 2, hugeValues(ENTRIES)),
  dense: () => square(SIDE, hugeValues(SIDE ** 2)),
};

describe.runIf(REAL_GPU && TARGETS.includes('cuda'))('more than 4 GiB of values on a real GPU', () => {
  test.each(Object.keys(LAYOUTS))('multiply and solve correctly in the layout %s', async (layout) => {
    const A = LAYOUTS[layout]();
    expect(A.values.byteLength).toBeGreaterThan(2 ** 32);
    using gpu = await openDevice('cuda');
    const a = await gpu.matrix(A);
    expect(a.layout).toBe(layout);
    const x = randomVector('f64', A.cols, 2);
    const y = gpu.vector(A.rows);
    a.apply(gpu.vector(x), y);
    const b = await y.read();
    expect(misfit(A, x, b)).toBeLessThan(1e-14);
    const result = await solve(a, b, { rtol: 1e-12 });
    expect(result.status).toBe('converged');
    expect(Math.sqrt(x.reduce((sum, value, i) => sum + (value - result.x[i]) ** 2, 0) / A.rows)).toBeLessThan(1e-11);
  });
});

/** Pages that are never written cost nothing. */
function blank(dtype: 'f32' | 'f64'): Matrix {
  const rows = dtype === 'f32' ? 33_000 : SIDE;
  const values = new (dtype === 'f32' ? Float32Array : Float64Array)(rows * rows);
  return { format: 'dense', dtype, rows, cols: rows, order: 'row', ld: rows, values };
}

for (const [backend, code] of [
  ['webgpu', 'too-large'],
  ['cpu', 'out-of-memory'],
] as const) {
  describeOnly(backend, `more than 4 GiB of values on ${backend}`, () => {
    test(`are ${code} in every call that uploads them`, async () => {
      using device = await openDevice(backend);
      const [single, double] = [blank('f32'), blank('f64')];
      const calls = [
        () => device.matrix(single),
        // On the CPU, one product reads the caller's own arrays.
        ...(backend === 'cpu' ? [] : [() => multiply(single, new Float32Array(single.cols), { backend })]),
        () => solve(single, new Float32Array(single.rows), { backend }),
        () => solve(double, new Float64Array(double.rows), { backend }),
      ];
      for (const call of calls) await expectError(call, code, /4 GiB/);
      await expectError(() => device.vector(single.values), code, /\d/);
      expect(device.memory().used).toBe(0);
    });
  });
}
