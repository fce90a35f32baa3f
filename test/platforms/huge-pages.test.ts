/** What is asked of Linux. Whether it grants huge pages is its own affair. */
import { describe, expect, test } from 'vitest';
import { runProgram } from './programs.js';

/** Stands between the library and madvise. */
const watching = (platform = 'linux') => `
  const koffi = require('koffi'), { load } = koffi;
  Object.defineProperty(process, 'platform', { value: '${platform}' });
  globalThis.asked = [];
  koffi.load = (file, ...rest) => file === null ? { func: () => (...given) => asked.push(given) } : load(file, ...rest);
  globalThis.placeOf = (array) => [Number(koffi.address(array)), array.byteLength];`;

const LARGE = `solveKnown('diffusion2d:500', { preconditioner: 'amg', backend: 'cpu' })`;

describe('huge pages', () => {
  test('are asked for all that a large memory can grow to, once', async () => {
    const { output } = await runProgram(`[await ${LARGE}, await ${LARGE}, asked]`, { before: watching() });
    const [first, second, asked] = output;
    expect([first.error < 1e-4, second.error]).toEqual([true, first.error]);
    const starts = asked.filter(([, bytes]) => bytes > 2 ** 31).map(([start]) => start);
    expect(starts.length).toBeGreaterThan(0);
    expect(new Set(starts).size).toBe(starts.length);
  });

  test('are asked for the whole pages of a large result, and for nothing around it', async () => {
    const square = `import('./dist/index.js').then(async ({ gallery, matmul, openDevice }) => {
      const A = gallery('laplacian2d:500');
      await openDevice('cpu');
      return [placeOf(matmul(A, A).values), asked];
    })`;
    const [[address, length], asked] = (await runProgram(square, { before: watching() })).output;
    const [[start, bytes, advice], ...others] = asked.filter(([at]) => at >= address && at < address + length);
    expect([start % 2 ** 16, bytes % 2 ** 16, advice, others]).toEqual([0, 0, 14, []]);
    expect(start + bytes).toBeLessThanOrEqual(address + length);
    expect(bytes).toBeGreaterThan(length - 2 ** 17);
  });

  test.each([
    ['for a small solve', `solveKnown('diffusion2d:100', { preconditioner: 'amg', backend: 'cpu' })`, 'linux'],
    ['on another system', LARGE, 'darwin'],
  ])('are not asked for %s', async (_, solve, platform) => {
    const { output } = await runProgram(`[(await ${solve}).status, asked]`, { before: watching(platform) });
    expect(output).toEqual(['converged', []]);
  });

  test('are done without if native code cannot be loaded', async () => {
    const before = `require('koffi').sizeof = () => { throw new Error('no native code'); }`;
    const { output, stderr } = await runProgram(LARGE, { before });
    expect([output.status, output.error < 1e-4, stderr]).toEqual(['converged', true, '']);
  });
});
