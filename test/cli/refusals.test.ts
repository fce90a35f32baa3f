/** What a command can know without its matrix, it refuses before it generates that. */
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { FAMILIES } from '../../dist/gallery/families.js';
import { outlineOf } from '../../dist/gallery/outline.js';
import { gallery } from '../../dist/index.js';
import { scratchFolders } from '../support/scratch.js';
import { folderOf, MAIN } from './helpers.js';

const folder = folderOf(scratchFolders()(), { 'b.txt': '1\n2\n3\n', 'fixed.txt': '4000000\n' });

const GENERATED = 99;

/** Ends the process when it takes the arrays of a large matrix. */
const ALARM = `data:text/javascript,globalThis.Int32Array = new Proxy(Int32Array, {
  construct: (Type, given) => (Number.isInteger(given[0]) && given[0] > 1e6 && process.exit(${GENERATED}), new Type(...given)) })`;

function run(line: string) {
  const env = { ...process.env, SPARSOLVE_CUDA_LIBRARY: '/no/such/driver.so' };
  return spawnSync(process.execPath, ['--import', ALARM, MAIN, ...line.split(' ')], {
    cwd: folder,
    env,
    encoding: 'utf8',
  });
}

test.each([
  ['solve diffusion3d:335 --backend cpu', /diffusion3d:335 needs at least 4.\d+ GiB.* cpu holds 4/],
  ['solve diffusion3d:335', /needs at least/],
  ['solve diffusion3d:322 --method cg', /needs at least/],
  ['solve mesh2d:2000 --rhs missing.csv', /missing.csv: cannot read the file: no such file/],
  ['solve mesh2d:2000 --rhs b.txt', /b.txt/],
  ['solve mesh2d:2000 --fixed fixed.txt', /fixed.*4000000/],
  ['solve mesh2d:2000 --coordinates b.txt', /--coordinates b.txt holds/],
  ['solve mesh2d:2000 --method cholesky --preconditioner amg', /cholesky/],
  ['info mesh2d:2000 --backend cuda', /NVIDIA driver/],
  ['multiply mesh2d:2000 --x b.txt', /b.txt/],
  ['multiply mesh2d:2000 --x ones --y missing.csv', /missing.csv/],
])('sparsolve %s', (line, cause) => {
  expect(run(line)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(cause) });
});

test('a matrix that may fit is generated', () => {
  expect(run('solve diffusion3d:300 --backend cpu').status).toBe(GENERATED);
});

test.each(FAMILIES)('the outline of $name is that of its matrix', ({ name, usage }) => {
  const word = `${name}:${usage.endsWith('RxC') ? '3x5' : 11}`;
  const { rows, cols, colIdx, dtype } = gallery(word, { dtype: 'c64' });
  expect(outlineOf(word, { dtype })).toEqual({ rows, cols, nnz: colIdx.length, dtype });
});
