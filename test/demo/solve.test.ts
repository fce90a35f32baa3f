/** Comparisons in the demo, and how it reports failures. */
import { expect, test } from 'vitest';
import { describeWith } from '../support/tools.js';
import { drop, matrixMarket, OBSTACLE, PATIENTLY, pick, press, runs, useDemo } from './page.js';

describeWith("the demo's solves", OBSTACLE, () => {
  const open = useDemo({ isolated: true, webgpu: false });

  test('the comparison of preconditioners fills in, and multigrid takes the fewest iterations', async () => {
    const page = await open();
    await pick(page, 'Triangle mesh', 96);
    const table = await press(page, 'Compare preconditioners');
    const names = ['alone', 'Jacobi', 'Chebyshev', 'Incomplete Cholesky', 'Multigrid'];
    expect(table.map(({ name }) => name)).toEqual(names.map((name) => expect.stringContaining(name)));
    for (const run of table) {
      const time = expect.stringMatching(/^[\d.]+\sm?s$/);
      expect(run).toMatchObject({ status: 'Converged', setup: time, time });
      expect(run.residual).toBeLessThanOrEqual(1e-8);
    }
    expect(table[4].iterations).toBeLessThan(Math.min(...table.slice(0, 4).map(({ iterations }) => iterations)));
    expect(await page.innerText('#summary')).toMatch(/^Fastest: CG/);
  });

  test('solves add up in the table, but one with the same settings replaces its earlier self', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 16);
    await page.selectOption('#method', 'CG');
    await press(page, 'Solve');
    await page.selectOption('#tolerance', '1e-4');
    await press(page, 'Solve');
    const [strict, loose, ...rest] = await press(page, 'Solve');
    expect(rest).toEqual([]);
    expect(loose.iterations).toBeLessThan(strict.iterations);
    expect(await press(page, 'Clear')).toEqual([]);
  });

  test('a direct method solves, and a comparison of preconditioners then iterates', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 16);
    await page.selectOption('#method', 'Direct');
    expect(await press(page, 'Solve')).toMatchObject([
      { name: expect.stringMatching(/^Cholesky/), status: 'Converged' },
    ]);
    const table = await press(page, 'Compare preconditioners');
    expect(table.map(({ status }) => status)).toEqual(Array(5).fill('Converged'));
  });

  test('rounding and a failure are shown as such, with advice, and a comparison goes on past a failure', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 32);
    await page.selectOption('#tolerance', '1e-17');
    const [strict] = await press(page, 'Solve');
    expect(strict).toMatchObject({ status: 'Solved to rounding', note: expect.stringContaining('loosen it') });
    expect(strict.residual).toBeGreaterThan(1e-17);

    await page.selectOption('#tolerance', '1e-8');
    await drop(page, { 'hollow.mtx': matrixMarket('2 2', '1 2 1', '2 1 2') });
    const table = await press(page, 'Compare preconditioners');
    expect(table[1]).toMatchObject({ status: 'Could not run', note: expect.stringContaining('diagonal') });
    expect(table.find(({ name }) => name.includes('Sparse LU'))).toMatchObject({ status: 'Converged' });
  });

  test('Escape stops all of a comparison, and a new matrix ends a solve of the old one', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 600);
    await page.selectOption('#method', 'GMRES');
    await page.press('#compare-preconditioners', 'Enter');
    await page.keyboard.press('Escape');
    await expect.poll(() => page.innerText('#summary'), PATIENTLY).toBe('Stopped.');
    expect((await runs(page)).map(({ status }) => status)).toEqual(Array(5).fill('Stopped'));
    expect(await page.evaluate(() => document.activeElement?.id)).toBe('compare-preconditioners');

    await page.selectOption('#preconditioner', 'None');
    await page.click('#solve');
    await pick(page, 'Heated cube', 4);
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
  });

  test('a narrow screen needs no scrolling sideways, even with a long file name', async () => {
    const page = await open({ viewport: { width: 320, height: 640 } });
    await drop(page, { [`${'long'.repeat(50)}.mtx`]: matrixMarket('2 2', '1 2 1', '2 1 2') });
    await press(page, 'Compare preconditioners');
    await drop(page, { [`${'long'.repeat(50)}.mtx`]: '' });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  });
});
