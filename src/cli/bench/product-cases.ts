import { gallery } from '../../gallery/index.js';
import { Random } from '../../gallery/random.js';
import { ORDERS } from '../../matrix/check.js';
import { toBsr } from '../../matrix/convert.js';
import type { DType, Values } from '../../matrix/dtype.js';
import type { BsrMatrix, Order } from '../../matrix/types.js';
import type { Case } from './compare.js';
import { matrixValues, Seed, type Source } from './inputs.js';
import { type Coefficients, type ProductProblem, productWorkload } from './product.js';

/** A case whose answer is y. */
export type ProductCase = Case<ProductProblem, Values>;

/** Of `spmv`: constant and variable stencils, meshes, and skewed rows. */
export const STANDARD_MATRICES = [
  'laplacian2d:4096',
  'laplacian3d:256',
  'diffusion2d:3072',
  'diffusion3d:192',
  'mesh2d:2048',
  'elasticity3d:56',
  'wheel:8000000',
  'powerlaw:4000000',
];

/** Of `bsr`. */
export const STANDARD_BLOCK_SIZES = [2, 3, 4, 5, 8, 16];

/** Square, tall, wide and very tall, all of about 2²⁷ values. */
const STANDARD_SHAPES: readonly (readonly [rows: number, cols: number])[] = [
  [11_648, 11_648],
  [131_072, 1024],
  [1024, 131_072],
  [2_097_152, 64],
];

/** A standard BSR matrix has at most this many values. */
const BSR_VALUES = 2 ** 26;

/** A CSR matrix times a random vector. */
export function spmvCase({ name, dtype, load }: Source, coefficients: Coefficients): ProductCase {
  return { name, dtype, build: async () => productWorkload(await load(), coefficients) };
}

/** The form of a BSR case. */
export interface Blocking {
  readonly blockSize: number;
  readonly direction: Order;
  /** The share of block rows in the mask. */
  readonly maskFraction: number;
}

/** Block rows chosen at random, in ascending order. */
function randomMask(blockRows: number, fraction: number): Int32Array {
  const rows = new Int32Array(blockRows).map((_, row) => row);
  new Random(Seed.mask).shuffle(rows);
  return rows.slice(0, Math.round(fraction * blockRows)).sort();
}

/** Random blocks on the pattern of a cubic lattice: 7 in a block row. */
function latticeOfBlocks(dtype: DType, { blockSize, direction }: Blocking): BsrMatrix {
  const side = Math.max(1, Math.floor(Math.cbrt(BSR_VALUES / (7 * blockSize ** 2))));
  const { rows: blockRows, rowPtr, colIdx } = gallery(`grid3d:${side}:loops`, { dtype: 'f32' });
  const values = matrixValues(dtype, colIdx.length * blockSize ** 2);
  const shape = { rows: blockRows * blockSize, cols: blockRows * blockSize, blockRows, blockCols: blockRows };
  return { format: 'bsr', dtype, ...shape, blockSize, direction, indexBase: 0, rowPtr, colIdx, values };
}

/** A matrix cut into blocks or, given only a type, the standard one. */
export function bsrCase(source: Source | DType, blocking: Blocking, coefficients: Coefficients): ProductCase {
  const { blockSize, direction, maskFraction } = blocking;
  const blocks = `${blockSize}x${blockSize} ${direction} ${Math.round(100 * maskFraction)}%`;
  const standard = typeof source === 'string';
  return {
    name: standard ? blocks : `${source.name} ${blocks}`,
    dtype: standard ? source : source.dtype,
    async build() {
      const A = standard ? latticeOfBlocks(source, blocking) : toBsr(await source.load(), { blockSize, direction });
      return productWorkload(A, coefficients, randomMask(A.blockRows, maskFraction));
    },
  };
}

/** Every combination. */
export function blockings(
  blockSizes: readonly number[],
  directions: readonly Order[],
  maskFractions: readonly number[],
): Blocking[] {
  return blockSizes.flatMap((blockSize) =>
    directions.flatMap((direction) => maskFractions.map((maskFraction) => ({ blockSize, direction, maskFraction }))),
  );
}

/** The form of a dense case. */
export interface DenseShape {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly order: Order;
}

/** Each shape in each type and both orders. */
export function denseShapes(dtypes: readonly DType[], shapes = STANDARD_SHAPES): DenseShape[] {
  return dtypes.flatMap((dtype) =>
    shapes.flatMap(([rows, cols]) => ORDERS.map((order) => ({ dtype, rows, cols, order }))),
  );
}

/** A random dense matrix times a random vector. */
export function gemvCase(shape: DenseShape, coefficients: Coefficients): ProductCase {
  const { dtype, rows, cols, order } = shape;
  return {
    name: `${rows}x${cols} ${order}`,
    dtype,
    async build() {
      const values = matrixValues(dtype, rows * cols);
      return productWorkload({ format: 'dense', ...shape, ld: order === 'row' ? cols : rows, values }, coefficients);
    },
  };
}
