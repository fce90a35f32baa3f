/** One solve, as the worker runs it. */
import {
  createSolver,
  type MethodName,
  type PreconditionerName,
  type Progress,
  type SolveResult,
  type Values,
} from 'sparsolve';
import type { Vectors } from 'sparsolve/io';
import { plannedChoice } from '#built/api/planned.js';
import { METHODS } from '#built/solvers/table.js';
import type { Job } from '../common/serve.js';
import type { RhsKind, System } from '../matrix/store.js';
import { adviceOf, reasonOf, refusalOf } from './wording.js';

export interface Pair {
  readonly method: MethodName | 'auto';
  readonly preconditioner: PreconditionerName | 'auto';
}

export interface Backend {
  readonly backend: 'cpu' | 'webgpu';
  readonly threads?: number;
}

/** What to solve with. */
export interface Settings extends Pair, Backend {
  readonly rtol: number;
}

/** A solve of the worker's matrix. */
export interface Task {
  readonly rhs: RhsKind;
  readonly settings: Settings;
}

/** A point of a curve of residuals. */
export type Sample = Pick<Progress, 'iteration' | 'residual'>;

/** How far a solve has come. */
export type Step = Progress & Pair;

/** Of several columns, all but `x`, `solved` and the times describe the one that came out worst. */
export interface Ending
  extends Pair,
    Pick<SolveResult, 'status' | 'solved' | 'iterations' | 'residual' | 'setupMs' | 'solveMs'> {
  readonly x: Vectors;
  /** The history, thinned to what a plot can show. */
  readonly curve: Sample[];
  /** Empty if nothing was left for the library to choose. */
  readonly reason: string;
  readonly advice: string;
  /** ‖x − known‖∞ / ‖known‖∞, if b was made from a known vector. */
  readonly error?: number;
}

/** Why the solver cannot work on this matrix. */
export interface Refusal {
  readonly refusal: string;
}

const MOST_SAMPLES = 1500;

function thinned({ history: given, method }: SolveResult): Sample[] {
  // The history of a direct method starts after its factors have been applied, and would leave little or no curve.
  const history = METHODS[method].iteration && given.length > 1 ? given : [1, ...given];
  const length = Math.min(history.length, MOST_SAMPLES);
  return Array.from({ length }, (_, k): Sample => {
    const iteration = Math.round((k * (history.length - 1)) / (length - 1));
    return { iteration, residual: history[iteration] };
  });
}

function distance(x: Values, known: Values): number {
  let [gap, size] = [0, 0];
  for (let k = 0; k < x.length; k++) {
    gap = Math.max(gap, Math.abs(x[k] - known[k]));
    size = Math.max(size, Math.abs(known[k]));
  }
  return gap / size;
}

async function solveColumns({ A, b }: System, settings: Settings, job: Job<Step>): Promise<SolveResult[]> {
  const onProgress = (progress: Progress): void => job.report(progress as Step);
  const solver = await createSolver(A, { ...settings, expectedSolves: b.cols, signal: job.signal, onProgress });
  const length = b.values.length / b.cols;
  const results: SolveResult[] = [];
  // Vite's dev server passes `using` on as it is, and not every browser has it.
  try {
    for (let j = 0; j < b.cols; j++) results.push(await solver.solve(b.values.subarray(j * length, (j + 1) * length)));
  } finally {
    solver.dispose();
  }
  return results;
}

function endingOf(results: readonly SolveResult[], { A, known }: System, settings: Settings): Ending {
  const worst = results.find(({ solved }) => !solved) ?? results.reduce((a, b) => (b.residual > a.residual ? b : a));
  const { method, preconditioner, status, solved, iterations, residual } = worst as SolveResult & Pair;
  const values = new Float64Array(worst.x.length * results.length);
  for (const [j, { x }] of results.entries()) values.set(x, j * x.length);
  const column = results.length > 1 ? `The figures are those of column ${results.indexOf(worst) + 1}, the worst. ` : '';
  return {
    ...{ method, preconditioner, status, solved, iterations, residual },
    setupMs: results[results.length - 1].setupMs,
    solveMs: results.reduce((sum, { solveMs }) => sum + solveMs, 0),
    x: { dtype: A.dtype, rows: A.cols, cols: results.length, values },
    curve: thinned(worst),
    reason: reasonOf(worst, settings),
    advice: (column + adviceOf(worst, settings)).trim(),
    error: known && distance(values, known),
  };
}

/** Reports the set-up, and the residual after each batch of iterations. */
export async function solveSystem(system: System, settings: Settings, job: Job<Step>): Promise<Ending | Refusal> {
  try {
    return endingOf(await solveColumns(system, settings, job), system, settings);
  } catch (error) {
    const refusal = refusalOf(error, settings);
    if (refusal) return { refusal };
    throw error;
  }
}

/** What the library would start with. */
export async function plannedPair({ A, b }: System, settings: Settings): Promise<Pair> {
  const { method, preconditioner } = await plannedChoice(A, { ...settings, expectedSolves: b.cols });
  return { method, preconditioner } as Pair;
}
