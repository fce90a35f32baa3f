/** Runs comparisons on each device, and keeps their results. */
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { copyBandwidth } from '#built/cli/bench/bandwidth.js';
import { messageOf, Skip, WARM_MS } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import { type Device, type DType, openDevice } from '#built/index.js';
import { loadLibrary } from './peers/native.js';
import { hostAndDate, type Measurement, merge } from './report/results.js';
import { Log, markdown } from './report/tables.js';
import { targetTable } from './report/targets.js';
import { aligned } from './report/text.js';
import type { Comparison, RunContext } from './suite.js';
import { COMPARISONS } from './suites.js';

interface Options {
  readonly backend?: Device['backend'];
  readonly dtype?: DType;
  readonly case?: string[];
  readonly scale: number;
  readonly repeat?: number;
  readonly out: string;
  readonly from?: string[];
}

/** A GPU's times vary little, and a CPU's much. A CPU's sample also starts with cold caches and sleeping threads. */
const TIMING = { gpu: { budgetMs: 2000 }, cpu: { budgetMs: 12_000, sampleMs: 100 } };

/** Rewrites the JSON and the Markdown, each whole or not at all. */
function save(path: string, measurements: readonly Measurement[]): void {
  const results = merge(measurements);
  const files = {
    [path]: `${JSON.stringify(results, null, 1)}\n`,
    [`${path.replace(/\.json$/, '')}.md`]: markdown(results),
  };
  mkdirSync(dirname(path), { recursive: true });
  for (const [file, text] of Object.entries(files)) {
    writeFileSync(`${file}.part`, text);
    renameSync(`${file}.part`, file);
  }
}

/** Runs the chosen cases of a suite on one device. A case that throws is reported, and the run goes on. */
async function* measure(device: Device, suite: string, options: Options): AsyncGenerator<Measurement> {
  const { backend, description: hardware } = device;
  const { libraries, benchmarks, hasRates } = COMPARISONS.get(suite) as Comparison;
  if (!libraries[backend]) return;
  using twoThreads = backend === 'cpu' ? await openDevice('cpu', { threads: 2 }) : undefined;
  const kept: Disposable[] = [];
  using _shared = {
    [Symbol.dispose](): void {
      for (const resource of kept) resource[Symbol.dispose]();
    },
  };
  const keep: RunContext['keep'] = (resource) => {
    kept.push(resource);
    return resource;
  };
  const all = await benchmarks({ device, twoThreads, dtype: options.dtype, scale: options.scale, keep });
  const chosen = all.filter(({ name }) => options.case?.some((start) => name.startsWith(start)) ?? true);
  if (chosen.length === 0) return;
  // Nothing is timed while a compiler runs. A library's failure is reported by each peer that needs it.
  await Promise.allSettled(libraries[backend].map((name) => loadLibrary(name, hardware)));
  const copyGbPerSecond = hasRates && (await copyBandwidth(device));
  console.log(`${backend}: ${hardware}${copyGbPerSecond ? `; a copy moves ${figure(copyGbPerSecond)} GB/s` : ''}`);
  const timing = { repeat: options.repeat, warmMs: WARM_MS, ...TIMING[backend === 'cpu' ? 'cpu' : 'gpu'] };
  const [start, scale] = [performance.now(), options.scale === 1 ? undefined : options.scale];
  for (const { name, dtype, run } of chosen) {
    try {
      yield { suite, backend, hardware, ...hostAndDate(), scale, copyGbPerSecond, ...(await run(timing)) };
    } catch (error) {
      console.log(`${name} ${dtype} ${error instanceof Skip ? 'skipped' : 'FAILED'}: ${messageOf(error)}`);
      if (!(error instanceof Skip)) process.exitCode = 1;
    }
  }
  console.log(`${suite} took ${figure((performance.now() - start) / 1000)} s`);
}

/** The back end that was named, or the best one and then the CPU. Each is closed before the next is opened. */
async function* devices(backend: Options['backend']): AsyncGenerator<Device> {
  const open = (name: Options['backend']): Promise<Device> => openDevice(name, { threads: 1 });
  {
    using first = await open(backend);
    yield first;
    if (backend || first.backend === 'cpu') return;
  }
  using cpu = await open('cpu');
  yield cpu;
}

/** With no suite named and no earlier results, it runs them all. */
export async function runComparisons(given: string[], options: Options): Promise<void> {
  const measurements = (options.from ?? []).flatMap((path) => JSON.parse(readFileSync(path, 'utf8')) as Measurement[]);
  const suites = given.length > 0 || options.from ? given : [...COMPARISONS.keys()];
  const log = new Log();
  for await (const device of suites.length > 0 ? devices(options.backend) : []) {
    for (const suite of suites) {
      for await (const measurement of measure(device, suite, options)) {
        measurements.push(measurement);
        log.add(measurement);
        save(options.out, measurements);
        if (measurement.entries.some(({ status }) => status === 'failed')) process.exitCode = 1;
      }
    }
  }
  if (measurements.length === 0) throw new Error('nothing was measured; check the suites, --backend and --case');
  save(options.out, measurements);
  const targets = targetTable(merge(measurements));
  if (targets.length > 1) console.log(`\n${aligned(targets)}`);
  console.log(`\nResults: ${options.out}, and Markdown beside it`);
}
