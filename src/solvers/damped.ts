/** Damped least squares with a function for A: LSQR on the function [A; damp·I], with b and zeros for its right-hand side. */

import type { HostOperator } from '../device/operator.js';
import { partsOf } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { recycledCopy, recycledZeros } from '../matrix/recycling.js';
import { isPromise, outsideBlocking } from '../runtime/blocking.js';
import { MatrixCopies } from '../system/copies.js';
import { Problem } from '../system/problem.js';
import { normOf } from '../system/products.js';
import { onHost } from './inputs.js';
import { type Preparation, type Prepare, type PreparedSolver, readVector } from './prepared.js';

/** It waits only if the user's function does, so that a synchronous call can use it. */
function after(returned: unknown, rest: () => void): Promise<void> | void {
  return isPromise(returned) ? Promise.resolve(returned).then(rest) : rest();
}

function stacked(A: HostOperator, damp: number): HostOperator {
  const length = A.rows * partsOf(A.dtype);
  return {
    rows: A.rows + A.cols,
    cols: A.cols,
    dtype: A.dtype,
    apply: (x, y) =>
      after(A.apply(x, y.subarray(0, length)), () => {
        for (let k = 0; k < x.length; k++) y[length + k] = damp * x[k];
      }),
    applyAdjoint: (y, x) =>
      after(A.applyAdjoint?.(y.subarray(0, length), x), () => {
        for (let k = 0; k < x.length; k++) x[k] += damp * y[length + k];
      }),
  };
}

export async function prepareDamped(lsqr: Prepare, damp: number, preparation: Preparation): Promise<PreparedSolver> {
  if (preparation.problem.transformation) {
    throw new SparsolveError(
      'not-implemented',
      'with a function for A, damp cannot be combined with fixed or nullSpace',
    );
  }
  const A = (await preparation.problem.A.onHost(preparation.context)) as HostOperator;
  const problem = new Problem(new MatrixCopies(stacked(A, damp)), {});
  const solver = await lsqr({ ...preparation, problem });
  return {
    facts: solver.facts,
    holder: solver.holder,
    async solve(given, controls) {
      const { b, x0 } = await onHost(given);
      const [padded, product] = [recycledZeros(A.dtype, A.rows + A.cols), recycledZeros(A.dtype, A.rows)];
      padded.set(b);
      const solution = await solver.solve({ b: padded, x0 }, controls);
      const x = await readVector(solution.x, solver.holder, recycledZeros(A.dtype, A.cols));
      const copy = recycledCopy(x);
      await controls.context.wait(outsideBlocking(() => A.apply(copy, product)));
      const norm = normOf(b.length, (k) => Math.abs(b[k] - product[k]));
      return { ...solution, x, b, residual: norm && norm / normOf(b.length, (k) => Math.abs(b[k])) };
    },
    dispose(): void {
      solver.dispose();
      problem.dispose();
    },
  };
}
