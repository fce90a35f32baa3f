/** Algebraic multigrid. Ranks that share A build one hierarchy together. */
import type { Resident } from '../device/storage.js';
import { type DType, zeros } from '../matrix/dtype.js';
import { type Multigrid, multigrid } from '../multigrid/index.js';
import type { PackedModes } from '../multigrid/modes.js';
import type { MultigridSettings } from '../multigrid/settings.js';
import type { BuildRequest, BuiltPreconditioner } from './contract.js';
import { zeroDiagonal } from './jacobi.js';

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
  const A = system.linear(workspace).matrix as Resident;
  const built = await multigrid(A, settings, workspace, context, earlier, communicator);
  if ('singularRow' in built) throw zeroDiagonal('amg', built.singularRow);
  return { M: built.M, hierarchy: built.hierarchy, symbolic: built };
}
