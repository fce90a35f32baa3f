/** The units of the equations and of the unknowns do not decide what is right. */
import { expect, test } from 'vitest';
import { add, gallery, identity, matmul, solve } from '../../dist/index.js';
import {
  distance,
  type Entry,
  fromEntries,
  gridEdges,
  randomMatrix,
  type Structure,
  times,
} from '../direct/support.js';
import { describeAtLength } from '../solve/precision.js';
import { uniform } from '../support/random.js';
import { denseFit, entrywiseError, expectConsistent, methodsOn, scaled, tabulate } from './support.js';

const N = 30;

/** The matrices that suit the methods that need symmetry. Scaled rows alone take that away. */
const SUITS: Record<string, Structure[]> = {
  cg: ['definite'],
  cholesky: ['definite'],
  minres: ['definite', 'hermitian'],
  ldl: ['definite', 'hermitian'],
};

/** A well-conditioned system, in which a share of the rows, and perhaps their columns, is scaled by 1e-15 to 1e15. */
function rescaled(structure: Structure, withColumns: boolean, seed: number) {
  const next = uniform(seed);
  const plain = randomMatrix(structure, 'f64', N, gridEdges(6, 5), seed, 3);
  const [share, common] = [[0.05, 0.3, 1][seed % 3], seed % 2 ? 30 * next() - 15 : undefined];
  const rows = tabulate(N, () => (next() < share ? 10 ** (common ?? 30 * next() - 15) : 1));
  const columns = withColumns ? rows : rows.map(() => 1);
  const A = scaled(
    plain,
    (i) => rows[i],
    (j) => columns[j],
  );
  const y = tabulate(N, () => 1 + next());
  // A load that suits the units gives each unknown a size of its own. One of ones leaves only the largest to count.
  const suited = {
    b: times(plain, y).map((value, i) => value * rows[i]),
    x: y.map((value, j) => value / columns[j]),
    units: columns,
  };
  const ones = {
    b: y.map(() => 1),
    x: denseFit(
      plain,
      rows.map((size) => 1 / size),
    ).map((value, j) => value / columns[j]),
    units: y.map(() => 1),
  };
  return { A, loads: [suited, ones] };
}

describeAtLength('scaled rows and columns', (backend) => {
  const seeds = backend === 'cpu' ? 6 : 1;
  test.each(methodsOn(backend))('an x that %s calls solved is right', async (method) => {
    const faults: string[] = [];
    for (const structure of SUITS[method] ?? (['definite', 'hermitian', 'general'] as const)) {
      for (let seed = 1; seed <= 2 * seeds; seed++) {
        const withColumns = seed > seeds;
        if (!withColumns && (method === 'cholesky' || method === 'ldl')) continue;
        const { A, loads } = rescaled(structure, withColumns, seed);
        for (const [k, { b, x, units }] of loads.entries()) {
          const result = await solve(A, b, { backend, method, maxIterations: 150 });
          expectConsistent(A, b, result);
          const inUnits = (vector) => vector.map((value, j) => value * units[j]);
          const error = distance(inUnits(result.x), inUnits(x));
          const mustSolve = backend !== 'webgpu' && method !== 'lsqr' && (withColumns || !SUITS[method]);
          const isFault = result.solved ? !(error < 1e-5) : mustSolve && k === 0;
          if (isFault)
            faults.push(
              `${structure} ${seed} ${k}: ${result.method} ${result.status} ${result.solved}, error ${error.toExponential(0)}`,
            );
        }
      }
    }
    expect(faults.join('; ')).toBe('');
  });

  test('a ring of one-way couplings has no fixing rows, in whatever units', async () => {
    const unit = (i: number) => 10 ** [15, 0, -15, 0, 0][i % 5];
    const ring = Array.from({ length: N }, (_, i): Entry[] => [
      [i, i, 1],
      [i, (i + 1) % N, -0.99],
    ]);
    const A = scaled(fromEntries(N, ring.flat()), unit, unit);
    const x = tabulate(N, (i) => (2 + Math.sin(i)) / unit(i));
    const result = await solve(A, times(A, x), { backend });
    if (backend !== 'webgpu') expect(result.solved).toBe(true);
    if (result.solved) expect(entrywiseError(result.x, x)).toBeLessThan(1e-5);
  });
});

const GRID = gallery('laplacian2d:45');

test.each([
  ['waves', 1, 1e12],
  ['waves', 1e-9, 1e13],
  ['a plate', 1, 1e-12],
  ['a plate', 1e12, 1e12],
  ['a plate', 1e13, 1e-11],
])(
  'factors solve %s, half of which has its equations times %d and its unknowns over %d',
  async (name, ofRows, ofColumns) => {
    const plain = name === 'waves' ? add(GRID, identity(GRID.rows), { beta: -0.3 }) : matmul(GRID, GRID);
    const inHalf = (factor: number) => (i: number) => (2 * i < GRID.rows ? factor : 1);
    const A = scaled(plain, inHalf(ofRows), inHalf(ofColumns));
    const exact = tabulate(A.rows, (i) => (2 + Math.sin(i)) / inHalf(ofColumns)(i));
    const { x, solved, advice } = await solve(A, times(A, exact), { backend: 'cpu', method: 'lu' });
    expect(solved, advice).toBe(true);
    expect(entrywiseError(x, exact)).toBeLessThan(1e-7);
  },
);

test.each([1, 2, 3, 4, 5, 6])(
  'factors solve waves with scattered units on one side and regions on the other, with the seed %d',
  async (seed) => {
    const [next, plain] = [uniform(seed), add(GRID, identity(GRID.rows), { beta: -0.1 * seed })];
    const scattered = tabulate(GRID.rows, () => 2 ** Math.floor(40 * next() - 20));
    const regions = tabulate(GRID.rows, (i) => (4 * i < 3 * GRID.rows ? 1 : 2 ** (seed % 3 ? 44 : -44)));
    const [rows, columns] = seed % 2 ? [scattered, regions] : [regions, scattered];
    const A = scaled(
      plain,
      (i) => rows[i],
      (j) => columns[j],
    );
    const exact = tabulate(A.rows, (j) => (2 + Math.sin(j)) / columns[j]);
    const { x, solved, advice } = await solve(A, times(A, exact), { backend: 'cpu', method: 'lu' });
    expect(solved, advice).toBe(true);
    expect(entrywiseError(x, exact)).toBeLessThan(1e-7);
  },
);
