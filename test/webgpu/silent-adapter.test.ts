/** A WebGPU that never answers the request for an adapter. */
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { loadGpu } from '../../dist/backends/webgpu/node-gpu.js';
import { gallery, openDevice, solve } from '../../dist/index.js';

beforeAll(async () => {
  vi.spyOn(await loadGpu(), 'requestAdapter').mockReturnValue(new Promise(() => {}));
  vi.stubEnv('SPARSOLVE_CUDA_LIBRARY', 'none');
});
afterEach(() => void vi.useRealTimers());

/** Starts the work, and lets so many seconds pass once it waits. */
async function after<T>(seconds: number, work: () => Promise<T>): Promise<T> {
  const { setTimeout: later } = globalThis;
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const outcome = work();
  while (vi.getTimerCount() === 0) await new Promise((resolve) => later(resolve));
  vi.advanceTimersByTime(1000 * seconds);
  vi.useRealTimers();
  return outcome;
}

test('a back end that is named is unavailable after 30 s', async () => {
  const opening = after(30, () => openDevice('webgpu'));
  await expect(opening).rejects.toMatchObject({ code: 'unavailable', message: expect.stringContaining('within 30 s') });
});

test('a solve that is large enough for a GPU goes on without it after 3 s', async () => {
  const A = gallery('laplacian3d:54');
  const result = await after(3, () => solve(A, new Float64Array(A.rows).fill(1), { rtol: 0.5 }));
  expect(result).toMatchObject({ backend: 'cpu', converged: true });
});
