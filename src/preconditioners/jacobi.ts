/** The Jacobi preconditioner, M = diag(A). */
import type { Resident } from '../device/contract.js';
import { multiplyElementwise, type Preconditioner } from '../device/linear.js';
import type { Workspace } from '../device/workspace.js';
import { isComplex } from '../matrix/dtype.js';
import { examine } from '../system/diagonal.js';

/** M with the signs of the diagonal, or the first row that has no inverse. */
export type Jacobi =
  | { readonly M: Preconditioner; readonly isPositive: boolean; readonly isNegative: boolean }
  | { readonly singularRow: number };

/**
 * The inverse diagonal, of |A| if `absolute`, or the first row where it does not exist. A real diagonal that is the
 * same in every row becomes one number, which saves each iteration two passes over a vector.
 */
export async function jacobi(matrix: Resident, workspace: Workspace, absolute = false): Promise<Jacobi> {
  const [inverse, other] = workspace.vectors(2);
  const { signs } = workspace.slots('signs');
  workspace.backend.submit([
    { kind: 'inverseDiagonal', matrix, out: inverse, absolute },
    { kind: 'inverseDiagonal', matrix, out: other, absolute: true },
    { kind: 'combine', out: other, alpha: -1, x: inverse, beta: 1, y: other },
    { kind: 'reduce', reduction: 'normInf', x: other, into: signs },
  ]);
  workspace.release(other);
  const found = await examine(inverse, workspace);
  if ('singularRow' in found) return found;
  const isPositive = workspace.value(signs) === 0;
  const facts = { isPositive, isNegative: !isComplex(matrix.dtype) && found.signs === 'negative' };
  if (found.constant !== undefined) {
    workspace.release(inverse);
    return { M: { weight: found.constant }, ...facts };
  }
  if (isPositive || !isComplex(matrix.dtype)) return { M: { weight: inverse }, ...facts };
  return { M: { apply: (r, z, sums) => multiplyElementwise(inverse, r, z, sums?.dot) }, ...facts };
}
