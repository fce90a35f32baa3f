/** Prepares an iterative method: builds its preconditioner, and records its iteration. */
import { scaledLinear } from '../device/linear.js';
import { DeviceOperator, type HostOperator } from '../device/operator.js';
import { hasDoubles } from '../device/traits.js';
import type { Workspace } from '../device/workspace.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import { alsoChecking } from '../runtime/context.js';
import type { LinearSystem } from '../system/linear-system.js';
import { type Problem, unitOf } from '../system/problem.js';
import { isFree, weightsOf } from '../system/transformation.js';
import { KrylovSolver } from './krylov.js';
import { measuringFor } from './measuring-for.js';
import type { Iteration, System } from './method.js';
import type { Preparation, PreparedSolver } from './prepared.js';
import { type Method, Rounds } from './rounds.js';

export type IterationOf = (system: System, restart: number) => Iteration;

/** A kernel for whole solves inverts sums that fall to this times ε⁴, and their inverses must be finite. */
const LEAST_UNIT_ON_CHIP = 2 ** -800;

const USUAL_RESTART = 30;

export interface Needs {
  /** M must be positive definite, whatever A is. */
  readonly needsDefinite?: boolean;
  readonly needsAdjoint?: boolean;
}

/** The matrices of one device. */
export interface Operands {
  /** The one that the method works with, and the power of two that brings its entries near 1. */
  readonly working: LinearSystem;
  readonly unit: number;
  /** The one that residuals are computed with. Without it, they are those of `working`, and nothing is transformed. */
  readonly given?: LinearSystem;
}

/** Products with the working matrix. A function cannot have its held unknowns taken out, so they are masked. */
function productsWith(system: LinearSystem, { transformation }: Problem, workspace: Workspace): System['A'] {
  const A = system.linear(workspace);
  if (system.hasEntries || !transformation?.elimination) return A;
  const free = workspace.diagonal(weightsOf(workspace.length, transformation, isFree));
  return scaledLinear(A, free, free, workspace);
}

async function prepareOn(
  { working, unit, given }: Operands,
  iterationOf: IterationOf,
  { needsDefinite = false, needsAdjoint }: Needs,
  preparation: Preparation,
): Promise<KrylovSolver> {
  const { problem, preconditioner, settings, earlier } = preparation;
  const checkAlive = aliveWith(working, given, preconditioner.settings);
  const context = alsoChecking(preparation.context, checkAlive);
  const workspace = working.workspace();
  using _ = working.pin();
  const build = async (): Promise<KrylovSolver> => {
    if (needsAdjoint && working.hasEntries) await working.matrix.prepareTranspose('conjugate', context);
    const builder = await PRECONDITIONERS[preconditioner.type].load();
    context.check();
    const A = productsWith(working, problem, workspace);
    const request = {
      problem,
      system: working,
      A,
      unit,
      workspace,
      needsDefinite,
      threads: settings.threads,
      context,
      earlier,
    };
    const { M, restart: suited = USUAL_RESTART, ...built } = await builder.build(request, preconditioner.settings);
    const measuring = given && (await measuringFor(problem.transformation, workspace, context));
    context.check();
    const restart = Math.min(settings.restart ?? suited, problem.A.shape.cols);
    const method: Method = (parts) => iterationOf({ ...parts, A, M }, restart);
    const rounds = new Rounds(workspace, given ?? working, method, measuring);
    const mayBeWhole = settings.onChip && !working.communicator && unit >= LEAST_UNIT_ON_CHIP;
    const whole = mayBeWhole ? await rounds.wholeKernel() : undefined;
    context.check();
    const options = { stopOnUpdatedResidual: settings.stopOnUpdatedResidual, largest: problem.largest, whole };
    return new KrylovSolver(working.connection, rounds, checkAlive, options, built);
  };
  try {
    return await (working.communicator?.together(build) ?? build());
  } catch (error) {
    workspace.dispose();
    throw error;
  }
}

/** A solver keeps the result, so it is made where it can keep nothing else of the set-up alive. */
function aliveWith(
  working: LinearSystem,
  given: LinearSystem | undefined,
  { operator }: { operator?: HostOperator | DeviceOperator },
): () => void {
  return () => {
    working.checkAlive();
    if (given !== working) given?.checkAlive();
    if (operator instanceof DeviceOperator) operator.use('preconditioner');
  };
}

/** On a device without double precision, the method runs inside refinement on the CPU. */
export async function prepareIterative(
  iterationOf: IterationOf,
  needs: Needs,
  preparation: Preparation,
): Promise<PreparedSolver> {
  const { problem, device, settings, context } = preparation;
  const matrix = await problem.working(context);
  const isUnchecked = settings.stopOnUpdatedResidual && device.traits.dtypes.includes(problem.A.shape.dtype);
  if (hasDoubles(device.traits) || isUnchecked) {
    const given = await problem.A.on(device, context, { fewProducts: matrix.copies !== problem.A });
    const operands = { working: await matrix.copies.on(device, context), unit: unitOf(matrix), given };
    return prepareOn(operands, iterationOf, needs, preparation);
  }
  const inner = { ...preparation, settings: { ...settings, stopOnUpdatedResidual: true } };
  const { prepareMixed } = await import('./mixed-precision.js');
  return prepareMixed(preparation, matrix, (working, unit) => prepareOn({ working, unit }, iterationOf, needs, inner));
}
