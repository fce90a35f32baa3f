import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { type CsrMatrix, dense, gallery, rigidBodyModes, solve, toBsr, toCsr } from '../../dist/index.js';
import { readMatrix } from '../../dist/io/index.js';
import { range } from '../conformance/matrices.js';
import { reshaped, scaledBy } from '../solve/families.js';
import { essence, expectHonest, expectSolved, product } from '../solve/systems.js';
import { describeBackends } from '../support/backends.js';
import { fromEntries } from '../support/matrices.js';
import { REAL_GPU } from '../support/targets.js';
import { checkered, type Edge, elasticCube, graph, gridEdges, socialEdges, solved } from './problems.js';

const csrBytes = (A: CsrMatrix) => A.rowPtr.byteLength + A.colIdx.byteLength + A.values.byteLength;

const steps = (i: number) => 1 + (i % 7) / 8;
const CASES = JSON.parse(readFileSync(new URL('../fixtures/cases/solver-cases.json', import.meta.url), 'utf8'));

/** What the recipes of the cases say in words. */
const RECIPES: Record<string, () => [CsrMatrix, number[]]> = {
  'neumann-amg': () => [graph(1600, gridEdges(40)), range(1600, (i) => Number(i === 0) - Number(i === 1599))],
  'amg-diagonal': () => [
    fromEntries(
      'f64',
      1e5,
      1e5,
      range(1e5).map((i) => [i, i, 1 + (i % 5)]),
    ),
    range(1e5, steps),
  ],
  'amg-repeatable': () => [
    reshaped(graph(1600, gridEdges(40)), (i, j, re) => [[i, j, i === j ? 4 : re]]),
    range(1600, steps),
  ],
};

describeBackends('multigrid', (backend) => {
  test.each(CASES.filter((item) => item.preconditioner === 'amg'))('passes the case $id: $about', async (item) => {
    const [A, b] = RECIPES[item.id]();
    const run = () => solve(A, b, { backend, method: 'cg', preconditioner: 'amg', ...item.options });
    const result = await run();
    expectSolved(A, b, result);
    expect(result.iterations).toBeLessThanOrEqual(item.expect.iterationsAtMost);
    if (item.expect.repeatable) expect(essence(await run())).toEqual(essence(result));
  });

  const large = backend === 'cpu' || (backend === 'cuda' && REAL_GPU) ? ['laplacian2d:300', 'laplacian3d:40'] : [];
  test.each(['laplacian2d:64', 'laplacian3d:16', 'diffusion2d:50', 'mesh2d:60', ...large])(
    'takes few iterations and little memory on %s',
    async (name) => {
      const A = gallery(name);
      const { iterations, hierarchy } = await solved(A, { backend });
      expect(iterations).toBeLessThanOrEqual(backend === 'webgpu' ? 25 : 15);
      expect(hierarchy.levels.length).toBeGreaterThanOrEqual(3);
      expect(hierarchy.levels[0]).toEqual({ rows: A.rows, nnz: A.values.length });
      expect(hierarchy.operatorComplexity * A.values.length).toBeCloseTo(
        hierarchy.levels.reduce((sum, { nnz }) => sum + nnz, 0),
      );
      expect(hierarchy.operatorComplexity).toBeLessThanOrEqual(1.6);
      expect(hierarchy.bytes).toBeLessThanOrEqual(2.5 * csrBytes(A));
    },
  );

  test('works in single precision, singular matrices included', async () => {
    for (const A of [gallery('diffusion2d:40', { dtype: 'f32' }), graph(1600, gridEdges(40), 0, 'f32')]) {
      expect((await solved(A, { backend })).iterations).toBeLessThanOrEqual(10);
    }
  });

  test.each([1, 2, 37, 100, 101])('solves a system of %i rows', async (rows) => {
    const { iterations, hierarchy } = await solved(
      graph(
        rows,
        range(rows - 1).map((i) => [i, i + 1]),
        0.01,
      ),
      { backend },
    );
    expect(hierarchy.levels).toHaveLength(rows <= 100 ? 1 : 2);
    if (backend !== 'webgpu') expect(iterations).toBeLessThanOrEqual(rows <= 100 ? 1 : 12);
  });

  test('takes a system of no rows', async () => {
    const result = await solve(fromEntries('f64', 0, 0, []), [], { backend, preconditioner: 'amg' });
    expect(result).toMatchObject({ converged: true, iterations: 0 });
  });

  test.each(['cg', 'minres', 'bicgstab', 'gmres'] as const)('serves %s alike for either sign of A', async (method) => {
    const A = gallery('mesh2d:30');
    const [plain, negated] = [await solved(A, { backend, method }), await solved(scaledBy(A, -1), { backend, method })];
    expect(plain.iterations).toBeLessThanOrEqual(20);
    expect(negated.iterations).toBe(plain.iterations);
  });

  test('serves GMRES where the rows differ in sign, and with convection', async () => {
    const flipped = reshaped(gallery('laplacian2d:30'), (i, j, re) => [[i, j, i < 30 ? -re : re]]);
    for (const A of [flipped, gallery('convection2d:40')]) {
      expect((await solved(A, { backend, method: 'gmres' })).iterations).toBeLessThanOrEqual(60);
    }
  });

  test('gives a matrix in any format the same levels', async () => {
    const A = gallery('mesh2d:18');
    const values = new Float64Array(A.rows ** 2);
    for (let i = 0; i < A.rows; i++)
      for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) values[i + A.rows * A.colIdx[k]] = A.values[k];
    const others = [
      toBsr(A, { blockSize: 3, direction: 'column', indexBase: 1 }),
      toBsr(A, 12),
      dense({ ...A, values, order: 'column' }),
    ];
    const preconditioner = { type: 'amg', blockSize: 1 } as const;
    const expected = await solved(A, { backend });
    for (const other of others) {
      const { hierarchy, iterations } = await solved(other, { backend, preconditioner });
      expect([iterations, hierarchy.levels.slice(1)]).toEqual([
        expected.iterations,
        expected.hierarchy.levels.slice(1),
      ]);
    }
  });

  test('needs fewer iterations for an elastic body with its blocks, and fewer still with its rigid motions', async () => {
    const { A, coordinates } = elasticCube(11);
    const nearNullSpace = rigidBodyModes(coordinates, 3);
    const plain = await solved(A, { backend });
    const blocks = await solved(toBsr(A, 3), { backend });
    const rigid = await solved(A, { backend, preconditioner: { type: 'amg', blockSize: 3, nearNullSpace } });
    expect(blocks.iterations).toBeLessThan(plain.iterations);
    expect(rigid.iterations).toBeLessThan(blocks.iterations);
    expect(rigid.hierarchy.levels[1].rows).toBe(2 * blocks.hierarchy.levels[1].rows);
    expect(rigid.hierarchy.bytes).toBeLessThanOrEqual(2.5 * csrBytes(A));
  });

  test('follows a near-null vector that is not constant, and takes dependent ones', async () => {
    const signs = range(1600, (i) => ((i * i) % 7 < 3 ? -1 : 1));
    const A = reshaped(gallery('laplacian2d:40'), (i, j, re) => [[i, j, signs[i] * signs[j] * re]]);
    const count = async (...nearNullSpace: number[][]) =>
      (await solved(A, { backend, preconditioner: { type: 'amg', nearNullSpace } })).iterations;
    const right = await count(signs.map((sign) => 1e200 * sign));
    expect(2 * right).toBeLessThan(await count(range(1600, () => 1)));
    expect(
      await count(
        signs,
        signs.map((sign) => -3 * sign),
      ),
    ).toBeLessThanOrEqual(right + 3);
  });
});

// Single-precision corrections cannot resolve these.
describeBackends('multigrid on awkward matrices', (backend) => {
  if (backend === 'webgpu') return void test.skip('they need double precision');
  const pairs = range(300).map((k): Edge => [1200 + 2 * k, 1201 + 2 * k, 0.1 * (1 + k)]);
  const spokes = range(4900).map((i): Edge => [4900, i]);
  const AWKWARD: Record<string, [() => CsrMatrix, most: number]> = {
    'a singular graph of many parts and lone nodes': [
      () => graph(1900, [...gridEdges(30), ...gridEdges(17, 900), ...pairs]),
      16,
    ],
    'a long chain': [
      () =>
        graph(
          5000,
          range(4999).map((i) => [i, i + 1]),
        ),
      20,
    ],
    'a grid with one strong direction': [() => graph(2500, gridEdges(50, 0, 1e-4), 1e-6), 20],
    'coefficients that jump': [() => checkered(64), 25],
    'a grid with a dense row and column': [() => graph(4901, [...gridEdges(70), ...spokes]), 15],
    'a star': [() => graph(4901, spokes, 0.1), 6],
    'a graph with hubs': [() => graph(3000, socialEdges(3000)), 20],
    'entries near 1e-250': [() => scaledBy(gallery('mesh2d:30'), 1e-250), 15],
    'entries near 1e250': [() => scaledBy(gallery('mesh2d:30'), 1e250), 15],
    'a dominant diagonal': [() => graph(2500, gridEdges(50), 100), 5],
  };
  test.each(Object.keys(AWKWARD))('converges in bounded memory for %s', async (name) => {
    const [make, most] = AWKWARD[name];
    const A = make();
    const { iterations, hierarchy } = await solved(A, { backend });
    expect(iterations).toBeLessThanOrEqual(most);
    expect(hierarchy.operatorComplexity).toBeLessThanOrEqual(2.5);
    expect(hierarchy.bytes).toBeLessThanOrEqual(4 * csrBytes(A) + 12 * 100 * 100);
  });

  test('claims nothing for a singular system that has no solution, or for an indefinite one', async () => {
    const shifted = graph(900, gridEdges(30), -1.1);
    for (const A of [graph(900, gridEdges(30)), shifted]) {
      const b = range(900, steps);
      const result = await solve(A, b, { backend, method: 'cg', preconditioner: 'amg', maxIterations: 60 });
      expect(result.converged).toBe(false);
      expectHonest(A, b, result);
    }
  });
});

const folder = process.env.SPARSOLVE_MATRICES;
if (!folder) describe.skip('multigrid on real matrices (skipped: SPARSOLVE_MATRICES is not set)', () => {});
else {
  const expected = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
  describeBackends('multigrid on real matrices', (backend) => {
    if (backend === 'webgpu') return void test.skip('they need double precision');
    const isQuick = (name: string) => backend === 'cpu' || REAL_GPU || expected[name].nnz < 20_000;
    const names = Object.keys(expected).filter((name) => expected[name].kind === 'spd' && name !== 'nos7.mtx.gz');
    test.each(names.filter(isQuick))("takes at most three times PyAMG's iterations on %s", async (name) => {
      const A = toCsr(await readMatrix(join(folder, name)));
      const b = product(A, new Float64Array(A.rows).fill(1));
      const result = await solve(A, b, { backend, method: 'cg', preconditioner: 'amg' });
      expectSolved(A, b, result);
      expect(result.iterations).toBeLessThanOrEqual(3 * expected[name].solvers.cgAmgSA.iterations + 5);
    });
  });
}
