/** The coordinates of a solid, in the library and on the command line. */
import { expect, test } from 'vitest';
import { dense, gallery, rigidBodyModes, solve, toBsr } from '../../dist/index.js';
import { folderOf, json, sparsolve } from '../cli/helpers.js';
import { range } from '../conformance/matrices.js';
import { essence } from '../solve/systems.js';
import { expectError } from '../support/errors.js';
import { scratchFolders } from '../support/scratch.js';
import { elasticCube } from './problems.js';

const { A, coordinates } = elasticCube(6);
const ones = new Float64Array(A.rows).fill(1);
const solveWith = (settings: object, matrix = A) =>
  solve(matrix, ones, { backend: 'cpu', preconditioner: { type: 'amg', ...settings } });

test('coordinates stand for a block size and the rigid motions', async () => {
  const spelledOut = essence(await solveWith({ blockSize: 3, nearNullSpace: rigidBodyModes(coordinates, 3) }));
  expect(essence(await solveWith({ coordinates, dimensions: 3 }))).toEqual(spelledOut);
  expect(essence(await solveWith({ coordinates: [...coordinates], blockSize: 3 }))).toEqual(spelledOut);
  const table = dense({ rows: 216, cols: 3, order: 'row', values: coordinates });
  expect(essence(await solveWith({ coordinates: table }))).toEqual(spelledOut);
  expect((await solveWith({ coordinates }, toBsr(A, 3))).iterations).toBe(spelledOut.iterations);
  expect(essence(await solveWith({ blockSize: 3 }))).not.toEqual(spelledOut);
});

test('nodes on one line, which a rotation leaves in place, are taken', async () => {
  const line = coordinates.map((_, k) => (k % 3 === 0 ? k : 0));
  expect((await solveWith({ coordinates: line, dimensions: 3 })).solved).toBe(true);
});

test.each([
  [{ coordinates }, 'missing-argument', /dimensions is missing/],
  [{ coordinates: dense({ rows: 3, cols: 216, values: coordinates }) }, 'invalid-value', /columns of coordinates.*216/],
  [{ coordinates: dense({ rows: 216, cols: 3, values: coordinates }), dimensions: 2 }, 'invalid-value', /dimensions/],
  [{ dimensions: 3 }, 'missing-argument', /coordinates is missing/],
  [{ coordinates, dimensions: 1 }, 'invalid-value', /dimensions must be one of 2, 3/],
  [{ coordinates: coordinates.subarray(3), dimensions: 3 }, 'invalid-size', /coordinates has length 645, but 648/],
  [{ coordinates: 5, dimensions: 3 }, 'invalid-value', /coordinates must be/],
  [{ coordinates: coordinates.with(4, Number.NaN), dimensions: 3 }, 'invalid-value', /coordinates\[4\] is NaN/],
  [{ coordinates, dimensions: 3, blockSize: 6 }, 'invalid-value', /blockSize of 3/],
  [{ coordinates, dimensions: 3, nearNullSpace: [ones] }, 'invalid-value', /nearNullSpace/],
])('bad coordinates are refused with their cause (%#)', (settings, code, cause) =>
  expectError(() => solveWith(settings), code, cause),
);

const newFolder = scratchFolders();
const lines = (rows: number[][]) => rows.map((row) => `${row.join(',')}\n`).join('');
const nodes = range(A.rows / 3).map((node) => [...coordinates.subarray(3 * node, 3 * node + 3)]);

test.each([
  ['a row for each node', `x,y,z\n${lines(nodes)}`, ''],
  ['a column for each node', lines(range(3).map((axis) => nodes.map((node) => node[axis]))), ' --preconditioner amg'],
  ['one list', coordinates.join('\n'), ' --dimensions 3'],
])('--coordinates takes %s', async (_form, text, flags) => {
  const { hierarchy, iterations, residual } = await solveWith({ coordinates, dimensions: 3 });
  const line = `solve elasticity3d:6 --rhs ones --backend cpu --coordinates nodes.csv${flags}`;
  expect(json(line, folderOf(newFolder(), { 'nodes.csv': text }))).toMatchObject({ hierarchy, iterations, residual });
});

test('--coordinates takes a plane mesh with its constant z', async () => {
  const plane = range(200).map((node) => [node % 10, Math.floor(node / 10)]);
  const preconditioner = { type: 'amg', coordinates: plane.flat(), dimensions: 2 } as const;
  const { residual } = await solve(gallery('mesh2d:20'), ones.subarray(0, 400), { backend: 'cpu', preconditioner });
  const folder = folderOf(newFolder(), { 'nodes.csv': lines(plane.map((node) => [...node, 5])) });
  expect(json('solve mesh2d:20 --rhs ones --backend cpu --coordinates nodes.csv', folder).residual).toBe(residual);
});

test.each([
  [lines(nodes.slice(1)), '', /nodes\.csv holds 215 . 3 values, but 648 unknowns need 324 . 2 or 216 . 3/],
  [lines(nodes), ' --dimensions 2', /--dimensions is 2, but nodes\.csv has 3/],
  [lines(nodes), ' --preconditioner jacobi', /--coordinates needs --preconditioner amg/],
])('--coordinates that do not fit are refused (%#)', (text, flags, cause) => {
  const folder = folderOf(newFolder(), { 'nodes.csv': text });
  const { status, stderr } = sparsolve(`solve elasticity3d:6 --coordinates nodes.csv${flags}`, folder);
  expect([status, stderr]).toEqual([2, expect.stringMatching(cause)]);
});
