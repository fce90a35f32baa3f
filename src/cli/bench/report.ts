/** Runs a list of cases, and prints each as it ends or all of them as JSON. */
import type { Device } from '../../device/device.js';
import { copyBandwidth } from './bandwidth.js';
import { type Case, type Contender, compare, type Entry, type Outcome, WARM_MS } from './compare.js';
import type { BenchOptions } from './options.js';
import { type Column, figure, Table } from './table.js';

/** A benchmark's cases, each with its contenders. */
export interface Plan<Problem, Answer> {
  readonly benchmark: string;
  readonly devices: readonly Device[];
  readonly columns: readonly Column[];
  readonly benchmarks: readonly (readonly [Case<Problem, Answer>, readonly Contender<Problem, Answer>[]])[];
}

type Result = Omit<Outcome, 'entries'> & Entry & { readonly copyShare?: number };

function resultsOf({ entries, ...about }: Outcome, copyRate: number | undefined): Result[] {
  return entries.map((entry) => {
    const rate = entry.status === 'timed' ? entry.gbPerSecond : undefined;
    return { ...about, ...entry, copyShare: copyRate && rate !== undefined ? rate / copyRate : undefined };
  });
}

/** Sets the exit code to 1 if any contender fails or is wrong. */
export async function report<Problem, Answer>(plan: Plan<Problem, Answer>, options: BenchOptions): Promise<void> {
  const { benchmark, devices, benchmarks } = plan;
  const table = new Table(plan.columns, Math.max(4, ...benchmarks.map(([{ name }]) => name.length)));
  const print = options.json ? (): void => {} : console.log;
  const results: Result[] = [];
  let copyRate: number | undefined;
  for (const [testCase, contenders] of benchmarks) {
    const outcome = await compare(testCase, contenders, { ...options, warmMs: WARM_MS });
    // The heading waits for the first case, so that bad input is refused before anything is printed.
    if (results.length === 0) {
      if (benchmark !== 'cg') copyRate = await copyBandwidth(devices[0]);
      for (const { backend, description } of devices) print(`${backend}: ${description}`);
      if (copyRate) print(`A copy moves ${figure(copyRate)} GB/s. Rates are effective: a kernel may move fewer bytes.`);
      print(`\n${table.header()}`);
    }
    for (const result of resultsOf(outcome, copyRate)) {
      results.push(result);
      print(
        result.status === 'timed' ? table.line(result) : table.remark(result, `${result.status}: ${result.reason}`),
      );
    }
  }
  if (options.json) {
    const hardware = devices.map(({ backend, description }) => ({ backend, description }));
    console.log(JSON.stringify({ benchmark, devices: hardware, copyGbPerSecond: copyRate, results }, null, 2));
  }
  if (results.some(({ status }) => status === 'failed')) process.exitCode = 1;
}
