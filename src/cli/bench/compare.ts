/** Times the contenders of one case: warm, in turns, and with every answer checked before its time counts. */
import type { DType } from '../../matrix/dtype.js';
import { median } from '../report.js';

/** What is shown beside a time. */
export interface Facts {
  readonly layout?: string;
  readonly path?: string;
  readonly iterations?: number;
  readonly updatedResidual?: number;
  readonly trueResidual?: number;
  /** Device memory held, as a share of twice the CSR arrays plus 8 vectors. */
  readonly memoryShare?: number;
  /** Blocks taken from the device's pool by the solves after the first. */
  readonly allocations?: number;
}

/** A contender that has been set up for a problem. */
export interface Runner<Answer> extends Disposable {
  /** Reaches all the code that `run` will, cheaply. By default, one run. */
  warm?(): Promise<void>;
  /** Enqueues the work that many times, and waits once. */
  run(times: number): Promise<void>;
  /** The result of doing the work once on the problem's inputs. It is asked for after the runs. */
  answer(): Promise<Answer>;
  facts?(): Facts;
}

/** One way to do a problem's work. */
export interface Contender<Problem, Answer> {
  readonly name: string;
  prepare(problem: Problem): Promise<Runner<Answer>>;
}

/** Thrown by a contender that cannot take part, through no fault of its own. */
export class Skip extends Error {}

/** What one run does, by the conventions of docs/internals/benchmarks.md. */
export interface Work {
  readonly flops: number;
  readonly bytes: number;
}

/** A case's inputs, and the check of an answer. */
export interface Workload<Problem, Answer> {
  readonly problem: Problem;
  readonly size: { readonly rows: number; readonly cols: number; readonly nnz?: number };
  /** A solve has none, and so no rates. */
  readonly work?: Work;
  /** Throws if the answer is wrong. */
  check(answer: Answer): Facts;
}

/** A row of a benchmark, whose inputs are made only when it is run. */
export interface Case<Problem, Answer> {
  readonly name: string;
  readonly dtype: DType;
  /** Generates the inputs. */
  build(): Promise<Workload<Problem, Answer>>;
}

/** A contender whose answer was right. */
export interface Timed extends Facts {
  readonly contender: string;
  readonly status: 'timed';
  /** The median time of one run. */
  readonly ms: number;
  readonly samples: number;
  readonly setupMs: number;
  readonly gflops?: number;
  readonly gbPerSecond?: number;
}

/** A contender without a time, and why. */
export interface Untimed {
  readonly contender: string;
  readonly status: 'skipped' | 'failed';
  readonly reason: string;
}

/** How one contender has done. */
export type Entry = Timed | Untimed;

/** How all contenders of a case have done. */
export interface Outcome {
  readonly case: string;
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly nnz?: number;
  /** In the order of the contenders. */
  readonly entries: readonly Entry[];
}

/** How long to measure. */
export interface Timing {
  /** Samples of each contender. By default 5, or fewer once a case has been timed for `budgetMs`. */
  readonly repeat?: number;
  readonly budgetMs?: number;
  /** How long a sample lasts at least. */
  readonly sampleMs?: number;
  /** Each contender is warmed up for this long. By default, for one call. */
  readonly warmMs?: number;
}

const DEFAULT_SAMPLES = 5;
const DEFAULT_BUDGET_MS = 10_000;

/** A sample is a run of calls that lasts at least about this long, so that the one wait at its end does not count. */
const SAMPLE_MS = 15;
const MOST_CALLS = 1000;

/** Long enough for the host's code to be optimised, which a short solve notices. */
export const WARM_MS = 30;

/** A first call that is shorter than this only sizes the samples. A longer one is too dear to throw away. */
const LONG_MS = 100;

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Takes one contender's samples of a case. After its first error it takes no more. */
class Sampler<Problem, Answer> {
  readonly #samples: number[] = [];
  #runner: Runner<Answer> | undefined;
  #dropped: Untimed | undefined;
  #setupMs = 0;
  #calls = 1;

  constructor(
    private readonly contender: Contender<Problem, Answer>,
    private readonly workload: Workload<Problem, Answer>,
  ) {}

  async prepare(warmMs: number): Promise<void> {
    await this.#attempt(async () => {
      const start = performance.now();
      const runner = await this.contender.prepare(this.workload.problem);
      this.#setupMs = performance.now() - start;
      this.#runner = runner;
      const warm = runner.warm ?? ((): Promise<void> => runner.run(1));
      const until = performance.now() + warmMs;
      do await warm();
      while (performance.now() < until);
    });
  }

  async sample(sampleMs: number): Promise<void> {
    await this.#attempt(async () => {
      const ms = await this.#time(sampleMs);
      this.#samples.push(this.#samples.length === 0 && ms < LONG_MS ? await this.#time(sampleMs) : ms);
    });
  }

  async entry(): Promise<Entry> {
    return this.#attempt<Timed>(async () => {
      const { work, check } = this.workload;
      const facts = { ...check(await this.#ready.answer()), ...this.#ready.facts?.() };
      const ms = median(this.#samples);
      const rates = work && { gflops: work.flops / ms / 1e6, gbPerSecond: work.bytes / ms / 1e6 };
      const times = { ms, samples: this.#samples.length, setupMs: this.#setupMs };
      return { contender: this.contender.name, status: 'timed', ...times, ...rates, ...facts };
    });
  }

  dispose(): void {
    this.#runner?.[Symbol.dispose]();
  }

  /** The time of one call in a run of them. It also sizes the next run. */
  async #time(sampleMs: number): Promise<number> {
    const start = performance.now();
    await this.#ready.run(this.#calls);
    const ms = (performance.now() - start) / this.#calls;
    this.#calls = Math.min(MOST_CALLS, Math.ceil(sampleMs / ms));
    return ms;
  }

  get #ready(): Runner<Answer> {
    return this.#runner as Runner<Answer>;
  }

  async #attempt<T>(step: () => Promise<T>): Promise<T | Untimed> {
    try {
      return this.#dropped ?? (await step());
    } catch (error) {
      const status = error instanceof Skip ? 'skipped' : 'failed';
      this.#dropped = { contender: this.contender.name, status, reason: messageOf(error) };
      return this.#dropped;
    }
  }
}

/** Sets all contenders up, samples them in turns, and checks their answers. */
export async function compare<Problem, Answer>(
  { name, dtype, build }: Case<Problem, Answer>,
  contenders: readonly Contender<Problem, Answer>[],
  { repeat, budgetMs = DEFAULT_BUDGET_MS, sampleMs = SAMPLE_MS, warmMs = 0 }: Timing = {},
): Promise<Outcome> {
  const workload = await build();
  const samplers = contenders.map((contender) => new Sampler(contender, workload));
  try {
    for (const sampler of samplers) await sampler.prepare(warmMs);
    const deadline = repeat === undefined ? performance.now() + budgetMs : Infinity;
    for (let round = 0; round < (repeat ?? DEFAULT_SAMPLES); round++) {
      for (const sampler of samplers) await sampler.sample(sampleMs);
      if (performance.now() > deadline) break;
    }
    const entries: Entry[] = [];
    for (const sampler of samplers) entries.push(await sampler.entry());
    return { case: name, dtype, ...workload.size, entries };
  } finally {
    for (const sampler of samplers) sampler.dispose();
  }
}

/** Sets a runner up from resources that it hands to `keep`. They are disposed with it, or at once if it fails. */
export async function runnerOf<Answer>(
  setUp: (keep: <R extends Disposable>(resource: R) => R) => Promise<Omit<Runner<Answer>, typeof Symbol.dispose>>,
): Promise<Runner<Answer>> {
  const kept: Disposable[] = [];
  const dispose = (): void => {
    for (const resource of kept.splice(0)) resource[Symbol.dispose]();
  };
  try {
    const runner = await setUp((resource) => {
      kept.unshift(resource);
      return resource;
    });
    return { ...runner, [Symbol.dispose]: dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}
