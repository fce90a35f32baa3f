import { checkOptions, size } from './arguments.js';
import { asComplex } from './coefficient.js';
import { toCsr } from './convert.js';
import { type Complex, isComplex, partsOf, type Values, zeros } from './dtype.js';
import { SparsolveError } from './errors.js';
import { sortRows } from './sort.js';
import type { CsrMatrix, Matrix } from './types.js';

/** The coefficients of αA + βB. */
export interface AddOptions {
  /** Default 1. */
  readonly alpha?: number | Complex;
  /** Default 1. */
  readonly beta?: number | Complex;
}

/** Writes row i of A, scaled, at position `at`, and returns the position after it. */
function appendRow(A: CsrMatrix, i: number, [re, im]: Complex, colIdx: Int32Array, values: Values, at: number): number {
  const shift = at - A.rowPtr[i];
  for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
    colIdx[k + shift] = A.colIdx[k];
    if (isComplex(A.dtype)) {
      values[2 * (k + shift)] = re * A.values[2 * k] - im * A.values[2 * k + 1];
      values[2 * (k + shift) + 1] = re * A.values[2 * k + 1] + im * A.values[2 * k];
    } else values[k + shift] = re * A.values[k];
  }
  return A.rowPtr[i + 1] + shift;
}

/** αA + βB as CSR. The pattern is the union of the two, whatever cancels. */
export function add(first: Matrix, second: Matrix, options: AddOptions = {}): CsrMatrix {
  checkOptions(options, ['alpha', 'beta']);
  const [A, B] = [toCsr(first), toCsr(second)];
  const { dtype, rows, cols } = A;
  if (B.rows !== rows || B.cols !== cols) {
    throw new SparsolveError('invalid-size', `A is ${rows} by ${cols}, but B is ${B.rows} by ${B.cols}`);
  }
  if (B.dtype !== dtype) throw new SparsolveError('invalid-value', `A is ${dtype}, but B is ${B.dtype}`);
  const alpha = asComplex('alpha', options.alpha ?? 1, dtype);
  const beta = asComplex('beta', options.beta ?? 1, dtype);
  const entries = size('the entries of A and B together', (A.values.length + B.values.length) / partsOf(dtype));
  const rowPtr = new Int32Array(rows + 1);
  const colIdx = new Int32Array(entries);
  const values = zeros(dtype, entries);
  for (let i = 0; i < rows; i++) {
    rowPtr[i + 1] = appendRow(B, i, beta, colIdx, values, appendRow(A, i, alpha, colIdx, values, rowPtr[i]));
  }
  return sortRows({ format: 'csr', dtype, rows, cols, rowPtr, colIdx, values });
}
