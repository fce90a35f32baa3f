import { checkInTurns } from '../device/bands.js';
import type { Transposition } from '../device/commands.js';
import { DeviceMatrix, transpositionOf } from '../device/matrix.js';
import { SELECT_OPTIONS, type SelectOptions } from '../device/selection.js';
import { asVector, required } from '../matrix/arguments.js';
import { checkMatrix } from '../matrix/check.js';
import { asComplex } from '../matrix/coefficient.js';
import { stridesOf } from '../matrix/convert.js';
import { type Complex, type DType, partsOf, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { DenseMatrix, Matrix, Numbers } from '../matrix/types.js';
import { InputCopies } from './inputs.js';
import { type BackendSettings, withSharedDevice } from './shared.js';

/** The options of `multiply`. y is a dense matrix if x is one. */
export interface MultiplyOptions<Y = Numbers> extends SelectOptions, BackendSettings {
  /** Default 1. Zero reads neither A nor x. */
  readonly alpha?: number | Complex;
  /** Default 0, which never reads y. */
  readonly beta?: number | Complex;
  /** It is not changed. Needed unless β = 0; rows outside a mask are copied from it, or are zero without it. */
  readonly y?: Y;
  /** Multiplies by Aᵀ or Aᴴ. */
  readonly transpose?: Transposition;
}

const OPTIONS = ['alpha', 'beta', 'y', 'transpose', ...SELECT_OPTIONS, 'backend', 'threads'];

function isDense(value: Numbers | DenseMatrix): value is DenseMatrix {
  return typeof value === 'object' && value !== null && 'format' in value;
}

/** A vector, or the columns of a dense matrix one after another. */
function columnsOf(name: string, given: Numbers | DenseMatrix, dtype: DType, rows: number, cols: number): Values {
  if (!isDense(given)) return asVector(name, given, dtype, rows * cols);
  const X = checkMatrix(name, given);
  if (X.format !== 'dense') throw new SparsolveError('invalid-value', `${name} must be a vector or a dense matrix`);
  if (X.dtype !== dtype) throw new SparsolveError('invalid-value', `${name} is ${X.dtype}, but A is ${dtype}`);
  if (X.rows !== rows || X.cols !== cols) {
    throw new SparsolveError('invalid-size', `${name} is ${X.rows} by ${X.cols}, but ${rows} by ${cols} is needed`);
  }
  if (X.order === 'column' && X.ld === rows) return X.values;
  const parts = partsOf(dtype);
  const [rowStride, colStride] = stridesOf(X.order, X.ld);
  const packed = zeros(dtype, rows * cols);
  for (let j = 0, at = 0; j < cols; j++) {
    for (let i = 0; i < rows; i++) {
      for (let part = 0; part < parts; part++) packed[at++] = X.values[(i * rowStride + j * colStride) * parts + part];
    }
  }
  return packed;
}

/**
 * α·A·x + βy as a new array. With a dense matrix for x, all its columns are multiplied in one pass over A, and the
 * result is a column-major dense matrix. `auto` means the CPU here: one product costs less than an upload.
 */
export function multiply(A: Matrix, x: Numbers, options?: MultiplyOptions): Promise<Values>;
/** α·A·X + βY for all columns of X, as a new column-major dense matrix. */
export function multiply(A: Matrix, x: DenseMatrix, options?: MultiplyOptions<DenseMatrix>): Promise<DenseMatrix>;
export async function multiply(
  matrix: Matrix,
  vectors: Numbers | DenseMatrix,
  given: MultiplyOptions<Numbers | DenseMatrix> = {},
): Promise<Values | DenseMatrix> {
  using copies = new InputCopies();
  const [x, options] = [copies.of(vectors), copies.options(given, OPTIONS, 'multiply')];
  const A = await checkInTurns('A', matrix);
  const { dtype } = A;
  const { mask, rowStart, rowEnd } = options;
  const transpose = transpositionOf(options.transpose);
  const [rows, cols] = transpose ? [A.cols, A.rows] : [A.rows, A.cols];
  const alpha = asComplex('alpha', options.alpha ?? 1, dtype);
  const beta = asComplex('beta', options.beta ?? 0, dtype);
  const many = isDense(required('x', x));
  const columns = isDense(x) ? x.cols : 1;
  const input = columnsOf('x', x, dtype, cols, columns);
  if (beta[0] !== 0 || beta[1] !== 0) required('y, which a nonzero beta needs,', options.y);
  const initial = options.y == null ? rows * columns : columnsOf('y', options.y, dtype, rows, columns);

  const values = await withSharedDevice(options, { worthAGpu: false }, async (device) => {
    using from = device.vector(input, dtype);
    using to = device.vector(initial, dtype);
    using a = await DeviceMatrix.upload(device.connection, A);
    if (transpose) await a.prepareTranspose(transpose);
    a.apply(from, to, { alpha, beta, transpose, columns, mask, rowStart, rowEnd });
    return await to.read();
  });
  return many ? { format: 'dense', dtype, rows, cols: columns, order: 'column', ld: rows, values } : values;
}
