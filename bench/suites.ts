/** The suites of `npm run bench`: the cases of `sparsolve bench`, with peers as further contenders. */
import { join } from 'node:path';
import { cgCase, hostToHostCg, loadKernels, residentCg, STANDARD_SYSTEMS } from '#built/cli/bench/cg.js';
import { type Case, type Contender, contest, type Outcome, Skip, type Timing } from '#built/cli/bench/contest.js';
import { gallerySources, type Source } from '#built/cli/bench/inputs.js';
import { residentProduct } from '#built/cli/bench/product.js';
import {
  blockings,
  bsrCase,
  denseShapes,
  gemvCase,
  STANDARD_BLOCK_SIZES,
  STANDARD_MATRICES,
  spmvCase,
} from '#built/cli/bench/product-cases.js';
import { relaxCase, residentRelaxations, STANDARD_SIDE, STANDARD_SWEEPS } from '#built/cli/bench/relax.js';
import { type Device, type DType, toCsr } from '#built/index.js';
import { readMatrix } from '#built/io/index.js';
import { autoHeats } from './auto.js';
import type { LibraryName } from './compile.js';
import { cgPeer, productPeer, relaxPeer, slicedEllPeer } from './contenders.js';
import { krylovHeats } from './krylov.js';
import { multigridHeats, multigridSizeHeats } from './multigrid.js';
import { scipyBsr } from './scipy-bsr.js';

export interface Setting {
  /** The GPU, or the CPU on one thread. */
  readonly device: Device;
  /** The CPU on two threads. */
  readonly twoThreads?: Device;
  /** In place of the suite's own types. */
  readonly dtype?: DType;
  /** Holds what several heats share until the device's suites have ended. */
  keep<R extends Disposable>(resource: R): R;
}

/** A case with its contenders. */
export interface Heat {
  readonly name: string;
  readonly dtype: DType;
  run(timing: Timing): Promise<Outcome>;
}

export interface Suite {
  readonly title: string;
  /** It times solves, which have no rate to compare with that of a copy. */
  readonly solves?: true;
  /** What its peers need on each back end where it runs. */
  readonly libraries: Partial<Record<Device['backend'], LibraryName[]>>;
  heats(setting: Setting): Heat[];
}

export const LARGE_LAPLACIANS = ['laplacian2d:2048', 'laplacian3d:256'];
export const LARGE_VARIABLE = ['diffusion2d:2048', 'diffusion3d:256', 'mesh2d:2048'];

const MIDDLE_SYSTEMS = [
  ...[724, 1024, 1448].map((n) => `laplacian2d:${n}`),
  ...[80, 100, 128].map((n) => `laplacian3d:${n}`),
  ...['diffusion2d:1024', 'diffusion3d:100', 'mesh2d:724', 'mesh2d:1024'],
];

const TEXTBOOK_KERNELS = { row: ['naive'], column: ['coalesced', 'shared'] };

const PLAIN = { alpha: 1, beta: 0 };

function heat<P, A>(testCase: Case<P, A>, contenders: Contender<P, A>[]): Heat {
  return { name: testCase.name, dtype: testCase.dtype, run: (timing) => contest(testCase, contenders, timing) };
}

const onGpu = ({ device }: Setting): boolean => device.backend === 'cuda';
const bothTypes = ({ dtype }: Setting): DType[] => (dtype ? [dtype] : ['f32', 'f64']);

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
function solves({ device, twoThreads }: Setting, sources: Source[], size: 'small' | 'large'): Heat[] {
  const contenders = [residentCg('sparsolve', device)];
  if (twoThreads) contenders.push(residentCg('sparsolve-2t', twoThreads), cgPeer('Eigen', ['eigen.cpp', 'cg']));
  else {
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
      return contest(cgCase(source), contenders, timing);
    },
  }));
}

export const SUITES = {
  'cg-small': {
    title: 'CG on the standard cases',
    solves: true,
    libraries: { cuda: ['cuda-cg.cu'], cpu: ['eigen.cpp'] },
    heats(setting) {
      const dtypes = onGpu(setting) ? bothTypes(setting) : [setting.dtype ?? 'f64'];
      return solves(setting, gallerySources(STANDARD_SYSTEMS, dtypes), 'small');
    },
  },
  'cg-varied': {
    title: 'CG with variable coefficients, on a mesh and on a real matrix',
    solves: true,
    libraries: { cuda: ['cuda-cg.cu'], cpu: ['eigen.cpp'] },
    heats(setting) {
      const dtype = setting.dtype ?? 'f64';
      const generated = gallerySources(['diffusion2d:512', 'diffusion3d:64', 'mesh2d:512'], [dtype]);
      return solves(setting, [...generated, realMatrix('bcsstk18', dtype)], 'small');
    },
  },
  'cg-middle': {
    title: 'CG from 0.3 to 2 million rows',
    solves: true,
    libraries: { cuda: ['cuda-cg.cu'] },
    heats: (setting) => solves(setting, gallerySources(MIDDLE_SYSTEMS, [setting.dtype ?? 'f64']), 'small'),
  },
  'cg-large': {
    title: 'CG on large cases',
    solves: true,
    libraries: { cuda: ['cuda-cg.cu'] },
    heats: (setting) =>
      solves(setting, gallerySources([...LARGE_LAPLACIANS, ...LARGE_VARIABLE], [setting.dtype ?? 'f64']), 'large'),
  },
  amg: {
    title: 'CG with multigrid, set-up included',
    solves: true,
    libraries: { cuda: ['cuda-cg.cu'], cpu: [] },
    heats: multigridHeats,
  },
  'amg-sizes': {
    title: 'CG with multigrid at every size, beside our own Jacobi',
    solves: true,
    libraries: { cuda: [], cpu: [] },
    heats: multigridSizeHeats,
  },
  krylov: {
    title: 'BiCGSTAB and GMRES(30) with Jacobi, for a fixed number of iterations',
    solves: true,
    libraries: { cuda: ['cuda-bicgstab.cu'], cpu: [] },
    heats: krylovHeats,
  },
  auto: {
    title:
      'Real matrices, on all cores: with no options, and with a named method beside the iterations of SciPy or PyAMG',
    solves: true,
    libraries: { cpu: [] },
    heats: autoHeats,
  },
  spmv: {
    title: 'CSR product',
    libraries: { cuda: ['cuda-products.cu'], cpu: ['eigen.cpp'] },
    heats(setting) {
      const csr = ['ALG1', 'ALG2'].map((name) => productPeer(name, ['cuda-products.cu', name.toLowerCase()]));
      const peers = onGpu(setting) ? [...csr, slicedEllPeer('SELL')] : [productPeer('Eigen', ['eigen.cpp', 'product'])];
      return gallerySources(STANDARD_MATRICES, bothTypes(setting)).map((source) =>
        heat(spmvCase(source, PLAIN), [residentProduct(setting.device), ...peers]),
      );
    },
  },
  bsr: {
    title: 'Masked BSR product: block size, direction, and share of block rows in the mask',
    libraries: { cuda: ['cuda-products.cu'], cpu: [] },
    heats(setting) {
      const peer = onGpu(setting) ? productPeer('bsrxmv', ['cuda-products.cu', 'bsrxmv']) : scipyBsr;
      return blockings(STANDARD_BLOCK_SIZES, ['row', 'column'], onGpu(setting) ? [1, 0.5] : [1]).map((blocking) =>
        heat(bsrCase(setting.dtype ?? 'f64', blocking, PLAIN), [residentProduct(setting.device), peer]),
      );
    },
  },
  gemv: {
    title: 'Dense product',
    libraries: { cuda: ['cuda-products.cu', 'cuda-textbook.cu'], cpu: ['eigen.cpp'] },
    heats(setting) {
      const { device } = setting;
      const peer = onGpu(setting)
        ? productPeer('cuBLAS', ['cuda-products.cu', 'gemv'])
        : productPeer('Eigen', ['eigen.cpp', 'product']);
      return denseShapes(bothTypes(setting)).map((shape) => {
        const kernels = onGpu(setting) && shape.rows === shape.cols ? TEXTBOOK_KERNELS[shape.order] : [];
        const textbook = kernels.map((name) => productPeer(name, ['cuda-textbook.cu', name]));
        return heat(gemvCase(shape, PLAIN), [residentProduct(device), peer, ...textbook]);
      });
    },
  },
  relax: {
    title: 'Jacobi relaxation',
    libraries: { cuda: ['cuda-relax.cu'], cpu: ['loop.cpp'] },
    heats(setting) {
      const side = STANDARD_SIDE[setting.device.backend];
      const peer = onGpu(setting) ? relaxPeer('thread-a-cell', 'cuda-relax.cu') : relaxPeer('C loop', 'loop.cpp');
      const contenders = [...residentRelaxations(setting.device), peer];
      return bothTypes(setting).map((dtype) =>
        heat(relaxCase({ dtype, rows: side, cols: side, sweeps: STANDARD_SWEEPS }), contenders),
      );
    },
  },
} satisfies Record<string, Suite>;

export type SuiteName = keyof typeof SUITES;
