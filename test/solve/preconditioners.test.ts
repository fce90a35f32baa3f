import { expect, test } from 'vitest';
import { createSolver, type SolverOptions, solve, toBsr } from '../../dist/index.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import {
  definite,
  describeTypes,
  nonsymmetric,
  reshaped,
  SQUARE_METHODS,
  scaledBy,
  withoutDiagonal,
} from './families.js';
import { describeAtLength, realOn } from './precision.js';
import { essence, expectSolved, network } from './systems.js';

const HERMITIAN = ['block-jacobi', 'chebyshev', 'ic0'] as const;
const GENERAL = ['ilu0', 'lu'] as const;

describeTypes('a preconditioner', (backend, dtype) => {
  const b = randomVector(dtype, 102, 1);
  const run = async (A: Parameters<typeof expectSolved>[0], options: SolverOptions) => {
    const result = await solve(A, b, { backend, ...options });
    expectSolved(A, b, result);
    return result;
  };

  test.each(SQUARE_METHODS)('of every kind that fits saves %s iterations', async (method) => {
    const A = definite(dtype, 102);
    const plain = await run(A, { method, preconditioner: 'none' });
    for (const preconditioner of method === 'cg' || method === 'minres' ? HERMITIAN : [...HERMITIAN, ...GENERAL]) {
      const result = await run(A, { method, preconditioner });
      expect(result).toMatchObject({ method, preconditioner, backend });
      expect(result.iterations, preconditioner).toBeLessThan(plain.iterations);
    }
  });

  test.each(['bicgstab', 'gmres'] as const)('saves %s iterations on a matrix that is not Hermitian', async (method) => {
    const A = nonsymmetric(dtype, 102);
    const plain = await run(A, { method, preconditioner: 'none' });
    for (const preconditioner of ['block-jacobi', ...GENERAL] as const) {
      expect((await run(A, { method, preconditioner })).iterations, preconditioner).toBeLessThan(plain.iterations);
    }
  });

  test("block-jacobi inverts blocks of the size given, of a BSR matrix's size, or of 4", async () => {
    const blocksOf = (size: number) =>
      reshaped(nonsymmetric(dtype, 102, [1, 2]), (i, j, re, im) =>
        Math.floor(i / size) === Math.floor(j / size) ? [[i, j, re, im]] : [],
      );
    const iterations = async (A: Parameters<typeof run>[0], blockSize?: number) =>
      (await run(A, { method: 'gmres', preconditioner: { type: 'block-jacobi', blockSize } })).iterations;
    for (const size of [1, 3, 7]) expect(await iterations(blocksOf(size), size)).toBe(1);
    expect(await iterations(blocksOf(4))).toBe(1);
    expect(await iterations(toBsr(blocksOf(6), { blockSize: 6, direction: 'column', indexBase: 1 }))).toBe(1);
    expect(await iterations(blocksOf(6))).toBeGreaterThan(1);
  });

  test('ic0 and ilu0 are exact where a factorization has no fill', async () => {
    expect((await run(definite(dtype, 102, [1, 2]), { method: 'cg', preconditioner: 'ic0' })).iterations).toBe(1);
    expect((await run(nonsymmetric(dtype, 102, [1, 2]), { method: 'gmres', preconditioner: 'ilu0' })).iterations).toBe(
      1,
    );
  });

  test('lu with a drop tolerance of 0 is exact, on an empty diagonal too', async () => {
    const preconditioner = { type: 'lu', dropTolerance: 0 } as const;
    expect((await run(withoutDiagonal(dtype, 102), { method: 'gmres', preconditioner })).iterations).toBe(1);
  });
});

describeAtLength('the preconditioners', (backend) => {
  const [A, b] = [network('f64', 300, { shift: 0.05 }), randomVector('f64', 300, 1)];
  const iterations = async (method: 'cg' | 'gmres', preconditioner: SolverOptions['preconditioner']) => {
    const result = await solve(A, b, { backend, method, preconditioner });
    expectSolved(A, b, result);
    return result.iterations;
  };

  test('chebyshev takes fewer iterations the higher its degree, which is 3 by default', async () => {
    const counts: number[] = [];
    for (const degree of [1, 2, 3, 8]) counts.push(await iterations('cg', { type: 'chebyshev', degree }));
    expect(counts).toEqual([...new Set(counts)].sort((first, second) => second - first));
    expect(await iterations('cg', 'chebyshev')).toBe(counts[2]);
  });

  test('lu gets weaker with a larger drop tolerance, and with a cap on fill', async () => {
    const mild = await iterations('gmres', { type: 'lu', dropTolerance: 1e-4 });
    expect(await iterations('gmres', { type: 'lu', dropTolerance: 0.1 })).toBeGreaterThan(mild);
    expect(await iterations('gmres', { type: 'lu', dropTolerance: 1e-4, maxFill: 1.5 })).toBeGreaterThan(mild);
  });

  test("ic0 shifts the diagonal of Kershaw's matrix, on which it would meet a negative pivot", async () => {
    const matrix = fromRows([
      [3, -2, 0, 2],
      [-2, 3, -2, 0],
      [0, -2, 3, -2],
      [2, 0, -2, 3],
    ]);
    expectSolved(
      matrix,
      [1, 2, 3, 4],
      await solve(matrix, [1, 2, 3, 4], { backend, method: 'cg', preconditioner: 'ic0' }),
    );
  });

  test('block-jacobi pivots within a block', async () => {
    const [matrix, rhs] = [
      fromRows(
        [
          [0, 2, 0],
          [3, 0, 0],
          [0, 0, 5],
        ],
        realOn(backend),
      ),
      [1, 2, 3],
    ];
    const result = await solve(matrix, rhs, { backend, method: 'gmres', preconditioner: 'block-jacobi' });
    expectSolved(matrix, rhs, result);
    expect(result.iterations).toBe(1);
  });

  test.each([...HERMITIAN, ...GENERAL])('%s is renewed by an update, whatever the scale', async (preconditioner) => {
    const [options, rhs] = [{ backend, method: 'gmres', preconditioner } as const, b.subarray(0, 90)];
    using solver = await createSolver(definite('f64', 90), options);
    for (const scale of [1, 2 ** -600, 2 ** 600]) {
      const changed = scaledBy(network('f64', 90, { shift: 9, contrast: 30 }), scale);
      await solver.update(changed);
      const result = await solver.solve(rhs);
      expectSolved(changed, rhs, result);
      expect(essence(result)).toEqual(essence(await solve(changed, rhs, options)));
    }
  });
});
