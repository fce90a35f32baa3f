/** Checks the arguments of `multiply` and `multiplySync`. */
import type { Transposition } from '../device/commands.js';
import { transpositionOf } from '../device/matrix.js';
import { outputArray } from '../device/vector.js';
import { required } from '../matrix/arguments.js';
import { overlap } from '../matrix/bytes.js';
import { checkMatrix } from '../matrix/check.js';
import { asComplex } from '../matrix/coefficient.js';
import { type Complex, type DType, partsOf, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { DenseMatrix, Matrix, Numbers, VectorList, Vectors } from '../matrix/types.js';
import { hasColumns, packColumns, vectorOf } from '../matrix/vectors.js';

export type Operand = Numbers | VectorList;

interface ProductOptions {
  readonly alpha?: number | Complex;
  readonly beta?: number | Complex;
  readonly y?: Operand;
  readonly out?: Values | DenseMatrix | Vectors;
  readonly transpose?: Transposition;
}

/** A checked call. x and y hold their vectors one after another, and y is where the result goes. */
export interface ProductCall {
  /** The indices and inner pointers of a CSR matrix may not be checked yet. */
  readonly A: Matrix;
  readonly alpha: Complex;
  readonly beta: Complex;
  readonly transpose?: Transposition;
  readonly x: Vectors;
  readonly y: Vectors;
  readonly isSeveral: boolean;
  /** y is new, and holds only zeros. */
  readonly isBlank: boolean;
}

function isSeveral(given: Operand): given is VectorList {
  return hasColumns(given) || (Array.isArray(given) && typeof given[0] === 'object');
}

/** Vectors of this shape, one after another. */
function packed(name: string, given: Operand, dtype: DType, rows: number, cols: number): Values {
  if (!isSeveral(given)) return vectorOf(name, given, dtype, rows * cols);
  const X = hasColumns(given)
    ? packColumns(name, given, dtype)
    : { rows, cols: given.length, values: zeros(dtype, rows * cols) };
  if (X.rows !== rows || X.cols !== cols) {
    throw new SparsolveError('invalid-size', `${name} is ${X.rows} by ${X.cols}, but ${rows} by ${cols} is needed`);
  }
  for (const [c, one] of hasColumns(given) ? [] : given.entries()) {
    X.values.set(vectorOf(`${name}[${c}]`, one, dtype, rows), c * rows * partsOf(dtype));
  }
  return X.values;
}

export function checkCall(matrix: Matrix, vectors: Operand, options: ProductOptions): ProductCall {
  const { out, y: initial } = options;
  // A bad index must not cost the caller a y that is also `out`.
  const A = checkMatrix('A', matrix, out == null || initial == null);
  const { dtype } = A;
  const transpose = transpositionOf(options.transpose);
  const [rows, inner] = transpose ? [A.cols, A.rows] : [A.rows, A.cols];
  const [alpha, beta] = [asComplex('alpha', options.alpha ?? 1, dtype), asComplex('beta', options.beta ?? 0, dtype)];
  required('x', vectors);
  const cols = hasColumns(vectors) ? vectors.cols : isSeveral(vectors) ? vectors.length : 1;
  const x = packed('x', vectors, dtype, inner, cols);
  if (beta[0] !== 0 || beta[1] !== 0) required('y, which a nonzero beta needs,', initial);
  const start = initial == null ? undefined : packed('y', initial, dtype, rows, cols);
  const y = hasColumns(out)
    ? packed('out', out, dtype, rows, cols)
    : out == null
      ? zeros(dtype, rows * cols)
      : outputArray('out', out, dtype, rows * cols);
  if (out && overlap(y, A.values)) throw new SparsolveError('invalid-value', 'out must not share memory with A');
  const input = { dtype, rows: inner, cols, values: out && overlap(x, y) ? x.slice() : x };
  if (start) y.set(start);
  const [output, isBlank] = [{ dtype, rows, cols, values: y }, out == null && !start];
  return { A, alpha, beta, transpose, x: input, y: output, isSeveral: isSeveral(vectors), isBlank };
}
