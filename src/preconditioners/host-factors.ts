/**
 * Factors that are computed on the host, and applied there unless the device can. Where ranks share A, each factors
 * its own block.
 */
import type { DeviceFactors } from '../device/commands.js';
import type { Backend } from '../device/contract.js';
import type { TriangularFactors } from '../device/factors.js';
import { fromHostSteps, type Preconditioner } from '../device/linear.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import type { Builder, BuildRequest, BuiltPreconditioner } from './contract.js';
import type { Factors } from './factor/factors.js';
import type { LuOptions } from './factor/lu.js';

function substituting(factors: DeviceFactors): Preconditioner {
  return {
    apply: (r, z, { dot } = {}) => [
      { kind: 'substitute', factors, bs: [r], xs: [z] },
      ...(dot ? [{ kind: 'dot', x: r, y: z, into: dot } as const] : []),
    ],
  };
}

async function upload(
  triangles: TriangularFactors,
  backend: Backend,
  context: WorkContext,
): Promise<DeviceFactors | undefined> {
  return (await backend.factorizations?.())?.triangular(triangles, context);
}

async function applied(
  factors: Factors,
  { system, workspace, context }: BuildRequest,
): Promise<BuiltPreconditioner<Factors>> {
  if (factors.dispose) workspace.adopt({ dispose: factors.dispose });
  const { triangles, onDevice = triangles && (await upload(triangles, workspace.backend, context)) } = factors;
  const M = onDevice
    ? substituting(workspace.adopt(onDevice))
    : fromHostSteps((r, z) => factors.solve(r, z), workspace);
  return { M, symbolic: factors, isTruncated: factors.truncated || (system.communicator?.size ?? 1) > 1 };
}

function onHost<Settings extends object>(
  factorize: (A: CsrMatrix, settings: Settings & { threads?: number }, context: WorkContext) => Promise<Factors>,
): Builder<Settings> {
  return {
    async build(request: BuildRequest<Factors>, settings): Promise<BuiltPreconditioner<Factors>> {
      const { system, earlier, context } = request;
      const A = await system.download(context);
      return applied(
        await (earlier?.refactor(A, context) ??
          factorize(A, { ...settings, backend: request.workspace.backend, threads: request.threads }, context)),
        request,
      );
    },
  };
}

export const ic0 = onHost(async (A, _, context) => (await import('./factor/ic0.js')).ic0(A, context));
export const ilu0 = onHost(async (A, _, context) => (await import('./factor/ilu0.js')).ilu0(A, context));
export const lu = onHost<LuOptions>(async (A, settings, context) =>
  (await import('./factor/lu.js')).lu(A, settings, context),
);
