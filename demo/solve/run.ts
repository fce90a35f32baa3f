/** A solve as the page follows it: a row of the table, and a curve of the plot. */
import type { Tone } from '../common/dom.js';
import type { Remote } from '../common/remote.js';
import { messageOf } from '../common/serve.js';
import type { MatrixService } from '../worker.js';
import type { Ending, Pair, Sample, Settings, Step, Task } from './job.js';
import { backendName, titleOf } from './names.js';

type State = Ending['status'] | 'rounding' | 'no-solution' | 'setup' | 'running' | 'stopped' | 'out-of-time' | 'failed';

/** Only an x that is solved gets the tone `good`. */
const VERDICTS: Readonly<Record<State, [words: string, tone: Tone]>> = {
  setup: ['Setting up', 'busy'],
  running: ['Solving', 'busy'],
  converged: ['Converged', 'good'],
  rounding: ['Solved to rounding', 'good'],
  'least-squares': ['Best fit', 'good'],
  'no-solution': ['No solution', 'bad'],
  stopped: ['Stopped', 'quiet'],
  'out-of-time': ['Out of time', 'warn'],
  'max-iterations': ['Out of iterations', 'warn'],
  stagnated: ['Stagnated', 'warn'],
  indefinite: ['Indefinite', 'bad'],
  breakdown: ['Broke down', 'bad'],
  diverged: ['Diverged', 'bad'],
  failed: ['Could not run', 'bad'],
};

const START: Sample = { iteration: 0, residual: 1 };

function stateOf({ status, solved }: Ending): State {
  if (status === 'least-squares') return solved ? status : 'no-solution';
  return solved && status !== 'converged' ? 'rounding' : status;
}

/** One solve, from its set-up to its end. */
export class Run {
  readonly settings: Settings;
  /** Which of the theme's colours is this run's. */
  readonly color: number;
  state: State = 'setup';
  curve: Sample[] = [START];
  ending: Ending | undefined;
  /** Why the solver does not suit the matrix, if it has refused. */
  refusal: string | undefined;
  /** Why the library chose this solver. */
  reason = '';
  /** Why it failed, what to try, or what was tried first. */
  note = '';
  #pair: Pair;

  constructor(settings: Settings, color: number) {
    this.settings = settings;
    this.color = color;
    this.#pair = settings;
  }

  /** What runs, or until that is known, what was asked for. */
  get title(): string {
    return titleOf(this.#pair);
  }

  /** What else tells it from other runs. */
  get conditions(): string {
    const { method, preconditioner, rtol } = this.settings;
    const origin = method === 'auto' && preconditioner === 'auto' ? ' · automatic' : '';
    return `${backendName(this.settings)} · to ${rtol.toExponential()}${origin}`;
  }

  get verdict(): [words: string, tone: Tone] {
    return VERDICTS[this.state];
  }

  /** Solves, and calls `onChange` whenever there is more to show. It never rejects. A run in a comparison has a limit of `seconds`. */
  async execute(
    worker: Remote<MatrixService>,
    rhs: Task['rhs'],
    stop: AbortSignal,
    onChange: () => void,
    seconds?: number,
  ): Promise<void> {
    const signal = seconds ? AbortSignal.any([stop, AbortSignal.timeout(1000 * seconds)]) : stop;
    const onUpdate = (step: Step): void => {
      this.#follow(step);
      onChange();
    };
    try {
      const outcome = await worker.call('solve', { rhs, settings: this.settings }, { signal, onUpdate });
      if ('refusal' in outcome) this.#refuse(outcome.refusal);
      else this.#end(outcome, seconds !== undefined);
    } catch (error) {
      this.state = stop.aborted ? 'stopped' : signal.aborted ? 'out-of-time' : 'failed';
      if (this.state === 'failed') this.note = messageOf(error);
      if (this.state === 'out-of-time') this.note = `A comparison gives each ${seconds} s. Solve has no such limit.`;
    }
  }

  #follow(step: Step): void {
    if (step.method !== 'auto') this.#pair = step;
    this.state = step.phase === 'setup' ? 'setup' : 'running';
    // Each attempt of an automatic choice, and each column of b, counts from the start.
    if (step.iteration <= this.curve[this.curve.length - 1].iteration) this.curve = [START];
    if (step.iteration > 0) this.curve.push(step);
  }

  #refuse(refusal: string): void {
    this.state = 'failed';
    this.curve = [];
    this.refusal = refusal;
    this.note = `It does not suit this matrix: ${refusal}.`;
  }

  #end(ending: Ending, isCompared: boolean): void {
    this.reason = isCompared ? '' : ending.reason;
    this.ending = ending;
    this.#pair = ending;
    this.state = stateOf(ending);
    this.curve = ending.curve;
    this.note = ending.advice;
  }
}
