/** A and M on one device, with the vectors that they act on. */
import type { Connection } from '../device/resource.js';
import type { Span } from '../device/storage.js';
import { Workspace } from '../device/workspace.js';
import { withType } from '../matrix/convert.js';
import type { DType } from '../matrix/dtype.js';
import { alsoChecking, type WorkContext } from '../runtime/context.js';
import { MatrixCopies } from '../system/copies.js';
import { productsWith } from './panels.js';
import type { Eigenproblem, Operand } from './problem.js';
import { type BlockMap, Space } from './space.js';

/** The steps of the power method that estimate the norm of a function. It is then seldom low by more than a tenth. */
const POWER_STEPS = 6;

/** Within this ratio the smallest entry stands for the diagonal, and leaves two fifths of the allowance for rounding or more. */
const EVEN_DIAGONAL = 4;

export interface Pencil {
  readonly problem: Eigenproblem;
  readonly device: Connection;
  readonly space: Space;
  /** In the type of the space. */
  readonly copies: { readonly A: MatrixCopies; readonly M?: MatrixCopies };
  readonly timesA: BlockMap;
  /** Without an M, this returns the vectors themselves. */
  readonly timesM: BlockMap;
  /** The sizes of the entries on the diagonal of A, or one factor of ‖v‖ that stands for the whole bracket of the test. */
  readonly sizes: Span | number;
}

async function productsOf(
  copies: MatrixCopies,
  device: Connection,
  space: Space,
  context: WorkContext,
  fewProducts = false,
): Promise<BlockMap> {
  const linear = (await copies.on(device, context, { fewProducts })).linear(space.workspace);
  const { matrix } = linear;
  if (!matrix) return space.mapOf((x, y) => linear.apply(x, y));
  return productsWith(space, matrix);
}

/** The first upload of a matrix decides its layout, so a method that is given up early must not have made one. */
function onFirstUse(make: () => Promise<BlockMap>): BlockMap {
  let map: BlockMap | undefined;
  return async (X) => {
    map ??= await make();
    return map(X);
  };
}

export async function estimateNorm(space: Space, times: BlockMap): Promise<number> {
  const keepOnly = space.vectorScope();
  let X = await space.random(1);
  let [norm] = await space.norms(X);
  for (let step = 0; step < POWER_STEPS && norm > 0; step++) {
    space.submit([{ kind: 'combine', out: X[0], alpha: 1 / norm, x: X[0], beta: 0, y: X[0] }]);
    X = await times(X);
    [norm] = await space.norms(X);
  }
  keepOnly();
  return norm;
}

async function sizesOf({ survey, diagonal }: Operand, space: Space, timesA: BlockMap): Promise<Pencil['sizes']> {
  if (!survey || !diagonal) return estimateNorm(space, timesA);
  const { zeroDiagonals, smallestDiagonal, smallestRow, largest } = survey;
  const isEven = zeroDiagonals === 0 && largest <= EVEN_DIAGONAL * smallestDiagonal;
  return isEven ? smallestDiagonal + smallestRow : space.workspace.diagonal(await diagonal());
}

export interface PencilSettings {
  /** Entries are converted if this is not their type. */
  readonly dtype?: DType;
  /** A is only for residuals. */
  readonly fewProducts?: boolean;
}

/** Runs `work`, and then frees all that it has made on the device. */
export async function withPencil<T>(
  problem: Eigenproblem,
  device: Connection,
  { dtype = problem.dtype, fewProducts }: PencilSettings,
  given: WorkContext,
  work: (pencil: Pencil) => Promise<T>,
): Promise<T> {
  const context = alsoChecking(given, () => device.backend);
  const workspace = new Workspace(device.backend, dtype, problem.rows);
  try {
    const space = await Space.open(workspace, problem.mask, context);
    const converted = async ({ copies }: Operand): Promise<MatrixCopies> =>
      dtype === problem.dtype
        ? copies
        : workspace.adopt(new MatrixCopies(withType((await copies.localRows(context)).block, dtype)));
    const copies = { A: await converted(problem.A), M: problem.M && (await converted(problem.M)) };
    const timesA = onFirstUse(() => productsOf(copies.A, device, space, context, fewProducts));
    const timesM: BlockMap = copies.M ? await productsOf(copies.M, device, space, context) : async (X) => [...X];
    const sizes = await sizesOf(problem.A, space, timesA);
    return await work({ problem, device, space, copies, timesA, timesM, sizes });
  } finally {
    workspace.dispose();
  }
}
