/** The forms in which a caller may give a vector, or several. */
import { asVector, required, show } from './arguments.js';
import { checkMatrix } from './check.js';
import { stridesOf } from './convert.js';
import { type DType, isComplex, partsOf, type Values, zeros } from './dtype.js';
import { SparsolveError } from './errors.js';
import type { DenseMatrix, Numbers, VectorInput, Vectors } from './types.js';

/** Whether this is a matrix or the result of `readVector`, and not an array. */
export function hasColumns(given: unknown): given is DenseMatrix | Vectors {
  return typeof given === 'object' && given !== null && 'cols' in given && 'values' in given;
}

function asDense(given: DenseMatrix | Vectors): DenseMatrix {
  return 'format' in given ? given : { ...given, format: 'dense', order: 'column', ld: given.rows };
}

/** The columns one after another, checked, and in the caller's array if it has them so. They must be of `dtype`, if that is given. */
export function packColumns(name: string, given: DenseMatrix | Vectors, dtype?: DType): Vectors {
  const X = asDense(given);
  if (X.format !== 'dense') throw new SparsolveError('invalid-value', `${name} must be a vector or a dense matrix`);
  const { rows, cols, order, ld, values } = checkMatrix(name, X);
  if (dtype && X.dtype !== dtype) throw new SparsolveError('invalid-value', `${name} is ${X.dtype}, but A is ${dtype}`);
  const isPacked = order === 'column' ? ld === rows : ld === 1 && cols === 1;
  if (isPacked) return { ...X, values };
  const [parts, [rowStride, colStride]] = [partsOf(X.dtype), stridesOf(order, ld)];
  const packed = zeros(X.dtype, rows * cols);
  for (let j = 0, at = 0; j < cols; j++) {
    for (let i = 0; i < rows; i++) {
      for (let part = 0; part < parts; part++) packed[at++] = values[(i * rowStride + j * colStride) * parts + part];
    }
  }
  return { dtype: X.dtype, rows, cols, values: packed };
}

/** Writes column j of a matrix that `packColumns` has checked. */
export function unpackColumn(column: Values, given: DenseMatrix | Vectors, j: number): void {
  const { dtype, order, ld, values } = asDense(given);
  const [parts, [rowStride, colStride]] = [partsOf(dtype), stridesOf(order, ld)];
  for (let k = 0; k < column.length; k++) {
    values[(Math.floor(k / parts) * rowStride + j * colStride) * parts + (k % parts)] = column[k];
  }
}

/** The numbers of a single column. An array is returned unchecked. */
export function numbersOf(name: string, given: VectorInput, dtype?: DType): Numbers {
  if (!hasColumns(given)) return given;
  const { rows, cols, values } = packColumns(name, given, dtype);
  if (cols === 1) return values;
  throw new SparsolveError('invalid-size', `${name} is ${rows} by ${cols}, but one column is needed`);
}

/** As `asVector`, for a vector in any form. */
export function vectorOf(name: string, given: VectorInput, dtype: DType, length: number): Values {
  return asVector(name, numbersOf(name, given, dtype), dtype, length);
}

/**
 * Several vectors as an array of them. Columns become views, of `dtype` if that is given. The items of an array are
 * returned unchecked, for `vectorOf` or `numbersOf`.
 */
export function listOf<T>(
  name: string,
  given: readonly T[] | DenseMatrix | Vectors,
  dtype?: DType,
): readonly (T | Values)[] {
  if (hasColumns(given)) {
    const { cols, values } = packColumns(name, given, dtype);
    const length = values.length / cols;
    return Array.from({ length: cols }, (_, j) => values.subarray(j * length, (j + 1) * length));
  }
  if (Array.isArray(required(name, given)) && typeof given[0] !== 'number') return given;
  throw new SparsolveError(
    'invalid-value',
    `${name} must be an array of vectors or a dense matrix, not ${show(given)}`,
  );
}

/** Refuses complex columns, where real numbers in either precision will do. */
export function realColumns<T>(name: string, given: T): T {
  if (!hasColumns(given) || !isComplex(given.dtype)) return given;
  throw new SparsolveError('invalid-value', `${name} must be real, but is ${given.dtype}`);
}

/** As `numbersOf`, for real numbers in either precision. */
export function realNumbersOf(name: string, given: VectorInput): Numbers {
  return numbersOf(name, realColumns(name, given));
}
