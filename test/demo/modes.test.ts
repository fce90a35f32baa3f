/** The demo's vibrating plate. */
import { expect, test } from 'vitest';
import { modesOf } from '../../demo/modes/plate.js';
import { describeWith } from '../support/tools.js';
import { OBSTACLE, PATIENTLY, useDemo } from './page.js';

// A hinged plate has ω = π²(m² + n²). The others are the classical values for a square plate with ν = 0.3.
test.each([
  ['Hinged', [2, 5, 5, 8].map((sum) => Math.PI ** 2 * sum)],
  ['Clamped', [35.99, 73.39, 73.39, 108.2]],
  ['One edge', [3.471, 8.507, 21.28, 27.2]],
  ['Free', [13.47, 19.6, 24.27, 34.8]],
] as const)('the lowest frequencies are those of theory: %s', async (support, expected) => {
  const { modes, converged } = await modesOf(support);
  expect(converged).toBe(true);
  for (const [k, omega] of expected.entries()) expect(Math.abs(modes[k].omega / omega - 1)).toBeLessThan(0.015);
});

describeWith("the demo's modes", OBSTACLE, () => {
  const open = useDemo({ isolated: false, webgpu: false });

  test('stand still for a visitor who wants no motion, are chosen by keyboard, and move when asked', async () => {
    const page = await open({ reducedMotion: 'reduce' });
    const picture = () => page.$eval('#mode', (canvas: HTMLCanvasElement) => canvas.toDataURL());
    await page.getByLabel('Hinged').check();
    // 2π²·√(D / ρt) / (2π·a²) is 54.6 Hz.
    await expect.poll(() => page.innerText('#mode-list label'), PATIENTLY).toMatch(/^54\.\d\sHz$/);
    expect(await page.innerText('#modes-state')).toBe('Converged');
    const fourth = await picture();
    await page.press('#mode-list :checked', 'ArrowLeft');
    const third = await picture();
    await page.keyboard.press('ArrowRight');
    expect([third === fourth, (await picture()) === fourth]).toEqual([false, true]);
    await page.click('#play');
    await expect.poll(async () => (await picture()) === fourth, PATIENTLY).toBe(false);
  });
});
