/** The demo with the files of other programs, and with files that can be read in several ways. */
import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { readVector } from '../../dist/io/index.js';
import { describeWith } from '../support/tools.js';
import { drop, type Files, listedValues, loaded, matrixMarket, OBSTACLE, press, save, useDemo } from './page.js';

interface Expected {
  readonly rows: number;
  readonly cols: number;
  readonly triplets: [row: number, column: number, value: number][];
  readonly rhs: number[];
}

const FOLDER = new URL('../fixtures/exports/', import.meta.url);
const EXPECTED: Record<string, Expected> = JSON.parse(readFileSync(new URL('expected.json', FOLDER), 'utf8'));

const IDENTITY = matrixMarket('3 3', '1 1 1', '2 2 1', '3 3 1');

function exported(...names: string[]): Files {
  return Object.fromEntries(names.map((name) => [name, readFileSync(new URL(name, FOLDER))]));
}

/** Presses a button of the question, which must name no option and no flag. */
async function answer(page: Page, label: string): Promise<void> {
  expect(await page.innerText('#question')).not.toMatch(/--\w|\b(as|header|name|columns):|option/);
  await page.locator('#question').getByRole('button', { name: label, exact: true }).click();
  await loaded(page);
}

/** Solves, and checks the x that is saved against the matrix and the right-hand side that the files should have given. */
async function expectSolved(page: Page, { triplets }: Expected, b: number[]): Promise<void> {
  expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
  const { values: x } = await readVector(await save(page));
  const product = b.map((_, i) => triplets.reduce((sum, [row, j, value]) => sum + (row === i ? value * x[j] : 0), 0));
  expect(product).toEqual(b.map((value) => expect.closeTo(value, 6)));
}

describeWith("the demo's formats", OBSTACLE, () => {
  const open = useDemo({ isolated: false, webgpu: false, shared: true });

  test('a file that holds A and b gives both', async () => {
    const page = await open();
    for (const name of ['system-v7.mat', 'petsc-system.bin', 'amgx-rhs.mtx']) {
      await drop(page, exported(name));
      expect(await page.textContent('#rhs :checked')).toBe(`The one in ${name}`);
      await expectSolved(page, EXPECTED[name], EXPECTED[name].rhs);
    }
  });

  test("hypre's parts are one matrix, and Abaqus's rows keep their nodes and take its loads", async () => {
    const page = await open();
    await drop(page, exported('hypre-three.00000'));
    expect(await page.innerText('#matrix-error')).toContain('all of its parts together');
    await drop(page, exported('hypre-three.00002', 'hypre-three.00000', 'hypre-three.00001'));
    await page.selectOption('#rhs', 'All ones');
    await expectSolved(page, EXPECTED['hypre-three.00000'], Array(EXPECTED['hypre-three.00000'].rows).fill(1));

    await drop(page, { 'job_LOAD1.mtx': '*CLOAD, REAL\n101, 2, 500.0\n', ...exported('abaqus-node-gaps.mtx') });
    await expectSolved(page, EXPECTED['abaqus-node-gaps.mtx'], [0, 500, 0, 0, 0, 0]);
    expect(await page.innerText('#x-values tbody tr')).toMatch(/^1\s+101, 1\s/);
  });

  test('asks which variable, and which kind of text, and changes nothing until it knows', async () => {
    const page = await open();
    await drop(page, exported('two-matrices.mat'));
    expect(await page.innerText('#matrix-name')).toBe('laplacian2d:3');
    await drop(page, { 'b.txt': '1\n2\n3\n4\n' });
    await answer(page, 'mass');
    expect(await page.textContent('#rhs :checked')).toBe('b.txt');
    expect(await page.innerText('#matrix-name')).toBe('two-matrices.mat');

    await drop(page, exported('spconvert.dat'));
    await answer(page, 'Cancel');
    expect(await page.innerText('#matrix-name')).toBe('two-matrices.mat');
    await drop(page, exported('spconvert.dat'));
    await answer(page, 'Row, column and value');
    const { rows, cols } = EXPECTED['spconvert.dat'];
    expect(await page.innerText('#fact-size')).toBe(`${rows} × ${cols}`);

    const variable = (name: string, text: string) =>
      `# name: ${name}\n# type: matrix\n# rows: 2\n# columns: ${text}\n\n`;
    const octave = variable('K', '2\n 2 0\n 0 4') + variable('wind', '1\n 2\n 4') + variable('snow', '1\n 4\n 12');
    await drop(page, { 'roof.txt': octave });
    await answer(page, 'snow');
    await press(page, 'Solve');
    expect(await listedValues(page)).toEqual([2, 3]);
  });

  test('asks about the heading and the columns of a table, whose words stay text', async () => {
    const page = await open();
    await drop(page, { 'I.mtx': IDENTITY, 'b.csv': '<marquee>,load\n10,0.5\n20,1.5\n35,2.5\n' });
    expect(await page.locator('#answers label').allTextContents()).toEqual(['<marquee>', 'load']);
    expect(await page.locator('marquee').count()).toBe(0);
    await page.locator('#answers').getByLabel('load').check();
    await answer(page, 'Take the ticked columns');
    await press(page, 'Solve');
    expect(await listedValues(page)).toEqual([0.5, 1.5, 2.5]);

    await drop(page, { 'years.csv': '2023,2024\n1.5,4.5\n2.5,5.5\n3.5,6.5\n' }, '#rhs-file');
    await answer(page, 'It is a heading');
    expect(await page.innerText('#rhs-story')).toBe('It has 2 columns of 3 values.');
  });
});
