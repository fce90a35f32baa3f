/** CG with Jacobi: the cases of `sparsolve bench cg` and larger ones, with peers as further contenders. */
import { join } from 'node:path';
import { cgCase, hostToHostCg, loadKernels, residentCg, STANDARD_SYSTEMS } from '#built/cli/bench/cg.js';
import { compare, Skip } from '#built/cli/bench/compare.js';
import { gallerySources, type Source } from '#built/cli/bench/inputs.js';
import { figure } from '#built/cli/bench/table.js';
import { type DType, toCsr } from '#built/index.js';
import { readMatrix } from '#built/io/index.js';
import { cgPeer } from '../peers/contenders.js';
import { type Measurement, timed } from '../report/results.js';
import { type Benchmark, bothTypes, type Cells, type Comparison, onGpu, type RunContext } from '../suite.js';

export const LARGE_LAPLACIANS = ['laplacian2d:2048', 'laplacian3d:256'];
export const LARGE_VARIABLE = ['diffusion2d:2048', 'diffusion3d:256', 'mesh2d:2048'];

const MIDDLE_SYSTEMS = [
  ...[724, 1024, 1448].map((n) => `laplacian2d:${n}`),
  ...[80, 100, 128].map((n) => `laplacian3d:${n}`),
  ...['diffusion2d:1024', 'diffusion3d:100', 'mesh2d:724', 'mesh2d:1024'],
];

function realMatrix(name: string, dtype: DType): Source {
  return {
    name,
    dtype,
    async load() {
      const folder = process.env.SPARSOLVE_MATRICES;
      if (!folder) throw new Skip(`SPARSOLVE_MATRICES must name a folder that holds ${name}.mtx.gz`);
      return toCsr(await readMatrix(join(folder, `${name}.mtx.gz`), { dtype }));
    },
  };
}

/** A graph saves only launch time, so the graphed loop is left out of large cases. */
function solves({ device, twoThreads }: RunContext, sources: Source[], size: 'small' | 'large'): Benchmark[] {
  const contenders = [residentCg('sparsolve', device)];
  if (twoThreads) {
    const whole = hostToHostCg('sparsolve+copy', { backend: 'cpu', threads: 1 });
    contenders.push(residentCg('sparsolve-2t', twoThreads), whole, cgPeer('Eigen', ['eigen.cpp', 'cg']));
  } else {
    contenders.push(cgPeer('library', ['cuda-cg.cu', 'library']));
    if (size === 'small') contenders.push(cgPeer('graphed', ['cuda-cg.cu', 'graphed']));
    contenders.push(hostToHostCg('sparsolve+copy'), cgPeer('library+copy', ['cuda-cg.cu', 'library'], 'host-to-host'));
  }
  const loaded = new Set<DType>();
  return sources.map((source) => ({
    ...source,
    async run(timing) {
      if (!loaded.has(source.dtype)) await loadKernels(contenders, [source.dtype]);
      loaded.add(source.dtype);
      return compare(cgCase(source), contenders, timing);
    },
  }));
}

/** How far our iteration came. */
export function convergenceCells(measurement: Measurement): Cells {
  const ours = timed(measurement, 'sparsolve');
  return { Iterations: ours?.iterations?.toString(), 'True residual': ours?.trueResidual?.toExponential(1) };
}

/** The same, with where it ran and its set-up. */
export function iterationCells(measurement: Measurement): Cells {
  const ours = timed(measurement, 'sparsolve');
  const path = ours?.path === 'on-chip' ? ours.path : ours?.layout;
  return { Path: path, ...convergenceCells(measurement), 'Set-up': figure(ours?.setupMs) };
}

export const cgSmall: Comparison = {
  title: 'CG on the standard cases',
  libraries: { cuda: ['cuda-cg.cu'], cpu: ['eigen.cpp'] },
  benchmarks(context) {
    const dtypes = onGpu(context) ? bothTypes(context) : [context.dtype ?? 'f64'];
    return solves(context, gallerySources(STANDARD_SYSTEMS, dtypes), 'small');
  },
  cells: iterationCells,
};

export const cgVaried: Comparison = {
  ...cgSmall,
  title: 'CG with variable coefficients, on a mesh and on a real matrix',
  benchmarks(context) {
    const dtype = context.dtype ?? 'f64';
    const generated = gallerySources(['diffusion2d:512', 'diffusion3d:64', 'mesh2d:512'], [dtype]);
    return solves(context, [...generated, realMatrix('bcsstk18', dtype)], 'small');
  },
};

export const cgMiddle: Comparison = {
  title: 'CG from 0.3 to 2 million rows',
  libraries: { cuda: ['cuda-cg.cu'] },
  benchmarks: (context) => solves(context, gallerySources(MIDDLE_SYSTEMS, [context.dtype ?? 'f64']), 'small'),
  cells: iterationCells,
};

export const cgLarge: Comparison = {
  ...cgMiddle,
  title: 'CG on large cases',
  benchmarks: (context) =>
    solves(context, gallerySources([...LARGE_LAPLACIANS, ...LARGE_VARIABLE], [context.dtype ?? 'f64']), 'large'),
};
