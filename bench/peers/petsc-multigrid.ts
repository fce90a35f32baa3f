/** BoomerAMG and GAMG as peers, in one process or on ranks: petsc-multigrid.py, on our very arrays. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { CgAnswer, CgProblem } from '#built/cli/bench/cg.js';
import { type Contender, type Facts, runnerOf, Skip } from '#built/cli/bench/compare.js';
import { median } from '#built/cli/report.js';
import { LOCAL_ENVIRONMENT, launchArguments, libraryOf } from '../mpi/launch.js';
import { SOURCES } from './compile.js';
import { ENVIRONMENT, PROGRAM, Python, pythonPrefix, requirePackage } from './python.js';

export const PETSC_MULTIGRIDS = ['BoomerAMG', 'GAMG'] as const;

export type PetscMultigrid = (typeof PETSC_MULTIGRIDS)[number];

const SCRIPT = 'petsc-multigrid.py';

/** Of the slowest rank. The set-up starts from each rank's CSR arrays. */
export interface RankedSolves {
  readonly x: Float64Array;
  readonly iterations: number;
  /** The median. */
  readonly setupMs: number;
  readonly solveMs: number[];
}

/** A scratch folder with the arrays of a system in `f64`, and room for x. */
export function folderWith({
  A: { rowPtr, colIdx, values },
  b,
}: Pick<CgProblem, 'A' | 'b'>): { path: string } & Disposable {
  const path = mkdtempSync(join(tmpdir(), 'sparsolve-bench-'));
  for (const [name, array] of Object.entries({ rowPtr, colIdx, values, b, x: new Float64Array(b.length) })) {
    writeFileSync(join(path, name), array);
  }
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true }) };
}

/** Each run starts from the host's arrays, on one core. */
export function petscMultigrid(name: PetscMultigrid): Contender<CgProblem, CgAnswer> {
  const prepare: Contender<CgProblem, CgAnswer>['prepare'] = (problem) =>
    runnerOf(async (keep) => {
      await requirePackage('petsc4py');
      const python = keep(new Python(SCRIPT, name, keep(folderWith(problem)).path));
      const runs: Float64Array[] = [];
      return {
        async run(times) {
          for (let k = 0; k < times; k++) runs.push(await python.call('run', { rtol: problem.rtol }, [], 3));
        },
        answer: async () => ({ x: await python.call('read', {}, [], problem.A.rows), iterations: runs[0][0] }),
        facts: (): Facts & { setupMs: number } => ({ setupMs: median(runs.slice(1).map(([, setupMs]) => setupMs)) }),
      };
    });
  return { name, prepare };
}

/** Sets up and solves until `budgetMs` is spent, under the launcher of that Python's environment if it has one. */
export async function petscMultigridOnRanks(
  name: PetscMultigrid,
  problem: Pick<CgProblem, 'A' | 'b' | 'rtol'>,
  { ranks, budgetMs }: { readonly ranks: number; readonly budgetMs: number },
): Promise<RankedSolves> {
  await requirePackage('petsc4py');
  const own = join(await pythonPrefix(), 'bin', 'mpirun');
  const launcher = existsSync(own) ? own : 'mpirun';
  const library = libraryOf(launcher);
  if (!library) throw new Skip(`${launcher} is not the launcher of Open MPI or of MPICH`);
  using folder = folderWith(problem);
  const line = [PROGRAM, '-B', join(SOURCES, SCRIPT), name, folder.path, String(problem.rtol), String(budgetMs)];
  const output = execFileSync(launcher, [...launchArguments(library, ranks), ...line], {
    env: { ...ENVIRONMENT, ...LOCAL_ENVIRONMENT },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const x = new Float64Array(new Uint8Array(readFileSync(join(folder.path, 'x'))).buffer);
  return { ...JSON.parse(output.slice(output.indexOf('{'))), x };
}
