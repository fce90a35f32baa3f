/** Choices of method and preconditioner that cannot work. */

import { expect, test } from 'vitest';
import { createSolver, solve, type Values } from '../../dist/index.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { definite, rectangular, SQUARE_METHODS } from './families.js';
import { describeAll, realOn } from './precision.js';

const [A, TALL, b] = [definite('f64', 6), rectangular('f64', 6, 4), [1, 2, 3, 4, 5, 6]];
const IDENTITY = { rows: 6, cols: 6, dtype: 'f64', apply: (x: Values, y: Values) => y.set(x) } as const;

describeAll('a refusal', (backend) => {
  const device = deviceForEachTest(backend);

  test.each([
    [{ method: 'gmres', restart: 0 }, 'invalid-size', /restart/],
    [{ method: 'gmres', restart: 2.5 }, 'invalid-size', /restart/],
    [{ preconditioner: { type: 'block-jacobi', blockSize: 0 } }, 'invalid-size', /blockSize/],
    [{ preconditioner: { type: 'chebyshev', degree: -1 } }, 'invalid-size', /degree/],
    [{ preconditioner: { type: 'lu', dropTolerance: -1 } }, 'invalid-value', /dropTolerance/],
    [{ preconditioner: { type: 'lu', maxFill: Number.NaN } }, 'invalid-value', /maxFill/],
    [{ preconditioner: { type: 'magic' } }, 'invalid-value', /preconditioner/],
    [{ method: 'cg', preconditioner: 'ilu0' }, 'invalid-value', /ilu0/],
    [{ method: 'cg', preconditioner: 'lu' }, 'invalid-value', /\blu\b/],
    [{ method: 'minres', preconditioner: 'ilu0' }, 'invalid-value', /ilu0/],
    [{ method: 'minres', preconditioner: 'lu' }, 'invalid-value', /\blu\b/],
    [{ method: 'lsqr', preconditioner: 'jacobi' }, 'not-implemented', /precondition/],
    [{ method: 'lsqr', preconditioner: IDENTITY }, 'not-implemented', /precondition/],
  ] as const)('meets %j, as %s', (options, code, message) =>
    expectError(() => solve(A, b, { backend, ...options } as never), code, message),
  );

  test.each(SQUARE_METHODS)('meets %s on a rectangular matrix', (method) =>
    expectError(() => solve(TALL, b, { backend, method }), 'invalid-size', /square/),
  );

  test('meets vectors that fit the wrong side of a rectangular matrix, and an update to another shape', async () => {
    using solver = await createSolver(TALL, { backend });
    await expectError(() => solver.solve([1, 2, 3, 4]), 'invalid-size', /^b /);
    await expectError(() => solver.solve(b, { x0: b }), 'invalid-size', /^x0 /);
    await expectError(() => solver.solve(b, { out: new Float64Array(6) }), 'invalid-size', /^out /);
    await expectError(() => solver.update(rectangular('f64', 6, 5)), 'invalid-size', /5/);
  });

  test('meets LSQR on an operator without an adjoint', async () => {
    await expectError(() => solve(IDENTITY, b, { backend, method: 'lsqr' }), 'missing-argument', /applyAdjoint/);
    await expectError(() => solve({ ...IDENTITY, cols: 4 }, b, { backend }), 'missing-argument', /applyAdjoint/);
    const broken = { ...IDENTITY, applyAdjoint: 1 as never };
    await expectError(() => solve(broken, b, { backend, method: 'lsqr' }), 'invalid-value', /applyAdjoint/);
  });

  test.each(['jacobi', 'block-jacobi', 'ic0', 'ilu0', 'lu'] as const)('meets %s on an operator', (preconditioner) =>
    expectError(() => solve(IDENTITY, b, { backend, preconditioner }), 'invalid-value', /function/),
  );

  test.each(['jacobi', 'block-jacobi', 'ic0', 'ilu0'] as const)(
    'meets %s on a matrix with an empty row, and leaves no memory in use',
    async (preconditioner) => {
      const a = await device().matrix(
        fromRows(
          [
            [2, 0],
            [0, 0],
          ],
          realOn(backend),
        ),
      );
      const { used } = device().memory();
      const call = () => solve(a, [1, 1], { method: 'gmres', preconditioner });
      await expectError(call, 'invalid-value', /diagonal|singular/);
      expect(device().memory().used).toBe(used);
    },
  );

  test.each(['auto', 'block-jacobi', 'chebyshev', 'ic0', 'ilu0', 'lu'] as const)(
    'meets a NaN in A under %s',
    (preconditioner) => {
      const spoiled = { ...A, values: A.values.map((value, k) => (k === 1 ? Number.NaN : value)) };
      return expectError(() => solve(spoiled, b, { backend, preconditioner }), 'invalid-value', /^A .*finite/);
    },
  );
});
