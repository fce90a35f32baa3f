import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { EXPORTS, rowsOf } from '../io/helpers.js';
import { scratchFolders } from '../support/scratch.js';
import { folderOf, json, sparsolve } from './helpers.js';

const folder = folderOf(scratchFolders()(), {
  'A.txt': '2 0\n0 4\n',
  'years.csv': '2023,2024\n2,0\n0,4\n',
  'loads.csv': 'node,dead,live\n101,1,2\n205,3,4\n',
  'held.csv': 'node,value\n0,5\n1,6\n',
  'K_STIF1.mtx': '5,1, 5,1, 2.0\n5,2, 5,2, 4.0\n9,1, 9,1, 8.0\n',
  'K_LOAD1.mtx': '** Assembled nodal loads\n*CLOAD, REAL\n9,1, 4.0\n5,1, 2.0\n',
  'entries.dat': '1 1 2.0\n2 2 4.0\n',
});
cpSync(EXPORTS, folder, { recursive: true });

test("solve takes the file's own right-hand side unless --rhs is given, and says so", async () => {
  const { stdout } = sparsolve('solve problem-struct.mat --backend cpu --out x.mat', folder);
  expect(stdout).toMatch(/^b +the right-hand side Problem\.b of problem-struct\.mat/m);
  const [A, { values: x }] = [
    await readMatrix(join(folder, 'problem-struct.mat')),
    await readVector(join(folder, 'x.mat')),
  ];
  const products = rowsOf(A).map((row) => row.reduce((sum, value, j) => sum + value * x[j], 0));
  expect(products).toEqual([...A.rhs.values].map((value) => expect.closeTo(value, 7)));
  expect(json('solve problem-struct.mat --backend cpu --rhs ones', folder).rhs).toBeUndefined();
});

test.each([
  ['entries.dat --as triplets --rhs loads.csv --column live', '1, 1'],
  ['years.csv --header --rhs loads.csv:dead', '0.5, 0.75'],
  ['A.txt --fixed held.csv', '5, 6'],
  ['K_STIF1.mtx --rhs K_LOAD1.mtx', '1, 0, 0.5'],
  ['two-matrices.mat --name mass', '1, 1'],
])('solve %s gives %s', (line, x) => {
  const { stdout, stderr } = sparsolve(`solve ${line} --backend cpu`, folder);
  expect(stderr + stdout).toMatch(new RegExp(`^x +${x}\\b`, 'm'));
});

test("info writes the node and the degree of freedom of each of Abaqus's rows", () => {
  json('info K_STIF1.mtx --dofs rows.csv --backend cpu', folder);
  expect(readFileSync(join(folder, 'rows.csv'), 'utf8')).toBe('node,dof\n5,1\n5,2\n9,1\n');
});

test.each([
  'convert hypre-three.00000 hypre-three.00002 --format mtx',
  'convert two-matrices.mat:mass two-matrices.mat',
])('%s would replace an input', (line) => {
  expect(sparsolve(line, folder)).toMatchObject({ status: 2, stderr: expect.stringMatching(/would replace an input/) });
});
