/** Each method by name, against its textbook version and on the systems that trouble it. */

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type DType, dense, gallery, solve, toBsr } from '../../dist/index.js';
import { epsilonOf } from '../../dist/matrix/dtype.js';
import { range } from '../conformance/matrices.js';
import { fromRows } from '../support/matrices.js';
import { forAll, randomVector } from '../support/random.js';
import { describeTypes, METHODS, type Method, nonsymmetric, problemFor, SQUARE_METHODS, scaledBy } from './families.js';
import { describeAtLength, solvableOn, typesOn } from './precision.js';
import { distance, essence, expectHonest, expectSolved, expectTracked, network, norm, product } from './systems.js';
import { textbookHistory } from './textbook.js';

const CHOICES = [
  ...SQUARE_METHODS.flatMap((method) => (['none', 'jacobi'] as const).map((M) => ({ method, preconditioner: M }))),
  { method: 'lsqr', preconditioner: 'none' } as const,
];

/** The residuals are relative to ‖b‖, and so is what rounding adds to them. */
function expectHistory(found: Float64Array, expected: number[], epsilon: number): void {
  for (const [k, value] of expected.entries()) {
    expect(Math.abs(found[k] - value), `iteration ${k}`).toBeLessThan(epsilon * (200 * value + 2));
  }
}

describeTypes('a method', (backend, dtype) => {
  test.each(CHOICES)('$method with $preconditioner follows the textbook, and repeats its bits', async (choice) => {
    const { A, b } = problemFor(choice.method, dtype, 301);
    const options = { ...choice, backend, restart: 4 };
    const result = await solve(A, b, options);
    expectSolved(A, b, result);
    expect(result).toMatchObject({ ...choice, backend });
    expect(result.attempts).toHaveLength(1);
    const steps = choice.method === 'bicgstab' ? 4 : 9;
    expectHistory(result.history, textbookHistory(A, b, options, steps), epsilonOf(dtype));
    expect(essence(await solve(A, b, options))).toEqual(essence(result));
  });
});

describeAtLength('the methods', (backend) => {
  describe.each(METHODS.filter((method) => method !== 'cg'))('%s', (method) => {
    const { A, b, options: named } = problemFor(method);
    const options = { ...named, backend };

    test('is honest about any type, size, scale and tolerance', async () => {
      const input = fc.record({
        dtype: fc.constantFrom(...solvableOn(backend)),
        n: fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 600 })),
        scale: fc.constantFrom(1, 1e-25, 1e25),
        rtol: fc.constantFrom(1e-3, 1e-7, 1e-15, 0),
        guess: fc.boolean(),
      });
      await forAll(backend === 'cpu' ? 80 : 10, input, async ({ dtype, n, scale, rtol, guess }) => {
        const { A: matrix } = problemFor(method, dtype, n);
        const [rhs, x0] = [n, matrix.cols].map((length, k) => randomVector(dtype, length, k).map((v) => v * scale));
        const result = await solve(matrix, rhs, { ...options, rtol, maxIterations: 60, x0: guess ? x0 : undefined });
        expectHonest(matrix, rhs, result, { rtol });
        expect(['converged', 'stagnated', 'max-iterations']).toContain(result.status);
        expect(result.residual).toBeLessThan(1e-3);
      });
    });

    test('solves systems of every small size', async () => {
      for (const n of [0, 1, 2, 3, 33]) {
        const { A: matrix, b: rhs } = problemFor(method === 'lsqr' ? 'gmres' : method, 'f64', n);
        expectSolved(matrix, rhs, await solve(matrix, rhs, options));
      }
    });

    test('solves with BSR and dense matrices', async () => {
      const { A: matrix, b: rhs } = problemFor(method === 'lsqr' ? 'gmres' : method, 'f64', 30);
      const column = (j: number) => [
        ...product(
          matrix,
          range(30, (i) => Number(i === j)),
        ),
      ];
      const full = dense({ rows: 30, cols: 30, order: 'column', values: range(30).flatMap(column) });
      for (const stored of [toBsr(matrix, 3), full]) expectSolved(matrix, rhs, await solve(stored, rhs, options));
    });

    test('does exactly maxIterations, and returns the iterate whose residual the history ends with', async () => {
      const whole = await solve(A, b, options);
      for (const maxIterations of [0, 1, 6, 7, 8, 9]) {
        const result = await solve(A, b, { ...options, maxIterations });
        expectHonest(A, b, result);
        expect(result).toMatchObject({ status: 'max-iterations', iterations: maxIterations });
        expect(result.history).toEqual(whole.history.slice(0, maxIterations + 1));
        expectTracked(result, backend);
      }
      expect(essence(await solve(A, b, { ...options, maxIterations: whole.iterations }))).toEqual(essence(whole));
    });

    test('stops at the first iteration that meets rtol or atol', async () => {
      for (const tolerance of [{ rtol: 1e-4 }, { rtol: 0, atol: 1e-4 * norm(b) }]) {
        const result = await solve(A, b, { ...options, ...tolerance });
        expectSolved(A, b, result, tolerance);
        expect(result.history.findIndex((residual) => residual <= 1e-4)).toBe(result.iterations);
      }
    });

    test('does not mind the scale of A', async () => {
      const { x } = await solve(A, b, options);
      for (const scale of [2 ** -600, 2 ** 600]) {
        for (const preconditioner of new Set(['none', options.preconditioner] as const)) {
          const result = await solve(scaledBy(A, scale), b, { ...options, preconditioner });
          expectSolved(scaledBy(A, scale), b, result);
          expect(
            distance(
              result.x.map((value) => value * scale),
              x,
            ),
          ).toBeLessThan(1e-6 * norm(x));
        }
      }
    });

    test('returns a finite x for a zero matrix, and for a solution beyond the range of the type', async () => {
      for (const entry of [0, 1e-300]) {
        const [matrix, rhs] = [
          fromRows([
            [entry, 0],
            [0, 2 * entry],
          ]),
          [1e300, 1e300],
        ];
        const result = await solve(matrix, rhs, { ...options, preconditioner: 'none' });
        expectHonest(matrix, rhs, result);
        expect(result.converged).toBe(false);
      }
    });
  });

  // These two follow one cycle further than single precision can.
  test.skipIf(backend === 'webgpu')('GMRES restarts after 30 iterations, or after as many as it is told', async () => {
    const [A, b] = [network('f64', 200, { shift: 0.05 }), randomVector('f64', 200, 1)];
    for (const restart of [undefined, 1, 33, 70]) {
      const options = { backend, method: 'gmres', preconditioner: 'jacobi', restart, maxIterations: 36 } as const;
      expectHistory((await solve(A, b, options)).history, textbookHistory(A, b, options, 36), Number.EPSILON * 100);
    }
  });

  test.skipIf(backend === 'webgpu')(
    'GMRES keeps its basis orthogonal enough to finish a badly conditioned system within its size',
    async () => {
      const A = fromRows(range(40).map((i) => range(40, (j) => (j === i ? 10 ** (i / 5) : Number(j === i + 1)))));
      const b = randomVector('f64', 40, 1);
      const result = await solve(A, b, { backend, method: 'gmres', preconditioner: 'none', restart: 40, rtol: 1e-7 });
      expectSolved(A, b, result, { rtol: 1e-7 });
      expect(result.iterations).toBeLessThanOrEqual(40);
    },
  );

  test.each([
    [
      'the new residual is orthogonal to the shadow',
      [
        [2, 0, 0],
        [1, 3, 1],
        [0, -1, 4],
      ],
      [1, 0, 0],
    ],
    [
      'that happens under a full first row',
      [
        [2, 1, -1],
        [1, 3, 1],
        [1, 2, 2],
      ],
      [1, 0, 0],
    ],
  ])('BiCGSTAB restarts when %s', async (_, rows, b) => {
    const [A, choice] = [fromRows(rows), { method: 'bicgstab', preconditioner: 'none' } as const];
    expect(textbookHistory(A, Float64Array.from(b), choice, 3)[3]).toBeNaN();
    const result = await solve(A, b, { ...choice, backend });
    expectSolved(A, b, result);
    expect(result.iterations).toBeLessThanOrEqual(6);
  });

  test.each([
    [
      'bicgstab',
      'none',
      'f32',
      [
        [-2, 1, -2, -2],
        [1, 3, 1, 2],
        [1, 2, 1, 1],
        [1, -1, 1, 3],
      ],
      [0, 2, 1, 2],
    ],
    [
      'bicgstab',
      'lu',
      'f64',
      [
        [-1, 3, 0],
        [1, 0, 0],
        [1, 2, 0],
      ],
      [-1, -1, 0],
    ],
    [
      'bicgstab',
      'auto',
      'f64',
      [
        [2, -2, 1, 1, -1, 1],
        [0, 1, 3, 0, 0, 0],
        [0, 1, -2, 3, 0, 0],
        [0, -2, 0, 3, 0, 0],
        [-2, 0, 0, 2, -2, 2],
        [0, 0, -2, -1, 0, 0],
      ],
      [-1, 2, -1, 2, 0, 2],
    ],
    [
      'minres',
      'none',
      'f64',
      [
        [3, 3],
        [-1, 1],
      ],
      [3, 1],
    ],
  ] as [Method, 'none' | 'lu' | 'auto', DType, number[][], number[]][])(
    '%s with %s in %s, where it goes astray, returns no worse an x than it began with, and a finite history',
    async (method, preconditioner, dtype, rows, b) => {
      const A = fromRows(rows, dtype);
      const result = await solve(A, b, { backend, method, preconditioner });
      expectHonest(A, b, result);
      expect(result.residual).toBeLessThanOrEqual(1);
      expect(result.history.every(Number.isFinite)).toBe(true);
    },
  );

  test('BiCGSTAB solves a system that its first half step finishes', async () => {
    const dtype = typesOn(backend).at(-1) as DType;
    const [A, b] = [nonsymmetric(dtype, 9, []), randomVector(dtype, 9, 1)];
    expect(await solve(A, b, { backend, method: 'bicgstab', preconditioner: 'jacobi' })).toMatchObject({
      converged: true,
      iterations: 1,
    });
  });

  test.each(['bicgstab', 'gmres'] as const)('%s solves convection-diffusion', async (method) => {
    const A = gallery('convection2d:20');
    const b = randomVector('f64', A.rows, 1);
    expectSolved(A, b, await solve(A, b, { backend, method, preconditioner: 'jacobi' }));
  });
});

test('bicgstab does not restart a healthy iteration in single precision', async () => {
  const A = gallery('convection2d:128', { dtype: 'f32' });
  const b = new Float32Array(A.rows).map((_, i) => Math.sin(i * i));
  const result = await solve(A, b, { method: 'bicgstab', preconditioner: 'jacobi', backend: 'cpu' });
  expect(result.converged).toBe(true);
  expect(result.iterations).toBeLessThan(1000);
});
