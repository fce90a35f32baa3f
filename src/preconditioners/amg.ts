/** Algebraic multigrid. Where ranks share A, each has a hierarchy for its own block. */
import { type DType, zeros } from '../matrix/dtype.js';
import type { Hierarchy } from '../multigrid/facts.js';
import { type Multigrid, multigrid } from '../multigrid/index.js';
import type { PackedModes } from '../multigrid/modes.js';
import type { MultigridSettings } from '../multigrid/settings.js';
import type { BuildRequest, BuiltPreconditioner } from './contract.js';
import { zeroDiagonal } from './jacobi.js';

/** The blocks' hierarchies, summed level by level. */
function stacked(hierarchies: readonly Hierarchy[]): Hierarchy {
  const levels: { rows: number; nnz: number }[] = [];
  for (const [depth, { rows, nnz }] of hierarchies.flatMap((one) => [...one.levels.entries()])) {
    levels[depth] = { rows: rows + (levels[depth]?.rows ?? 0), nnz: nnz + (levels[depth]?.nnz ?? 0) };
  }
  const entries = levels.reduce((sum, { nnz }) => sum + nnz, 0);
  const bytes = hierarchies.reduce((sum, one) => sum + one.bytes, 0);
  return { levels, operatorComplexity: entries / levels[0].nnz, bytes };
}

/** The modes in the type and the units of the working matrix. */
function workingModes(
  { blockSize, modes }: MultigridSettings,
  rows: number,
  dtype: DType,
  scales?: Float64Array,
): PackedModes | undefined {
  if (!modes && !scales) return undefined;
  const count = modes?.count ?? blockSize;
  const values = zeros(dtype, rows * count);
  for (let i = 0, k = 0; i < rows; i++) {
    for (let c = 0; c < count; c++, k++)
      values[k] = (modes ? modes.values[k] : Number(i % count === c)) / (scales?.[i] ?? 1);
  }
  return { count, values };
}

export async function build(
  { problem, system, workspace, threads, context, earlier }: BuildRequest<Multigrid>,
  given: MultigridSettings,
): Promise<BuiltPreconditioner<Multigrid>> {
  const { communicator, matrix } = system;
  const { scales, scalesIterations } = problem.transformation ?? {};
  const modes = workingModes(given, matrix.rows, workspace.dtype, scalesIterations ? scales?.columns : undefined);
  const settings = { blockSize: given.blockSize, modes, threads };
  const built = await multigrid(matrix.resident, settings, system.blockWorkspace(workspace), context, earlier);
  if ('singularRow' in built) throw zeroDiagonal('amg', (communicator?.firstRow ?? 0) + built.singularRow);
  const { M, hierarchy } = built;
  if (!communicator || communicator.size === 1) return { M, hierarchy, symbolic: built };

  const all = await system.fromHolders({ hierarchy, isOfNegated: 'apply' in M && M.isOfNegated });
  return {
    M: { ...M, isOfNegated: all.every((one) => one.isOfNegated) },
    hierarchy: all.length > 0 ? stacked(all.map((one) => one.hierarchy)) : hierarchy,
    symbolic: built,
  };
}
