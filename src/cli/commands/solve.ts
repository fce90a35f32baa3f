import { existsSync } from 'node:fs';
import type { SolveResult, SolverOptions, StopOptions } from '../../api/options.js';
import { checkStops } from '../../api/settings.js';
import type { Attempt } from '../../auto/report.js';
import { partsOf, type Values, zeros } from '../../matrix/dtype.js';
import { METHODS } from '../../solvers/table.js';
import { type ChoiceOptions, choiceOf, choiceText } from '../choices.js';
import { type ConstraintOptions, constraintFiles, loadConstraints } from '../constraints.js';
import { describeMatrix } from '../inputs.js';
import { checkOutputs, saveBytes, saveData } from '../outputs.js';
import { historyPlot } from '../pictures/history.js';
import { preconditionerFiles, withFiles } from '../preconditioner-files.js';
import { progress } from '../progress.js';
import {
  counted,
  duration,
  grouped,
  median,
  preview,
  type ReportOptions,
  type Row,
  report,
  rounded,
} from '../report.js';
import { type Job, type LinearSystem, ONE_PROCESS, type SystemOptions } from '../systems.js';

interface Options
  extends SystemOptions,
    ReportOptions,
    ChoiceOptions,
    ConstraintOptions,
    Omit<SolverOptions, keyof (ChoiceOptions & ConstraintOptions)> {
  readonly mpi?: boolean;
  readonly repeat?: number;
  readonly plot?: string;
}

const NOT_SOLVED = 1;

/** The bar follows whichever will end the solve first: the residual's digits or the iterations. */
function watching(A: LinearSystem, options: StopOptions): StopOptions['onProgress'] {
  const { rtol, maxIterations } = checkStops(A, options);
  return ({ iteration, residual, phase, method, fraction }) => {
    if (phase === 'setup') {
      const isFactoring = method !== 'auto' && !METHODS[method].iteration;
      return fraction === undefined ? undefined : progress.show(isFactoring ? 'factoring' : 'setting up', fraction);
    }
    const done = Math.max(Math.log(residual) / Math.log(rtol) || 0, iteration / maxIterations);
    progress.show(`iteration ${grouped(iteration)}, residual ${residual.toExponential(2)}`, done);
  };
}

/** One result for each column of b. A repeat starts with the choice that converged, so it adds only its time. */
async function solveColumns(
  A: LinearSystem,
  options: SolverOptions,
  fixedValues: Values | undefined,
  repeat = 1,
): Promise<SolveResult[]> {
  progress.announce('setting up');
  const onProgress = watching(A, options);
  using solver = await progress.during('setting up', () =>
    A.createSolver({ ...options, expectedSolves: A.b.cols, onProgress }),
  );
  const { b } = A;
  const length = b.rows * partsOf(b.dtype);
  const results: SolveResult[] = [];
  for (let j = 0; j < b.cols; j++) {
    const column = b.values.subarray(j * length, (j + 1) * length);
    const first = await solver.solve(column, { fixedValues });
    const times = [first.solveMs];
    while (times.length < repeat) times.push((await solver.solve(column, { fixedValues })).solveMs);
    results.push({ ...first, solveMs: median(times) });
  }
  return results;
}

function outcome({ status, iterations, residual, solved }: Attempt & { readonly solved?: boolean }): string {
  return `${solved && status === 'stagnated' ? 'solved to rounding' : status} after ${counted(iterations, 'iteration')}, true residual ${rounded(residual)}`;
}

function levelsText({ levels, operatorComplexity }: NonNullable<SolveResult['hierarchy']>): string {
  const sizes = levels.map(({ rows }) => grouped(rows)).join(' > ');
  return `${levels.length}, of ${sizes} rows; operator complexity ${rounded(operatorComplexity)}`;
}

/** The outcome of a solve, after its attempts if there were several. */
function resultRows(label: string, result: SolveResult): Row[] {
  const attempts = result.attempts.length > 1 ? result.attempts : [];
  return [
    ...attempts.map((one, k): Row => [`attempt ${k + 1}`, `${choiceText(one)}, on ${one.backend}: ${outcome(one)}`]),
    [label, outcome(result)],
  ];
}

/** A solve that failed never replaces a file. Returns what became of x. */
async function saveSolution(
  options: Options,
  job: Job,
  A: LinearSystem,
  results: readonly SolveResult[],
): Promise<Row | undefined> {
  const { out } = options;
  if (out === undefined) return undefined;
  if (out !== '-' && !results.every(({ solved }) => solved) && (await job.once(async () => existsSync(out)))) {
    return ['kept', `${out} as it was, since the system is not solved`];
  }
  const { dtype } = A;
  const rows = results[0].x.length / partsOf(dtype);
  const values = zeros(dtype, rows * results.length);
  for (const [j, { x }] of results.entries()) values.set(x, j * x.length);
  return [
    'wrote',
    await saveData(options, (to, how) => A.write(to, { dtype, rows, cols: results.length, values }, how)),
  ];
}

interface Solution {
  readonly results: readonly SolveResult[];
  readonly worst: SolveResult;
  readonly ranks: number | undefined;
  readonly saved: Row | undefined;
}

async function present(argument: string, A: LinearSystem, solution: Solution, options: Options): Promise<void> {
  const { plot, repeat = 1 } = options;
  const { results, worst, ranks, saved } = solution;
  const where = ranks === undefined ? '' : `, ${counted(ranks, 'rank')}`;
  const solver = `${choiceText(worst)}, on ${worst.backend} (${worst.path})${where}`;
  if (plot !== undefined) {
    const labels = { title: argument, subtitle: `${solver}: ${outcome(worst)}` };
    const histories = results.map(({ history }) => history);
    await saveBytes(plot, new TextEncoder().encode(historyPlot(histories, checkStops(A, options).rtol, labels)));
  }
  const fields = ({ x: _x, history: _history, diagnosis: _diagnosis, ...rest }: SolveResult): object => rest;
  const several = results.length > 1;
  const solveMs = results.reduce((sum, result) => sum + result.solveMs, 0);
  const extras = { ...(saved && { written: saved[0] === 'wrote' }), ...(several && { columns: results.map(fields) }) };
  report(options, { ...fields(worst), solveMs, rows: A.rows, nnz: A.nnz, rhs: A.rhsName, ranks, ...extras }, [
    ['matrix', describeMatrix(argument, A)],
    [
      'b',
      options.rhs === undefined
        ? A.rhsName
          ? `the right-hand side ${A.rhsName} of ${argument}; --rhs gives another`
          : 'A times ones'
        : undefined,
    ],
    ['solver', solver],
    ['reason', worst.reason],
    ['levels', worst.hierarchy && levelsText(worst.hierarchy)],
    ...results.flatMap((result, j) => resultRows(several ? `column ${j + 1}` : 'result', result)),
    [
      'time',
      `${duration(solveMs)}${repeat > 1 ? ` (median of ${repeat})` : ''}, after ${duration(worst.setupMs)} of set-up`,
    ],
    ['advice', worst.advice],
    saved ?? [
      'x',
      `${preview({ dtype: A.dtype, rows: A.cols, cols: results.length, values: results[0].x })} (save it with --out x.csv)`,
    ],
    ['wrote', plot],
  ]);
}

/** `sparsolve solve`, in one process or on every rank. */
export async function run(argument: string, options: Options): Promise<void> {
  const job = options.mpi ? await (await import('../ranks.js')).joinJob() : ONE_PROCESS;
  const choice = choiceOf(options);
  const inputs = [argument, options.rhs, ...constraintFiles(options), ...preconditionerFiles(options)];
  await job.once(() => checkOutputs(inputs, options, [options.plot, '.svg']));
  const A = await job.load(argument, options);
  const { backend, threads, rtol, atol, maxIterations, damp, repeat } = options;
  const { fixedValues, ...constraints } = await loadConstraints(options, A);
  const preconditioner = await withFiles(choice.preconditioner, A, options);
  const settings = { ...choice, preconditioner, ...constraints, backend, threads, rtol, atol, maxIterations, damp };
  A.generate?.(settings);
  const results = await solveColumns(A, settings, fixedValues, repeat);
  const worst = results.find((one) => !one.solved) ?? results.reduce((a, c) => (c.residual > a.residual ? c : a));
  const saved = await saveSolution(options, job, A, results);
  await job.once(() => present(argument, A, { results, worst, ranks: job.ranks, saved }, options));
  if (!worst.solved) process.exitCode = NOT_SOLVED;
}
