/** `sparsolve/mpi`: a system whose rows are split among the processes of an MPI job. */
import { loadLibrary } from './library.js';
import { Team } from './team.js';
import { Wire } from './wire.js';
import { World } from './world.js';

export type { RowRange } from '../matrix/rows.js';
export type { DistributedMatrix } from './matrix.js';
export type { DistributedSolver, RankSolveOptions, RankSolverOptions } from './solver.js';
export type { SplitOptions, World } from './world.js';

let opened: Promise<World> | undefined;

/** Loads the MPI library and joins the job. Later calls give the same world. MPI is finalized when the process exits. */
export function openWorld(): Promise<World> {
  opened ??= loadLibrary().then((library) => new World(new Team(new Wire(library))));
  return opened;
}
