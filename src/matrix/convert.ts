/** Conversions between the host formats. */

import { checkOptions, copyValues, oneOf, required, size } from './arguments.js';
import { checkMatrix, ORDERS } from './check.js';
import { DTYPES, type DType, madeComplex, partsOf, type Values, zeros } from './dtype.js';
import { SparsolveError } from './errors.js';
import { recycled, recycledZeros } from './recycling.js';
import { placeIn } from './rows.js';
import { sortRows } from './sort.js';
import type { BsrMatrix, CsrMatrix, DenseMatrix, Matrix, Order, ValuesOfType } from './types.js';

/** The distances, in values, between the rows and between the columns of a block or a dense matrix. */
export function stridesOf(order: Order, ld: number): [row: number, column: number] {
  return order === 'row' ? [ld, 1] : [1, ld];
}

function bsrToCsr(A: BsrMatrix): CsrMatrix {
  const { dtype, rows, cols, blockSize: d, indexBase: base } = A;
  const parts = partsOf(dtype);
  const [rowStride, colStride] = stridesOf(A.direction, d);
  const rowPtr = recycled(Int32Array, rows + 1);
  const colIdx = recycled(Int32Array, size('the number of entries', A.colIdx.length * d * d));
  const values = recycledZeros(dtype, colIdx.length);
  for (let i = 0, k = 0; i < rows; i++) {
    const blockRow = Math.floor(i / d);
    for (let block = A.rowPtr[blockRow] - base; block < A.rowPtr[blockRow + 1] - base; block++) {
      for (let c = 0; c < d; c++, k++) {
        const at = block * d * d + (i % d) * rowStride + c * colStride;
        colIdx[k] = (A.colIdx[block] - base) * d + c;
        for (let part = 0; part < parts; part++) values[k * parts + part] = A.values[at * parts + part];
      }
    }
    rowPtr[i + 1] = k;
  }
  return sortRows({ format: 'csr', dtype, rows, cols, rowPtr, colIdx, values });
}

function denseToCsr(A: DenseMatrix): CsrMatrix {
  const { dtype, rows, cols } = A;
  const parts = partsOf(dtype);
  const [rowStride, colStride] = stridesOf(A.order, A.ld);
  const position = (i: number, j: number): number => (i * rowStride + j * colStride) * parts;
  const isStored = (at: number): boolean => A.values[at] !== 0 || A.values[at + parts - 1] !== 0;
  const rowPtr = new Int32Array(rows + 1);
  let entries = 0;
  for (let i = 0; i < rows; i++) {
    for (let j = 0; j < cols; j++) if (isStored(position(i, j))) entries++;
    rowPtr[i + 1] = entries;
  }
  const colIdx = new Int32Array(size('the number of entries', entries));
  const values = zeros(dtype, entries);
  for (let i = 0, k = 0; i < rows; i++) {
    for (let j = 0; j < cols; j++) {
      const at = position(i, j);
      if (!isStored(at)) continue;
      for (let part = 0; part < parts; part++) values[k * parts + part] = A.values[at + part];
      colIdx[k++] = j;
    }
  }
  return { format: 'csr', dtype, rows, cols, rowPtr, colIdx, values };
}

/** @internal Checks a matrix that messages call `name`, and gives it as CSR. */
export function checkedCsr(name: string, matrix: Matrix): CsrMatrix {
  const A = checkMatrix(name, matrix);
  if (A.format === 'csr') return A;
  return A.format === 'bsr' ? bsrToCsr(A) : denseToCsr(A);
}

/** @internal A in another type, with the same arrays of indices. No imaginary part is dropped. */
export function withType(A: CsrMatrix, dtype: DType): CsrMatrix {
  if (dtype === A.dtype) return A;
  let { values } = A;
  if (partsOf(dtype) < partsOf(A.dtype)) {
    const at = values.findIndex((part, k) => k % 2 === 1 && part !== 0) >> 1;
    if (at >= 0) {
      const place = `row ${placeIn(A.rowPtr, at)}, column ${A.colIdx[at]}`;
      throw new SparsolveError('invalid-value', `A has an imaginary part in ${place}, which ${dtype} cannot hold`);
    }
    values = values.subarray(0, A.colIdx.length).map((_, k) => A.values[2 * k]);
  }
  values = copyValues('values', values, dtype);
  return { ...A, dtype, values: partsOf(dtype) > partsOf(A.dtype) ? madeComplex(values, dtype) : values };
}

/** Any host matrix as CSR in the type given. A value that the type cannot hold is an error. */
export function toCsr<V extends Values, D extends DType | undefined = undefined>(
  matrix: Matrix<V>,
  options: { readonly dtype?: D },
): CsrMatrix<D extends DType ? ValuesOfType<D> : V>;
/**
 * Any host matrix as CSR. Every entry of a stored block is kept; the zeros of a dense matrix are dropped.
 * A matrix that is CSR already shares its arrays with the result.
 */
export function toCsr<V extends Values>(matrix: Matrix<V>): CsrMatrix<V>;
export function toCsr(matrix: Matrix, options: { readonly dtype?: DType } = {}): CsrMatrix {
  // `matrices.map(toCsr)` passes an index.
  const { dtype } = typeof options === 'number' ? matrix : checkOptions(options, ['dtype'], 'toCsr');
  const A = checkedCsr('A', matrix);
  return withType(A, oneOf('dtype', dtype ?? A.dtype, DTYPES));
}

/** The form of the blocks. */
export interface ToBsrOptions {
  readonly blockSize: number;
  /** Default `row`. */
  readonly direction?: Order;
  /** Default 0. */
  readonly indexBase?: 0 | 1;
}

/** The blocks that hold an entry of A, ascending within each block row. */
function blockPattern(A: CsrMatrix, d: number, blockRows: number, blockCols: number): [Int32Array, Int32Array] {
  const rowPtr = new Int32Array(blockRows + 1);
  const colIdx = new Int32Array(A.colIdx.length);
  const lastSeenIn = new Int32Array(blockCols).fill(-1);
  let blocks = 0;
  for (let blockRow = 0, k = 0; blockRow < blockRows; blockRow++) {
    for (const end = A.rowPtr[Math.min(A.rows, (blockRow + 1) * d)]; k < end; k++) {
      const blockCol = Math.floor(A.colIdx[k] / d);
      if (lastSeenIn[blockCol] !== blockRow) colIdx[blocks++] = blockCol;
      lastSeenIn[blockCol] = blockRow;
    }
    colIdx.subarray(rowPtr[blockRow], blocks).sort();
    rowPtr[blockRow + 1] = blocks;
  }
  return [rowPtr, colIdx.slice(0, blocks)];
}

/** Any host matrix as BSR. Rows and columns of zeros pad a shape that the block size does not divide. */
export function toBsr<V extends Values>(matrix: Matrix<V>, options: number | ToBsrOptions): BsrMatrix<V>;
export function toBsr(matrix: Matrix, options: number | ToBsrOptions): BsrMatrix {
  const settings = typeof options === 'number' ? { blockSize: options } : options;
  checkOptions(required('blockSize', settings), ['blockSize', 'direction', 'indexBase']);
  const d = size('blockSize', settings.blockSize, 1);
  const direction = oneOf('direction', settings.direction ?? 'row', ORDERS);
  const indexBase = oneOf('indexBase', settings.indexBase ?? 0, [0, 1]);
  const A = toCsr(matrix);
  const [blockRows, blockCols] = [Math.ceil(A.rows / d), Math.ceil(A.cols / d)];
  const [rowPtr, colIdx] = blockPattern(A, d, blockRows, blockCols);
  const [rowStride, colStride] = stridesOf(direction, d);
  const parts = partsOf(A.dtype);
  const values = zeros(A.dtype, size('the number of entries in all blocks', colIdx.length * d * d));
  for (let i = 0; i < A.rows; i++) {
    let block = rowPtr[Math.floor(i / d)];
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
      while ((colIdx[block] + 1) * d <= A.colIdx[k]) block++;
      const at = block * d * d + (i % d) * rowStride + (A.colIdx[k] % d) * colStride;
      for (let part = 0; part < parts; part++) values[at * parts + part] = A.values[k * parts + part];
    }
  }
  return {
    format: 'bsr',
    dtype: A.dtype,
    rows: size('the padded rows', blockRows * d),
    cols: size('the padded columns', blockCols * d),
    blockRows,
    blockCols,
    blockSize: d,
    direction,
    indexBase,
    rowPtr: rowPtr.map((pointer) => pointer + indexBase),
    colIdx: colIdx.map((index) => index + indexBase),
    values,
  };
}
