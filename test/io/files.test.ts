import * as fs from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { gallery } from '../../dist/gallery/index.js';
import { readMatrix, readVector, writeMatrix, writeVector } from '../../dist/io/index.js';
import { scratchFolders } from '../support/scratch.js';
import { bytes, encoded, failure } from './helpers.js';

const newFolder = scratchFolders();
const LARGE = gallery('diffusion2d:200');

function folderWith(name) {
  const folder = newFolder();
  fs.writeFileSync(join(folder, name), 'precious');
  return [folder, join(folder, name)];
}

function expectUntouched(folder, path) {
  expect(fs.readdirSync(folder)).toHaveLength(1);
  expect(fs.readFileSync(path, 'utf8')).toBe('precious');
}

test.each(['A.mtx', 'A.MTX.GZ', 'A.npz', 'A.rb'])('a matrix of many chunks comes back from %s', async (name) => {
  const [folder, path] = folderWith(name);
  await writeMatrix(pathToFileURL(path), LARGE);
  const { rowPtr, colIdx, values } = await readMatrix(path);
  const same = (a, b) => Buffer.from(a.buffer).equals(Buffer.from(b.buffer));
  expect([same(rowPtr, LARGE.rowPtr), same(colIdx, LARGE.colIdx), same(values, LARGE.values)]).toEqual([
    true,
    true,
    true,
  ]);
  expect(fs.readdirSync(folder)).toEqual([name]);
});

test('writeVector takes an array, a complex array or what readVector returns', async () => {
  const path = join(newFolder(), 'x.txt');
  await writeVector(path, [1, -0, 0.1]);
  expect(fs.readFileSync(path, 'utf8')).toBe('1\n-0.0\n0.1\n');
  await writeVector(path, Float64Array.of(1, -2), { dtype: 'c128' });
  await writeVector(path, await readVector(path));
  expect(fs.readFileSync(path, 'utf8')).toBe('1-2j\n');
  expect((await failure(writeVector(path, [1, 2, 3], { dtype: 'c128' }))).code).toBe('invalid-size');
});

test.each(['A.mtx', 'A.mtx.gz', 'A.npz'])(
  'an abort in the middle of %s leaves the old file and no draft',
  async (name) => {
    const [folder, path] = folderWith(name);
    const controller = new AbortController();
    const watcher = fs.watch(folder, (event) => event === 'change' && controller.abort(new Error('enough')));
    await expect(writeMatrix(path, LARGE, { signal: controller.signal })).rejects.toThrow('enough');
    watcher.close();
    expectUntouched(folder, path);
  },
);

test('a matrix that is faulty, or too large to make dense, leaves the old file', async () => {
  const [folder, path] = folderWith('A.npy');
  expect((await failure(writeMatrix(path, LARGE))).code).toBe('too-large');
  expect((await failure(writeMatrix(path, { ...LARGE, rows: 3 }))).code).toBe('invalid-size');
  expectUntouched(folder, path);
});

test.skipIf(process.platform === 'win32')('writing follows a link, and keeps the permissions of the file', async () => {
  const [folder, path] = folderWith('x.txt');
  fs.chmodSync(path, 0o640);
  fs.symlinkSync('x.txt', join(folder, 'link.txt'));
  await writeVector(join(folder, 'link.txt'), [7]);
  expect([fs.readFileSync(path, 'utf8'), fs.statSync(path).mode & 0o777]).toEqual(['7\n', 0o640]);
});

test('paths and sources that cannot be used are named, with the cause', async () => {
  const folder = newFolder();
  const message = async (promise) => (await failure(promise)).message;
  expect(await message(readMatrix(join(folder, 'A.mtx')))).toMatch(/A.mtx: cannot read the file: no such file/);
  expect(await message(readMatrix(folder))).toMatch(/directory/);
  expect(await message(writeVector(join(folder, 'no', 'x.npy'), [1]))).toMatch(/x.npy: cannot write the file/);
  expect(await message(writeVector(join(folder, 'x.xls'), [1]))).toMatch(/x.xls: the name must end in one of .mtx/);
  expect(await message(writeVector(new WritableStream(), [1]))).toMatch(/format is missing/);
  expect(await message(readMatrix(7))).toMatch(/a path, bytes, a blob or a stream/);
  expect(await message(readMatrix(ReadableStream.from(['text'])))).toMatch(/must deliver bytes/);
  expect(await message(readMatrix(bytes('1'), { maxBytes: '1G' }))).toMatch(/maxBytes/);
});

test('a read reports its progress, and can be aborted in the middle or while its source stalls', async () => {
  const data = await encoded(LARGE, 'mtx');
  const seen = [];
  await readMatrix(data, { onProgress: (progress) => seen.push(progress) });
  expect(seen.length).toBeGreaterThan(5);
  expect(seen.at(-1)).toEqual({ bytes: data.length, totalBytes: data.length });

  const controller = new AbortController();
  const onProgress = () => controller.abort(new Error('enough'));
  await expect(readMatrix(data, { signal: controller.signal, onProgress })).rejects.toThrow('enough');
  await expect(readMatrix(new ReadableStream(), { signal: AbortSignal.timeout(10) })).rejects.toThrow(/timeout/);
});

test('the same matrix gives the same .npz bytes', async () => {
  const A = gallery('mesh2d:8');
  expect(await encoded(A, 'npz')).toEqual(await encoded(A, 'npz'));
});

test('only the module for files needs Node, and it is imported lazily', () => {
  const root = new URL('../../src/io/', import.meta.url);
  const modules = fs.readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.ts'));
  const needsNode = /from '(node:|.*\/files\.js)|\bBuffer\b|\bprocess\./;
  const found = modules.filter((name) => needsNode.test(fs.readFileSync(new URL(name, root), 'utf8')));
  expect(found).toEqual([join('stream', 'node-files.ts')]);
});
