/** Conversions to and from packed columns that keep every bit, the sign of zero included. */

import { stridesOf, toCsr } from '../matrix/convert.js';
import { partsOf } from '../matrix/dtype.js';
import type { CsrMatrix, DenseMatrix, Matrix } from '../matrix/types.js';
import { allocateValues, packedMatrix } from './arrays.js';
import { checkShape } from './limits.js';

/** A checked matrix as a dense one, column after column with no padding. It may share A's values. */
export function toColumns(matrix: Matrix, maxBytes: number): DenseMatrix {
  const A = matrix.format === 'bsr' ? toCsr(matrix) : matrix;
  const { dtype, rows, cols } = A;
  const parts = partsOf(dtype);
  if (A.format === 'dense' && A.order === 'column' && A.ld === rows) return packedMatrix(A, A.values);
  if (A.format === 'csr') checkShape(A, maxBytes);
  const values = allocateValues(dtype, rows * cols * parts);
  const place = (i: number, j: number, from: number): void => {
    for (let part = 0; part < parts; part++) values[(i + j * rows) * parts + part] = A.values[from * parts + part];
  };
  if (A.format === 'csr') {
    for (let i = 0, k = 0; i < rows; i++) for (; k < A.rowPtr[i + 1]; k++) place(i, A.colIdx[k], k);
  } else if (values.length > 0) {
    const [rowStride, colStride] = stridesOf(A.order, A.ld);
    for (let j = 0; j < cols; j++) for (let i = 0; i < rows; i++) place(i, j, i * rowStride + j * colStride);
  }
  return packedMatrix(A, values);
}

/** Gives `count` columns from `first` on, as packed columns of consecutive rows, from the top down. */
export type Pieces = (first: number, count: number) => AsyncIterable<DenseMatrix>;

/** Packed columns that are all at hand. */
export function asPieces(A: DenseMatrix): Pieces {
  const length = A.rows * partsOf(A.dtype);
  return async function* (first, cols) {
    yield { ...A, cols, values: A.values.subarray(first * length, (first + cols) * length) };
  };
}

/** Packed columns as CSR. Unlike `toCsr`, it stores negative zeros. */
export function fromColumns(A: DenseMatrix): CsrMatrix {
  const parts = partsOf(A.dtype);
  const stored = toCsr({ ...A, values: A.values.map((value) => (Object.is(value, 0) ? 0 : 1)) });
  for (let i = 0, k = 0; i < A.rows; i++) {
    for (; k < stored.rowPtr[i + 1]; k++) {
      const from = i + stored.colIdx[k] * A.rows;
      for (let part = 0; part < parts; part++) stored.values[k * parts + part] = A.values[from * parts + part];
    }
  }
  return stored;
}
