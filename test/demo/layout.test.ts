/** The demo on screens of several sizes, from a static host that sends no special headers. */
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { describeWith } from '../support/tools.js';
import { drop, matrixMarket, OBSTACLE, pick, press, useDemo } from './page.js';

async function boxOf(page: Page, selector: string): Promise<DOMRect> {
  return page.$eval(selector, (element) => element.getBoundingClientRect().toJSON());
}

describeWith("the demo's layout", OBSTACLE, () => {
  const open = useDemo({ isolated: false, webgpu: false });

  test('at 1280 by 800, under two notices, the first solve can be read without scrolling', async () => {
    const page = await open();
    await pick(page, 'Triangle mesh', 16);
    await press(page, 'Solve');
    expect(await page.locator('#notices p').count()).toBe(2);
    expect(await page.evaluate(() => scrollY)).toBe(0);
    for (const part of ['#summary', '#runs tbody .status', '#runs .reason']) {
      expect((await boxOf(page, part)).bottom, part).toBeLessThanOrEqual(800);
    }
  });

  test('on phones the slider keeps its length, and a plate stays put whatever its badge says, and fits the screen', async () => {
    const page = await open({ hasTouch: true, isMobile: true });
    for (const [width, height] of [
      [320, 640],
      [360, 740],
      [412, 915],
      [568, 320],
      [844, 390],
    ]) {
      await page.setViewportSize({ width, height });
      expect((await boxOf(page, '#size-slider')).width).toBeGreaterThan(100);
      const gaps = await page.$eval('#relaxation-state', (badge) =>
        ['Starting', 'Working', 'Settled', 'Paused'].map((words) => {
          badge.textContent = words;
          const [left, right] = [...document.querySelectorAll('#plates canvas')].map((one) =>
            one.getBoundingClientRect(),
          );
          return left.top - right.top;
        }),
      );
      expect(gaps, `${width} wide`).toEqual([0, 0, 0, 0]);
      expect((await boxOf(page, '#plates figure')).height).toBeLessThanOrEqual(height);
    }
  });

  test('a narrow screen needs no scrolling sideways, even with long names', async () => {
    const page = await open({ viewport: { width: 320, height: 640 } });
    const long = 'long'.repeat(50);
    const width = () => page.evaluate(() => document.documentElement.scrollWidth);
    await drop(page, { [`${long}.mtx`]: matrixMarket('2 2', '1 2 1', '2 1 2'), [`${long}.txt`]: '1+2j\n-3e-200-4j\n' });
    await press(page, 'Compare preconditioners');
    await drop(page, { [`${long}.mtx`]: '' });
    expect(await width()).toBe(320);
    await drop(page, { [`${long}.csv`]: '1.5,2.5\n3.5,4.5\n5.5,6.5\n' });
    expect(await page.isVisible('#question')).toBe(true);
    expect(await width()).toBe(320);
  });
});
