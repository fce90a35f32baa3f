/** The WebGPU back end beside the CUDA one and its peers, in f32, and each figure beside its target. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { TUNING } from '#built/backends/webgpu/tuning.js';
import { cgCase, residentCg, STANDARD_SYSTEMS } from '#built/cli/bench/cg.js';
import { type Case, type Contender, compare, type Outcome, WARM_MS } from '#built/cli/bench/compare.js';
import { gallerySources } from '#built/cli/bench/inputs.js';
import { residentProduct } from '#built/cli/bench/product.js';
import { bsrCase, denseShapes, gemvCase, spmvCase } from '#built/cli/bench/product-cases.js';
import { relaxCase, residentRelaxations, STANDARD_SWEEPS } from '#built/cli/bench/relax.js';
import { positiveCount as count } from '#built/cli/values.js';
import { type Device, openDevice } from '#built/index.js';
import { cgPeer, relaxPeer } from '../peers/contenders.js';
import { loadLibrary } from '../peers/native.js';
import { aligned } from '../report/text.js';
import { type WebGpuResults, type Work, webgpuCases, webgpuVerdicts } from '../report/webgpu.js';
import type { Standalone } from '../suite.js';
import { PLAIN } from './kernels.js';

interface Options {
  readonly tiny?: boolean;
  readonly only?: string[];
  readonly repeat?: number;
  readonly out: string;
}

type Benchmarks = readonly (() => Promise<Outcome>)[];

const SIZES = {
  full: { csr: ['diffusion3d:200', 'mesh2d:2048'], dense: 11_648, grid: 4096, small: STANDARD_SYSTEMS, large: 200 },
  tiny: { csr: ['diffusion3d:8', 'mesh2d:24'], dense: 70, grid: 70, small: ['laplacian2d:8'], large: 6 },
};

function benchmarksOf(devices: readonly Device[], { tiny, repeat }: Options): Record<Work, Benchmarks> {
  const sizes = SIZES[tiny ? 'tiny' : 'full'];
  const sources = (names: string[]): ReturnType<typeof gallerySources> => gallerySources(names, ['f32']);
  function benchmarks<P, A>(
    cases: Case<P, A>[],
    ours: (device: Device) => Contender<P, A>,
    ...peers: Contender<P, A>[]
  ): Benchmarks {
    const contenders = [
      ...devices.map((device) => ({ ...ours(device), name: device.backend })),
      ...(tiny ? [] : peers),
    ];
    return cases.map((testCase) => () => compare(testCase, contenders, { repeat, warmMs: WARM_MS, budgetMs: 2000 }));
  }
  const solves = (systems: string[]): Benchmarks =>
    benchmarks(
      sources(systems).map((source) => cgCase(source)),
      (device) => residentCg('', device),
      cgPeer('library', ['cuda-cg.cu', 'library']),
    );
  const blocks = bsrCase(
    tiny ? sources(sizes.csr)[0] : 'f32',
    { blockSize: 4, direction: 'row', maskFraction: 1 },
    PLAIN,
  );
  const grid = relaxCase({ dtype: 'f32', rows: sizes.grid, cols: sizes.grid, sweeps: STANDARD_SWEEPS });
  const sweeps = benchmarks(
    [grid],
    (device) => residentRelaxations(device)[0],
    relaxPeer('thread-a-cell', 'cuda-relax.cu'),
  );
  return {
    csr: benchmarks(
      sources(sizes.csr).map((source) => spmvCase(source, PLAIN)),
      residentProduct,
    ),
    bsr: benchmarks([blocks], residentProduct),
    dense: benchmarks(
      denseShapes(['f32'], [[sizes.dense, sizes.dense]]).map((shape) => gemvCase(shape, PLAIN)),
      residentProduct,
    ),
    relax: sweeps,
    'cg-small': solves(sizes.small),
    'cg-large': solves([`laplacian3d:${sizes.large}`]),
  };
}

async function main(options: Options): Promise<void> {
  using webgpu = await openDevice('webgpu');
  using cuda = await openDevice('cuda');
  const hardware = { webgpu: webgpu.description, cuda: cuda.description };
  console.log(`webgpu: ${hardware.webgpu}\ncuda: ${hardware.cuda}`);
  const rows = (Object.entries(benchmarksOf([webgpu, cuda], options)) as [Work, Benchmarks][]).filter(
    ([name]) => options.only?.includes(name) ?? true,
  );
  if (rows.length === 0) throw new Error('nothing was measured; check --only');
  // Nothing is timed while a compiler runs. A library's failure is reported by each peer that needs it.
  const libraries = options.tiny ? [] : (['cuda-cg.cu', 'cuda-relax.cu'] as const);
  await Promise.allSettled(libraries.map((name) => loadLibrary(name, hardware.cuda)));
  const results: WebGpuResults = {};
  for (const [work, benchmarks] of rows) {
    const outcomes: Outcome[] = [];
    for (const benchmark of benchmarks) outcomes.push(await benchmark());
    results[work] = outcomes;
    for (const entry of outcomes.flatMap(({ entries }) => entries)) {
      if (entry.status !== 'timed') console.log(`${work}: ${entry.contender} ${entry.status}: ${entry.reason}`);
      if (entry.status === 'failed') process.exitCode = 1;
    }
  }
  mkdirSync(dirname(options.out), { recursive: true });
  writeFileSync(options.out, `${JSON.stringify({ hardware, tuning: TUNING, results }, null, 1)}\n`);
  console.log(`\n${aligned(webgpuCases(results))}\n\n${aligned(webgpuVerdicts(results))}\n\nResults: ${options.out}`);
}

function tune(text: string): void {
  const changes: object = JSON.parse(text);
  const unknown = Object.keys(changes).find((name) => !(name in TUNING));
  if (unknown)
    throw new InvalidArgumentError(`There is no ${unknown}. The names are ${Object.keys(TUNING).join(', ')}.`);
  Object.assign(TUNING, changes);
}

export const webgpu: Standalone<Options> = {
  title: 'WebGPU beside CUDA, on one GPU',
  addOptions: (command) =>
    command
      .option('--only <work...>', 'some of csr, bsr, dense, relax, cg-small and cg-large')
      .option('--tune <json>', 'other values for src/backends/webgpu/tuning.ts, such as {"threads":128}', tune)
      .option('--tiny', 'tiny cases without the peers, to show that everything runs')
      .option('--repeat <n>', 'timed samples of each case (default: 5, or fewer of a slow one)', count)
      .option('--out <file>', 'the JSON to write', 'build/bench/webgpu.json'),
  run: main,
};
