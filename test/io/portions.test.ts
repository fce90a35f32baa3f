import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gallery } from '../../dist/index.js';
import { read } from '../../dist/io/calls.js';
import { readMatrix, readVector, writeMatrix, writeVector } from '../../dist/io/index.js';
import { shareOf } from '../../dist/matrix/rows.js';
import { randomVector } from '../support/random.js';
import { bytes, FIXTURES, failure, market, rowsOf } from './helpers.js';

const EXPECTED = JSON.parse(readFileSync(join(FIXTURES, 'expected.json'), 'utf8'));

/** What each of three processes keeps. */
const thirds = (source, want, rows?, options = {}) =>
  [0, 1, 2].map((k) => read(source, want, options, { keep: (all) => shareOf(all, k, 3), rows }));

async function written(write, data, format, name = `data.${format}`) {
  const chunks = [];
  await write(new WritableStream({ write: (chunk) => void chunks.push(chunk) }), data, { format });
  return new File(chunks, name);
}

for (const [name, expected] of Object.entries(EXPECTED)) {
  const path = join(FIXTURES, name);
  // A huge count is no fault in a file that is read in portions.
  if (name === 'huge-entry-count.mtx' || name === 'huge-dimensions.mtx') continue;
  if (expected.result === 'error') {
    test(`some portion of ${name} is refused as the whole is`, async () => {
      const outcomes = await Promise.allSettled(thirds(path, 'matrix'));
      const { reason } = outcomes.find(({ status }) => status === 'rejected');
      expect(reason.message.replace(path, '')).toMatch(new RegExp(expected.messagePattern, 'i'));
    });
  } else {
    test(`the portions of ${name} make up the whole`, async () => {
      const [portions, whole] = [await Promise.all(thirds(path, 'matrix')), await readMatrix(path)];
      expect(portions.flatMap(rowsOf)).toEqual(rowsOf(whole));
      for (const portion of portions) expect(portion).toMatchObject({ allRows: whole.rows, dtype: whole.dtype });
    });
  }
}

test.each(['mtx', 'mtx.gz', 'rb', 'npz'])(
  'a .%s of many chunks is kept to its portion, which maxBytes bounds',
  async (format) => {
    const A = gallery('mesh2d:64', { dtype: 'c128' });
    const file = await written(writeMatrix, A, format);
    const maxBytes = 0.4 * (A.values.byteLength + A.colIdx.byteLength);
    const portions = await Promise.all(thirds(file, 'matrix', undefined, { maxBytes }));
    for (const key of ['colIdx', 'values']) {
      expect(
        Buffer.concat(portions.map((portion) => Buffer.copyBytesFrom(portion[key]))).equals(
          Buffer.copyBytesFrom(A[key]),
        ),
      ).toBe(true);
    }
    const all = read(file, 'matrix', { maxBytes }, { keep: (end) => ({ start: 0, end }) });
    expect((await failure(all)).code).toBe('too-large');
  },
);

test.each(['mtx', 'npy', 'csv', 'mat', 'petsc'])(
  'columns in a .%s keep their bits, and one row serves as a column',
  async (format) => {
    for (const [rows, cols] of [
      [7, 1],
      [7, 2],
      [7, 7],
      [1, 7],
    ]) {
      const values = randomVector('c128', rows * cols, 1)
        .fill(-0, 2, 4)
        .fill(0, 4, 6);
      const file = await written(writeVector, { dtype: 'c128', rows, cols, values }, format);
      const portions = await Promise.all(thirds(file, 'vector', 7));
      const column = (j) =>
        portions.flatMap((one) => [...one.values.subarray(2 * j * one.rows, 2 * (j + 1) * one.rows)]);
      expect(Array.from({ length: portions[0].cols }, (_, j) => column(j)).flat()).toEqual([...values]);
    }
  },
);

test('a table is complex in all portions if it is in one', async () => {
  const portions = await Promise.all(thirds(bytes('1\n2+3j\n4\n'), 'vector', 3));
  expect(portions.map(({ values }) => [...values])).toEqual([
    [1, 0],
    [2, 3],
    [4, 0],
  ]);
});

test("a Harwell-Boeing file's right-hand side is kept to its portion", async () => {
  const card = (...numbers) => numbers.map((number) => String(number).padStart(14)).join('');
  const header = ['title', card(4, 1, 1, 1, 1), `RUA${' '.repeat(11)}${card(3, 3, 3, 0)}`];
  const formats = `${'(4I2)'.padEnd(16)}${'(3I2)'.padEnd(16)}${'(3F4.1)'.padEnd(20)}(3F4.1)`;
  const text = [
    ...header,
    formats,
    `F  ${' '.repeat(11)}${card(1, 0)}`,
    ' 1 2 3 4',
    ' 1 2 3',
    ' 1.0 2.0 3.0',
    ' 7.0 8.0 9.0\n',
  ];
  const file = bytes(text.join('\n'));
  expect([...(await readVector(file)).values]).toEqual([7, 8, 9]);
  expect((await Promise.all(thirds(file, 'vector', 3))).map(({ values }) => [...values])).toEqual([[7], [8], [9]]);
});

test('a file may declare more than 2³¹ entries', async () => {
  const [portion] = thirds(market('coordinate real general', '3 3 5000000000', '1 1 2'), 'matrix').map(failure);
  expect((await portion).message).toMatch(/expected 5000000000 entries, found 1/);
});
