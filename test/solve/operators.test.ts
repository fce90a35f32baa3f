import { describe, expect, test } from 'vitest';
import { type CsrMatrix, diagonal, solve, type Values } from '../../dist/index.js';
import { isComplex, isSingle } from '../../dist/matrix/dtype.js';
import { range } from '../conformance/matrices.js';
import { Numbers, quotient } from '../conformance/reference/sums.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { type Entry, fromEntries } from '../support/matrices.js';
import { randomVector } from '../support/random.js';
import { METHODS, problemFor, SQUARE_METHODS } from './families.js';
import { describeAtLength, realOn, typesOn } from './precision.js';
import { expectSolved, network, product } from './systems.js';

describeAtLength("a user's functions", (backend) => {
  const device = deviceForEachTest(backend);

  /** A, and Jacobi's preconditioner for it, as functions on the host and on the device. */
  async function functionsFor(A: CsrMatrix, absolute: boolean) {
    const { rows, cols, dtype } = A;
    const entries = new Numbers(diagonal(A), isComplex(dtype));
    const inverses = range(Math.min(rows, cols)).map((i): Entry => {
      const [re, im] = [entries.re(i), entries.im(i)];
      return [i, i, ...quotient([1, 0], absolute ? [Math.hypot(re, im), 0] : [re, im])];
    });
    const M = fromEntries(dtype, rows, rows, inverses);
    const [a, inverse] = [await device().matrix(A), device().vector(diagonal(M), dtype)];
    const [shape, square] = [
      { rows, cols, dtype },
      { rows, cols: rows, dtype },
    ];
    const onHost = {
      A: {
        ...shape,
        apply: (x: Values, y: Values) => y.set(product(A, x)),
        applyAdjoint: (x: Values, y: Values) => y.set(product(A, x, 'conjugate')),
      },
      M: { ...square, apply: async (x: Values, y: Values) => y.set(product(M, x)) },
    };
    const resident = {
      A: device().operator({
        ...shape,
        apply: (x, y) => a.apply(x, y),
        applyAdjoint: (x, y) => a.apply(x, y, { transpose: 'conjugate' }),
      }),
      M: device().operator({ ...square, apply: (x, y) => y.multiply(inverse, x) }),
    };
    return { onHost, resident };
  }

  test.each(typesOn(backend).filter(isComplex))('on the device take a nullSpace, or a damp, in %s', async (dtype) => {
    // b is an eigenvector for 2, so the shortest x is b/2, and the damped one is 2b/(4 + 1).
    const A = fromEntries(dtype, 2, 2, [
      [0, 0, 1, 0],
      [0, 1, -1, 0],
      [1, 0, -1, 0],
      [1, 1, 1, 0],
    ]);
    const [{ resident }, b] = [await functionsFor(A, false), [1, 2, -1, -2]];
    for (const [options, share] of [
      [{ nullSpace: 'constant' }, 0.5],
      [{ damp: 1 }, 0.4],
    ] as const) {
      const { solved, x } = await solve(resident.A, b, options);
      expect(solved).toBe(true);
      expect([...x]).toEqual(b.map((part) => expect.closeTo(share * part, 5)));
    }
  });

  describe.each(typesOn(backend))('in %s', (dtype) => {
    test.each(METHODS)('serve %s as A and as M, on the host or the device, as built-in ones do', async (method) => {
      const { A, b, options } = problemFor(method, dtype, 60);
      const { onHost, resident } = await functionsFor(A, method === 'minres');
      const pairsLike = {
        none: [
          [onHost.A, 'auto'],
          [resident.A, 'auto'],
        ],
        jacobi: [
          [A, onHost.M],
          [A, resident.M],
          [onHost.A, resident.M],
          [resident.A, onHost.M],
        ],
      } as const;
      for (const builtIn of new Set(['none', options.preconditioner] as const)) {
        const expected = await solve(A, b, { ...options, backend, preconditioner: builtIn });
        for (const [matrix, preconditioner] of pairsLike[builtIn]) {
          const result = await solve(matrix, b, { ...options, backend, preconditioner });
          expectSolved(A, b, result, { trusted: matrix !== A });
          expect(result).toMatchObject({ backend, method, preconditioner: builtIn === 'none' ? 'none' : 'operator' });
          const k = method === 'bicgstab' ? 2 : 5;
          expect(result.history[k] / expected.history[k]).toBeCloseTo(1, 4);
          expect(Math.abs(result.iterations - expected.iterations)).toBeLessThanOrEqual(2);
        }
      }
    });

    test('may vary from call to call as the preconditioner of GMRES', async () => {
      const { A, b, options } = problemFor('gmres', dtype, 60);
      let calls = 0;
      const apply = async (x: Values, y: Values) =>
        y.set((await solve(A, x, { ...options, backend: 'cpu', maxIterations: 1 + (calls++ % 3) })).x);
      const result = await solve(A, b, {
        ...options,
        backend,
        restart: 30,
        preconditioner: { rows: 60, cols: 60, dtype, apply },
      });
      expectSolved(A, b, result);
      // Had x been formed with one M for all, its residual would have failed, and the history would go on.
      expect(result.history.findIndex((residual) => residual <= (isSingle(dtype) ? 1e-5 : 1e-8))).toBe(
        result.iterations,
      );
      expect(result.iterations).toBeLessThan((await solve(A, b, { ...options, backend })).iterations);
    });
  });

  test.each(METHODS)('are solved with no options, if they are of the kind that %s is for', async (method) => {
    const { A, b } = problemFor(method, realOn(backend), 60);
    const { onHost, resident } = await functionsFor(A, false);
    for (const matrix of [onHost.A, resident.A]) {
      expectSolved(A, b, await solve(matrix, b, { backend }), { trusted: true });
    }
  });

  test('take chebyshev, which needs no entries', async () => {
    const { A, b } = problemFor('cg', realOn(backend));
    const { onHost, resident } = await functionsFor(A, false);
    const plain = await solve(A, b, { backend, method: 'cg', preconditioner: 'none' });
    for (const matrix of [onHost.A, resident.A]) {
      const result = await solve(matrix, b, { backend, method: 'cg', preconditioner: 'chebyshev' });
      expectSolved(A, b, result, { trusted: true });
      expect(result.iterations).toBeLessThan(plain.iterations);
    }
  });

  const [A, b] = [network('f64', 200), randomVector('f64', 200, 1)];
  const operator = (apply: (x: Values, y: Values) => unknown) =>
    ({ rows: 200, cols: 200, dtype: 'f64', apply }) as const;

  test.each([
    ['cg', 12],
    ['minres', 12],
    ['gmres', 12],
    ['bicgstab', 23],
  ] as const)('are called for 11 iterations of %s and the true residual %i times', async (method, expected) => {
    let calls = 0;
    const counted = operator((x, y) => {
      calls++;
      y.set(product(A, x));
    });
    expect((await solve(counted, b, { backend, method, maxIterations: 11 })).iterations).toBe(11);
    // Refinement also measures the function's scale, and takes the residual on both sides.
    expect(calls).toBe(backend === 'webgpu' ? expected + 2 : expected);
  });

  test('pass their errors on', async () => {
    const error = new Error('from the operator');
    const failing = operator(() => Promise.reject(error));
    await expect(solve(failing, b, { backend })).rejects.toBe(error);
    await expect(solve(A, b, { backend, preconditioner: failing })).rejects.toBe(error);
  });

  test.each(SQUARE_METHODS)('that give NaN end %s with a finite x', async (method) => {
    const broken = operator((_, y) => y.fill(Number.NaN));
    for (const result of [
      await solve(broken, b, { backend, method }),
      await solve(A, b, { backend, method, preconditioner: broken }),
    ]) {
      expect(result).toMatchObject({ status: 'breakdown', converged: false });
      expect(result.x.every(Number.isFinite)).toBe(true);
    }
  });

  test('are not called again after an abort', async () => {
    const controller = new AbortController();
    let calls = 0;
    const aborting = operator((x, y) => {
      y.set(product(A, x));
      if (++calls === 5) controller.abort('stop');
    });
    await expect(solve(aborting, b, { backend, signal: controller.signal })).rejects.toBe('stop');
    expect(calls).toBe(5);
  });

  test('are checked like any other argument', async () => {
    const identity = operator((x, y) => y.set(x));
    const withM = (preconditioner: object) => () => solve(A, b, { backend, preconditioner: preconditioner as never });
    await expectError(withM({ ...identity, rows: 3, cols: 3 }), 'invalid-size', /preconditioner/);
    await expectError(withM({ ...identity, dtype: 'f32' }), 'invalid-value', /preconditioner/);
    await expectError(withM({ ...identity, apply: 1 }), 'invalid-value', /apply/);
    await expectError(() => solve(identity, b, { backend, preconditioner: 'jacobi' }), 'invalid-value', /function/);
  });
});
