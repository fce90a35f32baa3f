/** The five benchmarks of the command line: which cases each runs, and who takes part. */
import { openDevice, toCsr } from '../../index.js';
import { ORDERS } from '../../matrix/check.js';
import type { DType } from '../../matrix/dtype.js';
import { loadMatrix } from '../inputs.js';
import { checkPrecision, withPrecision } from '../precision.js';
import { progress } from '../progress.js';
import { printable } from '../terminal.js';
import { cgCase, hostToHostCg, loadKernels, residentCg, STANDARD_SYSTEMS } from './cg.js';
import { gallerySources, type Source } from './inputs.js';
import type { BenchOptions, BsrOptions, ProductOptions, RelaxOptions, ShapeOptions } from './options.js';
import { residentProduct } from './product.js';
import {
  blockings,
  bsrCase,
  denseShapes,
  gemvCase,
  type ProductCase,
  STANDARD_BLOCK_SIZES,
  STANDARD_MATRICES,
  spmvCase,
} from './product-cases.js';
import { relaxCase, residentRelaxations, STANDARD_SIDE, STANDARD_SWEEPS } from './relax.js';
import { report } from './report.js';
import { PRODUCT_COLUMNS, RELAX_COLUMNS, SOLVE_COLUMNS } from './table.js';

function dtypesOf(options: BenchOptions): DType[] {
  const { dtype } = withPrecision(options);
  return dtype ? [dtype] : ['f32', 'f64'];
}

async function usersMatrix(name: string, options: BenchOptions): Promise<Source> {
  const A = toCsr(await loadMatrix(name, withPrecision(options, name)).finally(() => progress.clear()));
  checkPrecision(options, A.dtype);
  return { name: printable(name), dtype: A.dtype, load: async () => A };
}

async function sourcesOf(matrix: string | undefined, standard: string[], options: BenchOptions): Promise<Source[]> {
  return matrix === undefined ? gallerySources(standard, dtypesOf(options)) : [await usersMatrix(matrix, options)];
}

/** The user's shape, if any. One side alone gives a square. */
function shapeOf({ rows, cols = rows }: ShapeOptions): [rows: number, cols: number] | undefined {
  return cols === undefined ? undefined : [rows ?? cols, cols];
}

/** `bench cg`. With no back end named, the CPU runs beside CUDA. */
export async function benchCg(matrix: string | undefined, options: BenchOptions): Promise<void> {
  const sources = await sourcesOf(matrix, STANDARD_SYSTEMS, options);
  using first = await openDevice(options.backend, { threads: options.threads });
  using second =
    first.backend === 'cuda' && !options.backend ? await openDevice('cpu', { threads: options.threads }) : undefined;
  const devices = second ? [first, second] : [first];
  const contenders = devices.map((device) => residentCg(device.backend, device));
  if (first.backend === 'cuda') contenders.splice(1, 0, hostToHostCg('cuda+copy'));
  await loadKernels(contenders, [...new Set(sources.map(({ dtype }) => dtype))]);
  const benchmarks = sources.map((source) => [cgCase(source), contenders] as const);
  await report({ benchmark: 'cg', devices, columns: SOLVE_COLUMNS, benchmarks }, options);
}

async function benchSparse(benchmark: string, cases: ProductCase[], options: BenchOptions): Promise<void> {
  using device = await openDevice(options.backend, { threads: options.threads });
  const benchmarks = cases.map((testCase) => [testCase, [residentProduct(device)]] as const);
  await report({ benchmark, devices: [device], columns: PRODUCT_COLUMNS, benchmarks }, options);
}

/** `bench spmv`. */
export async function benchSpmv(matrix: string | undefined, options: ProductOptions): Promise<void> {
  const cases = (await sourcesOf(matrix, STANDARD_MATRICES, options)).map((source) => spmvCase(source, options));
  await benchSparse('spmv', cases, options);
}

/** `bench bsr`. */
export async function benchBsr(matrix: string | undefined, options: BsrOptions): Promise<void> {
  const { blockSize, direction, maskFraction } = options;
  const source = matrix === undefined ? (withPrecision(options).dtype ?? 'f64') : await usersMatrix(matrix, options);
  const settings =
    matrix === undefined
      ? blockings(
          blockSize ? [blockSize] : STANDARD_BLOCK_SIZES,
          direction ? [direction] : ORDERS,
          maskFraction === undefined ? [1, 0.5] : [maskFraction],
        )
      : blockings([blockSize ?? 3], [direction ?? 'row'], [maskFraction ?? 1]);
  const cases = settings.map((blocking) => bsrCase(source, blocking, options));
  await benchSparse('bsr', cases, options);
}

/** `bench gemv`. */
export async function benchGemv(options: ProductOptions & ShapeOptions): Promise<void> {
  using device = await openDevice(options.backend, { threads: options.threads });
  const given = shapeOf(options);
  const benchmarks = denseShapes(dtypesOf(options), given && [given]).map(
    (shape) => [gemvCase(shape, options), [residentProduct(device)]] as const,
  );
  await report({ benchmark: 'gemv', devices: [device], columns: PRODUCT_COLUMNS, benchmarks }, options);
}

/** `bench relax`. */
export async function benchRelax(options: RelaxOptions): Promise<void> {
  using device = await openDevice(options.backend, { threads: options.threads });
  const side = STANDARD_SIDE[device.backend];
  const [rows, cols] = shapeOf(options) ?? [side, side];
  const sweeps = options.sweeps ?? STANDARD_SWEEPS;
  const benchmarks = dtypesOf(options).map(
    (dtype) => [relaxCase({ dtype, rows, cols, sweeps }), residentRelaxations(device)] as const,
  );
  await report({ benchmark: 'relax', devices: [device], columns: RELAX_COLUMNS, benchmarks }, options);
}
