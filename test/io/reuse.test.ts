/** A caller may reuse its vectors, bytes and options as soon as a call has returned its promise. */
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { gallery } from '../../dist/index.js';
import { readMatrix, readVector, writeMatrix, writeVector } from '../../dist/io/index.js';
import { scratchFolders } from '../support/scratch.js';
import { market } from './helpers.js';

const newFolder = scratchFolders();

test.each([
  ['a Float64Array', () => new Float64Array(3)],
  ['a Float32Array', () => new Float32Array(3)],
  ['a plain array', () => [0, 0, 0]],
  ['columns', () => ({ dtype: 'f64', rows: 3, cols: 1, values: new Float64Array(3) })],
])('writeVector writes what %s held at the call', async (_, make) => {
  const [folder, x] = [newFolder(), make()];
  const paths = ['x.npy', 'x.mtx', 'x.csv.gz'].map((name) => join(folder, name));
  const writes = paths.map((path, k) => {
    ('dtype' in x ? x.values : x).fill(k + 1);
    return writeVector(path, x);
  });
  await Promise.all(writes);
  for (const [k, path] of paths.entries()) expect([...(await readVector(path)).values]).toEqual(Array(3).fill(k + 1));
});

test.each([
  ['a Uint8Array', (data) => data],
  ['a Buffer', (data) => Buffer.from(data.buffer)],
  ['an ArrayBuffer', (data) => data.buffer],
])('a reader reads what %s held at the call', async (_, view) => {
  const data = market('array real general', '1 1', '0');
  const reads = [readMatrix, readVector, readMatrix].map((read, k) => {
    data[data.length - 2] = String(k + 1).charCodeAt(0);
    return read(view(data));
  });
  expect((await Promise.all(reads)).map(({ values }) => values[0])).toEqual([1, 2, 3]);
});

test('options count as they were at the call', async () => {
  const [folder, A, onProgress] = [newFolder(), gallery('mesh2d:3'), vi.fn()];
  const spoilt = { format: 'rb', dtype: 'c64', maxBytes: 0, signal: AbortSignal.abort(), onProgress: undefined };
  const spoiling = (call, options) => {
    const pending = call(options);
    Object.assign(options, spoilt);
    return pending;
  };
  await spoiling((options) => writeMatrix(join(folder, 'A'), A, options), { format: 'npz' });
  await spoiling((options) => writeVector(join(folder, 'x'), [1, 2], options), { format: 'npy' });
  expect(await spoiling((options) => readMatrix(join(folder, 'A'), options), { onProgress })).toEqual(A);
  expect(await spoiling((options) => readVector(join(folder, 'x'), options), {})).toMatchObject({
    dtype: 'f64',
    rows: 2,
  });
  expect(onProgress).toHaveBeenCalled();
});
