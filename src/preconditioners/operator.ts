/** A user's function that applies M⁻¹. */

import { scaledLinear } from '../device/linear.js';
import type { DeviceOperator, HostOperator } from '../device/operator.js';
import type { Span } from '../device/storage.js';
import { asLinear } from '../system/linear-system.js';
import { operatorToSingle } from '../system/single-precision.js';
import { isFree, reciprocalsOf, weightsOf } from '../system/transformation.js';
import type { BuildRequest, BuiltPreconditioner } from './contract.js';

export async function build(
  { problem, system, workspace, context }: BuildRequest,
  { operator }: { readonly operator: HostOperator | DeviceOperator },
): Promise<BuiltPreconditioner> {
  // A device that lacks the function's type has no functions of its own in it.
  const M =
    operator.dtype === workspace.dtype ? operator : (await operatorToSingle(operator as HostOperator, context)).copy;
  const linear = asLinear('preconditioner', M, system.connection, workspace);
  const { transformation } = problem;
  const scales = transformation?.scalesIterations ? transformation.scales : undefined;
  if (!transformation || !(scales || transformation.elimination)) return { M: linear };
  // It was written for the given A, so it gets residuals in that one's units, and none for what is taken out.
  const undoing = (side?: Float64Array): Span =>
    workspace.diagonal(weightsOf(workspace.length, transformation, isFree, side && reciprocalsOf(side)));
  return { M: scaledLinear(linear, undoing(scales?.columns), undoing(scales?.rows), workspace) };
}
