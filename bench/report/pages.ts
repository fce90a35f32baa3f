/** What the docs show of the committed results. */
import { readFileSync, writeFileSync } from 'node:fs';
import { chart, type Strip } from './chart.js';
import type { Measurement } from './results.js';
import { sections } from './tables.js';
import { targetTable } from './targets.js';
import { markdownTable } from './text.js';
import { against } from './verdicts.js';
import { speedOf, type WebGpuResults, type Work, webgpuCases, webgpuVerdicts } from './webgpu.js';

const ROOT = new URL('../../../', import.meta.url);

/** The page is written from this heading on. */
const FIRST_HEADING = '## Targets';

const read = (path: string): string => readFileSync(new URL(path, ROOT), 'utf8');

function chartOf(measurements: readonly Measurement[], webgpu: WebGpuResults): string {
  const on =
    (backend: string) =>
    (work: string, suites: string[], peer: string, contenders: string[]): Strip => {
      const cases = measurements.filter((m) => m.backend === backend && suites.includes(m.suite));
      return { work, peer, speeds: cases.flatMap((m) => against(contenders)[1](m) ?? []) };
    };
  const [cuda, cpu] = [on('cuda'), on('cpu')];
  const viaWebGpu = (work: string, kinds: Work[], peer: string): Strip => {
    return {
      work,
      peer,
      speeds: kinds.flatMap((kind) => (webgpu[kind] ?? []).map((outcome) => speedOf(kind, outcome))),
    };
  };
  const loop = 'cuSPARSE loop';
  return chart({
    'CUDA on an H100': [
      cuda('Multigrid with set-up, 4 to 17M rows', ['amg'], 'cuSPARSE, Jacobi', ['library']),
      cuda('CG, up to 0.3M rows', ['cg-small', 'cg-varied'], loop, ['library']),
      cuda('CG, up to 0.3M rows', ['cg-small', 'cg-varied'], 'the same as a graph', ['graphed']),
      cuda('CG, 0.5 to 2M rows', ['cg-middle'], loop, ['library']),
      cuda('CG, 4 to 17M rows', ['cg-large'], loop, ['library']),
      cuda('BiCGSTAB and GMRES', ['krylov'], 'CuPy', ['CuPy']),
      cuda('CSR product', ['spmv'], "cuSPARSE's best", ['ALG1', 'ALG2', 'SELL']),
      cuda('Masked BSR product', ['bsr'], 'cuSPARSE', ['bsrxmv']),
      cuda('Dense product', ['gemv'], 'cuBLAS', ['cuBLAS']),
      cuda('Relaxation', ['relax'], 'a thread a cell', ['thread-a-cell']),
    ],
    'WebGPU on an H200': [
      viaWebGpu('CG', ['cg-small', 'cg-large'], loop),
      viaWebGpu('Products', ['csr', 'bsr', 'dense'], 'our CUDA back end'),
      viaWebGpu('Relaxation', ['relax'], 'a thread a cell'),
    ],
    'One CPU core': [
      cpu('No options, FEM and real matrices', ['auto-systems'], 'SuiteSparse', ['SuiteSparse']),
      cpu('Direct solvers, the same', ['direct'], 'SuiteSparse', ['SuiteSparse']),
      cpu('Multigrid with set-up, 1M rows', ['amg'], 'BoomerAMG or GAMG', ['BoomerAMG', 'GAMG']),
      cpu('CG', ['cg-small', 'cg-varied'], 'Eigen', ['Eigen']),
      cpu('BiCGSTAB and GMRES', ['krylov'], 'SciPy', ['SciPy']),
      cpu('CSR product', ['spmv'], 'Eigen', ['Eigen']),
      cpu('BSR product', ['bsr'], 'SciPy', ['SciPy']),
      cpu('Dense product', ['gemv'], 'Eigen', ['Eigen']),
      cpu('Relaxation', ['relax'], 'a C loop', ['C loop']),
    ],
  });
}

/** The text that each file should have, by its path in the repository. */
export function pages(): Record<string, string> {
  const measurements = ['cuda', 'cpu'].flatMap((name): Measurement[] => JSON.parse(read(`bench/results/${name}.json`)));
  const webgpu: { hardware: { webgpu: string }; results: WebGpuResults } = JSON.parse(
    read('bench/results/webgpu.json'),
  );
  const paragraphs = [
    FIRST_HEADING,
    markdownTable([...targetTable(measurements), ...webgpuVerdicts(webgpu.results)]),
    ...sections(measurements),
    '## WebGPU beside CUDA, in f32',
    `\`npm run bench -- webgpu\`, through Dawn and Vulkan, on ${webgpu.hardware.webgpu}.`,
    markdownTable(webgpuCases(webgpu.results)),
  ];
  const [prose] = read('docs/benchmarks.md').split(`\n${FIRST_HEADING}\n`);
  return {
    'docs/benchmarks.md': `${prose}\n${paragraphs.join('\n\n')}\n`,
    'docs/speed.svg': chartOf(measurements, webgpu.results),
  };
}

export function writePages(): void {
  for (const [path, text] of Object.entries(pages())) writeFileSync(new URL(path, ROOT), text);
}
