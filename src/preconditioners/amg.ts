/** Algebraic multigrid. Where ranks share A, each has a hierarchy for its own block. */
import { type Hierarchy, type Multigrid, multigrid } from '../multigrid/index.js';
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

export async function build(
  { system, workspace, context, earlier }: BuildRequest<Multigrid>,
  { blockSize, modes }: MultigridSettings,
): Promise<BuiltPreconditioner<Multigrid>> {
  const { communicator, matrix } = system;
  const isRounded = modes && workspace.dtype === 'f32' && modes.values instanceof Float64Array;
  const settings = { blockSize, modes: isRounded ? { ...modes, values: new Float32Array(modes.values) } : modes };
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
