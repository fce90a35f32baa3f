/** Multigrid across ranks: its iterations as ranks are added, and its time beside that of BoomerAMG and of GAMG. */
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Option } from 'commander';
import { Skip } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import { median } from '#built/cli/report.js';
import { count, positiveCount } from '#built/cli/values.js';
import { randomValues } from '#built/gallery/random.js';
import { gallery, openDevice } from '#built/index.js';
import { readVector } from '#built/io/index.js';
import { addJobOptions, checkResidual, jsonOf, type Options, RTOL } from '../mpi/runs.js';
import { PETSC_MULTIGRIDS, petscMultigridOnRanks } from '../peers/petsc-multigrid.js';
import { saveReport } from '../report/reports.js';
import type { Standalone } from '../suite.js';

/** What a job is to do. It writes the solution for matrix k to `k.npy` in the folder. */
export interface Request {
  readonly matrices: readonly string[];
  readonly blockSizes: readonly number[];
  readonly backend: 'cpu' | 'cuda';
  readonly rtol: number;
  readonly budgetMs: number;
  readonly folder: string;
}

/** Medians of the slowest rank's times. */
export interface Sample {
  readonly iterations: number;
  readonly setupMs: number;
  readonly solveMs: number;
  readonly runs: number;
  readonly operatorComplexity?: number;
}

/** By matrix. */
export type Report = Record<string, Sample>;

interface Entry extends Sample {
  readonly matrix: string;
  readonly contender: string;
  readonly ranks: number;
}

interface MultigridOptions extends Omit<Options, 'matrix'>, Pick<Request, 'matrices' | 'backend'> {
  readonly ranks: readonly number[];
  readonly peerRanks: number;
}

const MATRICES = ['diffusion2d:1000', 'mesh2d:1000', 'diffusion3d:100', 'elasticity3d:40'];
const OURS = 'sparsolve';

/** The most by which two solutions may differ, as a share of the largest entry. */
const AGREEMENT = 1e-6;

const CHILD = fileURLToPath(new URL('../children/mpi-multigrid.js', import.meta.url));

/** A system, whose check takes the first solution that has a small residual as the one that all others must match. */
function systemOf(name: string): { A: ReturnType<typeof gallery>; b: Float64Array; check(x: ArrayLike<number>): void } {
  const A = gallery(name);
  const b = randomValues('f64', A.rows, 1) as Float64Array;
  let first: ArrayLike<number> | undefined;
  const check = (x: ArrayLike<number>): void => {
    checkResidual(A, b, x);
    first ??= x;
    let [largest, apart] = [0, 0];
    for (let i = 0; i < A.rows; i++) {
      largest = Math.max(largest, Math.abs(first[i]));
      apart = Math.max(apart, Math.abs(first[i] - x[i]));
    }
    if (!(apart <= AGREEMENT * largest)) throw new Error(`the solutions for ${name} differ by ${apart / largest}`);
  };
  return { A, b, check };
}

/** Our entries, and then those of the peers. They are not told of nodes, so they only take the scalar problems. */
async function measure(
  { matrices, backend, budgetMs, library, ...options }: MultigridOptions,
  folder: string,
): Promise<Entry[]> {
  const [systems, entries] = [matrices.map(systemOf), [] as Entry[]];
  const blockSizes = matrices.map((name) => (name.startsWith('elasticity3d') ? 3 : 1));
  const request: Request = { matrices, blockSizes, backend, rtol: RTOL, budgetMs, folder };
  for (const ranks of options.ranks) {
    const report = jsonOf<Report>(library, [process.execPath, CHILD, JSON.stringify(request)], ranks);
    for (const [k, matrix] of matrices.entries()) {
      systems[k].check((await readVector(join(folder, `${k}.npy`))).values);
      entries.push({ matrix, contender: OURS, ranks, ...report[matrix] });
    }
  }
  const ranks = options.peerRanks;
  if (backend !== 'cpu' || !options.ranks.includes(ranks)) return entries;
  try {
    for (const [k, matrix] of matrices.entries()) {
      for (const contender of blockSizes[k] > 1 ? [] : PETSC_MULTIGRIDS) {
        const { x, solveMs, ...rest } = await petscMultigridOnRanks(
          contender,
          { ...systems[k], rtol: RTOL },
          { ranks, budgetMs },
        );
        systems[k].check(x);
        entries.push({ matrix, contender, ranks, ...rest, solveMs: median(solveMs), runs: solveMs.length });
      }
    }
  } catch (error) {
    if (!(error instanceof Skip)) throw error;
    console.error(`The peers were skipped: ${error.message}`);
  }
  return entries;
}

const totalOf = ({ setupMs, solveMs }: Sample): number => setupMs + solveMs;

/** What one matrix's entries show. */
function verdicts(matrix: string, entries: readonly Entry[]): string[] {
  const [ours, peers] = [true, false].map((isOurs) =>
    entries.filter(({ contender }) => (contender === OURS) === isOurs),
  );
  const [one, beside] = [1, peers[0]?.ranks].map((wanted) => ours.find(({ ranks }) => ranks === wanted));
  const parts: string[] = [];
  if (one && ours.length > 1) {
    const most = Math.max(...ours.filter((entry) => entry !== one).map(({ iterations }) => iterations));
    parts.push(`at most ${most} iterations on several ranks (target: at most ${Math.floor(1.3 * one.iterations + 1)})`);
  }
  if (beside) {
    const speedUp = figure(Math.min(...peers.map(totalOf)) / totalOf(beside));
    parts.push(`${speedUp} times as fast as the better peer on ${beside.ranks} ranks (target: at least 1.3)`);
  }
  return parts.length > 0 ? [`- \`${matrix}\`: ${parts.join('; ')}.`] : [];
}

async function run(options: MultigridOptions): Promise<void> {
  const { matrices, backend, library, out } = options;
  const folder = mkdtempSync(join(tmpdir(), 'sparsolve-bench-'));
  const all = await measure(options, folder).finally(() => rmSync(folder, { recursive: true }));
  const byMatrix = matrices.map((name) => all.filter(({ matrix }) => matrix === name));
  const entries = byMatrix.flat();
  const rows = entries.map((entry) => [
    `\`${entry.matrix}\``,
    entry.contender,
    entry.ranks,
    entry.iterations,
    ...[entry.setupMs, entry.solveMs, totalOf(entry)].map(figure),
  ]);
  const most = Math.max(...options.ranks);
  using gpu = backend === 'cuda' ? await openDevice(backend) : undefined;
  saveReport(out, {
    name: `mpi-amg-${backend}-${most}`,
    title: `CG with multigrid under ${library}, on \`${backend}\` and up to ${most} ranks`,
    command: `mpi-amg --backend ${backend} --ranks ${options.ranks} --budget-ms ${options.budgetMs}`,
    device: gpu?.description,
    rows: [['Matrix', 'Contender', 'Ranks', 'Iterations', 'Set-up, ms', 'Solve, ms', 'Both, ms'], ...rows],
    notes: [matrices.flatMap((matrix, k) => verdicts(matrix, byMatrix[k])).join('\n')],
    data: { backend, rtol: RTOL, library, entries },
  });
}

export const mpiMultigrid: Standalone<MultigridOptions> = {
  title: 'Multigrid on more and more ranks, and beside BoomerAMG and GAMG',
  addOptions: (command) =>
    addJobOptions(command, 3000)
      .option('--matrices <list>', 'definite gallery matrices', (list) => list.split(','), MATRICES)
      .option(
        '--ranks <list>',
        'as in 1,2,5',
        (list) => list.split(',').map(positiveCount),
        [1, 2, 5, 16].filter((ranks) => ranks <= availableParallelism()),
      )
      .option('--peer-ranks <n>', 'the peers run on that many ranks if we do, or with 0 not at all', count, 2)
      .addOption(new Option('--backend <name>', 'the back end').choices(['cpu', 'cuda']).default('cpu')),
  run,
};
