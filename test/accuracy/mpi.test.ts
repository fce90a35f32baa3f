/** The test of accuracy, across ranks. */
import { expect, test } from 'vitest';
import { distance, fromEntries } from '../direct/support.js';
import { jobForSuite, obstacleTo, solveSplit } from '../mpi/jobs.js';
import { network, product } from '../solve/systems.js';
import { fromRows } from '../support/matrices.js';
import { describeWith } from '../support/tools.js';
import { entrywiseError, expectConsistent, gridLaplacian, scaled, tabulate, withFixingRows } from './support.js';

const N = 48;
const STARTS = [0, 20, 20, N];

describeWith('accuracy on three ranks', obstacleTo('MPICH'), () => {
  const job = jobForSuite('MPICH', 3);

  test.each(['auto', 'gmres'])('%s is right with fixing rows and in any units', async (method) => {
    const [grid, unit] = [fromEntries(N, gridLaplacian([8, 6])), (i: number) => 10 ** (((7 * i) % 31) - 15)];
    const level = tabulate(N, (i) => 3 + Math.sin(i));
    const systems = [
      { A: withFixingRows(grid, [0, 19, 20], 1e30, 'penalty'), x: level },
      {
        A: withFixingRows(
          scaled(grid, () => 1e-14),
          [19, 25],
          1,
          'unit',
        ),
        x: level,
      },
      { A: scaled(network('f64', N), unit, unit), x: level.map((value, i) => value / unit(i)) },
    ];
    for (const { A, x } of systems) {
      const b = product(A, x);
      const result = await solveSplit(job, A, b, STARTS, { method });
      expectConsistent(A, b, result);
      expect(result.solved).toBe(true);
      expect(entrywiseError(result.x, x)).toBeLessThan(1e-5);
      expectConsistent(A, b, await solveSplit(job, A, b, STARTS, { method, maxIterations: 2 }));
    }
  });

  test('a penalty on one rank does not hide the rows of another', async () => {
    const A = fromRows([
      [1e30, -1, 0],
      [-1, 2, -1],
      [0, -1, 1],
    ]);
    const result = await solveSplit(job, A, Float64Array.of(300e30, 0, 0), [0, 1, 2, 3]);
    expect(result.solved).toBe(true);
    expect(distance(result.x, Float64Array.of(300, 300, 300))).toBeLessThan(1e-8);
  });
});
