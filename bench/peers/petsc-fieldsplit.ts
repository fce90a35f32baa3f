/** PETSc's Schur preconditioner as a peer: petsc-fieldsplit.py, on our very arrays and one core. */
import { type Contender, type Facts, runnerOf } from '#built/cli/bench/compare.js';
import type { KnownSystem, Solutions } from '../systems/system.js';
import { folderWith } from './petsc-multigrid.js';
import { Python, requirePackage } from './python.js';

/** What it applies of the Schur complement. It cannot choose, so it is told which suits the system. */
export type StandIn = 'diagonal' | 'multigrid';

/** A level of aggressive coarsening made it faster on a stencil in 3D, and slower on finite elements in 2D. */
export function petscFieldsplit(
  standIn: StandIn,
  rtol: number,
  aggressiveLevels = 0,
): Contender<KnownSystem, Solutions> {
  const prepare: Contender<KnownSystem, Solutions>['prepare'] = (system) =>
    runnerOf(async (keep) => {
      await requirePackage('petsc4py');
      const python = keep(
        new Python('petsc-fieldsplit.py', keep(folderWith(system)).path, standIn, String(aggressiveLevels)),
      );
      let iterations = 0;
      return {
        async run(times) {
          for (let k = 0; k < times; k++) [iterations] = await python.call('run', { rtol }, [], 1);
        },
        answer: async () => ({ x: await python.call('read', {}, [], system.A.rows) }),
        facts: (): Facts => ({ iterations }),
      };
    });
  return { name: 'PETSc', prepare };
}
