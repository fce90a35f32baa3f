import { spawnSync } from 'node:child_process';
import { existsSync, linkSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readVector } from '../../dist/io/index.js';
import { scratchFolders } from '../support/scratch.js';
import { folderOf, MAIN, sparsolve } from './helpers.js';

const newFolder = scratchFolders();
const FILES = {
  'A.mtx': '%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 2\n2 2 4\n',
  'v.csv': '1\n3\n',
  'v.svg': '1\n3\n',
};

function shell(line, cwd) {
  return spawnSync('sh', ['-c', `"$0" "$1" ${line}`, process.execPath, MAIN], { cwd });
}

test.each([
  'multiply A.mtx --x v.csv --out v.csv',
  'multiply A.mtx --y soft.csv --out hard.csv',
  'relax --rhs v.csv --out soft.csv',
  'convert A.mtx ./A.mtx --dtype f32',
  'solve - --out A.mtx < A.mtx',
  'solve A.mtx --rhs v.svg --plot v.svg',
  'solve A.mtx --out - --format mtx >> A.mtx',
])('%s is refused, and its inputs stay', (line) => {
  const folder = folderOf(newFolder(), FILES);
  symlinkSync('v.csv', join(folder, 'soft.csv'));
  linkSync(join(folder, 'v.csv'), join(folder, 'hard.csv'));
  const { status, stderr } = shell(line, folder);
  expect([status, String(stderr)]).toEqual([2, expect.stringMatching(/would replace an input/)]);
  for (const [name, text] of Object.entries(FILES)) expect(readFileSync(join(folder, name), 'utf8')).toBe(text);
});

test.each([
  ['solve A.mtx --out -', /give --format/],
  ['solve A.mtx --format csv', /--format needs --out/],
  ['solve A.mtx --out x.svg --format csv --plot ./x.svg', /two results/],
  ['solve - --rhs -', /only one input/],
])('%s is refused', (line, cause) => {
  expect(sparsolve(line, folderOf(newFolder(), FILES))).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(cause),
  });
});

test.each([
  ['solve A.mtx --rhs v.csv --backend cpu --out - --format npy.gz', [0.5, 0.75]],
  ['multiply A.mtx --x - --backend cpu --out - --format csv < v.csv', [2, 12]],
  ['convert v.csv - --format mtx', [1, 3]],
])('%s pipes the data, and reports on standard error', async (line, values) => {
  const { status, stdout, stderr } = shell(`${line} --json`, folderOf(newFolder(), FILES));
  expect([status, JSON.parse(String(stderr)).rows]).toEqual([0, 2]);
  expect([...(await readVector(stdout)).values]).toEqual(values.map((value) => expect.closeTo(value, 12)));
});

test('without --out, solve shows x and says how to save it', () => {
  const { stdout } = sparsolve('solve A.mtx --rhs v.csv --backend cpu', folderOf(newFolder(), FILES));
  expect(stdout).toMatch(/^x +0\.5, 0\.75 .*--out/m);
});

test('a relax that overflows exits with 1 and writes nothing', () => {
  const folder = folderOf(newFolder(), FILES);
  for (const out of ['v.csv', 'new.png']) {
    const { status, stdout } = sparsolve(`relax --rows 8 --omega 50 --backend cpu --out ${out}`, folder);
    expect([status, stdout]).toEqual([1, expect.stringMatching(/overflowed/)]);
  }
  expect([readFileSync(join(folder, 'v.csv'), 'utf8'), existsSync(join(folder, 'new.png'))]).toEqual(['1\n3\n', false]);
});

test('a right-hand side that single precision would lose is refused', () => {
  const folder = folderOf(newFolder(), { ...FILES, 'b.txt': '1e-50\n2e-50\n' });
  const { status, stderr } = sparsolve('solve A.mtx --rhs b.txt --dtype f32', folder);
  expect([status, stderr]).toEqual([2, expect.stringMatching(/b.txt.*1e-50.*below the range of f32/)]);
});
