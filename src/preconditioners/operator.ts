/** A user's function that applies M⁻¹. */
import type { DeviceOperator, HostOperator } from '../device/operator.js';
import { asLinear } from '../system/linear-system.js';
import { operatorToSingle } from '../system/single-precision.js';
import type { BuildRequest, BuiltPreconditioner } from './contract.js';

export async function build(
  { system, workspace, context }: BuildRequest,
  { operator }: { readonly operator: HostOperator | DeviceOperator },
): Promise<BuiltPreconditioner> {
  // A device that lacks the function's type has no functions of its own in it.
  const M =
    operator.dtype === workspace.dtype ? operator : (await operatorToSingle(operator as HostOperator, context)).copy;
  return { M: asLinear('preconditioner', M, system.connection, workspace) };
}
