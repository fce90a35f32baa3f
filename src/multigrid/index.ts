/** Algebraic multigrid as a preconditioner: its levels, set up on the device if that can, and a cycle over them. */

import type { Preconditioner } from '../device/linear.js';
import type { SparseOperations } from '../device/sparse.js';
import type { Resident } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import type { WorkContext } from '../runtime/context.js';
import { type Communicator, gather } from '../system/communicator.js';
import { Cycle, type FinestSmoothing, weightFactor } from './cycle.js';
import type { Hierarchy } from './facts.js';
import { type BuiltLevels, buildLevels, type Level } from './hierarchy.js';
import type { MultigridSettings } from './settings.js';

export interface Multigrid {
  readonly M: Preconditioner;
  readonly hierarchy: Hierarchy;
  readonly levels: readonly Level[];
  readonly smoothing: FinestSmoothing;
}

/** Beyond those of the given matrix. */
function bytesOf({ A, transfer, inverse, factors }: Level, given: Resident): number {
  const matrices = [A === given ? undefined : A, transfer?.P, transfer?.R, inverse, ...(factors?.moves ?? [])];
  const others = (transfer?.aggregates.of.bytes ?? 0) + (factors?.bytes ?? 0);
  return matrices.reduce((sum, matrix) => sum + (matrix ? matrix.bytes + matrix.workspaceBytes : 0), others);
}

async function operationsFor(
  A: Resident,
  { backend, dtype }: Workspace,
  context: WorkContext,
  threads: number | undefined,
): Promise<SparseOperations> {
  if (backend.sparseOperations) return backend.sparseOperations(dtype, context);
  const { hostOperations } = await import('./host/operations.js');
  return hostOperations(backend, dtype, context, { entries: A.values.length, threads, mayRound: true });
}

/**
 * For a real, square A. `earlier` was made for the same pattern and settings, and its aggregates are reused where they fit.
 * With a communicator, A and the workspace are its joint ones, and the modes are those of this process's rows.
 */
export async function multigrid(
  A: Resident,
  { blockSize, modes, threads, coarsening, forPanels }: MultigridSettings,
  workspace: Workspace,
  context: WorkContext,
  earlier?: Multigrid,
  communicator?: Communicator,
): Promise<Multigrid | { readonly singularRow: number }> {
  const local = await operationsFor(A, workspace, context, threads);
  let built: BuiltLevels;
  try {
    const operations = (await communicator?.sparseOperations(local, blockSize, workspace)) ?? local;
    const given = { blockSize, count: modes?.count ?? blockSize, values: modes && operations.fromHost(modes.values) };
    built = await buildLevels(
      { operations, workspace, context, communicator, threads, coarsening, forPanels },
      A,
      given,
      earlier?.levels ?? [],
    );
  } finally {
    local.dispose();
  }
  const { levels, finest } = built;
  context.check();
  if ('singularRow' in finest) return finest;

  const sign = finest.signs === 'negative' ? -1 : 1;
  workspace.backend.submit(
    levels.map(({ weights: w }, depth) => {
      return { kind: 'combine', out: w, alpha: (depth === 0 ? sign : 1) * weightFactor(depth), x: w, beta: 0, y: w };
    }),
  );
  if (finest.constant !== undefined) workspace.release(levels[0].weights);
  const weight = finest.constant === undefined ? levels[0].weights : sign * weightFactor(0) * finest.constant;
  const smoothing = { weight, sign } as const;
  const cycle = new Cycle(levels, smoothing, workspace);
  const total = levels.reduce((sum, { entries }) => sum + entries, 0);
  const bytes = levels.reduce((sum, level) => sum + bytesOf(level, A), cycle.bytes);
  return {
    M: { apply: (r, z, sums) => cycle.commands(r, z, sums?.dot), isOfNegated: sign < 0 },
    hierarchy: {
      levels: levels.map(({ rows, entries }) => ({ rows, nnz: entries })),
      operatorComplexity: total === 0 ? 1 : total / levels[0].entries,
      bytes: (await gather(communicator, bytes)).reduce((sum, part) => sum + part),
    },
    levels,
    smoothing,
  };
}
