import { expect, test } from 'vitest';
import { gallery } from '../../dist/index.js';
import { readMatrix, readVector, writeMatrix, writeVector } from '../../dist/io/index.js';
import { failure, market } from './helpers.js';

const FILE = market('array real general', '1 1', '2');

test.each([
  [null, /options must be an object, not null/],
  ['f32', /options must be an object/],
  [{ signal: new AbortController() }, /signal must be an AbortSignal/],
])('the options %j are refused with their cause', async (options, cause) => {
  const calls = [
    () => readMatrix(FILE, options),
    () => readVector(FILE, options),
    () => writeMatrix(new WritableStream(), gallery('dense:1x1'), options),
    () => writeVector(new WritableStream(), [1], options),
  ];
  for (const call of calls) expect((await failure(call())).message).toMatch(cause);
});

test("a size error names the library's option, and no flag of the command", async () => {
  for (const size of ['99999 99999', '3000000000 1']) {
    const { code, message } = await failure(readMatrix(market('array real general', size)));
    expect([code, /maxBytes/.test(message), /--/.test(message)]).toEqual(['too-large', true, false]);
  }
});

test.each([
  ['maxbytes', 'maxBytes', () => readMatrix(FILE, { maxbytes: 1 })],
  ['callback', 'onProgress', () => readVector(FILE, { callback: () => {} })],
  ['formt', 'format', () => writeMatrix(new WritableStream(), gallery('dense:1x1'), { formt: 'mtx' })],
  ['type', 'dtype', () => writeVector(new WritableStream(), [1, 2], { format: 'mtx', type: 'c128' })],
])('the option %s is refused, and %s suggested', async (given, meant, call) => {
  expect((await failure(call())).message).toBe(`unknown option "${given}"; did you mean ${meant}?`);
});

test('an onProgress that is no function is refused', async () => {
  for (const read of [readMatrix, readVector]) {
    expect((await failure(read(FILE, { onProgress: true }))).message).toMatch(/onProgress must be a function/);
  }
});

test("one call's option is refused by another", async () => {
  expect((await failure(readMatrix(FILE, { format: 'mtx' }))).message).toMatch(/unknown option "format"/);
  const writing = writeMatrix(new WritableStream(), gallery('dense:1x1'), { format: 'mtx', dtype: 'f32' });
  expect((await failure(writing)).message).toMatch(/unknown option "dtype"/);
});

test('an async onProgress that rejects, however late, rejects the read', async () => {
  const onProgress = () => new Promise((_, reject) => setTimeout(reject, 20, new Error('enough')));
  for (const read of [readMatrix, readVector]) await expect(read(FILE, { onProgress })).rejects.toThrow('enough');
});
