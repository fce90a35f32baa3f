import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readVector } from '../../dist/io/index.js';
import { scratchFolders } from '../support/scratch.js';
import { folderOf, json, sparsolve } from './helpers.js';

const newFolder = scratchFolders();

/** A is three springs in a row, held nowhere. The load b pulls at one end, and nothing balances it. */
const TEXTS = {
  'A.txt': '1 -1 0 0\n-1 2 -1 0\n0 -1 2 -1\n0 0 -1 1\n',
  'b.txt': '0\n0\n0\n4\n',
  'rows.txt': '0\n',
  'ends.txt': '0 10\n3 40\n',
  'ones.txt': '1\n1\n1\n1\n',
  'x.txt': 'precious',
};

/** The shortest x for b less its mean. */
const SHORTEST = [-2.5, -1.5, 0.5, 3.5];

test.each([
  ['--fixed rows.txt', [0, 4, 8, 12]],
  ['--fixed ends.txt', [10, 20, 30, 40]],
  ['--fixed ends.txt --method cg', [10, 20, 30, 40]],
  ['--null-space', SHORTEST],
  ['--null-space constant --method direct', SHORTEST],
  ['--null-space ones.txt', SHORTEST],
  ['--method lsqr', SHORTEST],
  // (A² + I)x = Ab
  ['--damp 1', [-36 / 85, -44 / 85, -24 / 85, 104 / 85]],
])('with %s a floating system is solved, and the old output replaced', async (options, x) => {
  const folder = folderOf(newFolder(), TEXTS);
  expect(json(`solve A.txt --rhs b.txt --out x.txt ${options}`, folder)).toMatchObject({ solved: true, written: true });
  const { values } = await readVector(join(folder, 'x.txt'));
  expect([...values]).toEqual(x.map((value) => expect.closeTo(value, 7)));
});

test('a square system with no solution exits with 1, names the remedies and replaces no file', () => {
  const folder = folderOf(newFolder(), TEXTS);
  const { status, stdout } = sparsolve('solve A.txt --rhs b.txt --out x.txt --json', folder);
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    status: 'least-squares',
    solved: false,
    written: false,
    advice: expect.stringMatching(/fixed.*nullSpace/),
  });
  expect(readFileSync(join(folder, 'x.txt'), 'utf8')).toBe('precious');
});

test('an x that only rounding keeps from the tolerance exits with 0', () => {
  const line = 'solve diffusion2d:8 --rhs random --method cholesky --rtol 1e-20';
  expect(json(line)).toMatchObject({ converged: false, solved: true });
  expect(sparsolve(line).stdout).toContain('solved to rounding');
});

test.each([
  ['--fixed', '4\n', /fixed\[0\].*4/],
  ['--fixed', '0.5\n', /fixed\[0\].*0\.5/],
  ['--fixed', '0 1 2\n1 1 2\n', /--fixed bad\.txt has 3 columns/],
  ['--fixed', '0 1j\n1 2\n', /--fixed bad\.txt is complex/],
  ['--null-space', '1\n2\n3\n4\n', /nullSpace\[0\] is not in the null space/],
  ['--null-space', '1\n1\n', /--null-space.*2.*4/],
])('%s with the file %j is refused, with the cause', (flag, text, cause) => {
  const folder = folderOf(newFolder(), { ...TEXTS, 'bad.txt': text });
  const { status, stderr } = sparsolve(`solve A.txt --rhs b.txt ${flag} bad.txt`, folder);
  expect([status, stderr]).toEqual([2, expect.stringMatching(cause)]);
});
