/** What must work in every browser: with and without cross-origin isolation, and with and without WebGPU. */
import { expect, test } from 'vitest';
import { describeWith } from '../support/tools.js';
import { curvePixels, OBSTACLE, PATIENTLY, pick, press, runs, useDemo } from './page.js';

for (const isolated of [true, false]) {
  for (const webgpu of [true, false]) {
    const title = `the demo ${isolated ? 'with' : 'without'} isolation and ${webgpu ? 'with' : 'without'} WebGPU`;
    describeWith(title, OBSTACLE, () => {
      const open = useDemo({ isolated, webgpu, development: isolated === webgpu, shared: true });

      test('says what it lacks, and converges on each back end that it has', async () => {
        const page = await open();
        const notices = await page.innerText('#notices');
        expect(notices).toContain(webgpu ? 'WebGPU has only a software adapter' : 'WebGPU is not available');
        expect(notices.includes('The CPU works on one thread')).toBe(!isolated);

        const cores = await page.evaluate(() => navigator.hardwareConcurrency);
        const threaded = isolated && cores > 1 ? [`CPU, ${cores} threads`] : [];
        const backends = [...threaded, 'CPU, 1 thread', ...(webgpu ? ['WebGPU'] : [])];
        expect(await page.locator('#backend option:enabled').allTextContents()).toEqual(backends);

        await pick(page, 'Triangle mesh', 5);
        expect(await curvePixels(page)).toBe(0);
        // This also compiles WebGPU's kernels, which on a busy machine could use up the time that a comparison allows.
        await page.selectOption('#backend', { index: backends.length - 1 });
        await page.selectOption('#method', 'CG');
        const single = await press(page, 'Solve');
        const table = backends.length > 1 ? (await press(page, 'Compare back ends')).slice(1) : single;
        expect(table.map(({ name }) => name)).toEqual(backends.map((name) => expect.stringContaining(name)));
        for (const { status, residual, iterations } of table) {
          expect(status).toBe('Converged');
          expect(residual).toBeLessThanOrEqual(1e-8);
          expect(iterations).toBeGreaterThan(5);
        }
        expect(await curvePixels(page)).toBeGreaterThan(0);
      });

      test('plots a long solve as it goes, stops it, and solves again', async () => {
        const page = await open();
        // LSQR squares the condition number, and needs tens of thousands of iterations here.
        await pick(page, 'Heated plate', webgpu ? 200 : 500);
        await page.selectOption('#method', 'LSQR');
        if (webgpu) await page.selectOption('#backend', 'WebGPU');
        await page.click('#solve');
        await expect.poll(async () => (await runs(page))[0].iterations, PATIENTLY).toBeGreaterThan(1);
        expect(await runs(page)).toMatchObject([{ status: 'Solving' }]);
        expect(await curvePixels(page)).toBeGreaterThan(0);
        expect(await press(page, 'Stop')).toMatchObject([{ status: 'Stopped', residual: Number.NaN }]);

        await pick(page, 'Heated plate', 2);
        expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
      });

      if (isolated || !webgpu) return;

      test('a comparison of back ends runs one solver on all, where each would choose another, and says so', async () => {
        const page = await open();
        await pick(page, 'Whirlwind', 3);
        const compared = await press(page, 'Compare back ends');
        const [cpu, gpu] = compared.map(({ name }) => name.split(/ (CPU|WebGPU)/));
        expect([cpu[1], gpu[1], gpu[0]]).toEqual(['CPU', 'WebGPU', cpu[0]]);
        expect(await page.innerText('#remarks')).toContain(`the same solver, ${cpu[0]}.`);

        await page.selectOption('#backend', 'WebGPU');
        await page.selectOption('#method', 'LU');
        expect(await page.locator('#backend option:disabled').allTextContents()).toEqual([
          'WebGPU (has no direct methods)',
        ]);
        expect((await press(page, 'Solve')).at(-1)).toMatchObject({
          name: expect.stringMatching(/^LU CPU/),
          status: 'Converged',
        });
      });
    });
  }
}

describeWith('the demo in other browsers', OBSTACLE, () => {
  const open = useDemo({ isolated: false, webgpu: true });

  test('names a real GPU, and does not call it software', async () => {
    const info = { vendor: 'acme', architecture: 'mark-2', device: '', description: '', isFallbackAdapter: false };
    const inWorkers = `Object.defineProperty(GPUDevice.prototype, 'adapterInfo', { value: ${JSON.stringify(info)} })`;
    const page = await open({ inWorkers });
    expect(await page.innerText('#gpu-badge')).toBe('WebGPU: acme, mark-2');
    expect(await page.innerText('#notices')).not.toContain('WebGPU');
  });

  test('solves on the CPU while a request for an adapter has no answer', async () => {
    const page = await open({ inWorkers: 'GPU.prototype.requestAdapter = () => new Promise(() => {})', isHasty: true });
    await pick(page, 'Heated plate', 8);
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
    expect(await page.innerText('#gpu-badge')).toBe('WebGPU: looking…');
  });

  test('says that nothing can be solved without WebAssembly', async () => {
    const page = await open({ inWorkers: 'delete globalThis.WebAssembly' });
    expect(await page.innerText('#notices')).toMatch(
      /^This page cannot solve anything here. It needs WebAssembly[^\n]*$/,
    );
    expect(await page.innerText('#cpu-badge')).toBe('CPU: not available');
    expect(await page.isDisabled('#solve')).toBe(true);
    for (const id of ['relaxation', 'multigrid', 'modes'])
      expect(await page.innerText(`#${id}-state`)).toBe('Cannot run');
  });

  test('says so if the browser does not know WebGPU at all, and still solves', async () => {
    const page = await open({ inWorkers: 'delete WorkerNavigator.prototype.gpu' });
    expect(await page.innerText('#notices')).toContain('WebGPU is not available');
    await pick(page, 'Heated plate', 8);
    expect(await press(page, 'Solve')).toMatchObject([{ status: 'Converged' }]);
  });
});
