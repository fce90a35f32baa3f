/** Builds one choice on one device: the preconditioner, and the recorded iteration. */

import { toCsrInTurns } from '../device/bands.js';
import { fromHostOperator, fromMatrix, type Linear, type Preconditioner } from '../device/linear.js';
import type { DeviceMatrix } from '../device/matrix.js';
import { DeviceOperator } from '../device/operator.js';
import type { Workspace } from '../device/workspace.js';
import { SparsolveError } from '../matrix/errors.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { Multigrid, MultigridSettings } from '../multigrid/index.js';
import { chebyshev } from '../preconditioners/chebyshev.js';
import type { Factors } from '../preconditioners/factor/index.js';
import { alsoChecking, UNWATCHED, type WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { bicgstab } from '../solvers/bicgstab.js';
import { conjugateGradients } from '../solvers/cg.js';
import { Driver } from '../solvers/driver.js';
import { gmres } from '../solvers/gmres.js';
import { lsqr } from '../solvers/lsqr.js';
import type { Iteration, System } from '../solvers/method.js';
import { minres } from '../solvers/minres.js';
import { Rounds } from '../solvers/rounds.js';
import type { Choice } from './auto.js';
import type { MethodName } from './names.js';
import type { SolveResult } from './options.js';
import type { Recipe, Wishes } from './problem.js';
import { asLinear, type Built, type DiagonalBlock, type Subject } from './subject.js';

const ITERATIONS: Record<MethodName, (system: System, restart: number) => Iteration> = {
  cg: conjugateGradients,
  minres,
  bicgstab,
  gmres,
  lsqr,
};

const DEFAULT_BLOCK_SIZE = 4;

export interface Setup extends Built {
  readonly subject: Subject;
  readonly workspace: Workspace;
  readonly driver: Driver;
  readonly report: Pick<SolveResult, 'method' | 'preconditioner' | 'backend' | 'path' | 'hierarchy'>;
  /** Throws if anything that it works with has been disposed. */
  checkAlive(): void;
}

export function isFactored({ type }: Recipe): boolean {
  return type === 'ic0' || type === 'ilu0' || type === 'lu';
}

interface Inputs extends DiagonalBlock {
  readonly context: WorkContext;
}

/** The options were checked, so a recipe that needs entries has a matrix. */
function matrixOf({ subject }: Inputs): DeviceMatrix {
  return subject.matrix as DeviceMatrix;
}

/** Where processes share A, each builds a preconditioner that needs entries for its own diagonal block. */
function onBlock(inputs: Inputs): Inputs {
  return { ...inputs, ...inputs.subject.block(inputs.workspace) };
}

async function hostCopy(inputs: Inputs): Promise<CsrMatrix> {
  return toCsrInTurns(await matrixOf(inputs).resident.download(inputs.context), inputs.context);
}

async function factorize(recipe: Recipe, inputs: Inputs, earlier: Factors | undefined): Promise<Factors> {
  const A = await hostCopy(inputs);
  if (earlier) return earlier.refactor(A, inputs.context);
  const { ic0, ilu0, lu } = await import('../preconditioners/factor/index.js');
  if (recipe.type === 'lu') return lu(A, recipe, inputs.context);
  return (recipe.type === 'ic0' ? ic0 : ilu0)(A, inputs.context);
}

function zeroDiagonal(name: string, row: number): SparsolveError {
  const cause = `row ${row} (from 0) has a zero or missing one`;
  return new SparsolveError('invalid-value', `${name} divides by the entries on the diagonal of A, but ${cause}`);
}

async function coarsen(
  settings: MultigridSettings,
  inputs: Inputs,
  earlier: Multigrid | undefined,
): Promise<Multigrid> {
  const { multigrid } = await import('../multigrid/index.js');
  inputs.context.check();
  const built = await multigrid(matrixOf(inputs).resident, settings, inputs.workspace, inputs.context, earlier);
  if ('singularRow' in built) throw zeroDiagonal('amg', inputs.firstRow + built.singularRow);
  return built;
}

async function diagonalOf(name: string, inputs: Inputs, absolute: boolean): Promise<Preconditioner> {
  const found = await inputs.subject.jacobi(inputs.workspace, absolute);
  inputs.context.check();
  if ('M' in found) return found.M;
  throw zeroDiagonal(name, found.singularRow);
}

async function blockJacobi(blockSize: number | undefined, inputs: Inputs): Promise<Preconditioner> {
  const A = await hostCopy(inputs);
  const { blockDiagonalInverse } = await import('../preconditioners/factor/index.js');
  const { workspace, context } = inputs;
  const size = blockSize ?? matrixOf(inputs).blockSize ?? DEFAULT_BLOCK_SIZE;
  const inverse = await blockDiagonalInverse(A, size, context);
  return fromMatrix(workspace.adopt(await workspace.backend.upload(inverse, { context })));
}

async function unfactored({ method, recipe }: Choice, A: Linear, inputs: Inputs): Promise<Preconditioner> {
  const { subject, workspace, context } = inputs;
  switch (recipe.type) {
    case 'jacobi':
      return diagonalOf('jacobi', inputs, method === 'minres');
    case 'block-jacobi':
      return blockJacobi(recipe.blockSize, onBlock(inputs));
    case 'chebyshev': {
      const D = A.matrix ? await diagonalOf('chebyshev', inputs, false) : { weight: 1 };
      return chebyshev(A, D, recipe.degree, workspace, context);
    }
    case 'operator':
      return asLinear('preconditioner', recipe.operator, subject.connection, workspace);
    default:
      return { weight: subject.unit };
  }
}

/** `context` throws if the set-up is no longer wanted. `earlier` is this choice's set-up for the same pattern. */
export async function setUp(
  subject: Subject,
  choice: Choice,
  wishes: Wishes,
  context: WorkContext,
  earlier?: Setup,
): Promise<Setup> {
  const { method, recipe } = choice;
  const checkAlive = (): void => {
    subject.checkAlive();
    if (recipe.type === 'operator' && recipe.operator instanceof DeviceOperator) recipe.operator.use('preconditioner');
  };
  const workspace = subject.workspace();
  using _ = subject.matrix?.pin();
  // What is set up keeps this scope alive, and the caller's function would keep the caller's arrays.
  let whileBuilding = context;
  const inputs: Inputs = {
    subject,
    workspace,
    firstRow: 0,
    get context(): WorkContext {
      return alsoChecking(whileBuilding, checkAlive);
    },
  };
  const build = async (): Promise<Setup> => {
    if (method === 'lsqr') await subject.matrix?.prepareTranspose('conjugate', inputs.context);
    const A = subject.linear(workspace);
    const { factors, multigrid } = await subject.ofWhole({
      factors: isFactored(recipe) ? await factorize(recipe, onBlock(inputs), earlier?.factors) : undefined,
      multigrid: recipe.type === 'amg' ? await coarsen(recipe, onBlock(inputs), earlier?.multigrid) : undefined,
    });
    const M = factors
      ? fromHostOperator({ apply: (r, z) => inTurns(factors.solve(r, z)) }, workspace)
      : (multigrid?.M ?? (await unfactored(choice, A, inputs)));
    inputs.context.check();
    const restart = Math.min(wishes.restart, subject.A.cols);
    const rounds = new Rounds(workspace, A, M, subject.unknowns, (system) => ITERATIONS[method](system, restart));
    const whole = wishes.onChip ? await rounds.wholeKernel() : undefined;
    inputs.context.check();
    const driver = new Driver(rounds, whole);
    const path = whole ? 'on-chip' : 'streaming';
    const report = { method, preconditioner: recipe.type, backend: workspace.backend.name, path } as const;
    const levels = multigrid && { hierarchy: multigrid.hierarchy };
    return { subject, workspace, driver, factors, multigrid, report: { ...report, ...levels }, checkAlive };
  };
  try {
    return await subject.together(build);
  } catch (error) {
    if (subject.connection.isOpen) workspace.dispose();
    throw error;
  } finally {
    whileBuilding = UNWATCHED;
  }
}
