/** Giving b to the demo, and taking x away. */
import { expect, test } from 'vitest';
import { readVector } from '../../dist/io/index.js';
import { describeWith } from '../support/tools.js';
import {
  drop,
  holdSlowFiles,
  letThrough,
  listedValues,
  loaded,
  matrixMarket,
  OBSTACLE,
  press,
  release,
  runs,
  save,
  useDemo,
} from './page.js';

/** With b = (6, 10, 8), x is (1, 2, 3). */
const A = matrixMarket('3 3', '1 1 4', '1 2 1', '2 1 1', '2 2 3', '2 3 1', '3 2 1', '3 3 2');
const B = '6\n10\n8\n';

const near = (...values: number[]) => values.map((value) => expect.closeTo(value, 6));

describeWith("the demo's b and x", OBSTACLE, () => {
  const open = useDemo({ isolated: false, webgpu: false, shared: true });

  test('a b never replaces the matrix, however it is written and wherever it is dropped', async () => {
    const page = await open();
    await drop(page, { 'A.mtx': A });
    for (const [name, contents, target] of [
      ['b.txt', B, 'h1'],
      ['array.mtx', `%%MatrixMarket matrix array real general\n3 1\n${B}`, 'h1'],
      ['sparse.mtx', matrixMarket('3 1', '1 1 6', '2 1 10', '3 1 8'), '#file'],
      ['row.csv', '6.0,10.0,8.0\n', '#file'],
      ['<b>load', B, 'h1'],
      ['named.csv', 'node,load\na,6\nb,10\nc,8\n', '#rhs-file'],
    ]) {
      await drop(page, { [name]: contents }, target);
      expect(await page.innerText('#matrix-name'), name).toBe('A.mtx');
      expect(await page.textContent('#rhs :checked')).toBe(name);
      expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
      expect(await listedValues(page), name).toEqual(near(1, 2, 3));
    }
  });

  test('A and b may come in either order, and a b that does not fit costs no result', async () => {
    const page = await open();
    await holdSlowFiles(page);
    await drop(page, { 'b.txt': B });
    expect(await page.innerText('#rhs-misfit')).toMatch(/^b.txt has 3 values, but A has 9 rows. It is not in use/);
    await drop(page, { 'A.mtx': A });
    await press(page, 'Solve');
    expect(await listedValues(page)).toEqual(near(1, 2, 3));

    await release(page, { 'slow.mtx': matrixMarket('2 2', '1 1 2', '2 2 4') });
    await release(page, { 'two.txt': '1\n1\n' });
    await letThrough(page);
    await press(page, 'Solve');
    expect(await listedValues(page)).toEqual(near(0.5, 0.25));

    await page.selectOption('#rhs', 'All ones');
    expect(await runs(page)).toEqual([]);
    await press(page, 'Solve');
    await drop(page, { 'b.txt': B });
    await page.click('#forget-rhs');
    await loaded(page);
    expect(await page.isVisible('#rhs-misfit')).toBe(false);
    expect(await runs(page)).toHaveLength(1);
  });

  test('several columns are asked about, solved, and saved in every format', async () => {
    const page = await open();
    await drop(page, { 'A.mtx': A });
    await drop(page, { 'loads.csv': '6.0,4.0\n10.0,1.0\n8.0,0.0\n' });
    expect(await page.innerText('#matrix-name')).toBe('A.mtx');
    await page.keyboard.press('Tab');
    expect(await page.innerText(':focus')).toBe('2 right-hand sides');
    await page.keyboard.press('Enter');
    await loaded(page);
    await page.selectOption('#method', 'Direct');
    await press(page, 'Solve');
    await page.fill('#x-column', '2');
    expect(await listedValues(page)).toEqual(near(1, 0, 0));
    const formats = await page.locator('#x-format option').count();
    const saved: number[][] = [];
    for (let index = 0; index < formats; index++) {
      await page.selectOption('#x-format', { index });
      const file = await save(page);
      expect(file.name).toMatch(/^x\.\w+$/);
      const { rows, cols, values } = await readVector(file);
      expect([rows, cols, ...values], file.name).toEqual([3, 2, ...near(1, 2, 3, 1, 0, 0)]);
      saved.push([...values]);
    }
    expect(saved).toEqual(Array(formats).fill(saved[0]));
  });

  test('a complex b makes the system complex', async () => {
    const page = await open();
    await drop(page, { 'b.txt': '6+4j\n10+1j\n8+0j\n', 'A.mtx': A });
    await press(page, 'Solve');
    const x = near(1, 1, 2, 0, 3, 0);
    expect(await listedValues(page)).toEqual(x);
    expect([...(await readVector(await save(page))).values]).toEqual(x);
  });

  test('a best fit is an answer only if A is not square, and the page and the name of the file say so', async () => {
    const page = await open();
    await drop(page, { 'tall.mtx': matrixMarket('3 2', '1 1 1', '2 1 1', '3 2 2'), 'b.txt': B });
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Best fit' }]);
    expect(await listedValues(page)).toEqual(near(8, 4));
    expect((await save(page)).name).toBe('x.mtx');

    await drop(page, { 'square.mtx': matrixMarket('3 3', '1 1 1', '2 1 1', '3 2 2') });
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'No solution' }]);
    expect(await page.innerText('#summary')).toMatch(/^Not solved/);
    expect(await page.innerText('#x-verdict')).toBe('Not solved');
    expect((await save(page)).name).toBe('x-not-solved.mtx');
  });

  test('the x of any solve can be looked at, from any row', async () => {
    const page = await open();
    const diagonal = Array.from({ length: 20 }, (_, k) => `${k + 1} ${k + 1} ${2 ** k}e200`);
    await drop(page, { 'D.mtx': matrixMarket('20 20', ...diagonal) });
    await page.selectOption('#rhs', 'All ones');
    await press(page, 'Solve');
    await page.selectOption('#method', 'LU');
    await press(page, 'Solve');
    await page.selectOption('#x-run', { index: 0 });
    await page.fill('#x-row', '11');
    expect(await page.innerText('#x-values tbody td')).toBe('11');
    expect((await listedValues(page)).map((value) => value * 2 ** 10 * 1e200)).toEqual(
      near(1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32),
    );
    expect(await page.locator('#x-chart canvas').count()).toBe(1);
  });
});
