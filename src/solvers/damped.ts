/** Damped least squares with a function for A: LSQR on the function [A; damp·I], with b and zeros for its right-hand side. */
import type { HostOperator } from '../device/operator.js';
import { partsOf, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { MatrixCopies } from '../system/copies.js';
import { Problem } from '../system/problem.js';
import { normOf } from '../system/products.js';
import { onHost } from './inputs.js';
import { type Preparation, type Prepare, type PreparedSolver, readVector } from './prepared.js';

function stacked(A: HostOperator, damp: number): HostOperator {
  const length = A.rows * partsOf(A.dtype);
  return {
    rows: A.rows + A.cols,
    cols: A.cols,
    dtype: A.dtype,
    async apply(x, y): Promise<void> {
      await A.apply(x, y.subarray(0, length));
      for (let k = 0; k < x.length; k++) y[length + k] = damp * x[k];
    },
    async applyAdjoint(y, x): Promise<void> {
      await A.applyAdjoint?.(y.subarray(0, length), x);
      for (let k = 0; k < x.length; k++) x[k] += damp * y[length + k];
    },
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
      const [padded, product] = [zeros(A.dtype, A.rows + A.cols), zeros(A.dtype, A.rows)];
      padded.set(b);
      const solution = await solver.solve({ b: padded, x0 }, controls);
      const x = await readVector(solution.x, solver.holder);
      await controls.context.wait(A.apply(x.slice(), product));
      const norm = normOf(b.length, (k) => Math.abs(b[k] - product[k]));
      return { ...solution, x, b, residual: norm && norm / normOf(b.length, (k) => Math.abs(b[k])) };
    },
    dispose(): void {
      solver.dispose();
      problem.dispose();
    },
  };
}
