/** Systems on which a small residual hides a wrong x, solved with no options. */
import { expect, test } from 'vitest';
import { csr, solve } from '../../dist/index.js';
import { distance } from '../direct/support.js';
import { problems } from '../fixtures/problems.mjs';
import { describeAll, describeAtLength } from '../solve/precision.js';
import { describeOnly } from '../support/backends.js';
import { fromRows } from '../support/matrices.js';
import { REAL_GPU } from '../support/targets.js';
import { entrywiseError, expectConsistent, methodsOn, tabulate, withoutMean } from './support.js';

const MOST_EMULATED_ROWS = 5000;

const HIDDEN = [
  {
    name: 'a penalty row',
    rows: [
      [1e30, -1, 0],
      [-1, 2, -1],
      [0, -1, 1],
    ],
    b: [300e30, 0, 0],
    x: [300, 300, 300],
  },
  {
    name: 'a penalty row beside a stiff spring',
    rows: [
      [1e30, -1, 0],
      [-1, 1 + 1e10, -1e10],
      [0, -1e10, 1e10],
    ],
    b: [300e30, 0, 0],
    x: [300, 300, 300],
  },
  {
    name: 'an unknown in other units',
    rows: [
      [2e24, -1e12, 0],
      [-1e12, 2, -1],
      [0, -1, 2],
    ],
    b: [1e12, 0, 1],
    x: [1e-12, 1, 1],
  },
];

describeAll('problems with known answers', (backend) => {
  test.for(problems)('$id meets its expectation', async ({ make }, { skip }) => {
    const { A: arrays, b, x, expect: wanted } = make();
    const A = csr(arrays);
    skip(backend !== 'cpu' && !REAL_GPU && A.rows > MOST_EMULATED_ROWS, 'it takes minutes without a real GPU');
    const result = await solve(A, b, { backend });
    expectConsistent(A, b, result);
    const hasFactors = backend !== 'webgpu';
    if (!hasFactors && /not resolved/.test(result.advice ?? '') && wanted.componentwise) return;
    if (!hasFactors && !result.solved && result.status !== 'least-squares') return;
    if (wanted.outcome === 'solved') expect(result.status).toBe('converged');
    if (wanted.outcome === 'least-squares') expect(result.status).toMatch(/least-squares|converged/);
    if (wanted.outcome === 'honest' && !wanted.upToConstant) expect(result.status).not.toBe('least-squares');
    const error = wanted.upToConstant ? distance(withoutMean(result.x), withoutMean(x)) : distance(result.x, x);
    expect(error).toBeLessThanOrEqual(wanted.error);
    if (wanted.componentwise) expect(entrywiseError(result.x, x)).toBeLessThanOrEqual(wanted.componentwise);
    const iterations = result.attempts.reduce((sum, attempt) => sum + attempt.iterations, 0);
    // On a GPU, many cheap iterations can be the quickest way.
    if (backend === 'cpu') expect(iterations).toBeLessThanOrEqual(wanted.iterationsAtMost ?? Infinity);
  });
});

describeAtLength('a residual that hides small rows', (backend) => {
  test.each(HIDDEN)('$name does not pass off a wrong x, whatever the method or the guess', async ({ rows, b, x }) => {
    const A = fromRows(rows);
    for (const method of methodsOn(backend)) {
      for (const x0 of [undefined, [x[0], 0, 0], [5e-13, 0, 0.5]]) {
        const result = await solve(A, b, { backend, method, x0 });
        expectConsistent(A, b, result);
        if (result.solved) expect(entrywiseError(result.x, x), `${method} from ${x0}`).toBeLessThan(1e-5);
        if (method !== 'lsqr' && backend !== 'webgpu') expect(result.solved, `${method} from ${x0}`).toBe(true);
      }
    }
  });
});

describeOnly('cpu', 'the Hilbert matrix of order 10', () => {
  const n = 10;
  const A = fromRows(Array.from({ length: n }, (_, i) => Array.from({ length: n }, (_, j) => 1 / (i + j + 1))));
  const b = tabulate(n, (i) => (-1) ** i);
  const choose = (m: number, k: number) => (k === 0 ? 1 : (choose(m - 1, k - 1) * m) / k);
  const inverse = (i: number, j: number) =>
    (-1) ** (i + j) * (i + j + 1) * choose(n + i, n - j - 1) * choose(n + j, n - i - 1) * choose(i + j, i) ** 2;
  const x = tabulate(n, (i) => b.reduce((sum, value, j) => sum + inverse(i, j) * value, 0));

  test.each(['auto', 'direct', 'lu'] as const)('%s is as right as rounding allows, and warns', async (method) => {
    const result = await solve(A, b, { backend: 'cpu', method });
    expectConsistent(A, b, result);
    expect(result).toMatchObject({ solved: true, converged: false, advice: expect.stringMatching(/condition number/) });
    expect(result.status).not.toBe('least-squares');
    expect(result.residual).toBe(Math.min(...result.attempts.map(({ residual }) => residual)));
    // The condition number is 3.5e13, and the entries are rounded.
    expect(distance(result.x, x)).toBeLessThan(3.5e13 * Number.EPSILON);
  });

  test('beyond a condition number of 1/ε, an x that only rounding keeps from the tolerance is not solved', async () => {
    const H = fromRows(Array.from({ length: 14 }, (_, i) => Array.from({ length: 14 }, (_, j) => 1 / (i + j + 1))));
    const signs = tabulate(14, (i) => (-1) ** i);
    for (const method of methodsOn('cpu').filter((name) => name !== 'lsqr')) {
      const result = await solve(H, signs, { backend: 'cpu', method });
      expectConsistent(H, signs, result);
      expect(result.solved, method).toBe(false);
    }
  });
});
