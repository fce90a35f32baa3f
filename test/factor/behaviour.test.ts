/** What every factorization promises. */
import { afterEach, describe, expect, test, vi } from 'vitest';
import { gallery } from '../../dist/gallery/index.js';
import type { CsrMatrix } from '../../dist/matrix/types.js';
import { ic0 } from '../../dist/preconditioners/factor/ic0.js';
import { ilu0 } from '../../dist/preconditioners/factor/ilu0.js';
import { lu } from '../../dist/preconditioners/factor/lu.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { alive, EXACT, solveWith } from './model.js';

/** Makes every slice of work seem long, whatever the machine's speed. */
function hurryTheClock(): void {
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => (now += 100));
}

afterEach(() => vi.restoreAllMocks());

describe.each([
  ['ic0', ic0],
  ['ilu0', ilu0],
  ['lu', (A: CsrMatrix, context) => lu(A, EXACT, context)],
])('%s', (_, factorize) => {
  const A = gallery('diffusion2d:70');

  test('factors matrices of no row and of one', async () => {
    const empty = await factorize(fromRows([]), alive);
    expect([empty.entries, ...solveWith(empty, new Float64Array(0))]).toEqual([0]);
    const single = await factorize(fromRows([[4]]), alive);
    expect([single.entries, ...solveWith(single, Float64Array.of(2))]).toEqual([1, 0.5]);
  });

  test('gives the same bits however often it yields, and leaves its inputs alone', async () => {
    const r = randomVector('f64', A.rows, 1);
    const before = structuredClone({ A, r });
    const z = solveWith(await factorize(A, alive), r);
    hurryTheClock();
    const check = vi.fn();
    expect(solveWith(await factorize(A, { ...alive, check }), r)).toEqual(z);
    expect(check.mock.calls.length).toBeGreaterThan(3);
    expect({ A, r }).toEqual(before);
  });

  test('lets an abort through, also when it refactors', async () => {
    const factors = await factorize(A, alive);
    hurryTheClock();
    for (const start of [factorize, factors.refactor]) {
      const controller = new AbortController();
      setImmediate(() => controller.abort(new Error('enough')));
      await expect(start(A, { ...alive, check: () => controller.signal.throwIfAborted() })).rejects.toThrow('enough');
    }
  });
});
