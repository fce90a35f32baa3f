/** Jobs so small that the fixed cost of a call, or of a process, is most of their time. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Case, type Contender, compare, runnerOf } from '#built/cli/bench/compare.js';
import { randomValues } from '#built/gallery/random.js';
import { gallery, solve, type Values } from '#built/index.js';
import { type Benchmark, benchmarkOf, type Comparison, onGpu } from '../suite.js';
import { errorOf, type KnownSystem, sizeOf, withKnownSolution, wrongResult } from '../systems/system.js';
import { multiplyBenchmark, plainProduct } from './algebra.js';

const FIRST_SYSTEM = 'mesh2d:20';
const GPU_SYSTEMS = ['laplacian2d:512', 'mesh2d:400'];
const GRID = 'diffusion2d:71';
const PROGRAM = fileURLToPath(new URL('../children/first-solve.js', import.meta.url));

export const FIRST_RUNS = {
  process: `process ${FIRST_SYSTEM}`,
  bareProcess: `process ${FIRST_SYSTEM}, no NODE_ variables`,
  multiply: `multiply ${GRID}`,
  solve: 'solve 4 x 4',
};

/** The times of processes scatter widely. */
const PROCESS_SAMPLES = 15;

/** A contender that is only a measure of time has no answer. */
type Answer = Values | undefined;

function solvedCase(name: string, load: () => Promise<KnownSystem>, bound: number): Case<KnownSystem, Answer> {
  return {
    name,
    dtype: 'f64',
    async build() {
      const problem = await load();
      const check = (x: Answer): object => {
        const error = x ? errorOf(x, problem.x) : 0;
        if (error <= bound) return {};
        throw new Error(wrongResult(error, bound));
      };
      return { problem, size: sizeOf(problem.A), check };
    },
  };
}

function repeating(
  name: string,
  work: (system: KnownSystem) => unknown,
  answer: (system: KnownSystem) => Promise<Answer> = async () => undefined,
): Contender<KnownSystem, Answer> {
  const prepare: Contender<KnownSystem, Answer>['prepare'] = (system) =>
    runnerOf(async () => ({
      async run(times) {
        for (let k = 0; k < times; k++) await work(system);
      },
      answer: () => answer(system),
    }));
  return { name, prepare };
}

function nodeWith(env: NodeJS.ProcessEnv, ...given: string[]): string {
  return execFileSync(process.execPath, given, { env, encoding: 'utf8', maxBuffer: Infinity });
}

async function firstSystem(name: string): Promise<KnownSystem> {
  const A = gallery(name);
  const b = new Float64Array(A.rows).fill(1);
  return { A, b, x: (await solve(A, b, { method: 'direct' })).x };
}

/** `run` starts the program, with further arguments. */
function program(name: string, run: (...more: string[]) => string): Contender<KnownSystem, Answer> {
  return repeating(
    name,
    () => run(),
    async () => Float64Array.from(JSON.parse(run('print'))),
  );
}

function firstOnCuda(system: string): Benchmark {
  const cached = (env: NodeJS.ProcessEnv, ...more: string[]): string => nodeWith(env, PROGRAM, system, 'cuda', ...more);
  const afresh = (...more: string[]): string => {
    const cache = mkdtempSync(join(tmpdir(), 'sparsolve-cache-'));
    try {
      return cached({ ...process.env, CUDA_CACHE_PATH: cache }, ...more);
    } finally {
      rmSync(cache, { recursive: true });
    }
  };
  const contenders = [
    program('sparsolve', afresh),
    program('sparsolve-cached', (...more) => cached(process.env, ...more)),
  ];
  const name = `process ${system}`;
  const timed = solvedCase(name, () => firstSystem(system), 1e-6);
  return { name, dtype: 'f64', run: ({ repeat = 3 }) => compare(timed, contenders, { repeat, sampleMs: 1 }) };
}

function wholeProcess(name: string, env: NodeJS.ProcessEnv): Benchmark {
  const load = (): Promise<KnownSystem> => firstSystem(FIRST_SYSTEM);
  const contenders = [
    program('sparsolve', (...more) => nodeWith(env, PROGRAM, FIRST_SYSTEM, 'cpu', ...more)),
    repeating('node -e 0', () => nodeWith(env, '-e', '0')),
  ];
  return {
    name,
    dtype: 'f64',
    run: ({ repeat = PROCESS_SAMPLES }) => compare(solvedCase(name, load, 1e-6), contenders, { repeat, sampleMs: 1 }),
  };
}

/** Its peer is the loop that `multiply` stands beside. */
function fourByFour(): Benchmark {
  const grid = gallery(GRID);
  const probe = randomValues('f64', grid.cols, 1);
  return benchmarkOf(
    solvedCase(FIRST_RUNS.solve, async () => withKnownSolution(gallery('diffusion2d:2')), 1e-12),
    [
      repeating(
        'sparsolve',
        ({ A, b }) => solve(A, b),
        async ({ A, b }) => (await solve(A, b)).x,
      ),
      repeating('JS loop', () => plainProduct(grid, probe)),
    ],
  );
}

export const firstRuns: Comparison = {
  title: 'First runs and small jobs',
  libraries: { cpu: [], cuda: [] },
  benchmarks: (context) =>
    onGpu(context)
      ? GPU_SYSTEMS.map(firstOnCuda)
      : [
          wholeProcess(FIRST_RUNS.process, process.env),
          // Some of them, such as NODE_EXTRA_CA_CERTS, add as much to the start of every process as Node itself takes.
          wholeProcess(
            FIRST_RUNS.bareProcess,
            Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('NODE_'))),
          ),
          multiplyBenchmark(GRID),
          fourByFour(),
        ],
  cells: ({ rows }) => ({ Rows: String(rows) }),
};
