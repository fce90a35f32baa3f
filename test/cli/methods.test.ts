import { join } from 'node:path';
import { expect, test } from 'vitest';
import { randomValues } from '../../dist/gallery/random.js';
import { gallery, solve } from '../../dist/index.js';
import { readVector } from '../../dist/io/index.js';
import { PRECONDITIONER_NAMES } from '../../dist/preconditioners/table.js';
import { METHOD_NAMES } from '../../dist/solvers/table.js';
import { scratchFolders } from '../support/scratch.js';
import { folderOf, json, sparsolve } from './helpers.js';

const ORDERINGS = ['natural', 'minimum-degree', 'nested-dissection'] as const;

const newFolder = scratchFolders();
const folderWith = (texts) => folderOf(newFolder(), texts);
const closeTo = (values) => values.map((value) => expect.closeTo(value, 7));

test.each(METHOD_NAMES.filter((name) => name !== 'direct'))('--method %s is the one that runs', (method) => {
  expect(json(`solve diffusion2d:6 --method ${method}`)).toMatchObject({ converged: true, method });
});

test.each([
  ['diffusion2d:6', 'cholesky'],
  ['grid2d:4', 'ldl'],
  ['convection2d:6', 'lu'],
])('--method direct factors %s by %s', (name, method) => {
  expect(json(`solve ${name} --method direct`)).toMatchObject({ solved: true, method, preconditioner: 'none' });
});

test.each(ORDERINGS)('--ordering %s gives the bits that the library gives with it', async (ordering) => {
  const [folder, options] = [newFolder(), { method: 'cholesky', backend: 'cpu' } as const];
  const solveBy = async (ordering) =>
    (await solve(gallery('diffusion2d:30'), randomValues('f64', 900, 1), { ...options, ordering })).x;
  json(`solve diffusion2d:30 --rhs random --method cholesky --backend cpu --ordering ${ordering} --out x.npy`, folder);
  const { values } = await readVector(join(folder, 'x.npy'));
  expect(values).toEqual(await solveBy(ordering));
  expect(values).not.toEqual(await solveBy(ordering === 'natural' ? 'minimum-degree' : 'natural'));
});

test('--ordering is refused for a method that factors nothing', () => {
  const { status, stderr } = sparsolve('solve laplacian2d:4 --method cg --ordering natural');
  expect([status, stderr]).toEqual([2, expect.stringMatching(/--ordering is a setting of .*cholesky/)]);
});

test.each(PRECONDITIONER_NAMES)('--preconditioner %s is the one that runs', (preconditioner) => {
  const result = json(
    `solve ${preconditioner === 'schur' ? 'stokes3d:3' : 'diffusion2d:6'} --preconditioner ${preconditioner}`,
  );
  expect(result).toMatchObject({ converged: true, preconditioner });
});

test.each([
  ['jacobi', '--restart 5', {}, 5],
  ['block-jacobi', '--block-size 12', { blockSize: 12 }],
  ['chebyshev', '--degree 6', { degree: 6 }],
  ['lu', '--drop-tolerance 0.1', { dropTolerance: 0.1 }],
  ['lu', '--max-fill 1.5', { maxFill: 1.5 }],
])('%s with %s iterates as the library does with that setting', async (type, flag, settings, restart) => {
  const iterations = async (options) => {
    const result = await solve(gallery('diffusion2d:12'), randomValues('f64', 144, 1), { method: 'gmres', ...options });
    return result.iterations;
  };
  const found = json(`solve diffusion2d:12 --rhs random --method gmres --preconditioner ${type} ${flag}`).iterations;
  expect(found).toBe(await iterations({ restart, preconditioner: { type, ...settings } }));
  expect(found).not.toBe(await iterations({ preconditioner: type }));
});

test.each([
  ['a tall system', '1.0 0\n0 1\n1 1\n', '', 'converged', 2, [1, 1]],
  ['a wide system, for the shortest x', '1 1 0\n0 0 2\n', ' --rhs ones', 'converged', 3, [0.5, 0.5, 0.5]],
  ['two columns that no x fits', '1.0 0\n0 1\n1 1\n', ' --rhs b.txt', 'least-squares', 2, [1, 1, 2, -1]],
])('it solves %s, and exits with 0', async (_kind, A, options, status, rows, x) => {
  for (const method of ['auto', 'lsqr', 'direct']) {
    const folder = folderWith({ 'A.txt': A, 'b.txt': '0 3\n0 0\n3 0\n', 'x.npy': 'old' });
    expect(json(`solve A.txt --method ${method} --out x.npy${options}`, folder)).toMatchObject({
      solved: true,
      status,
      written: true,
    });
    const written = await readVector(join(folder, 'x.npy'));
    expect([written.rows, [...written.values]]).toEqual([rows, closeTo(x)]);
  }
});

test('several attempts get a line each, with --repeat too, and a single one gets none', () => {
  // Symmetric with a positive diagonal, but indefinite, which only an iteration can show.
  const folder = folderWith({ 'A.txt': '1 2\n2 1\n', 'b.txt': '1\n0\n' });
  const line = 'solve A.txt --rhs b.txt --preconditioner jacobi --repeat 2';
  const { attempts } = json(line, folder);
  const lines = sparsolve(line, folder).stdout.match(/^attempt .*/gm);
  expect(lines).toHaveLength(attempts.length);
  expect(lines[0]).toMatch(/^attempt 1 +\w+, preconditioner jacobi, on cpu: indefinite after/);
  expect(lines.at(-1)).toContain('converged after');
  expect(sparsolve('solve laplacian2d:4 --method cg --preconditioner jacobi').stdout).not.toContain('attempt');
});

test('amg takes --block-size, and its levels are reported', async () => {
  const line = 'solve elasticity3d:8 --rhs ones --preconditioner amg --block-size 3 --backend cpu';
  const A = gallery('elasticity3d:8');
  const options = { preconditioner: { type: 'amg', blockSize: 3 }, backend: 'cpu' } as const;
  const { hierarchy, iterations } = await solve(A, new Float64Array(A.rows).fill(1), options);
  expect(json(line)).toMatchObject({ hierarchy, iterations });
  expect(sparsolve(line).stdout).toMatch(/^levels +\d, of 1,536 > \d+.* rows; operator complexity 1\.\d+$/m);
});
