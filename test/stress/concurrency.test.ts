import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createSolver, solve } from '../../dist/index.js';
import { describeAll } from '../solve/precision.js';
import { essence } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { job, kindsOn, systemOn } from './jobs.js';
import { isEmulated, runScript } from './support.js';

describeAll('solves at the same time', (backend) => {
  const side = isEmulated(backend) ? 11 : 66;
  const jobsOf = (length: number) => Array.from({ length }, (_, k) => job(backend, k, side));

  async function oneByOne(count: number): Promise<string[]> {
    const hashes = [];
    for (const run of jobsOf(count)) hashes.push(await run());
    expect(new Set(hashes).size).toBe(count);
    return hashes;
  }

  const count = backend === 'webgpu' && isEmulated(backend) ? 12 : 50;
  test(`give the bits of the same solves alone, when there are ${count}`, async () => {
    const together = await Promise.all(jobsOf(count).map((run) => run()));
    expect(together).toEqual(await oneByOne(count));
  });

  test('give those bits from several worker threads, which then exit', async () => {
    const isSlow = backend === 'webgpu' && isEmulated(backend);
    const [threads, jobs] = isSlow ? [2, 1] : [3, 8];
    const alone = await oneByOne(jobs);
    expect(await runScript('threads.js', backend, threads, jobs, side)).toEqual(Array(threads + 1).fill(alone));
  });

  test('take turns on one solver, with an update among them', async () => {
    const { A, b } = systemOn(backend);
    const doubled = { ...A, values: A.values.map((value: number) => 2 * value) };
    const options = { ...kindsOn(backend)[0], maxIterations: 4 };
    using solver = await createSolver(A, options);
    const [before, , after] = await Promise.all([solver.solve(b), solver.update(doubled), solver.solve(b)]);
    expect(essence(before)).toEqual(essence(await solve(A, b, options)));
    expect(essence(after)).toEqual(essence(await solve(doubled, b, options)));
  });
});

describeOnly('cpu', 'a kernel that traps', () => {
  const { A, b } = systemOn('cpu', 400);
  const options = { backend: 'cpu', threads: 2, method: 'cg', preconditioner: 'jacobi', maxIterations: 30 } as const;

  test('rejects the solve that is under way on its device, and the next one starts afresh', async () => {
    const expected = essence(await solve(A, b, { ...options, threads: 1 }));
    for (let trial = 0; trial < 3; trial++) {
      using solver = await createSolver(A, { ...options, rtol: 0, maxIterations: 100_000 });
      const [solving, { backend }] = [solver.solve(b), solver.connection];
      while (backend.chunksByThread()[1] === 0) await nextTurn();
      const outside = { block: { address: 2 ** 31, bytes: 2 ** 20 }, dtype: 'f64', length: 2 ** 17 };
      backend.submit([{ kind: 'fill', out: outside, value: 1 }]);
      await expectError(() => solving, 'device-lost', /a thread of the CPU device failed/);
      await expectError(() => solver.solve(b), 'device-lost', /a thread of the CPU device failed/);
    }
    expect(essence(await solve(A, b, options))).toEqual(expected);
  });
});
