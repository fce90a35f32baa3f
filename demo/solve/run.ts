/** A solve as the page follows it: a row of the table, and a curve of the plot. */
import { counted } from '../common/numbers.js';
import type { Remote } from '../common/remote.js';
import { messageOf } from '../common/serve.js';
import type { MatrixService } from '../worker.js';
import type { Ending, Sample, Settings } from './job.js';

/** The methods' names for people, in the order of the menu. */
export const METHODS: Readonly<Record<Settings['method'], string>> = {
  auto: 'Automatic',
  cg: 'CG',
  minres: 'MINRES',
  bicgstab: 'BiCGSTAB',
  gmres: 'GMRES',
  lsqr: 'LSQR',
  direct: 'Direct',
  cholesky: 'Cholesky',
  ldl: 'LDLᵀ',
  lu: 'LU',
};

/** The methods that take no preconditioner. */
export const STANDALONE: readonly Settings['method'][] = ['lsqr', 'direct', 'cholesky', 'ldl', 'lu'];

/** The preconditioners' names, in the order of their menu. */
export const PRECONDITIONERS: Readonly<Record<Settings['preconditioner'], string>> = {
  auto: 'Automatic',
  none: 'None',
  jacobi: 'Jacobi',
  'block-jacobi': 'Block Jacobi',
  chebyshev: 'Chebyshev',
  ic0: 'Incomplete Cholesky',
  ilu0: 'Incomplete LU',
  lu: 'Sparse LU',
  amg: 'Multigrid',
};

/** "WebGPU", or the CPU with its number of threads. */
export function backendName({ backend, threads = 1 }: Pick<Settings, 'backend' | 'threads'>): string {
  return backend === 'webgpu' ? 'WebGPU' : `CPU, ${counted(threads, 'thread')}`;
}

const START: Sample = { iteration: 0, residual: 1 };

/** One solve, from waiting for its turn to its end. */
export class Run {
  readonly settings: Settings;
  /** Which of the theme's colours is this run's. */
  readonly color: number;
  state: Ending['status'] | 'rounding' | 'waiting' | 'running' | 'stopped' | 'out-of-time' | 'failed' = 'waiting';
  curve: Sample[] = [];
  ending: Ending | undefined;
  /** Why it failed, what to try, or what was tried first. */
  note = '';

  constructor(settings: Settings, color: number) {
    this.settings = settings;
    this.color = color;
  }

  /** What ran, or until that is known, what was asked for. */
  get title(): string {
    const { method, preconditioner } = this.ending ?? this.settings;
    return titleOf(method, preconditioner as Settings['preconditioner']);
  }

  /** Solves, and calls `onChange` whenever there is more to show. It never rejects. */
  async execute(
    worker: Remote<MatrixService>,
    stop: AbortSignal,
    onChange: () => void,
    seconds?: number,
  ): Promise<void> {
    const signal = seconds ? AbortSignal.any([stop, AbortSignal.timeout(1000 * seconds)]) : stop;
    const onUpdate = (sample: Sample): void => {
      // Each attempt of an automatic choice counts from the start.
      if (sample.iteration <= this.curve[this.curve.length - 1].iteration) this.curve = [START];
      this.curve.push(sample);
      onChange();
    };
    try {
      stop.throwIfAborted();
      this.state = 'running';
      this.curve = [START];
      onChange();
      this.#end(await worker.call('solve', this.settings, { signal, onUpdate }));
    } catch (error) {
      this.state = stop.aborted ? 'stopped' : signal.aborted ? 'out-of-time' : 'failed';
      if (this.state === 'failed') this.note = messageOf(error);
      if (this.state === 'out-of-time') this.note = `A comparison gives each ${seconds} s. Solve has no such limit.`;
    }
    onChange();
  }

  #end(ending: Ending): void {
    const earlier = ending.attempts.slice(0, -1).map(({ method, preconditioner, status }) => {
      return `${titleOf(method, preconditioner as Settings['preconditioner'])} (${status})`;
    });
    this.ending = ending;
    this.state = ending.solved && ending.status === 'stagnated' ? 'rounding' : ending.status;
    this.curve = ending.curve;
    this.note = ending.advice ?? (earlier.length > 0 ? `The times include trying ${earlier.join(', ')} first.` : '');
  }
}

function titleOf(method: Settings['method'], preconditioner: Settings['preconditioner']): string {
  if (preconditioner === 'none' && STANDALONE.includes(method)) return METHODS[method];
  if (preconditioner === 'none') return method === 'auto' ? 'No preconditioner' : `${METHODS[method]} alone`;
  if (preconditioner === 'auto') return METHODS[method];
  return method === 'auto'
    ? PRECONDITIONERS[preconditioner]
    : `${METHODS[method]} + ${PRECONDITIONERS[preconditioner]}`;
}
