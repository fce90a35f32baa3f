/** The Jacobi preconditioner, M = diag(A). */

import { multiplyElementwise, type Preconditioner } from '../device/linear.js';
import type { Span } from '../device/storage.js';
import { isComplex, isSingle } from '../matrix/dtype.js';
import { RowError } from '../matrix/errors.js';
import { examine } from '../system/diagonal.js';
import type { BuildRequest, BuiltPreconditioner } from './contract.js';

export function zeroDiagonal(name: string, row: number): RowError {
  const need = `${name} divides by the entries on the diagonal of A`;
  return new RowError('zero-diagonal', `${need}, but`, row, ' has a zero or missing one');
}

function elementwise(inverse: Span): Preconditioner {
  return { apply: (r, z, sums) => multiplyElementwise(inverse, r, z, sums?.dot) };
}

/** The inverse of the diagonal, if the survey shows that every row has the matrix's largest entry there. */
function surveyedInverse({ problem, system, workspace: { dtype } }: BuildRequest): number | undefined {
  const [{ A, reduced }, { survey }] = [problem, problem.properties];
  if (!survey || survey.positiveDiagonals !== A.shape.rows || survey.smallestDiagonal !== survey.largest)
    return undefined;
  if (isComplex(dtype) || !reduced.onDevices.includes(system.matrix)) return undefined;
  const inverse = isSingle(dtype) ? Math.fround(1 / survey.largest) : 1 / survey.largest;
  return inverse < Infinity ? inverse : undefined;
}

/**
 * The inverse diagonal, of |A| if `absolute`. A real diagonal that is the same in every row becomes one number, which
 * saves each iteration two passes over a vector. Methods fold such a number into their coefficients, so ranks agree on it.
 */
export async function inverseDiagonal(name: string, request: BuildRequest, absolute: boolean): Promise<Preconditioner> {
  const { system, problem, workspace, context } = request;
  const constant = surveyedInverse(request);
  if (constant) return { weight: constant };
  const inverse = workspace.vector();
  workspace.backend.submit([{ kind: 'inverseDiagonal', matrix: system.matrix.resident, out: inverse, absolute }]);
  const found = await examine(inverse, workspace, system.communicator);
  context.check();
  if ('singularRow' in found) throw zeroDiagonal(name, found.singularRow);
  if (found.constant) {
    workspace.release(inverse);
    return { weight: found.constant };
  }
  const isPositive = absolute || problem.properties.survey?.positiveDiagonals === problem.A.shape.rows;
  return isPositive || !isComplex(workspace.dtype) ? { weight: inverse } : elementwise(inverse);
}

export async function build(request: BuildRequest): Promise<BuiltPreconditioner> {
  return { M: await inverseDiagonal('jacobi', request, request.needsDefinite) };
}
