/** What `eigs` takes, refuses and reports. */
import { expect, test } from 'vitest';
import {
  add,
  type DType,
  dense,
  type EigsProgress,
  eigs,
  fromDiagonal,
  gallery,
  identity,
  scale,
  toBsr,
  toCsr,
} from '../../dist/index.js';
import { DTYPES } from '../../dist/matrix/dtype.js';
import { describeOnly, describeTyped } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { REAL_GPU } from '../support/targets.js';
import {
  asFunction,
  chain,
  expectHonest,
  expectSolved,
  expectValues,
  gridSpectrum,
  inType,
  matrixOf,
  range,
  wanted,
} from './support.js';

const GRID = gallery('laplacian2d:12');
const SPECTRUM = gridSpectrum(12, 2);

describeTyped('eigs', DTYPES, (backend, dtypes) => {
  const device = deviceForEachTest(backend);
  const [K, mass] = [chain(40), chain(40, 4 / 6, 1 / 6)];
  const spectrum = K.spectrum.map((value, j) => value / mass.spectrum[j]);

  test.each(dtypes)('solves with a preconditioner in %s', async (dtype: DType) => {
    const options = {
      k: 3,
      M: inType(mass.A, dtype),
      backend,
      preconditioner: dtype[0] === 'f' ? 'amg' : 'ic0',
    } as const;
    expect(await expectSolved(inType(K.A, dtype), options, spectrum)).toMatchObject({ method: 'lobpcg', backend });
  });

  test('takes matrices and functions on a device, and leaves nothing there', async () => {
    const dtype = backend === 'webgpu' ? 'f32' : 'f64';
    const [hostA, hostM] = [
      toCsr(chain(14).A, { dtype }),
      fromDiagonal(
        range(14).map(() => 2),
        { dtype },
      ),
    ];
    using A = await device().matrix(hostA);
    using M = await device().matrix(hostM);
    using operator = device().operator({ rows: 14, cols: 14, dtype, apply: (x, y) => A.apply(x, y) });
    const { used } = device().memory();
    for (const [matrix, which] of [
      [A, 'smallest'],
      [operator, 'largest'],
      [operator, { near: 0.9 }],
    ] as const) {
      // Inner solves take a software adapter many seconds.
      if (backend === 'webgpu' && !REAL_GPU && typeof which === 'object') continue;
      const result = await eigs(matrix, { k: 2, M, which });
      expect(result).toMatchObject({ converged: true, backend });
      expectHonest(hostA, { k: 2, M: hostM }, result, matrix === operator);
      expectValues(
        result,
        wanted(
          chain(14).spectrum.map((value) => value / 2),
          { k: 2, which },
        ),
        dtype === 'f32' ? 1e-4 : 1e-9,
      );
      expect(device().memory().used).toBe(used);
    }
  });
});

describeOnly('cpu', 'eigs', () => {
  const device = deviceForEachTest('cpu');

  test('takes BSR and dense matrices, and changes no input', async () => {
    const values = range(144 ** 2).map(() => 0);
    for (let i = 0; i < 144; i++)
      for (let k = GRID.rowPtr[i]; k < GRID.rowPtr[i + 1]; k++) values[144 * i + GRID.colIdx[k]] = GRID.values[k];
    for (const A of [GRID, toBsr(GRID, 2), dense({ rows: 144, cols: 144, values })]) {
      const options = { k: 3, M: toBsr(identity(144), 3), x0: [range(144)] };
      const before = structuredClone([A, options]);
      expectValues(await eigs(A, options), wanted(SPECTRUM, options), 1e-12);
      expect([A, options]).toEqual(before);
    }
  });

  test('reads its options at the call', async () => {
    const options = { k: 2, which: { near: 1 }, fixed: [0], x0: [new Float64Array(144).fill(1)] };
    const [expected, pending] = [await eigs(GRID, options), eigs(GRID, options)];
    [options.k, options.which.near, options.fixed[0], options.x0[0][5]] = [9, 7, 1, Number.NaN];
    expect(await pending).toEqual(expected);
  });

  test.each(['lanczos', 'lobpcg'] as const)('%s gives the same bits on any number of threads', async (method) => {
    const A = gallery('diffusion2d:110');
    const [one, two] = await Promise.all(
      [1, 2].map((threads) => eigs(A, { k: 3, rtol: 1e-4, threads, backend: 'cpu', method })),
    );
    expect(one.converged).toBe(true);
    expect(Buffer.from(one.vectors.values.buffer).equals(Buffer.from(two.vectors.values.buffer))).toBe(true);
  });

  test.each(['lanczos', 'lobpcg'] as const)(
    '%s needs fewer steps from an earlier result, or for a larger rtol',
    async (method) => {
      const A = gallery('mesh2d:25');
      const first = await eigs(A, { k: 5, method });
      const again = await expectSolved(A, { k: 5, method, x0: first.vectors }, [...first.values]);
      const rough = await expectSolved(A, { k: 5, method, rtol: 1e-3 }, [...first.values], 1e-4);
      const fine = await expectSolved(A, { k: 5, method, rtol: 0 }, [...first.values]);
      expect(Math.max(again.iterations, rough.iterations)).toBeLessThan(0.7 * first.iterations);
      expect(Math.max(...fine.residuals)).toBeLessThan(1e-12);
    },
  );

  test.each(['lanczos', 'lobpcg'] as const)('%s says so when it runs out of steps', async (method) => {
    for (const maxIterations of [0, 1, 3]) {
      const options = { k: 12, maxIterations, method, preconditioner: method === 'lobpcg' ? 'none' : 'auto' } as const;
      const result = await eigs(GRID, options);
      expect(result).toMatchObject({
        status: 'max-iterations',
        iterations: maxIterations,
        advice: expect.stringMatching(/maxIterations/),
      });
      expectHonest(GRID, options, result);
    }
  });

  test('takes a function as the preconditioner, and holds unknowns of a function', async () => {
    let calls = 0;
    const preconditioner = { ...asFunction(identity(30)), apply: (r, z) => z.set(r, 0 * calls++) };
    const A = add(chain(30).A, matrixOf(30, [[0, 7, 5]]));
    const result = await eigs(asFunction(A), { k: 2, fixed: [0], preconditioner });
    expectValues(result, wanted(chain(29).spectrum, { k: 2 }), 1e-10);
    expectHonest(A, { k: 2, fixed: [0] }, result, true);
    expect(calls).toBeGreaterThan(result.iterations);
  });

  test.each(['lanczos', 'lobpcg'] as const)(
    '%s reports each step, and ends at an abort with its memory freed',
    async (method) => {
      using A = await device().matrix(gallery('mesh2d:25'));
      const [{ used }, heard] = [device().memory(), [] as EigsProgress[]];
      const { iterations } = await eigs(A, {
        k: 4,
        method,
        onProgress: (now) => now.phase === 'solve' && heard.push(now),
      });
      expect(heard.map(({ iteration }) => iteration)).toEqual(range(iterations).map((k) => k + 1));
      expect(heard[0]).toMatchObject({
        method,
        residual: expect.toSatisfy((first) => first > 1e4 * (heard.at(-1)?.residual ?? 1)),
      });

      const [controller, reason] = [new AbortController(), new Error('enough')];
      const onProgress = ({ iteration }) => iteration === 2 && controller.abort(reason);
      await expect(eigs(A, { k: 4, method, signal: controller.signal, onProgress })).rejects.toBe(reason);
      await expect(eigs(A, { k: 4, method, signal: controller.signal })).rejects.toBe(reason);
      await expect(eigs(A, { k: 4, method, onProgress: () => Promise.reject(reason) })).rejects.toBe(reason);
      expect(device().memory().used).toBe(used);
      await expectError(
        () => eigs(A, { k: 4, method, onProgress: () => A.dispose() }),
        'disposed',
        /A has been disposed/,
      );
    },
  );

  test('an abort ends the wait for a function that never returns', async () => {
    const controller = new AbortController();
    const A = { ...asFunction(GRID), apply: () => new Promise(() => controller.abort(new Error('enough'))) };
    await expect(eigs(A, { k: 1, signal: controller.signal })).rejects.toThrow('enough');
  });

  const ones = range(144).map(() => 1);
  const spoiled = (value: number) => fromDiagonal(ones.with(7, value));
  const slightlyIndefinite = add(GRID, identity(144), { beta: -1.0001 * Math.min(...SPECTRUM) });

  test.each([
    [GRID, {}, 'missing-argument', /k is missing/],
    [GRID, { k: 0 }, 'invalid-size', /k must be a whole number from 1/],
    [GRID, { k: 145 }, 'invalid-size', /k is 145, which is more eigenvalues than A has: it has 144 rows/],
    [GRID, { k: 144, fixed: [3] }, 'invalid-size', /143 of its 144 unknowns are free/],
    [identity(1e5), { k: 9e4, backend: 'cpu' }, 'out-of-memory', /k is 90000, whose vectors need at least 134.1 GiB/],
    [GRID, { k: 1, fixed: [144] }, 'invalid-value', /fixed\[0\]/],
    [GRID, { k: 1, which: 'SM' }, 'invalid-value', /which must be 'smallest', 'largest' or \{ near/],
    [GRID, { k: 1, which: { near: Number.NaN } }, 'invalid-value', /which.near must be a finite number/],
    [GRID, { k: 1, sigma: 0 }, 'invalid-value', /unknown option "sigma" of eigs/],
    [GRID, { k: 1, x0: [[1, 2]] }, 'invalid-size', /x0\[0\] has length 2/],
    [GRID, { k: 1, x0: [ones.with(3, Infinity)] }, 'invalid-value', /x0\[0\] holds a value that is not finite.*row 3/],
    [GRID, { k: 1, M: identity(5) }, 'invalid-size', /M is 5 by 5, but A is 144 by 144/],
    [GRID, { k: 1, M: identity(144, { dtype: 'f32' }) }, 'invalid-value', /M is f32, but A is f64/],
    [GRID, { k: 1, M: spoiled(Number.NaN) }, 'invalid-value', /^M holds a value that is not finite.*row 7/],
    [GRID, { k: 1, M: gallery('convection2d:12') }, 'invalid-value', /needs a Hermitian M/],
    [
      GRID,
      { k: 1, M: spoiled(-1e-9) },
      'invalid-value',
      /M must be positive semidefinite.*1 of the entries on its diagonal/,
    ],
    [GRID, { k: 1, M: chain(144, 0, 1).A }, 'invalid-value', /M must be positive semidefinite/],
    [GRID, { k: 1, M: chain(144, 1, 0.6).A }, 'invalid-value', /M must be positive semidefinite/],
    [GRID, { k: 1, M: slightlyIndefinite }, 'invalid-value', /M must be positive semidefinite/],
    [GRID, { k: 1, M: asFunction(spoiled(-1)) }, 'invalid-value', /M must be positive semidefinite/],
    [GRID, { k: 1, M: spoiled(0), preconditioner: 'lu', which: 'largest' }, 'not-implemented', /M is singular/],
    [GRID, { k: 1, M: scale(identity(144), 0) }, 'invalid-size', /at most 0 eigenvalues are finite/],
    [
      chain(2000).A,
      { k: 1, M: chain(2000, 2 - 1e-5).A },
      'invalid-value',
      /M must be positive semidefinite.*2 negative eigenvalues/,
    ],
    [spoiled(Infinity), { k: 1 }, 'invalid-value', /^A holds a value that is not finite/],
    [gallery('convection2d:12'), { k: 1 }, 'invalid-value', /needs a Hermitian A, but it is not symmetric/],
    [asFunction(gallery('convection2d:12')), { k: 1 }, 'invalid-value', /needs a Hermitian A/],
    [scale(GRID, [1, 1]), { k: 1 }, 'invalid-value', /not equal to its conjugate transpose/],
    [asFunction(GRID), { k: 1, preconditioner: 'amg' }, 'invalid-value', /A is a function/],
    [
      GRID,
      { k: 1, preconditioner: asFunction(spoiled(Number.NaN)) },
      'invalid-value',
      /preconditioner holds a value that is not finite/,
    ],
    [dense({ rows: 1, cols: 2, values: [1, 2] }), { k: 1 }, 'invalid-size', /needs a square A/],
  ])('refuses input %#: $3', (A, options, code, message) => expectError(() => eigs(A, options), code, message));
});
