import { afterEach, expect, test, vi } from 'vitest';
import { describeDenseProduct } from '../../dist/direct/index.js';
import { DTYPES, isSingle } from '../../dist/matrix/dtype.js';
import { expectWork } from '../../dist/runtime/pool.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { describeWith, missingVariable } from '../support/tools.js';
import { distance, errorOfSolve, factor, randomEdges, randomMatrix, STRUCTURES, solve } from './support.js';

const LARGE_WORK = { flops: 1e12 };

afterEach(() => void vi.unstubAllEnvs());

test('with none, the dense product is WebAssembly', async () => {
  expect(await describeDenseProduct()).toMatch(/^WebAssembly/);
});

test('a named library that cannot be loaded is an error, but only for work that would use it', async () => {
  vi.stubEnv('SPARSOLVE_BLAS', '/no/such/library.so');
  const A = fromRows([[2]]);
  await expectError(() => factor(A, 'definite', LARGE_WORK), 'unavailable', /SPARSOLVE_BLAS names \/no\/such.*none/);
  await expectError(describeDenseProduct, 'unavailable', /SPARSOLVE_BLAS/);
  using factors = await factor(A, 'definite');
  expect([...solve(factors, new Float64Array([1]))]).toEqual([0.5]);
});

test.runIf(process.platform === 'linux')('a named library of another kind is an error', async () => {
  vi.stubEnv('SPARSOLVE_BLAS', 'libm.so.6');
  await expectError(describeDenseProduct, 'unavailable', /neither OpenBLAS/);
});

describeWith('OpenBLAS', missingVariable('SPARSOLVE_TEST_BLAS', 'OpenBLAS'), () => {
  const useBlas = () => vi.stubEnv('SPARSOLVE_BLAS', process.env.SPARSOLVE_TEST_BLAS);

  test('is named with its version', async () => {
    useBlas();
    expect(await describeDenseProduct()).toMatch(/^OpenBLAS \d+\.\d+/);
  });

  test.each(DTYPES)('solves every kind in %s, with the same bits on any number of threads', async (dtype) => {
    const b = randomVector(dtype, 900, 1);
    expectWork(1000, 3);
    for (const structure of STRUCTURES) {
      const A = randomMatrix(structure, dtype, 900, randomEdges(900, 8, 1), 3, 10);
      useBlas();
      using alone = await factor(A, structure, LARGE_WORK);
      using shared = await factor(A, structure, { ...LARGE_WORK, threads: 3 });
      expect(errorOfSolve(A, alone)).toBeLessThan(isSingle(dtype) ? 1e-4 : 1e-12);
      expect(distance(solve(shared, b), solve(alone, b))).toBe(0);
    }
  });
});
