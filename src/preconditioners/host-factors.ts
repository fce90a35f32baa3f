/** Factors that are computed and applied on the host. Where ranks share A, each factors its own block. */
import { fromHostSteps } from '../device/linear.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import type { Builder, BuildRequest, BuiltPreconditioner } from './contract.js';
import type { Factors } from './factor/factors.js';
import type { LuOptions } from './factor/lu.js';

function applied(factors: Factors, { system, workspace }: BuildRequest): BuiltPreconditioner<Factors> {
  if (factors.dispose) workspace.adopt({ dispose: factors.dispose });
  const M = fromHostSteps((r, z) => factors.solve(r, z), workspace);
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
        await (earlier?.refactor(A, context) ?? factorize(A, { ...settings, threads: request.threads }, context)),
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
