import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { dense, fromDiagonal, openDevice, solve } from '../../dist/index.js';
import { describeBackends } from '../support/backends.js';

const counting = (length: number) => Float32Array.from({ length }, (_, k) => k);
const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);

describeBackends('large arrays', ({ backend }) => {
  test.each([1, 8192, 8193, 2 ** 18, 2 ** 22 + 1001])('%i numbers come back as they went', async (length) => {
    using device = await openDevice(backend);
    const values = counting(length + 1).subarray(1);
    using vector = device.vector(values);
    expect(bytesOf(await vector.read()).equals(bytesOf(values))).toBe(true);
  });

  test('a matrix that goes up in many pieces has each in its place', async () => {
    using device = await openDevice(backend);
    const [rows, cols] = [2200, 2048];
    const values = Float32Array.from({ length: rows * cols }, (_, k) => Math.floor(k / cols));
    using A = await device.matrix(dense({ rows, cols, values }));
    using x = device.vector(new Float32Array(cols).fill(1));
    using y = device.vector(rows, 'f32');
    A.apply(x, y);
    expect(await y.read()).toEqual(counting(rows).map((row) => row * cols));
  });

  test('a hundred large reads may be under way at once', async () => {
    using device = await openDevice(backend);
    const values = counting(2 ** 18);
    using vector = device.vector(values);
    const reads = await Promise.all(Array.from({ length: 100 }, () => vector.read()));
    expect(reads.filter((read) => bytesOf(read).equals(bytesOf(values)))).toHaveLength(100);
  });

  test('a loop of short reads lets the event loop turn', async () => {
    using device = await openDevice(backend);
    using vector = device.vector(counting(4));
    const timeUp = AbortSignal.timeout(1);
    let reads = 0;
    for (; !timeUp.aborted && reads < 1e5; reads++) await vector.read();
    expect(timeUp.aborted).toBe(true);
  });

  test.each([0, 1, 2, 4, 8])('a device may be disposed %i turns into a read and an upload', async (turns) => {
    const device = await openDevice(backend);
    const values = new Float32Array(2 ** 22).fill(3);
    const calls = Promise.allSettled([
      device.vector(values).read(),
      device.matrix(dense({ rows: 2048, cols: 2048, values })),
    ]);
    for (let turn = 0; turn < turns; turn++) await nextTurn();
    device.dispose();
    const outcomes = await calls;
    for (const outcome of outcomes) if (outcome.status === 'rejected') expect(outcome.reason.code).toBe('disposed');
    if (outcomes[0].status === 'fulfilled') expect(bytesOf(outcomes[0].value).equals(bytesOf(values))).toBe(true);
  });
});

test('solves that overlap, or follow one another, each keep the large b that they were given', async () => {
  const A = fromDiagonal(new Float64Array(20_000).fill(2));
  const b = new Float64Array(A.rows);
  const solveFor = async (value: number) => new Set((await solve(A, b.fill(2 * value), { backend: 'cpu' })).x);
  for (const values of [[1], [2, 4, 8], [16, 32]]) {
    expect(await Promise.all(values.map(solveFor))).toEqual(values.map((value) => new Set([value])));
  }
});
