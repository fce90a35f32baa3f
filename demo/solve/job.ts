/** One solve, as the worker runs it. */
import { type Progress, type SolveResult, type SolverOptions, solve } from 'sparsolve';
import type { Job } from '../common/serve.js';
import type { System } from '../matrix/load.js';

/** What to solve with. */
export interface Settings {
  readonly method: NonNullable<SolverOptions['method']>;
  readonly preconditioner: Extract<SolverOptions['preconditioner'], string>;
  readonly backend: 'cpu' | 'webgpu';
  readonly threads?: number;
  readonly rtol: number;
}

/** A point of a curve of residuals. */
export type Sample = Pick<Progress, 'iteration' | 'residual'>;

/** The result, without x and with its history thinned to what a plot can show. */
export type Ending = Omit<SolveResult, 'x' | 'history'> & { readonly curve: Sample[] };

const MOST_SAMPLES = 1500;

function thinned(history: Float64Array): Sample[] {
  const length = Math.min(history.length, MOST_SAMPLES);
  return Array.from({ length }, (_, k): Sample => {
    const iteration = k === 0 ? 0 : Math.round((k * (history.length - 1)) / (length - 1));
    return { iteration, residual: history[iteration] };
  });
}

/** Reports the residual after each batch of iterations. */
export async function solveSystem({ A, b }: System, settings: Settings, job: Job<Sample>): Promise<Ending> {
  const { x: _, history, ...result } = await solve(A, b, { ...settings, signal: job.signal, onProgress: job.report });
  return { ...result, curve: thinned(history) };
}
