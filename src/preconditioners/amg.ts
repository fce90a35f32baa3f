/** Algebraic multigrid. Ranks that share A build one hierarchy together. */
import type { Resident } from '../device/storage.js';
import { type Multigrid, multigrid } from '../multigrid/index.js';
import type { AmgSettings } from '../multigrid/settings.js';
import { workingModes } from '../multigrid/working-modes.js';
import type { BuildRequest, BuiltPreconditioner } from './contract.js';
import { zeroDiagonal } from './jacobi.js';

export async function build(
  { problem, system, workspace, threads, context, earlier }: BuildRequest<Multigrid>,
  given: AmgSettings,
): Promise<BuiltPreconditioner<Multigrid>> {
  const { communicator, matrix } = system;
  const { scales, scalesIterations } = problem.transformation ?? {};
  const modes = await workingModes(given, matrix, scalesIterations ? scales?.columns : undefined, communicator);
  const settings = { blockSize: given.blockSize, modes, threads, forPanels: given.forPanels };
  const A = system.linear(workspace).matrix as Resident;
  const built = await multigrid(A, settings, workspace, context, earlier, communicator);
  if ('singularRow' in built) throw zeroDiagonal('amg', built.singularRow);
  return { M: built.M, hierarchy: built.hierarchy, symbolic: built };
}
