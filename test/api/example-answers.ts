/** What the examples must print, both as they are now and as they were in 0.1. */
import { expect, test } from 'vitest';
import { range } from '../conformance/matrices.js';

type OutputOf = (example: string) => Promise<string>;

export function testAnswers(outputOf: OutputOf): void {
  test('solve finds the exact midpoint', async () => {
    expect(await outputOf('solve')).toContain('u(1/2) = 0.125000');
  });

  test('finite-elements is as near the exact solution as its mesh allows', async () => {
    const [, error] = (await outputOf('finite-elements')).match(/largest error (\S+)/) ?? [];
    expect(Number(error)).toBeLessThan(2 / 32 ** 2);
  });

  test('cantilever bends as beam theory says, and converges faster for knowing the rotation', async () => {
    const output = await outputOf('cantilever');
    const numberAt = (pattern: RegExp) => Number(output.match(pattern)?.[1]);
    expect(numberAt(/(\d+) iterations/)).toBeLessThan(0.7 * numberAt(/translations alone: (\d+)/));
    expect(numberAt(/sinks by ([\d.]+)/) / numberAt(/theory gives ([\d.]+)/)).toBeCloseTo(1, 1);
  });

  test('time-stepping ends at the temperature that the sine series of its steps gives', async () => {
    const angles = range(24, (k) => ((k + 1) * Math.PI) / 25);
    const atCentre = (angle: number) =>
      range(24).reduce((sum, i) => sum + Math.sin(angle * (i + 1)), 0) * Math.sin(12 * angle) * (2 / 25);
    const decay = (rate: number) => [0.001, 0.002, 0.004].reduce((left, dt) => left / (1 + dt * rate) ** 5, 1);
    let hottest = 0;
    for (const p of angles) {
      for (const q of angles)
        hottest += atCentre(p) * atCentre(q) * decay(25 ** 2 * (4 - 2 * Math.cos(p) - 2 * Math.cos(q)));
    }
    expect(await outputOf('time-stepping')).toContain(`At t = 0.035 the hottest point is at ${hottest.toFixed(4)}`);
  });
}

export function testPicture(outputOf: OutputOf): void {
  test('render draws a plate that is hottest in the middle', async () => {
    const picture = (await outputOf('render')).split('\n').slice(1, -1);
    expect(picture).toHaveLength(16);
    expect(picture[0]).not.toContain('@');
    expect([picture[0][0], picture[8][16]]).toEqual([' ', '@']);
  });
}
