/** Prepares an iterative method: builds its preconditioner, and records its iteration. */
import { DeviceOperator, type HostOperator } from '../device/operator.js';
import { hasDoubles } from '../device/traits.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import { alsoChecking } from '../runtime/context.js';
import type { LinearSystem } from '../system/linear-system.js';
import { unitOf } from '../system/problem.js';
import { KrylovSolver } from './krylov.js';
import type { Iteration, System } from './method.js';
import type { Preparation, Prepare } from './prepared.js';
import { Rounds } from './rounds.js';

type IterationOf = (system: System, restart: number) => Iteration;

interface Needs {
  /** M must be positive definite, whatever A is. */
  readonly needsDefinite?: boolean;
  readonly needsAdjoint?: boolean;
}

/** The method on `system`, whose entries `unit` brings near 1. */
async function prepareOn(
  system: LinearSystem,
  unit: number,
  iterationOf: IterationOf,
  { needsDefinite = false, needsAdjoint }: Needs,
  { problem, preconditioner, settings, earlier, context: given }: Preparation,
): Promise<KrylovSolver> {
  const checkAlive = aliveWith(system, preconditioner.settings);
  const context = alsoChecking(given, checkAlive);
  const workspace = system.workspace();
  using _ = system.pin();
  const build = async (): Promise<KrylovSolver> => {
    if (needsAdjoint && system.hasEntries) await system.matrix.prepareTranspose('conjugate', context);
    const builder = await PRECONDITIONERS[preconditioner.type].load();
    context.check();
    const request = { problem, system, unit, workspace, needsDefinite, context, earlier };
    const built = await builder.build(request, preconditioner.settings);
    context.check();
    const method = (parts: System): Iteration => iterationOf(parts, Math.min(settings.restart, problem.A.shape.cols));
    const rounds = new Rounds(workspace, system.linear(workspace), built.M, system.local.cols, method);
    const whole = settings.onChip && !system.communicator ? await rounds.wholeKernel() : undefined;
    context.check();
    return new KrylovSolver(system.connection, rounds, checkAlive, settings, built, whole);
  };
  try {
    return await (system.communicator?.together(build) ?? build());
  } catch (error) {
    if (system.connection.isOpen) workspace.dispose();
    throw error;
  }
}

/** A solver keeps the result, so it is made where it can keep nothing else of the set-up alive. */
function aliveWith(system: LinearSystem, { operator }: { operator?: HostOperator | DeviceOperator }): () => void {
  return () => {
    system.checkAlive();
    if (operator instanceof DeviceOperator) operator.use('preconditioner');
  };
}

/** On a device without double precision, the method runs inside refinement on the CPU. */
export function iterative(load: () => Promise<IterationOf>, needs: Needs = {}): Prepare {
  return async (preparation) => {
    const { problem, device, settings, context } = preparation;
    const iterationOf = await load();
    const isUnchecked = settings.stopOnUpdatedResidual && device.traits.dtypes.includes(problem.A.shape.dtype);
    if (hasDoubles(device.traits) || isUnchecked) {
      return prepareOn(await problem.A.on(device, context), unitOf(problem), iterationOf, needs, preparation);
    }
    const inner = { ...preparation, settings: { ...settings, stopOnUpdatedResidual: true } };
    const { prepareMixed } = await import('./mixed-precision.js');
    return prepareMixed(preparation, (system, unit) => prepareOn(system, unit, iterationOf, needs, inner));
  };
}
