import { asValues, checkOptions, required } from './arguments.js';
import { asComplex } from './coefficient.js';
import { checkedCsr, withType } from './convert.js';
import { type Complex, isComplex, madeComplex, partsOf, type Values } from './dtype.js';
import { SparsolveError } from './errors.js';
import { resultType } from './operands.js';
import type { CsrMatrix, Matrix, VectorInput } from './types.js';
import { hasColumns, numbersOf } from './vectors.js';

/** The diagonals of R and C in R·A·C. For a complex A they may be real or complex. */
export interface ScaleFactors {
  /** A factor for each row. Default ones. */
  readonly rows?: VectorInput;
  /** A factor for each column. Default ones. */
  readonly cols?: VectorInput;
}

/** Multiplies each entry, in place, by the factor whose place follows from its row and its column. */
function multiplyBy(A: CsrMatrix, factors: ArrayLike<number>, rowStep: number, colStep: number): void {
  const { rowPtr, colIdx, values } = A;
  const hasTwoParts = isComplex(A.dtype);
  for (let i = 0, k = 0; i < A.rows; i++) {
    for (; k < rowPtr[i + 1]; k++) {
      const at = i * rowStep + colIdx[k] * colStep;
      if (hasTwoParts) {
        const re = values[2 * k];
        values[2 * k] = re * factors[2 * at] - values[2 * k + 1] * factors[2 * at + 1];
        values[2 * k + 1] = re * factors[2 * at + 1] + values[2 * k + 1] * factors[2 * at];
      } else values[k] *= factors[at];
    }
  }
}

/** The factors of A's rows or columns, in its type. */
function factorsFor(A: CsrMatrix, side: 'rows' | 'cols', given: VectorInput): Values {
  const factors = asValues(side, numbersOf(side, given), A.dtype);
  const parts = hasColumns(given) ? partsOf(given.dtype) : factors.length === A[side] ? 1 : partsOf(A.dtype);
  if (factors.length === A[side] * parts) return parts < partsOf(A.dtype) ? madeComplex(factors, A.dtype) : factors;
  throw new SparsolveError('invalid-size', `A is ${A.rows} by ${A.cols}, but ${side} has length ${factors.length}`);
}

/** αA, or A with a factor for each row and each column, as CSR. A complex factor makes it complex. */
export function scale<V extends Values>(matrix: Matrix<V>, by: number | Complex | ScaleFactors): CsrMatrix<V>;
export function scale(matrix: Matrix, by: number | Complex | ScaleFactors): CsrMatrix {
  const A = checkedCsr('A', matrix);
  const isScalar = typeof required('alpha', by) !== 'object' || 'length' in (by as object);
  const { rows, cols } = isScalar ? ({} as ScaleFactors) : checkOptions(by as ScaleFactors, ['rows', 'cols'], 'scale');
  const isComplexColumn = (factors?: VectorInput): boolean => hasColumns(factors) && isComplex(factors.dtype);
  const dtype = resultType([['A', A]], Array.isArray(by) || [rows, cols].some(isComplexColumn));
  const { rowPtr, colIdx, values } = withType(A, dtype);
  const scaled = { ...A, dtype, rowPtr: rowPtr.slice(), colIdx: colIdx.slice(), values: values.slice() };
  if (isScalar) multiplyBy(scaled, asComplex('alpha', by as Complex, dtype), 0, 0);
  if (rows != null) multiplyBy(scaled, factorsFor(scaled, 'rows', rows), 1, 0);
  if (cols != null) multiplyBy(scaled, factorsFor(scaled, 'cols', cols), 0, 1);
  return scaled;
}
