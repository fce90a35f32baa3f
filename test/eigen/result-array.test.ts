import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { loadDriver } from '../../dist/backends/cuda/driver.js';
import type { Eigenproblem } from '../../dist/eigen/problem.js';
import { ResultArray } from '../../dist/eigen/result-array.js';
import { describeOnly } from '../support/backends.js';

describeOnly('cuda', 'the array of a large result', () => {
  test.each([
    ['at once', 0],
    ['later', 2],
  ])('is left alone once it has been taken %s', async (_, piecesBefore) => {
    const driver = await loadDriver();
    const [begun, ended] = [[] as Promise<void>[], [] as number[]];
    using result = new ResultArray({ dtype: 'f64', rows: 400_001, k: 3 } as Eigenproblem, (to, from) => {
      begun.push(driver.copyInBackground(to, from, to.length).then(() => void ended.push(to.length)));
      return begun[begun.length - 1];
    });
    while (ended.length < piecesBefore) await setTimeout(1);
    const values = await result.take();
    expect(ended).toEqual([2 ** 22, values.byteLength - 2 ** 23].slice(0, Math.max(1, piecesBefore)));
    expect(begun).toHaveLength(ended.length);
    expect([values.length, values.some(Boolean)]).toEqual([1_200_003, false]);
  });
});
