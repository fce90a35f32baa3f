/** The packed package, as a user's page meets it. One file, so that it is installed and Chromium starts only once. */
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { packTar } from 'modern-tar';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { gallery, solve } from '../../dist/index.js';
import { distance, expectSolved, norm } from '../solve/systems.js';
import { launchChromium, NO_CHROMIUM } from '../support/chromium.js';
import { NO_FIREFOX, reportInFirefox } from '../support/firefox.js';
import { install, pack, ROOT } from '../support/package.js';
import { describeWith } from '../support/tools.js';
import { bundle, ISOLATION, type Site, serve, WAYS, writeApp } from './site.js';

const CG = { method: 'cg', preconditioner: 'jacobi' } as const;
const MOST_BYTES = 150_000;

let project: string;
let browser: Browser;

const ones = (length: number) => Array(length).fill(1);

/** A page whose script has run, and everything that it has fetched and complained of. */
async function visit(site: Site, before?: () => void) {
  const page = await browser.newPage();
  const [fetched, errors]: string[][] = [[], []];
  page.on('request', (request) => fetched.push(request.url()));
  page.on('pageerror', (error) => errors.push(error.message));
  if (before) await page.addInitScript(before);
  await page.goto(site.url);
  expect(errors).toEqual([]);
  await page.waitForFunction('globalThis.run');
  return { page, fetched, errors };
}

const runOn = (page: Page, place: string, task: string, options?: unknown) =>
  page.evaluate((args) => globalThis.run(...args), [place, task, options]);

describeWith('the packed package', NO_CHROMIUM, () => {
  beforeAll(async () => {
    project = mkdtempSync(join(tmpdir(), 'sparsolve-browser-'));
    await install(project, await pack(project));
    browser = await launchChromium(['--enable-unsafe-webgpu']);
  });
  afterAll(async () => {
    await browser?.close();
    if (project) rmSync(project, { recursive: true });
  });

  describe.each(WAYS)('under %s', (way) => {
    const folder = `app-${WAYS.indexOf(way)}`;
    let built: Awaited<ReturnType<typeof bundle>>;
    beforeAll(async () => {
      const root = writeApp(project, folder, way);
      if (way === "Vite's build") built = await bundle(root);
    });

    if (way === "Vite's build") {
      test('gives no warning, and a bundle without Node or CUDA', () => {
        expect(built.warnings).toEqual([]);
        expect(built.modules).toContainEqual(expect.stringContaining('backends-webgpu-index.js'));
        expect(built.modules.filter((id) => /cuda|koffi|node:|distributed/.test(id.replace(project, '')))).toEqual([]);
        const assets = join(project, folder, 'dist/assets');
        for (const file of readdirSync(assets)) {
          expect(readFileSync(join(assets, file), 'utf8'), file).not.toMatch(
            /["'`]node:|koffi|cuLaunch|worker_threads/,
          );
        }
      });
    }

    describe.each([
      ['with', ISOLATION],
      ['without', {}],
    ])('%s cross-origin isolation', (_, headers) => {
      let site: Site;
      let visited: Awaited<ReturnType<typeof visit>>;
      beforeAll(async () => {
        site = await serve(project, folder, way, headers);
        visited = await visit(site);
      });
      afterAll(async () => {
        await visited?.page.close();
        await site?.close();
        expect(visited.errors).toEqual([]);
        expect(visited.fetched.filter((url) => /node:|backends\/cuda\/(?!index)/.test(url))).toEqual([]);
      });

      describe.each(['the main thread', 'a worker'])('on %s', (place) => {
        const run = (task: string, options?: unknown) => runOn(visited.page, place, task, options);

        test("the CPU gives Node's bits, on threads only if they can share memory", async () => {
          const [name, A] = ['diffusion2d:100', gallery('diffusion2d:100')];
          const { x, chunks } = await run('useThreads', { name, threads: 2 });
          expect(x).toEqual([...(await solve(A, ones(A.rows), { ...CG, backend: 'cpu' })).x]);
          if (headers === ISOLATION) expect(chunks[1]).toBeGreaterThan(0);
          else expect(chunks).toHaveLength(1);
        });

        if (place === 'the main thread' && way === 'plain ES modules') {
          test('synchronous calls give the bits of their twins', async () => {
            const [name, A] = ['diffusion2d:100', gallery('diffusion2d:100')];
            const expected = (await solve(A, ones(A.rows), { method: 'direct' })).x.map((value) => value / 3);
            const found = await run('frames', {
              name,
              choices: [CG, { preconditioner: 'amg' }, { method: 'cholesky' }],
            });
            expect(found).toHaveLength(3);
            for (const [x, twin] of found) {
              expect(x.join()).toBe(twin.join());
              expect(distance(x, expected)).toBeLessThan(1e-6 * norm(expected));
            }
          });
        }

        // Compiling shaders takes seconds, so each place has one of the two kinds of page. The tests of a page's size
        // solve on the main thread in the other two ways.
        if (place === 'a worker' ? headers === ISOLATION : headers !== ISOLATION && way === "Vite's dev server") {
          test('WebGPU solves in double precision', async () => {
            const [name, A] = ['diffusion2d:8', gallery('diffusion2d:8')];
            const result = await run('solveGallery', { name, backend: 'webgpu', ...CG });
            expectSolved(A, ones(A.rows), result);
            expect(result.backend).toBe('webgpu');
          });
        }

        // The rest does not depend on isolation.
        if (headers !== ISOLATION) return;

        if (place === 'the main thread' && way === 'plain ES modules') {
          test('the CPU has its threads where Trusted Types allow it a policy', async () => {
            const policy = "require-trusted-types-for 'script'; trusted-types sparsolve";
            const strict = await serve(project, folder, way, { ...ISOLATION, 'Content-Security-Policy': policy });
            const { page } = await visit(strict);
            onTestFinished(() => page.close().then(strict.close));
            const { chunks } = await runOn(page, place, 'useThreads', { name: 'diffusion2d:100', threads: 2 });
            expect(chunks[1]).toBeGreaterThan(0);
          });
        }

        test('a timer can abort a solve', async () => {
          expect(await run('abortOnTimer')).toBe('stopped');
        });

        test('files are written and read, archives included', async () => {
          const name = 'mesh2d:6';
          for (const format of ['mtx.gz', 'npz']) {
            expect(await run('roundTrip', { name, format })).toEqual([...gallery(name).values]);
          }
          const body = '%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2.5\n';
          const tar = await packTar([{ header: { name: 'A/A.mtx', size: body.length }, body }]);
          const members = [...gzipSync(tar.subarray(0, 600)), ...gzipSync(tar.subarray(600))];
          expect(await run('readBytes', members)).toEqual([2.5]);
        });

        test('CUDA and paths are refused with the reason', async () => {
          expect(await run('askForNode')).toEqual([
            { name: 'SparsolveError', code: 'unavailable', message: expect.stringMatching(/cuda.*Node/) },
            { name: 'SparsolveError', code: 'not-implemented', message: expect.stringMatching(/A\.mtx.*a Blob/) },
            { name: 'SparsolveError', code: 'not-implemented', message: expect.stringMatching(/WritableStream/) },
          ]);
        });
      });
    });
  });

  describeWith('in Firefox', NO_FIREFOX, () => {
    test("the CPU gives Node's bits on threads, and factors", async () => {
      const [name, A] = ['diffusion2d:100', gallery('diffusion2d:100')];
      const main = `import { tasks } from './tasks.js';
        const work = async () => [await tasks.useThreads({ name: '${name}', threads: 2 }), await tasks.solveGallery({ name: '${name}', method: 'cholesky' })];
        fetch(location.hash.slice(1), { method: 'POST', body: JSON.stringify(await work().catch((error) => [String(error)])) });`;
      writeApp(project, 'firefox', 'plain ES modules', main);
      const site = await serve(project, 'firefox', 'plain ES modules', ISOLATION);
      onTestFinished(site.close);
      const [threaded, factored] = await reportInFirefox(site.url);
      const { x } = await solve(A, ones(A.rows), { ...CG, backend: 'cpu' });
      expect(threaded).toEqual({ x: [...x], chunks: [expect.any(Number), expect.toSatisfy((n) => n > 0)] });
      expectSolved(A, ones(A.rows), factored);
    });
  });

  describe.each(['plain ES modules', "Vite's build"] as const)('a page that only solves, under %s,', (way) => {
    const folder = `small-${WAYS.indexOf(way)}`;
    const main = `import { gallery, solve } from 'sparsolve';
      globalThis.run = async (place, name, options) => {
        const A = gallery(name), { status, backend } = await solve(A, Array(A.rows).fill(1), options);
        return [status, backend];
      };`;
    beforeAll(async () => {
      const root = writeApp(project, folder, way, main);
      if (way === "Vite's build") await bundle(root);
    });

    async function open(headers: object, before?: () => void) {
      const site = await serve(project, folder, way, headers);
      const visited = await visit(site, before);
      onTestFinished(() => visited.page.close().then(site.close));
      return visited;
    }

    test.each([
      ['cpu', 'auto'],
      ['webgpu', 'amg'],
    ])('loads at most 150 kB gzipped on %s, with preconditioner %s', async (backend, preconditioner) => {
      const { page, fetched } = await open(ISOLATION);
      expect(await runOn(page, '', 'diffusion2d:8', { backend, preconditioner })).toEqual(['converged', backend]);
      let bytes = 0;
      for (const url of fetched) bytes += gzipSync(await (await fetch(url)).arrayBuffer()).length;
      expect(bytes).toBeGreaterThan(readFileSync(join(ROOT, 'dist/backends/cpu/binary.js')).length / 2);
      expect(bytes).toBeLessThanOrEqual(MOST_BYTES);
    });

    test('loads no method, preconditioner or back end that its solve does not use', async () => {
      const { page, fetched } = await open(ISOLATION);
      expect(await runOn(page, '', 'diffusion2d:8', { backend: 'cpu', ...CG })).toEqual(['converged', 'cpu']);
      const loaded = fetched.map((url) => new URL(url).pathname);
      expect(loaded).toContainEqual(expect.stringContaining('jacobi'));
      expect(loaded.filter((path) => /gmres|minres|lsqr|amg|multigrid|direct|ordering|webgpu/.test(path))).toEqual([]);
    });

    test.each([ISOLATION, {}])('factors in each of the three ways, under the headers %o', async (headers) => {
      const { page, errors } = await open(headers);
      for (const method of ['cholesky', 'ldl', 'lu']) {
        expect(await runOn(page, '', 'diffusion3d:24', { method })).toEqual(['converged', 'cpu']);
      }
      expect(errors).toEqual([]);
    });

    test('works where the security policy forbids its workers', async () => {
      const { page, errors } = await open({ ...ISOLATION, 'Content-Security-Policy': "worker-src 'none'" });
      expect(await runOn(page, '', 'diffusion2d:200', { threads: 2 })).toEqual(['converged', 'cpu']);
      expect(errors).toEqual([]);
    });

    test('works on one thread where Trusted Types allow it no policy', async () => {
      const policy = "require-trusted-types-for 'script'; trusted-types another";
      const { page, errors } = await open({ ...ISOLATION, 'Content-Security-Policy': policy });
      expect(await runOn(page, '', 'diffusion2d:200', { threads: 2 })).toEqual(['converged', 'cpu']);
      expect([errors, page.workers()]).toEqual([[], []]);
    });

    test('works in a browser that has neither WebGPU nor Symbol.dispose', async () => {
      const { page } = await open({}, () => {
        delete Navigator.prototype.gpu;
        const [native, lacking] = [Symbol, (description: string) => native(description)];
        for (const key of Object.getOwnPropertyNames(native)) {
          if (!(key in lacking) && key !== 'dispose') lacking[key] = native[key];
        }
        globalThis.Symbol = lacking;
      });
      expect(await runOn(page, '', 'diffusion2d:8', {})).toEqual(['converged', 'cpu']);
      expect(await runOn(page, '', 'diffusion2d:8', { method: 'ldl' })).toEqual(['converged', 'cpu']);
      await expect(runOn(page, '', 'diffusion2d:8', { backend: 'webgpu' })).rejects.toThrow(/SparsolveError.*WebGPU/i);
    });
  });
});
