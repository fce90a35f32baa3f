/** Matrices of the SuiteSparse collection, against what SciPy computed for them. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { multiply, type SolverOptions, solve, toCsr } from '../../dist/index.js';
import { readMatrix } from '../../dist/io/index.js';
import { partsOf, zeros } from '../../dist/matrix/dtype.js';
import { describeBackends, describeOnly } from '../support/backends.js';
import { randomVector } from '../support/random.js';
import { REAL_GPU, STAND_IN } from '../support/targets.js';
import { describeRoutes, expectHonest, expectSolved, norm, product } from './systems.js';

const folder = process.env.SPARSOLVE_MATRICES;

/** Rows times iterations that the stand-in driver gets through in a second or two. */
const STAND_IN_WORK = 600_000;
/** Those that it gets through as quickly by any method. */
const QUICK = [
  'gr_30_30.mtx.gz',
  'bcsstk02.rsa.gz',
  'jpwh_991.mtx.gz',
  'west0479.rb.gz',
  'arc130.rua.gz',
  'ash219.mtx.gz',
];
/** Not even a direct solver reaches 1e-8 on it. */
const OUT_OF_REACH = 'nos7.mtx.gz';

function suites(root: string): void {
  const expected = JSON.parse(readFileSync(join(root, 'expected.json'), 'utf8'));
  const names = Object.keys(expected);

  async function load(name: string, entry: (j: number) => number) {
    const A = toCsr(await readMatrix(join(root, name)));
    const parts = partsOf(A.dtype);
    return { A, x: zeros(A.dtype, A.cols).map((_, k) => (k % parts ? 0 : entry(k / parts))), parts };
  }

  describeBackends('products with real matrices', (backend) => {
    test.each(names)('%s gives the expected norm and sum', async (name) => {
      const { A, x, parts } = await load(name, (j) => 1 + (j % 7) / 8);
      const y = await multiply(A, x, { backend });
      const { yNorm2, ySum, ySumScale } = expected[name];
      expect(Math.abs(norm(y) - yNorm2)).toBeLessThanOrEqual(1e-12 * yNorm2);
      for (const [part, sum] of [ySum].flat().entries()) {
        const found = Float64Array.from(y).reduce((total, value, k) => (k % parts === part ? total + value : total), 0);
        expect(Math.abs(found - sum)).toBeLessThanOrEqual(1e-12 * ySumScale);
      }
    });
  });

  describeRoutes(
    'CG with Jacobi on real matrices',
    (route) => {
      const isQuick = ({ rows, solvers }: (typeof expected)[string]) =>
        !(STAND_IN && route.backend === 'cuda') || rows * solvers.cgJacobi.iterations < STAND_IN_WORK;
      const solvable = names.filter((name) => expected[name].solvers?.cgJacobi && isQuick(expected[name]));

      async function solveForOnes(name: string, options: SolverOptions = {}) {
        const { A, x } = await load(name, () => 1);
        const { maxIterations } = expected[name];
        const b = product(A, x);
        return [A, b, await solve(A, b, { ...route, preconditioner: 'jacobi', maxIterations, ...options })] as const;
      }

      test.each(solvable.filter((name) => name !== OUT_OF_REACH))(
        "%s takes SciPy's iterations within 10%",
        async (name) => {
          const { iterations } = expected[name].solvers.cgJacobi;
          // SciPy stops at the plain residual.
          const [A, b, plain] = await solveForOnes(name, { stopOnUpdatedResidual: true });
          expectSolved(A, b, plain);
          expect(Math.abs(plain.iterations / iterations - 1)).toBeLessThanOrEqual(0.1);
          // By default a badly scaled system goes on until its small rows are met too.
          const [, , full] = await solveForOnes(name);
          expectSolved(A, b, full);
          expect(full.iterations).toBeLessThanOrEqual(2.5 * iterations);
        },
      );

      test(`${OUT_OF_REACH} is no false success`, async () => {
        const [A, b, result] = await solveForOnes(OUT_OF_REACH);
        expectHonest(A, b, result);
        expect(result.status).toBe(result.residual <= 1e-8 ? 'converged' : 'stagnated');
        expect(result.residual).toBeLessThan(1e-6);
      });
    },
    describeBackends,
  );

  describeOnly('webgpu', 'real matrices on webgpu', () => {
    const isWanted = (name: string) =>
      REAL_GPU ? expected[name].kind !== 'complex' : QUICK.slice(0, 2).includes(name);

    test.each(names.filter(isWanted))('%s is solved in double precision, or truthfully not', async (name) => {
      const { A, x } = await load(name, () => 1);
      const b = product(A, x);
      const result = await solve(A, b, { backend: 'webgpu', maxIterations: 5000 });
      (QUICK.slice(0, 2).includes(name) ? expectSolved : expectHonest)(A, b, result);
    });
  });

  describeBackends('real matrices', (backend) => {
    const isSlow = STAND_IN && backend === 'cuda';
    const ofKind = (...kinds: string[]) =>
      names.filter((name) => kinds.includes(expected[name].kind) && (!isSlow || QUICK.includes(name)));

    test.each(ofKind('spd', 'symmetric-indefinite', 'nonsymmetric', 'complex'))(
      '%s is solved with no options',
      async (name) => {
        const { A, x } = await load(name, () => 1);
        const b = product(A, x);
        const result = await solve(A, b, { backend });
        if (name !== OUT_OF_REACH) return expectSolved(A, b, result);
        expectHonest(A, b, result);
        expect(result.residual).toBeLessThanOrEqual(1e-7);
      },
    );

    test.each(ofKind('rectangular'))('%s is solved or fitted with no options', async (name) => {
      const { A, x } = await load(name, () => 1);
      for (const b of [product(A, x), randomVector(A.dtype, A.rows, 1)]) {
        const result = await solve(A, b, { backend });
        expectHonest(A, b, result);
        expect(['converged', 'least-squares']).toContain(result.status);
      }
    });

    test.runIf(!isSlow).each(ofKind('graph'))('%s, which is singular, gets a truthful status', async (name) => {
      const { A, x } = await load(name, () => 1);
      // The limit is for the largest, on which the attempts would take minutes.
      const maxIterations = A.rows > 5000 ? 300 : undefined;
      for (const b of [product(A, x), randomVector(A.dtype, A.rows, 1)]) {
        expectHonest(A, b, await solve(A, b, { backend, maxIterations }));
      }
    });

    /** Iterations over SciPy's, on each matrix that SciPy solved. */
    async function ratios(key: string, options: SolverOptions): Promise<Record<string, number>> {
      const found: Record<string, number> = {};
      for (const name of ofKind('spd', 'symmetric-indefinite', 'nonsymmetric', 'complex', 'graph')) {
        const theirs = expected[name].solvers?.[key];
        if (!theirs || name === OUT_OF_REACH) continue;
        const { A, x } = await load(name, () => 1);
        const b = product(A, x);
        const result = await solve(A, b, { ...options, backend, maxIterations: 3 * expected[name].maxIterations });
        expectHonest(A, b, result);
        found[name] = result.converged ? result.iterations / theirs.iterations : Infinity;
      }
      expect(found).not.toEqual({});
      return found;
    }

    test.each([
      ['minres', 'none', 'minresToTrueRtol'],
      ['gmres', 'jacobi', 'gmres30Jacobi'],
    ] as const)(
      "take %s at most 1.3 times SciPy's iterations in the geometric mean",
      async (method, preconditioner, key) => {
        const found = await ratios(key, { method, preconditioner });
        const mean = Object.values(found).reduce((total, ratio, _, all) => total * ratio ** (1 / all.length), 1);
        expect(mean, JSON.stringify(found)).toBeLessThanOrEqual(1.3);
      },
    );

    test("take bicgstab at most 2.5 times SciPy's iterations on each", async () => {
      const found = await ratios('bicgstabJacobi', { method: 'bicgstab', preconditioner: 'jacobi' });
      expect(Object.entries(found).filter(([, ratio]) => ratio > 2.5)).toEqual([]);
    });
  });

  test('bicgstab restarts once its inner product is rounding error, so that no scaling of b makes it slow', async () => {
    const name = '1138_bus.mtx.gz';
    for (let k = 0; k < 15; k++) {
      const { A, x } = await load(name, () => 1 + k / 97);
      const result = await solve(A, product(A, x), { method: 'bicgstab', preconditioner: 'jacobi', backend: 'cpu' });
      expect(result.converged).toBe(true);
      expect(result.iterations).toBeLessThan(1.5 * expected[name].solvers.bicgstabJacobi.iterations);
    }
  });
}

if (folder) suites(folder);
else describe.skip('real matrices (skipped: SPARSOLVE_MATRICES does not name their folder)', () => {});
