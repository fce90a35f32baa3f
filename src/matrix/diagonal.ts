/** From a matrix to its diagonal, and back. */
import { checkOptions, copyValues, countOf, dtypeOf, sameLength, size } from './arguments.js';
import { toCsr, withType } from './convert.js';
import { type DType, partsOf, type Values, zeros } from './dtype.js';
import { allocateCsr } from './operands.js';
import type { CsrMatrix, Matrix, ValuesFrom, VectorInput } from './types.js';
import { hasColumns, numbersOf } from './vectors.js';

/** The main diagonal, with zeros where nothing is stored. */
export function diagonal<V extends Values>(matrix: Matrix<V>): V;
export function diagonal(matrix: Matrix): Values {
  const A = toCsr(matrix);
  const parts = partsOf(A.dtype);
  const length = Math.min(A.rows, A.cols);
  const result = zeros(A.dtype, length);
  for (let i = 0; i < length; i++) {
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1] && A.colIdx[k] <= i; k++) {
      if (A.colIdx[k] !== i) continue;
      for (let part = 0; part < parts; part++) result[i * parts + part] = A.values[k * parts + part];
    }
  }
  return result;
}

/** The identity of order n, as CSR. `dtype` defaults to `f64`. */
export function identity<D extends DType | undefined = undefined>(
  n: number,
  options?: { readonly dtype?: D },
): CsrMatrix<ValuesFrom<Float64Array, D>>;
export function identity(n: number, options: { readonly dtype?: DType } = {}): CsrMatrix {
  const dtype = dtypeOf(checkOptions(options, ['dtype'], 'identity').dtype, undefined);
  const I = allocateCsr(dtype, size('n', n), n, n);
  for (let i = 0, parts = partsOf(dtype); i < n; i++) {
    I.rowPtr[i + 1] = i + 1;
    I.colIdx[i] = i;
    I.values[i * parts] = 1;
  }
  return I;
}

/** The square matrix with this diagonal, as CSR. Zeros are stored. Complex values are interleaved, and need a `dtype`. */
export function fromDiagonal<N extends VectorInput, D extends DType | undefined = undefined>(
  values: N,
  options?: { readonly dtype?: D },
): CsrMatrix<ValuesFrom<N, D>>;
export function fromDiagonal(given: VectorInput, options: { readonly dtype?: DType } = {}): CsrMatrix {
  const asked = checkOptions(options, ['dtype'], 'fromDiagonal').dtype;
  const dtype = dtypeOf(hasColumns(given) ? given.dtype : asked, given);
  const values = copyValues('values', numbersOf('values', given), dtype);
  const n = Math.ceil(values.length / partsOf(dtype));
  sameLength('values', values.length, n * partsOf(dtype), countOf(n, dtype));
  return withType({ ...identity(n), dtype, values }, dtypeOf(asked ?? dtype, values));
}
