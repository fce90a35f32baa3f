/** The demo in Chromium, and what its tests do on the page. */
import { readFile } from 'node:fs/promises';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { launchChromium } from '../support/chromium.js';
import { type Hosting, type Site, serve } from './site.js';

export { NO_CHROMIUM as OBSTACLE } from '../support/chromium.js';

/** For `expect.poll`, on a busy machine. */
export const PATIENTLY = { timeout: 60_000 };

export interface Setting extends Hosting {
  readonly webgpu: boolean;
  /** Opening the page takes seconds, so the suite's tests take turns on one, which is reset for each. */
  readonly shared?: boolean;
}

interface Visit extends BrowserContextOptions {
  /** A script that each worker runs first, to make the browser look like another. */
  readonly inWorkers?: string;
  /** The page is used before it has found out about WebGPU. */
  readonly isHasty?: boolean;
}

/** Starts a server and a browser for a suite, and returns how to open the page. An uncaught error fails its test. */
export function useDemo(setting: Setting): (options?: Visit) => Promise<Page> {
  let site: Site;
  let browser: Browser;
  let shared: Page | undefined;
  const errors: string[] = [];
  beforeAll(async () => {
    site = await serve(setting);
    const args = setting.webgpu ? ['--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader'] : ['--disable-gpu'];
    browser = await launchChromium(args);
  });
  afterEach(async () => {
    if (!shared) for (const context of browser.contexts()) await context.close();
    expect(errors.splice(0)).toEqual([]);
  });
  afterAll(async () => {
    await browser?.close();
    await site?.close();
  });
  return async ({ inWorkers, isHasty, ...options } = {}) => {
    if (shared) return reset(shared);
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
    page.setDefaultTimeout(PATIENTLY.timeout);
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    if (inWorkers) {
      await page.route(/\/worker[^/]*$/, async (route) => {
        const response = await route.fetch();
        await route.fulfill({ response, body: `${inWorkers};\n${await response.text()}` });
      });
    }
    await page.goto(site.url);
    if (!isHasty) await page.waitForSelector('#gpu-badge[data-tone]');
    await loaded(page);
    if (setting.shared) shared = await reset(page);
    return page;
  };
}

/** Leaves the matrix laplacian2d:3, with no results and no file for b, and the menus as they were at first. */
async function reset(page: Page): Promise<Page> {
  await pick(page, 'Heated plate', 3);
  await page.evaluate(() => {
    for (const button of document.querySelectorAll('#clear-runs, #forget-rhs, #answers > :last-child'))
      (button as HTMLElement).click();
    for (const menu of document.querySelectorAll<HTMLSelectElement>('#rhs, .menus select, #x-format')) {
      menu.selectedIndex = Math.max(
        0,
        [...menu.options].findIndex(({ defaultSelected }) => defaultSelected),
      );
      menu.dispatchEvent(new Event('change'));
    }
    for (const input of document.querySelectorAll<HTMLInputElement>('#x-row, #x-column')) input.value = '1';
  });
  await loaded(page);
  return page;
}

export async function loaded(page: Page): Promise<void> {
  await page.waitForSelector('#matrix[aria-busy=false]');
}

export async function setSize(page: Page, size: number | string): Promise<void> {
  await page.fill('#size', String(size));
  await page.press('#size', 'Enter');
  await loaded(page);
}

/** Sets the problem and its size in one turn, so that the page does not first build it at its usual size. */
export async function pick(page: Page, title: string, size: number): Promise<void> {
  await page.getByLabel(title).evaluate((radio: HTMLElement, value) => {
    radio.click();
    Object.assign(document.getElementById('size') as HTMLElement, { value }).dispatchEvent(new Event('change'));
  }, size);
  await loaded(page);
}

/** A number stands for that many bytes. */
export type Files = Record<string, string | Uint8Array | number>;

/** Drops files on an element, and does not wait for them to be read. */
export async function release(page: Page, files: Files, target = 'h1'): Promise<void> {
  const plain = Object.entries(files).map(
    ([name, data]) => [name, typeof data === 'object' ? [...data] : data] as const,
  );
  await page.$eval(
    target,
    (element, given) => {
      const dataTransfer = new DataTransfer();
      for (const [name, data] of given) {
        const parts =
          typeof data === 'number'
            ? Array(data / 2 ** 20).fill(new Blob([new Uint8Array(2 ** 20)]))
            : [typeof data === 'string' ? data : Uint8Array.from(data)];
        dataTransfer.items.add(new File(parts, name));
      }
      element.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
    },
    plain,
  );
}

export async function drop(page: Page, files: Files, target?: string): Promise<void> {
  await release(page, files, target);
  await loaded(page);
}

/** From now on, a file whose name starts with "slow" is read only once `letThrough` has been called. */
export async function holdSlowFiles(page: Page): Promise<void> {
  for (const worker of page.workers().filter((one) => one.url().startsWith('http'))) {
    await worker.evaluate(() => {
      const gate = new Promise((open) => Object.assign(new BroadcastChannel('gate'), { onmessage: open }));
      File.prototype.stream = function () {
        const wait = this.name.startsWith('slow') ? gate : undefined;
        return Blob.prototype.stream.call(this).pipeThrough(new TransformStream({ start: () => wait }));
      };
    });
  }
}

export function letThrough(page: Page): Promise<void> {
  return page.evaluate(() => new BroadcastChannel('gate').postMessage(''));
}

/** Presses the button that saves x, and returns the file. */
export async function save(page: Page): Promise<File> {
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('#save')]);
  return new File([await readFile(await download.path())], download.suggestedFilename());
}

/** The values of x that the page lists. */
export async function listedValues(page: Page): Promise<number[]> {
  return (await page.locator('#x-values .value').allTextContents()).map(Number);
}

export function matrixMarket(size: string, ...entries: string[]): string {
  return `%%MatrixMarket matrix coordinate real general\n${size} ${entries.length}\n${entries.join('\n')}\n`;
}

/** The table of solves. */
export function runs(page: Page) {
  return page.$$eval('#runs tbody', (bodies) =>
    bodies.map((body) => {
      const text = (selector: string) => body.querySelector(selector)?.textContent ?? '';
      return {
        name: text('.name'),
        iterations: Number(text('.iterations').replaceAll(',', '')),
        setup: text('.setup'),
        time: text('.time'),
        residual: Number(text('.residual')),
        status: text('.status'),
        reason: text('.reason'),
        note: text('.note'),
      };
    }),
  );
}

/** Presses a button that starts solves, and returns the table once they are over. */
export async function press(page: Page, name: string): ReturnType<typeof runs> {
  await page.getByRole('button', { name, exact: true }).click();
  await page.waitForSelector('#stop[aria-disabled=true]');
  return runs(page);
}

/** How many pixels of the plot have the colour of a run. */
export function curvePixels(page: Page, run = 0): Promise<number> {
  return page.$eval(
    '#plot canvas',
    (canvas: HTMLCanvasElement, k) => {
      const color = Number.parseInt(getComputedStyle(canvas).getPropertyValue(`--series-${k}`).slice(1), 16);
      const { data } = (canvas.getContext('2d') as CanvasRenderingContext2D).getImageData(0, 0, 2000, 2000);
      const view = new DataView(data.buffer);
      let found = 0;
      for (let at = 0; at < data.length; at += 4) if (view.getUint32(at) >>> 8 === color) found++;
      return found;
    },
    run,
  );
}

/** Red less blue at a point of a plate: it rises with heat, and falls with cold. */
export function warmth(page: Page, plate: string, x: number, y: number): Promise<number> {
  return page.$eval(
    `#${plate}`,
    (canvas: HTMLCanvasElement, at) => {
      const context = canvas.getContext('2d') as CanvasRenderingContext2D;
      const [red, , blue] = context.getImageData(at.x * canvas.width, at.y * canvas.height, 1, 1).data;
      return red - blue;
    },
    { x, y },
  );
}
