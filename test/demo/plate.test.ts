/** Painting on the demo's plates. */
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { multigrid, relaxation, SETTLED } from '../../demo/plate/racers.js';
import { firstStrokes, paint, SIDE } from '../../demo/plate/strokes.js';
import { openDevice } from '../../dist/index.js';
import { describeWith } from '../support/tools.js';
import { OBSTACLE, PATIENTLY, pick, press, useDemo, warmth } from './page.js';

/** Wipes the plates, and returns the warmth of zero and the place on the screen of a point of the first plate. */
async function wipe(page: Page) {
  await page.click('#clear-plate');
  await page.locator('#relaxation').scrollIntoViewIfNeeded();
  await expect.poll(() => page.innerText('#relaxation-work'), PATIENTLY).toMatch(/^0 sweeps/);
  const box = (await page.locator('#relaxation').boundingBox()) as DOMRect;
  const at = (x: number, y: number) => ({ x: box.x + x * box.width, y: box.y + y * box.height });
  return { zero: await warmth(page, 'multigrid', 0.5, 0.5), at };
}

for (const isolated of [true, false]) {
  describeWith(`the demo's plates ${isolated ? 'with' : 'without'} isolation`, OBSTACLE, () => {
    const open = useDemo({ isolated, webgpu: isolated });

    test('a stroke of the mouse heats both plates around it, and multigrid settles first', async () => {
      const page = await open();
      const { zero, at } = await wipe(page);
      const [from, to] = [at(0.2, 0.3), at(0.5, 0.3)];
      await page.mouse.move(from.x, from.y);
      await page.mouse.down();
      await page.mouse.move(to.x, to.y);
      await page.mouse.up();
      for (const plate of ['multigrid', 'relaxation']) {
        await expect.poll(() => warmth(page, plate, 0.35, 0.35), PATIENTLY).toBeGreaterThan(zero + 50);
        expect(await warmth(page, plate, 0.9, 0.9)).toBeLessThan(zero + 20);
      }
      await expect.poll(() => page.innerText('#multigrid-state'), PATIENTLY).toBe('Settled');
      expect(await page.innerText('#relaxation-state')).toBe('Working');
    });

    if (!isolated) return;

    test('a finger paints, and does not scroll the page', async () => {
      const page = await open({ viewport: { width: 390, height: 700 }, hasTouch: true, isMobile: true });
      const { zero, at } = await wipe(page);
      const scrolled = await page.evaluate(() => scrollY);
      const session = await page.context().newCDPSession(page);
      await session.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [at(0.5, 0.2)] });
      for (const y of [0.4, 0.6, 0.8]) {
        await session.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: [at(0.5, y)] });
      }
      await session.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
      await expect.poll(() => warmth(page, 'multigrid', 0.55, 0.7), PATIENTLY).toBeGreaterThan(zero + 50);
      expect(await page.evaluate(() => scrollY)).toBe(scrolled);
    });

    test('a stroke that changes nothing leaves the race as it is, and a solve pauses the plates in words too', async () => {
      const page = await open({ viewport: { width: 1280, height: 2000 } });
      await pick(page, 'Heated plate', 300);
      await expect.poll(() => page.innerText('#multigrid-state'), PATIENTLY).toBe('Settled');
      const sweeps = async () => Number.parseInt((await page.innerText('#relaxation-work')).replaceAll(',', ''), 10);
      const result = await page.innerText('#multigrid-work');
      await page.getByLabel('Erase').check();
      await page.click('#multigrid', { position: { x: 20, y: 20 } });
      const before = await sweeps();
      await expect.poll(sweeps, PATIENTLY).toBeGreaterThan(before + 200);
      expect(await page.innerText('#multigrid-work')).toBe(result);

      await page.selectOption('#method', 'LSQR');
      await page.click('#solve');
      await expect.poll(() => page.innerText('#relaxation-state'), PATIENTLY).toBe('Paused');
      expect(await page.innerText('#multigrid-state')).toBe('Settled');
      await press(page, 'Stop');
      expect(await page.innerText('#relaxation-state')).toBe('Working');
    });

    test('the keyboard paints cold', async () => {
      const page = await open();
      const { zero } = await wipe(page);
      await page.getByLabel('Cool').check();
      await page.focus('#multigrid');
      for (let k = 0; k < 8; k++) await page.keyboard.press('Shift+ArrowRight');
      await expect.poll(() => warmth(page, 'multigrid', 0.6, 0.55), PATIENTLY).toBeLessThan(zero - 50);
    });
  });
}

test("multigrid's answer for the plate is one that relaxation leaves as it is", async () => {
  using device = await openDevice('cpu');
  const [sources, temperatures] = [new Float64Array(SIDE * SIDE), new Float64Array(SIDE * SIDE)];
  for (const stroke of firstStrokes()) paint(sources, stroke);
  const solved = await (await multigrid(device))(sources, temperatures, 100);
  expect(solved.residual).toBeLessThanOrEqual(SETTLED);
  const relaxed = await relaxation(device)(sources, temperatures, 0);
  expect(relaxed.residual / solved.residual).toBeCloseTo(1, 4);
});

test('a dab that is repeated changes nothing, and the eraser takes all of it away', () => {
  const sources = new Float64Array(SIDE * SIDE);
  for (const radius of [0.01, 0.025, 0.08]) {
    for (const heat of [1, -1]) {
      const dab = { from: { x: 0.313, y: 0.77 }, to: { x: 0.313, y: 0.77 }, radius, heat };
      const changes = [dab, dab, { ...dab, heat: 0 }, { ...dab, heat: 0 }].map((stroke) => paint(sources, stroke));
      expect(changes).toEqual([true, false, true, false]);
      expect(sources.every((source) => source === 0)).toBe(true);
    }
  }
});
