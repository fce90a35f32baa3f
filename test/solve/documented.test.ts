/** Keeps the tables of docs/reference.md true, which runs every method with every preconditioner on every back end. */

import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { type DType, gallery, type SolverOptions, SparsolveError, solve } from '../../dist/index.js';
import { DTYPES } from '../../dist/matrix/dtype.js';
import { PRECONDITIONER_NAMES } from '../../dist/preconditioners/table.js';
import { METHOD_NAMES } from '../../dist/solvers/table.js';
import { randomVector } from '../support/random.js';
import { definite } from './families.js';
import { describeAll } from './precision.js';
import { expectSolved } from './systems.js';

const PAGE = readFileSync(new URL('../../docs/reference.md', import.meta.url), 'utf8');

/** For each row of the table whose first heading is `title`, the words in one of its columns. "no" is an empty list, and "all" is `all`. */
function columnOf(title: string, heading: string, all: readonly string[]): Record<string, string[]> {
  const table = PAGE.split('\n\n').find((block) => block.startsWith(`| ${title} `)) ?? '';
  const cellsOf = (line: string) => line.split('|').map((cell) => cell.replaceAll('`', '').trim());
  const [headings, , ...rows] = table.split('\n').map(cellsOf);
  const wordsOf = (cell: string) => ({ no: [], all: [...all] })[cell] ?? cell.split(' ');
  return Object.fromEntries(rows.map((cells) => [cells[1], wordsOf(cells[headings.indexOf(heading)])]));
}

/** Whether the options solve a system that suits their preconditioner, or are refused. */
async function works(dtype: DType, options: SolverOptions): Promise<boolean> {
  const A = options.preconditioner === 'schur' ? gallery('stokes3d:2', { dtype }) : definite(dtype, 8);
  const b = randomVector(dtype, A.rows, 1);
  try {
    expectSolved(A, b, await solve(A, b, options));
    return true;
  } catch (error) {
    if (error instanceof SparsolveError) return false;
    throw error;
  }
}

const HEADINGS = { cpu: 'CPU', cuda: 'CUDA', webgpu: 'WebGPU' };

describeAll('the reference', (backend) => {
  test('lists every method, with the types in which it works', async () => {
    const found: Record<string, string[]> = {};
    for (const method of METHOD_NAMES) {
      found[method] = [];
      for (const dtype of DTYPES) if (await works(dtype, { backend, method })) found[method].push(dtype);
    }
    expect(columnOf('Method', HEADINGS[backend], DTYPES)).toEqual(found);
  });

  test('lists every preconditioner, with the methods that take it', async () => {
    const found: Record<string, string[]> = {};
    for (const preconditioner of PRECONDITIONER_NAMES) {
      found[preconditioner] = [];
      for (const method of METHOD_NAMES) {
        if (await works('f64', { backend, method, preconditioner })) found[preconditioner].push(method);
      }
    }
    const types = columnOf('Method', HEADINGS[backend], DTYPES);
    const listed = Object.entries(columnOf('Preconditioner', 'Methods', METHOD_NAMES));
    const offered = listed.map(([name, methods]) => [name, methods.filter((method) => types[method].length > 0)]);
    expect(Object.fromEntries(offered)).toEqual(found);
  });
});
