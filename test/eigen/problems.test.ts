import { expect, test } from 'vitest';
import { csr } from '../../dist/index.js';
import { DTYPES } from '../../dist/matrix/dtype.js';
import { eigenproblems } from '../fixtures/problems.mjs';
import { describeBackends } from '../support/backends.js';
import { asFunction, describeSolvers, expectHonest, expectSolved, expectValues, inType } from './support.js';

const PROBLEMS = eigenproblems.map(({ id, make }) => {
  const { A, M, k, which, values } = make();
  return { id, A: csr(A), options: { M: M && csr(M), k, which }, values };
});

/** The others take thousands of products without a preconditioner, or have a penalty whose rounding hides all else. */
const AS_FUNCTIONS = [
  'ring-pairs-largest',
  'free-truss',
  'shift-on-eigenvalue',
  'shift-almost-on-eigenvalue',
  'most-of-a-tiny-spectrum',
  'more-than-the-rank',
];

describeBackends('eigenproblems on which solvers go wrong', (backend) => {
  test.each(PROBLEMS)('$id', async ({ A, options, values }) => {
    expect(await expectSolved(A, { ...options, backend }, values)).toMatchObject({ backend, method: 'lanczos' });
  });
});

describeSolvers('the same problems', ({ eigs, expectSolved }) => {
  test.each(PROBLEMS)('$id in the other types', async ({ A, options, values }) => {
    for (const dtype of DTYPES.filter((type) => type !== 'f64')) {
      await expectSolved(
        inType(A, dtype),
        { ...options, M: options.M && inType(options.M, dtype) },
        values,
        dtype === 'c128' ? 1e-9 : 1e-3,
      );
    }
  });

  test.each(PROBLEMS)('$id without factors', async ({ A, options, values }) => {
    await expectSolved(A, { ...options, method: 'lobpcg' }, values);
  });

  test.each(PROBLEMS.filter(({ id }) => AS_FUNCTIONS.includes(id)))(
    '$id with functions',
    async ({ A, options, values }) => {
      const result = await eigs(asFunction(A), { ...options, M: options.M && asFunction(options.M) });
      expect(result.status, result.advice).toBe('converged');
      expectHonest(A, options, result, true);
      expectValues(result, values, 1e-8);
    },
  );
});
