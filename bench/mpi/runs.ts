/** What the MPI benchmarks share: their options, their runs, each with its answer checked, and their output. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Command, Option } from 'commander';
import { count } from '#built/cli/values.js';
import { randomValues } from '#built/gallery/random.js';
import { type CsrMatrix, gallery, type Values } from '#built/index.js';
import { readVector } from '#built/io/index.js';
import { type Report, saveReport } from '../report/reports.js';
import { findLauncher, type LibraryName, LOCAL_ENVIRONMENT, launchArguments } from './launch.js';

/** The tolerance of every contender. */
export const RTOL = 1e-8;

/** Without `threads`, the process is a rank. */
export interface Request {
  readonly name: string;
  readonly threads?: number;
  readonly rtol: number;
  /** It solves again until this is spent. */
  readonly budgetMs: number;
  readonly solution: string;
}

/** Of the slowest, or the largest, rank. */
export interface Sample {
  readonly solveMs: number[];
  readonly iterations: number;
  readonly setupMs?: number;
  readonly peakBytes?: number;
  readonly sumMicroseconds?: number;
}

/** What `addSharedOptions` declares. */
export interface Options {
  readonly matrix: string;
  readonly library: LibraryName;
  readonly budgetMs: number;
  readonly out?: string;
}

/** The options of the benchmarks that take one matrix. */
export function addSharedOptions(command: Command): Command {
  return addJobOptions(command.option('--matrix <name>', 'a definite gallery matrix', 'diffusion3d:100'));
}

/** The options that all have. */
export function addJobOptions(command: Command, budgetMs = 1500): Command {
  return command
    .addOption(new Option('--library <name>', 'the MPI library').choices(['Open MPI', 'MPICH']).default('Open MPI'))
    .option('--budget-ms <n>', 'each run solves again until this is spent', count, budgetMs)
    .option('--out <file.json>', 'the JSON to write (default: in build/bench)');
}

/** Runs a program that prints JSON, on that many ranks or without MPI. */
export function jsonOf<T>(library: LibraryName, line: string[], ranks?: number): T {
  const launcher = findLauncher(library);
  if (!launcher) throw new Error(`the launcher of ${library} is not installed`);
  const [program, ...rest] = ranks ? [launcher, ...launchArguments(library, ranks), ...line] : line;
  const env = { ...process.env, ...LOCAL_ENVIRONMENT, OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1' };
  const output = execFileSync(program, rest, { env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
  return JSON.parse(output.slice(output.indexOf('{')));
}

/** A peer stops on its updated residual, from which the true one may differ a little. */
export function checkResidual({ rows, rowPtr, colIdx, values }: CsrMatrix, b: Values, x: ArrayLike<number>): void {
  let [rr, bb] = [0, 0];
  for (let i = 0; i < rows; i++) {
    let r = b[i];
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) r -= values[k] * x[colIdx[k]];
    rr += r * r;
    bb += b[i] ** 2;
  }
  const residual = Math.sqrt(rr / bb);
  if (!(residual <= 1.01 * RTOL)) throw new Error(`a wrong answer: its residual is ${residual}`);
}

const ONCE = fileURLToPath(new URL('../children/mpi.js', import.meta.url));

/** One system, and a scratch folder for the runs that solve it by CG with Jacobi. */
export class Runs implements Disposable {
  readonly A: CsrMatrix;
  readonly b: Values;
  readonly options: Options;
  readonly folder: string;

  constructor(options: Options) {
    this.options = options;
    this.A = gallery(options.matrix);
    this.b = randomValues('f64', this.A.rows, 1);
    this.folder = mkdtempSync(join(tmpdir(), 'sparsolve-bench-'));
  }

  json<T>(line: string[], ranks?: number): T {
    return jsonOf(this.options.library, line, ranks);
  }

  async ours(how: { ranks?: number; threads?: number }): Promise<Sample> {
    const { matrix: name, budgetMs } = this.options;
    const request: Request = { name, threads: how.threads, rtol: RTOL, budgetMs, solution: join(this.folder, 'x.npy') };
    const sample = this.json<Sample>([process.execPath, ONCE, JSON.stringify(request)], how.ranks);
    this.check((await readVector(request.solution)).values);
    rmSync(request.solution);
    return sample;
  }

  check(x: ArrayLike<number>): void {
    checkResidual(this.A, this.b, x);
  }

  save(name: string, results: object, rows: Report['rows'], notes?: Report['notes']): void {
    const { matrix, library, out } = this.options;
    const data = { matrix, rows: this.A.rows, nnz: this.A.colIdx.length, rtol: RTOL, library, ...results };
    const title = `CG with Jacobi under ${library}, on \`${matrix}\` (${name})`;
    saveReport(out, { name, title, command: name, rows, notes, data });
  }

  [Symbol.dispose](): void {
    rmSync(this.folder, { recursive: true });
  }
}
