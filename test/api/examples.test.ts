import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { range } from '../conformance/matrices.js';
import { describeAll } from '../solve/precision.js';
import { describeOnly } from '../support/backends.js';
import { testAnswers, testPicture } from './example-answers.js';

const NAMES = readdirSync(new URL('../../examples', import.meta.url))
  .filter((file) => file.endsWith('.ts'))
  .map((file) => file.slice(0, -'.ts'.length));

/** They take no back end. */
const ON_THE_HOST = ['cloth', 'frequency-sweep', 'heat-method'];

function run(name: string, ...parameters: string[]) {
  const script = fileURLToPath(new URL(`../../dist/examples/${name}.js`, import.meta.url));
  return promisify(execFile)(process.execPath, [script, ...parameters]);
}

describeOnly('cpu', 'the example', () => {
  const numbersOf = async (name: string) => (await run(name)).stdout.match(/-?\d+\.\d+/g).map(Number);

  test('cloth hangs evenly from its pins, barely stretched, and a contact holds its corners together', async () => {
    const numbers = await numbersOf('cloth');
    const [pin, left, right, joinedLeft, joinedRight] = range(5, (k) => numbers.slice(3 * k, 3 * k + 3));
    expect(pin).toEqual([1, 0, 0]);
    expect(right).toEqual([1 - left[0], left[1], left[2]].map((value) => expect.closeTo(value, 2)));
    expect(Math.hypot(...left)).toBeCloseTo(1.02, 1);
    expect(left[2]).toBeLessThan(-0.8);
    expect(Math.hypot(...joinedLeft.map((value, k) => value - joinedRight[k]))).toBeLessThan(0.02);
  });

  test('heat-method finds the distance on the flat sheet to 2%', async () => {
    const [toCorner, error] = await numbersOf('heat-method');
    expect(Math.abs(toCorner / (Math.PI / Math.SQRT2) - 1)).toBeLessThan(0.02);
    expect(error).toBeLessThan(1.5);
  });

  test('frequency-sweep follows |tan(k) / (E·k)|, with E = 1 + 0.01iω and k = ω/√E', async () => {
    const numbers = await numbersOf('frequency-sweep');
    expect(numbers).toHaveLength(50);
    for (const [omega, amplitude] of range(24, (k) => numbers.slice(2 * k + 2, 2 * k + 4))) {
      const [size, angle] = [Math.hypot(1, 0.01 * omega), Math.atan(0.01 * omega)];
      const [re, im] = [Math.cos(angle / 2), Math.sin(angle / 2)].map((part) => (2 * omega * part) / Math.sqrt(size));
      const tangent = Math.sqrt((Math.cosh(im) - Math.cos(re)) / (Math.cosh(im) + Math.cos(re)));
      expect(amplitude).toBeCloseTo(tangent / (omega * Math.sqrt(size)), 2);
    }
  });
});

describeAll('the examples', (backend) => {
  const runs: Record<string, Promise<{ stdout: string }>> = {};

  async function outputOf(name: string): Promise<string> {
    runs[name] ??= run(name, backend);
    return (await runs[name]).stdout;
  }

  // Two keep f64 on the device, and one needs WebGPU's own objects.
  const names = NAMES.filter(
    (name) => !ON_THE_HOST.includes(name) && !(backend === 'webgpu' ? ['own-cg', 'modes'] : ['render']).includes(name),
  );

  test.each(names)('%s runs on the back end that it is given, and reaches its tolerance', async (name) => {
    const [, ranOn, residual] = (await outputOf(name)).match(/^(\w+): \d+ iterations, residual (\S+)/) ?? [];
    expect(ranOn).toBe(backend);
    expect(Number(residual)).toBeLessThanOrEqual(name === 'render' ? 1e-4 : 1e-8);
  });

  if (backend === 'webgpu') testPicture(outputOf);

  test.runIf(backend !== 'webgpu')('modes has the frequencies and the shapes that beam theory gives', async () => {
    const modes = [...(await outputOf('modes')).matchAll(/([\d.]+) Hz, .*tip ([\d.]+)/g)];
    const first = Math.sqrt((210e9 * 0.02 ** 2) / 12 / 7850) / (2 * Math.PI * 2 ** 2);
    expect(modes.map(([, frequency, tip]) => [Number(frequency) / first, Number(tip)])).toEqual(
      [1.875104, 4.694091, 7.854757, 10.995541].map((root) => [expect.closeTo(root ** 2, 2), expect.closeTo(2, 3)]),
    );
  });

  testAnswers(outputOf);
});
