import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readVector } from '../../dist/io/index.js';
import { scratchFolders } from '../support/scratch.js';
import { folderOf, json, sparsolve } from './helpers.js';

const newFolder = scratchFolders();

/** K is four springs between two walls, whose eigenvalues are 2 and 2 ± √2. */
const TEXTS = {
  'K.mtx': '%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 2\n2 1 -1\n2 2 2\n3 2 -1\n3 3 2\n',
  'M.mtx': '%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 4\n2 2 4\n3 3 4\n',
  'lumped.txt': '4\n4\n4\n',
  'negative.txt': '4\n-4\n4\n',
  'rows.txt': '1\n',
  'moved.txt': '1 5\n2 5\n',
  'job_STIF1.mtx': '4,1, 4,1, 2.0\n7,1, 4,1, -1.0\n7,1, 7,1, 2.0\n9,1, 7,1, -1.0\n9,1, 9,1, 2.0\n',
  'job_MASS1.mtx': '7,1, 7,1, 4.0\n',
  'kept.txt': 'precious',
};
const [LOW, HIGH] = [2 - Math.SQRT2, 2 + Math.SQRT2];
const close = (values: number[]) => values.map((value) => expect.closeTo(value, 10));

test.each([
  ['K.mtx', [LOW, 2, HIGH]],
  ['K.mtx -k 1 --largest', [HIGH]],
  ['K.mtx -k 2 --near 2.5', [2, HIGH]],

  ['K.mtx --fixed rows.txt', [2, 2]],
  ['K.mtx -k 2 --mass lumped.txt', [LOW / 4, 0.5]],
  ['job_STIF1.mtx -k 1 --mass job_MASS1.mtx', [0.25]],
])('eigs %s', (line, values) => {
  const result = json(`eigs ${line}`, folderOf(newFolder(), TEXTS));
  expect(result).toMatchObject({ values: close(values), converged: true, rows: 3 });
  expect(result.frequencies).toEqual(
    line.includes('--mass') ? close(values.map((value) => Math.sqrt(value) / (2 * Math.PI))) : undefined,
  );
});

test('eigs prints frequencies, and writes a column for each mode', async () => {
  const folder = folderOf(newFolder(), TEXTS);
  const { status, stdout } = sparsolve('eigs K.mtx --mass M.mtx -k 2 --out modes.npy', folder);
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /^pair +eigenvalue +frequency +residual\n1 +0\.1464466094 +0\.06090596 .*\n2 +0\.5 +0\.11253954 /m,
  );
  const { rows, cols, values } = await readVector(join(folder, 'modes.npy'));
  expect([rows, cols]).toEqual([3, 2]);
  expect(Array.from(values, Math.abs)).toEqual(close([0.25, Math.SQRT2 / 4, 0.25, Math.SQRT2 / 4, 0, Math.SQRT2 / 4]));
});

test('pairs that have not converged give the exit code 1, and replace no file', () => {
  const folder = folderOf(newFolder(), TEXTS);
  const { status, stdout } = sparsolve('eigs laplacian2d:20 --max-iterations 1 --out kept.txt', folder);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/max-iterations[\s\S]*advice[\s\S]*kept/)]);
  expect(readFileSync(join(folder, 'kept.txt'), 'utf8')).toBe('precious');
});

test.each([
  ['K.mtx --mass M.mtx --out M.mtx', /would replace an input/],
  ['K.mtx --near 1 --largest', /cannot be used with/],

  ['K.mtx --mass negative.txt', /M must be positive semidefinite/],
  ['K.mtx --fixed moved.txt', /a mode is zero where it is held/],
])('eigs %s is refused', (line, message) => {
  const { status, stdout, stderr } = sparsolve(`eigs ${line}`, folderOf(newFolder(), TEXTS));
  expect([status, stdout, stderr]).toEqual([2, '', expect.stringMatching(message)]);
});
