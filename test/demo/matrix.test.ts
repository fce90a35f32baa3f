/** Choosing a matrix in the demo: the gallery, files, and the sparsity pattern. */
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { decode } from 'fast-png';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { PROBLEMS } from '../../demo/matrix/problems.js';
import { csr } from '../../dist/index.js';
import { writeMatrix } from '../../dist/io/index.js';
import { describeWith } from '../support/tools.js';
import {
  drop,
  holdSlowFiles,
  letThrough,
  listedValues,
  loaded,
  matrixMarket,
  OBSTACLE,
  PATIENTLY,
  pick,
  press,
  release,
  runs,
  setSize,
  useDemo,
} from './page.js';

const SMALL = matrixMarket('2 2', '1 1 4', '1 2 1', '2 2 3');

/** The picture of a matrix of n by n entries, with a # for each cell that has ink. */
async function patternOf(page: Page, n: number): Promise<string[]> {
  const bytes = await page.$eval('#pattern', async ({ src }: HTMLImageElement) => [
    ...new Uint8Array(await (await fetch(src)).arrayBuffer()),
  ]);
  const { data, width } = decode(Uint8Array.from(bytes));
  const middles = Array.from({ length: n }, (_, k) => Math.floor(((k + 0.5) * width) / n));
  return middles.map((y) => middles.map((x) => (data[3 * (y * width + x)] < 255 ? '#' : '.')).join(''));
}

describeWith("the demo's matrices", OBSTACLE, () => {
  const open = useDemo({ isolated: true, webgpu: false, shared: true });

  test('every problem of the gallery loads and converges', async () => {
    const page = await open();
    const names = new Set<string>();
    for (const { title } of PROBLEMS) {
      await pick(page, title, 6);
      names.add(await page.innerText('#matrix-name'));
      expect(await press(page, 'Solve'), title).toMatchObject([{ status: 'Converged' }]);
    }
    expect(names.size).toBe(PROBLEMS.length);
  });

  test('a size past the limit is refused, and the matrix stays', async () => {
    const page = await open();
    await pick(page, 'Heated cube', 5);
    expect(await page.innerText('#size-limit')).toBe('up to 100');
    for (const size of ['101', '1e9', '1', '-3', '2.5', '']) {
      await setSize(page, size);
      expect(await page.innerText('#matrix-error'), size).toContain('a whole number from 2 to 100');
      expect(await page.innerText('#matrix-name')).toBe('laplacian3d:5');
    }
    await setSize(page, 3);
    expect(await page.isVisible('#matrix-error')).toBe(false);
    expect(await page.innerText('#fact-size')).toBe('27 × 27');
  });

  test('Solve takes a size that was typed just before, and waits for a file that is being read', async () => {
    const page = await open();
    await holdSlowFiles(page);
    await page.fill('#size', '40');
    await page.click('#solve', { delay: 1 });
    await page.waitForSelector('#x-view');
    expect(await page.getAttribute('#x-row', 'max')).toBe('1600');

    await release(page, { 'slow.mtx': SMALL });
    await page.click('#solve');
    expect(await page.innerText('#summary')).toBe('Waiting for the matrix…');
    await letThrough(page);
    await page.waitForSelector('#stop[aria-disabled=true]');
    expect(await runs(page)).toMatchObject([{ status: 'Converged' }]);
    expect(await listedValues(page)).toHaveLength(2);
  });

  test('Solve does not turn to the old matrix if the reading that it waits for is cancelled', async () => {
    const page = await open();
    await holdSlowFiles(page);
    await release(page, { 'slow.mtx': SMALL });
    await page.click('#solve');
    await page.click('#cancel-reading');
    await expect.poll(() => page.innerText('#summary'), PATIENTLY).toMatch(/^Nothing was solved/);
    expect(await runs(page)).toEqual([]);
    expect(await page.innerText('#matrix-name')).toBe('laplacian2d:3');
    expect(await page.isVisible('#matrix-error')).toBe(false);
  });

  test('neither the size nor a look at the gallery loses a file', async () => {
    const page = await open();
    await drop(page, { 'small.mtx': SMALL });
    await press(page, 'Solve');
    for (const control of ['#size-slider', '#size']) {
      await page.click(control, { force: true });
      await page.keyboard.press('ArrowUp');
    }
    await loaded(page);
    expect(await page.innerText('#matrix-name')).toBe('small.mtx');
    expect(await runs(page)).toHaveLength(1);

    await pick(page, 'Whirlwind', 3);
    await page.getByLabel('Your file', { exact: true }).check();
    await loaded(page);
    expect(await page.innerText('#matrix-name')).toBe('small.mtx');
  });

  test('a chosen file shows its pattern and its facts, and is solved', async () => {
    const page = await open();
    await page.setInputFiles('#file', { name: 'small.mtx.gz', mimeType: 'application/gzip', buffer: gzipSync(SMALL) });
    await loaded(page);
    await expect.poll(() => page.innerText('#region'), PATIENTLY).toBe('rows 1–2, columns 1–2');
    expect(await patternOf(page, 2)).toEqual(['##', '.#']);
    expect(await page.innerText('#fact-entries')).toBe('3 (75%)');
    expect(await page.innerText('#fact-kind')).toBe('real, unsymmetric');
    expect(await page.getByLabel('Your file', { exact: true }).isChecked()).toBe(true);
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
  });

  test('the pattern is magnified where it is clicked, and moved by the arrow keys', async () => {
    const page = await open();
    await drop(page, { 'two.mtx': matrixMarket('48 48', '2 27 1', '48 1 1') });
    await expect.poll(() => page.innerText('#region'), PATIENTLY).toBe('rows 1–48, columns 1–48');
    await page.click('#pattern', { position: { x: 320, y: 10 } });
    await expect.poll(() => page.innerText('#region'), PATIENTLY).toBe('rows 1–24, columns 25–48');
    expect((await patternOf(page, 24)).map((row) => row.indexOf('#'))).toEqual([-1, 2, ...Array(22).fill(-1)]);
    await page.keyboard.press('ArrowLeft');
    await expect.poll(() => page.innerText('#region'), PATIENTLY).toBe('rows 1–24, columns 19–42');
  });

  test("markup in a file's name and contents stays text", async () => {
    const page = await open();
    const name = '<img src=x onerror=alert(1)><marquee>.mtx';
    await drop(page, { [name]: matrixMarket('2 2', '1 1 <marquee>x') });
    expect(await page.textContent('#matrix-error')).toContain(`${name}: line 3`);
    expect(await page.textContent('#matrix-error')).toContain('<marquee>x');
    expect(await page.locator('marquee, [onerror]').count()).toBe(0);

    await drop(page, { [name]: SMALL });
    expect(await page.textContent('#matrix-name')).toBe(name);
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
    expect(await page.locator('marquee, [onerror]').count()).toBe(0);
  });

  test('a bad or huge file gets a message, and costs neither the matrix nor its results', async () => {
    const page = await open();
    await pick(page, 'Heated plate', 8);
    const table = await press(page, 'Solve');
    const cases: [Record<string, string | number>, RegExp][] = [
      [{ 'empty.mtx': '' }, /^empty.mtx: .*empty/],
      [{ 'letter.doc': 'Dear reader,\nthis is no matrix.\n' }, /^letter.doc: /],
      [{ 'outside.mtx': matrixMarket('2 2', '3 1 1') }, /^outside.mtx: line 3/],
      [{ 'nan.mtx': matrixMarket('2 2', '1 1 nan', '2 2 1') }, /^nan.mtx: .*1 entry of NaN or infinity/],
      [{ 'zero.mtx': matrixMarket('2 2', '1 1 0') }, /^zero.mtx: .*nothing to solve/],
      [{ 'wide.mtx': matrixMarket('1 2000001', '1 1 1') }, /^wide.mtx: .*2,000,000 each way/],
      [{ 'vast.mtx': matrixMarket('2000000000 2000000000', '1 1 1') }, /^vast.mtx: .*too large.*256 MiB/],
      [{ 'heavy.mtx': 257 * 2 ** 20 }, /^heavy.mtx: the file has 257 MiB; .* 256 MiB at most/],
      [{ 'a.mtx': SMALL, 'b.mtx': SMALL }, /^a.mtx and b.mtx are both matrices/],
      [{ 'a.mtx': SMALL, 'b.txt': '1\n2', 'c.txt': '1\n2' }, /^3 files came at once/],
      [{ 'a.mtx': SMALL, 'b.txt': '1\nnan' }, /^b.txt: .*NaN or infinity in row 2$/],
    ];
    for (const [files, message] of cases) {
      await drop(page, files);
      expect(await page.innerText('#matrix-error')).toMatch(message);
      expect(await page.innerText('#matrix-name')).toBe('laplacian2d:8');
      expect(await page.locator('#runs tbody').count()).toBe(1);
    }
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged', iterations: table[0].iterations }]);
  });

  test('a folder that is dragged onto the page gets a message', async () => {
    const page = await open();
    const session = await page.context().newCDPSession(page);
    const data = { items: [], files: [fileURLToPath(new URL('../demo', import.meta.url))], dragOperationsMask: 1 };
    for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
      await session.send('Input.dispatchDragEvent', { type, x: 600, y: 300, data });
    }
    await expect.poll(() => page.textContent('#matrix-error'), PATIENTLY).toMatch(/^demo: .*a folder/);
  });

  test('a rectangular file is explained, and solved whatever was chosen before', async () => {
    const page = await open();
    await page.selectOption('#method', 'CG');
    await page.selectOption('#preconditioner', 'Jacobi');
    await drop(page, { 'tall.csv': '1.0,0.5\n1.0,1.5\n1.0,2.5\n' }, '#file');
    expect(await page.innerText('#story')).toContain('more equations than unknowns');
    expect(await page.isDisabled('#compare-preconditioners')).toBe(true);
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
  });

  test('files of single precision, real or complex, are solved in double', async () => {
    const page = await open();
    await page.selectOption('#tolerance', '1e-12');
    for (const [dtype, values, kind] of [
      ['f32', [0.3, 0.1, 0.7], 'real'],
      ['c64', [0.3, 1, 0.1, 0, 0.7, -2], 'complex'],
    ] as const) {
      const { readable, writable } = new TransformStream();
      const A = csr({ rows: 2, cols: 2, rowPtr: [0, 2, 3], colIdx: [0, 1, 1], values, dtype });
      const [bytes] = await Promise.all([
        new Response(readable).arrayBuffer(),
        writeMatrix(writable, A, { format: 'npz' }),
      ]);
      await page.setInputFiles('#file', { name: 'A.npz', mimeType: 'application/zip', buffer: Buffer.from(bytes) });
      await loaded(page);
      expect(await page.innerText('#fact-kind')).toContain(kind);
      expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
    }
  });
});
