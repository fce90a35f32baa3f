/** The kernels as a WebAssembly module, with the system's BLAS if there is one and the work repays loading it. */
import type { DType } from '../matrix/dtype.js';
import { IN_NODE } from '../matrix/platform.js';
import { type Binary, hasRelaxedSimd, lazyModule, type WasmModule } from '../runtime/modules.js';
import type { Pivoting, Scalar } from './abi.js';
import type { Blas } from './blas/library.js';

/** The exports of `kernels/index.ts`. */
export interface Kernels {
  newTree(
    scalar: Scalar,
    pivoting: Pivoting,
    isHermitian: boolean,
    hasBlas: boolean,
    n: number,
    smallPivot: number,
  ): number;
  newEntries(ptr: number, index: number, values: number): number;
  setEntries(tree: number, lower: number, upper: number, outside: number): void;
  setFronts(tree: number, ...arrays: number[]): void;
  setGroups(tree: number, lastGroup: number, ...arrays: number[]): void;
  setScales(tree: number, rowScales: number, columnScales: number): void;
  setResults(tree: number, fronts: number, diagonal: number, offDiagonal: number, partner: number): void;
  newFactorTask(tree: number, group: number): number;
  failureOf(tree: number): number;
  clearNullColumns(tree: number, from: number, to: number): void;
  newSolveTask(
    tree: number,
    group: number,
    rightSides: number,
    solution: number,
    width: number,
    side: number,
    stages: number,
  ): number;
  prefetchRange(start: number, end: number): void;
  transfer(
    tree: number,
    buffer: number,
    rows: number,
    columns: number,
    positions: number,
    scales: number,
    sign: number,
    block: number,
    width: number,
    limit: number,
  ): void;
  substituteOutside(
    tree: number,
    from: number,
    to: number,
    areSingletons: boolean,
    rightSides: number,
    solution: number,
    width: number,
    isTransposed: boolean,
  ): void;
}

export type DirectModule = WasmModule<Kernels>;

/** Loading OpenBLAS takes some 10 ms, which it wins back in about this many operations. */
const LEAST_BLAS_FLOPS = 5e8;

/** The kernels of a type, and their loaders by the BLAS that each calls. */
interface Variant {
  importBinary(): Promise<{ BINARY: Binary }>;
  readonly loaders: Map<Blas | undefined, () => Promise<DirectModule>>;
}

const ALL_TYPES: Variant = {
  importBinary: () => (hasRelaxedSimd() ? import('./binary-relaxed.js') : import('./binary.js')),
  loaders: new Map(),
};

/** The usual type has a module of its own, which is about half as much to download. */
const ONLY_F64: Variant = {
  importBinary: () => (hasRelaxedSimd() ? import('./binary-f64-relaxed.js') : import('./binary-f64.js')),
  loaders: new Map(),
};

async function systemBlas(): Promise<Blas | undefined> {
  return IN_NODE ? (await import('./blas/library.js')).findBlas() : undefined;
}

export async function loadModule(dtype: DType, flops: number): Promise<DirectModule> {
  const { importBinary, loaders } = dtype === 'f64' ? ONLY_F64 : ALL_TYPES;
  const blas = flops >= LEAST_BLAS_FLOPS ? await systemBlas() : undefined;
  const load = loaders.get(blas) ?? lazyModule<Kernels>(importBinary, blas?.host);
  loaders.set(blas, load);
  return load();
}

/** What multiplies the dense blocks of a large factorization, in words. */
export async function describeDenseProduct(): Promise<string> {
  const blas = await systemBlas();
  return blas?.description ?? (hasRelaxedSimd() ? 'WebAssembly SIMD with fused multiply-add' : 'WebAssembly SIMD');
}
