/** The blocks on the diagonal, inverted on the host and applied as one sparse product. */
import { fromMatrix } from '../device/linear.js';
import type { BuildRequest, BuiltPreconditioner } from './contract.js';
import { blockDiagonalInverse } from './factor/block-inverse.js';

export async function build(
  { system, workspace, context }: BuildRequest,
  { blockSize }: { readonly blockSize: number },
): Promise<BuiltPreconditioner> {
  const inverse = await blockDiagonalInverse(await system.download(context), blockSize, context);
  return { M: fromMatrix(workspace.adopt(await workspace.backend.upload(inverse, { context }))) };
}
