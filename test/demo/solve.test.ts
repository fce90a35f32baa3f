/** Comparisons in the demo, and how it reports failures. */
import { describe, expect, test } from 'vitest';
import { METHOD_NAMES } from '../../dist/solvers/table.js';
import { describeWith } from '../support/tools.js';
import {
  curvePixels,
  drop,
  listedValues,
  matrixMarket,
  OBSTACLE,
  PATIENTLY,
  pick,
  press,
  runs,
  useDemo,
} from './page.js';

const NAMES_IN_CODE =
  /\b(cg|minres|gmres|bicgstab|lsqr|ldl|lu|amg|schur|jacobi|ilu0|ic0|f64|fixed|nullSpace|restart|from 0)\b/;

describeWith("the demo's solves", OBSTACLE, () => {
  const open = useDemo({ isolated: true, webgpu: false, shared: true });

  test('the comparison of preconditioners fills in, and multigrid takes fewer iterations than all but exact factors', async () => {
    const page = await open();
    await pick(page, 'Triangle mesh', 40);
    const table = await press(page, 'Compare preconditioners');
    const names = [
      'CG CPU',
      'Jacobi',
      'Block Jacobi',
      'Chebyshev',
      'Incomplete Cholesky',
      'Incomplete LU',
      'Multigrid',
      'Sparse LU',
    ];
    expect(table.map(({ name }) => name)).toEqual(names.map((name) => expect.stringContaining(name)));
    for (const run of table) {
      const time = expect.stringMatching(/^[\d.]+\sm?s$/);
      expect(run).toMatchObject({ status: 'Converged', setup: time, time });
      expect(run.residual).toBeLessThanOrEqual(1e-8);
    }
    expect(table[6].iterations).toBeLessThan(Math.min(...table.slice(0, 6).map(({ iterations }) => iterations)));
    expect(await page.innerText('#summary')).toMatch(/^Fastest: /);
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

  test('a direct method solves, and a comparison of preconditioners then iterates and keeps that result', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 16);
    await page.selectOption('#method', 'Direct');
    expect(await press(page, 'Solve')).toMatchObject([
      { name: expect.stringMatching(/^Cholesky/), status: 'Converged' },
    ]);
    const table = await press(page, 'Compare preconditioners');
    expect(table.map(({ status }) => status)).toEqual(Array(9).fill('Converged'));
  });

  test('every method solves, and only an automatic choice says why it was made', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 4);
    const methods = await page.locator('#method option').allTextContents();
    expect(methods).toHaveLength(METHOD_NAMES.length + 1);
    for (const label of methods) {
      await page.selectOption('#method', { label });
      const { status, reason } = (await press(page, 'Solve')).at(-1) ?? {};
      expect(status, label).toBe('Converged');
      expect(reason, label).not.toMatch(NAMES_IN_CODE);
      if (label === 'Automatic') expect(reason).toMatch(/positive diagonal; .* is predicted to take .* more accurate/);
      if (label === 'Cholesky') expect(reason).toBe('');
      const known = Array.from({ length: 6 }, (_, k) => expect.closeTo(1 + Math.sin((5 * k) / 16), 6));
      expect(await listedValues(page), label).toEqual(known);
    }
  });

  test('the menus offer only what can run', async () => {
    const page = await open();
    const offered = (id: string) => page.locator(`#${id} option:enabled`).allTextContents();
    await page.selectOption('#preconditioner', 'Sparse LU');
    await page.selectOption('#method', 'CG');
    expect(await page.inputValue('#preconditioner')).toBe('auto');
    expect(await offered('preconditioner')).not.toContain('Incomplete LU');
    await pick(page, 'Whirlwind', 4);
    expect(await offered('method')).toEqual(['Automatic', 'BiCGSTAB', 'GMRES', 'LSQR', 'Direct', 'LU']);
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
  });

  test('a comparison on a saddle point has the exact factors, and leaves out what cannot run, with the cause', async () => {
    const page = await open();
    await drop(page, { 'saddle.mtx': matrixMarket('3 3', '1 1 2', '2 2 3', '1 3 1', '3 1 1', '2 3 1', '3 2 1') });
    await page.selectOption('#method', 'MINRES');
    const table = await press(page, 'Compare preconditioners');
    expect(table.map(({ status }) => status)).not.toContain('Could not run');
    expect(table.find(({ name }) => name.includes('GMRES + Sparse LU'))).toMatchObject({ status: 'Converged' });
    expect(table.find(({ name }) => name.includes('MINRES + Schur'))).toMatchObject({ status: 'Converged' });
    expect(await page.innerText('#remarks')).toMatch(/Left out, since row 3 of A has a zero on the diagonal: Jacobi/);
  });

  test('equal curves can all be seen', async () => {
    const page = await open();
    // The diagonal is constant, so Jacobi changes nothing.
    await pick(page, 'Heated plate', 24);
    await page.selectOption('#method', 'CG');
    for (const [preconditioner, tolerance] of [
      ['None', '1e-6'],
      ['None', '1e-8'],
      ['Jacobi', '1e-8'],
    ]) {
      await page.selectOption('#preconditioner', preconditioner);
      await page.selectOption('#tolerance', tolerance);
      await press(page, 'Solve');
    }
    const [, plain, scaled] = await runs(page);
    expect(scaled.iterations).toBe(plain.iterations);
    await page.mouse.move(0, 0);
    for (const run of [0, 1, 2]) expect(await curvePixels(page, run), `run ${run}`).toBeGreaterThan(300);

    // Both drop at once.
    for (const method of ['Cholesky', 'LU']) {
      await page.selectOption('#method', method);
      await press(page, 'Solve');
    }
    for (const run of [3, 4]) expect(await curvePixels(page, run), `run ${run}`).toBeGreaterThan(100);
  });

  test('a repeat that is stopped leaves the earlier result, and its x', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 100);
    const [table, values] = [await press(page, 'Solve'), await listedValues(page)];
    await page.evaluate(async () => {
      document.getElementById('solve')?.click();
      while (document.getElementById('summary')?.textContent !== 'Solving…') await null;
      for (let turn = 0; turn < 20; turn++) await null;
      document.getElementById('stop')?.click();
    });
    await expect.poll(() => page.innerText('#summary'), PATIENTLY).toBe('Stopped.');
    expect([await runs(page), await listedValues(page)]).toEqual([table, values]);
  });

  test("advice is in the page's terms, and counts rows from 1", async () => {
    const page = await open();
    const last = async (method: string) => {
      await page.selectOption('#method', method);
      const run = (await press(page, 'Solve')).at(-1);
      expect(`${run?.reason} ${run?.note}`).not.toMatch(NAMES_IN_CODE);
      return run;
    };
    await pick(page, 'Heated plate', 32);
    await page.selectOption('#tolerance', '1e-17');
    const strict = await last('Automatic');
    expect(strict).toMatchObject({
      status: 'Solved to rounding',
      note: expect.stringContaining('choose a looser one'),
    });
    expect(strict?.residual).toBeGreaterThan(1e-17);

    await page.selectOption('#tolerance', '1e-8');
    await drop(page, { 'A.mtx': matrixMarket('3 3', '1 1 2', '1 2 1', '2 1 1', '2 2 2', '3 3 0') });
    await page.selectOption('#rhs', 'All ones');
    expect(await last('Automatic')).toMatchObject({ status: 'No solution', note: expect.stringContaining('boundary') });
    expect((await last('LU'))?.note).toContain('row 3 depends on others');

    await drop(page, { 'A.mtx': matrixMarket('2 2', '1 1 1', '1 2 2', '2 1 2') });
    expect((await last('Cholesky'))?.note).toMatch(/as row [12] shows. Try the method LDLᵀ/);
    await page.selectOption('#method', 'GMRES');
    await page.selectOption('#preconditioner', 'Jacobi');
    expect(await last('GMRES')).toMatchObject({ status: 'Could not run', note: expect.stringContaining('row 2 of A') });
  });

  test('Escape stops all of a comparison, and a new matrix ends a solve of the old one', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 600);
    await page.selectOption('#method', 'GMRES');
    await page.press('#compare-preconditioners', 'Enter');
    await page.keyboard.press('Escape');
    await expect.poll(() => page.innerText('#summary'), PATIENTLY).toBe('Stopped.');
    expect((await runs(page)).map(({ status }) => status)).toEqual(['Stopped']);
    expect(await page.evaluate(() => document.activeElement?.id)).toBe('compare-preconditioners');

    await page.selectOption('#preconditioner', 'None');
    await page.click('#solve');
    await pick(page, 'Heated cube', 4);
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
  });

  describe.skipIf(!process.env.SPARSOLVE_MATRICES)('with SPARSOLVE_MATRICES', () => {
    test('the comparison of preconditioners solves hangGlider_2', async () => {
      const page = await open();
      await page.setInputFiles('#file', `${process.env.SPARSOLVE_MATRICES}/hangGlider_2.mtx.gz`);
      await page.click('#compare-preconditioners');
      const exact = { name: expect.stringContaining('Sparse LU'), status: 'Converged' };
      await expect.poll(() => runs(page), PATIENTLY).toContainEqual(expect.objectContaining(exact));
      await page.keyboard.press('Escape');
      await page.waitForSelector('#stop[aria-disabled=true]');
      expect((await runs(page)).map(({ status }) => status)).not.toContain('Could not run');
    });
  });
});
