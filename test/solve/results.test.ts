import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { add, type CsrMatrix, dense, fromTriplets, gallery, solve, toBsr } from '../../dist/index.js';
import { epsilonOf } from '../../dist/matrix/dtype.js';
import { range } from '../conformance/matrices.js';
import { expectError } from '../support/errors.js';
import { forAll, randomVector } from '../support/random.js';
import { solvableOn } from './precision.js';
import {
  describeRoutes,
  distance,
  endless,
  essence,
  expectHonest,
  expectSolved,
  expectTracked,
  network,
  norm,
  pathOf,
  product,
} from './systems.js';
import { textbookHistory } from './textbook.js';

const diagonalMatrix = (values: number[]) => {
  const indices = range(values.length);
  return fromTriplets({ rows: values.length, cols: values.length, rowIdx: indices, colIdx: indices, values });
};

function withUnitDiagonal(A: CsrMatrix): CsrMatrix {
  const rows = range(A.rows).flatMap((i) => range(A.rowPtr[i + 1] - A.rowPtr[i], () => i));
  const roots = A.values.filter((_, k) => A.colIdx[k] === rows[k]).map(Math.sqrt);
  return { ...A, values: A.values.map((value, k) => value / (roots[rows[k]] * roots[A.colIdx[k]])) };
}

describeRoutes('CG', (route) => {
  describe.each(solvableOn(route.backend))('in %s', (dtype) => {
    const epsilon = epsilonOf(route.backend === 'webgpu' ? 'f32' : dtype);

    test.each(['none', 'jacobi'] as const)('follows textbook CG with preconditioner %s', async (preconditioner) => {
      const [A, b] = [network(dtype, 1500), randomVector(dtype, 1500, 1)];
      const result = await solve(A, b, { ...route, preconditioner });
      expectSolved(A, b, result);
      expect(result).toMatchObject({ method: 'cg', preconditioner, backend: route.backend, path: pathOf(route) });
      for (const [k, expected] of textbookHistory(A, b, { method: 'cg', preconditioner }, 12).entries()) {
        expect(Math.abs(result.history[k] / expected - 1)).toBeLessThan(200 * epsilon);
      }
      expect(essence(await solve(A, b, { ...route, preconditioner }))).toEqual(essence(result));
    });

    test('is honest about any size, conditioning, scale and tolerance', async () => {
      const input = fc.record({
        n: fc.oneof(fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 1100 })),
        shift: fc.constantFrom(3, 0.3, 1e-3),
        scale: fc.constantFrom(1, 1e-25, 1e25),
        rtol: fc.constantFrom(1e-3, 1e-7, 1e-15, 0),
        guess: fc.boolean(),
      });
      await forAll(8, input, async ({ n, shift, scale, rtol, guess }) => {
        const A = network(dtype, n, { shift });
        const [b, x0] = [1, 2].map((seed) => randomVector(dtype, n, seed).map((value) => value * scale));
        const result = await solve(A, b, { ...route, rtol, maxIterations: 80, x0: guess ? x0 : undefined });
        expectHonest(A, b, result, { rtol });
        expect(['converged', 'stagnated', 'max-iterations']).toContain(result.status);
      });
    });
  });

  const [A, b] = [network('f64', 300), randomVector('f64', 300, 1)];

  test.each(['laplacian2d:40', 'laplacian3d:11', 'diffusion2d:33', 'diffusion3d:9', 'mesh2d:30', 'elasticity3d:5'])(
    'solves %s',
    async (name) => {
      const matrix = gallery(name);
      const rhs = randomVector('f64', matrix.rows, 3);
      const result = await solve(matrix, rhs, route);
      expectSolved(matrix, rhs, result);
      expect(result.path).toBe(pathOf(route));
    },
  );

  test('solves systems of every small size', async () => {
    for (const n of [0, 1, 2, 31, 33, 257, 1025]) {
      const [matrix, rhs] = [network('f64', n, { shift: 20 }), randomVector('f64', n, n)];
      expectSolved(matrix, rhs, await solve(matrix, rhs, route));
    }
  });

  test('solves a system with one row that touches all others', async () => {
    const [n, rim] = [900, range(899, (k) => k + 1)];
    const hub = rim.map(() => 0);
    const spokes = fromTriplets({
      rows: n,
      cols: n,
      rowIdx: [...hub, ...rim],
      colIdx: [...rim, ...hub],
      values: Array(2 * n - 2).fill(0.02),
    });
    const [matrix, rhs] = [add(network('f64', n, { shift: 1 }), spokes), randomVector('f64', n, 1)];
    expectSolved(matrix, rhs, await solve(matrix, rhs, route));
  });

  test('solves with BSR and dense matrices', async () => {
    const values = range(300).flatMap((j) => [
      ...product(
        A,
        range(300, (i) => Number(i === j)),
      ),
    ]);
    const blocks = toBsr(A, { blockSize: 3, direction: 'column', indexBase: 1 });
    for (const matrix of [blocks, dense({ rows: 300, cols: 300, order: 'column', values })]) {
      const result = await solve(matrix, b, route);
      expectSolved(A, b, result);
      expect(result.preconditioner).toBe('jacobi');
    }
  });

  test('stops at the first iteration that meets rtol or atol, whichever is looser', async () => {
    for (const tolerance of [{ rtol: 1e-4 }, { rtol: 0, atol: 1e-4 * norm(b) }, { rtol: 1e-4, atol: 1e-9 }]) {
      const result = await solve(A, b, { ...route, ...tolerance });
      expectSolved(A, b, result, tolerance);
      expect(result.history.findIndex((residual) => residual <= 1e-4)).toBe(result.iterations);
    }
    expect(await solve(A, b, { ...route, atol: 2 * norm(b) })).toMatchObject({ converged: true, iterations: 0 });
  });

  test('does exactly maxIterations, and returns that iterate', async () => {
    const whole = await solve(A, b, route);
    for (const maxIterations of [0, 1, 7, 8, 9, 17, whole.iterations - 1]) {
      const result = await solve(A, b, { ...route, maxIterations });
      expectHonest(A, b, result);
      expect(result).toMatchObject({ status: 'max-iterations', iterations: maxIterations });
      expect(result.history).toEqual(whole.history.slice(0, maxIterations + 1));
      expectTracked(result, route.backend);
    }
    expect(essence(await solve(A, b, { ...route, maxIterations: whole.iterations }))).toEqual(essence(whole));
  });

  // Norms in single precision repeat, and drift from the true ones.
  test.skipIf(route.backend === 'webgpu')(
    'keeps a long history, and by default stops after ten iterations a row',
    async () => {
      const [rhs, options] = [randomVector('f64', 400, 1), { ...route, preconditioner: 'none' } as const];
      const solveAtLength = async (matrix: CsrMatrix) => {
        const result = await solve(matrix, rhs, options);
        expectHonest(matrix, rhs, result);
        expect(result).toMatchObject({ status: 'max-iterations', iterations: 4000 });
        expect([result.history[0], new Set(result.history).size]).toEqual([1, 4001]);
        return result;
      };
      await solveAtLength(endless());
      // The history of a badly scaled system is that of the equilibrated one.
      const { history, residual } = await solveAtLength(withUnitDiagonal(endless()));
      expect(history[4000] / residual).toBeCloseTo(1, 1);
    },
  );

  test('starts from x0', async () => {
    const rough = await solve(A, b, { ...route, rtol: 1e-5 });
    const result = await solve(A, b, { ...route, x0: rough.x });
    expectSolved(A, b, result);
    expect(result.history[0] / rough.residual).toBeCloseTo(1, 8);
    expect(result.iterations).toBeLessThan(rough.iterations);
    expect(await solve(A, b, { ...route, x0: result.x })).toMatchObject({
      x: result.x,
      iterations: 0,
      converged: true,
    });
  });

  test('recovers the digits that a distant x0 costs the updated residual', async () => {
    const result = await solve(A, b, { ...route, x0: randomVector('f64', 300, 2).map((value) => value * 1e12) });
    expectSolved(A, b, result);
  });

  test('reports stagnation in single precision, with a good x and advice', async () => {
    const matrix = gallery('laplacian2d:32', { dtype: 'f32' });
    const rhs = new Float32Array(matrix.rows).fill(1);
    const result = await solve(matrix, rhs, { ...route, rtol: 1e-8 });
    expectHonest(matrix, rhs, result, { rtol: 1e-8 });
    expect(result).toMatchObject({ status: 'stagnated', advice: expect.stringContaining('f64') });
    expect(Math.min(...result.history)).toBeLessThan(1e-8);
    expect(result.residual).toBeLessThan(1e-4);
  });

  test('names a matrix that is not positive definite', async () => {
    for (const matrix of [diagonalMatrix([-1, -2, -3]), diagonalMatrix([5, 1, -1]), diagonalMatrix([0, 0, 0])]) {
      const result = await solve(matrix, [1, 1, 1], { ...route, preconditioner: 'none' });
      expectHonest(matrix, [1, 1, 1], result);
      expect(result.status).toBe('indefinite');
    }
  });

  test('returns a finite x when the solution is beyond the range of the type', async () => {
    const matrix = diagonalMatrix([1e-300, 2e-300]);
    const result = await solve(matrix, [1e300, 1e300], route);
    expectHonest(matrix, [1e300, 1e300], result);
    expect(['breakdown', 'diverged']).toContain(result.status);
  });

  test('does not mind the scale of A', async () => {
    const { x } = await solve(A, b, route);
    for (const scale of [2 ** -400, 2 ** 400, 2 ** 990]) {
      for (const preconditioner of ['none', 'jacobi'] as const) {
        const matrix = { ...A, values: A.values.map((value) => value * scale) };
        const result = await solve(matrix, b, { ...route, preconditioner });
        expectSolved(matrix, b, result);
        expect(
          distance(
            result.x.map((value) => value * scale),
            x,
          ),
        ).toBeLessThan(1e-6 * norm(x));
      }
    }
  });

  test('takes a preconditioner by its type, and finds one for a diagonal with a zero', async () => {
    const auto = { ...route, preconditioner: 'auto' } as const;
    expectSolved(A, b, await solve(A, b, auto));
    expect((await solve(A, b, { ...route, preconditioner: { type: 'none' } })).preconditioner).toBe('none');
    const singular = await solve(diagonalMatrix([2, 0]), [4, 0], auto);
    expect(singular).toMatchObject({ status: 'converged', x: new Float64Array([2, 0]) });
  });

  test('refuses values that are not finite', async () => {
    for (const bad of [Number.NaN, -Infinity]) {
      const spoil = (values: typeof b) => values.map((value, k) => (k === 299 ? bad : value));
      await expectError(() => solve({ ...A, values: spoil(A.values) }, b, route), 'invalid-value', /^A .*finite/);
      await expectError(() => solve(A, spoil(b), route), 'invalid-value', /^b .*finite/);
      await expectError(() => solve(A, b, { ...route, x0: spoil(b) }), 'invalid-value', /^x0 .*finite/);
    }
  });
});
