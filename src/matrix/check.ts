/** Checks of whole matrices. They are plain objects, so nothing shows that a constructor made them. */
import { asValues, asVector, copyIndices, oneOf, required, sameLength, show, size } from './arguments.js';
import { DTYPES, partsOf } from './dtype.js';
import { SparsolveError } from './errors.js';
import { sortRows } from './sort.js';
import type { BsrMatrix, CsrMatrix, DenseMatrix, Matrix, Numbers } from './types.js';

/** How a block or a dense matrix may be stored. */
export const ORDERS = ['row', 'column'] as const;

/** The pointers and indices of a compressed format, with the names that the caller knows them by. */
export interface Compressed {
  readonly pointerName: string;
  readonly indexName: string;
  readonly pointers: Int32Array;
  readonly indices: Int32Array;
  /** How many rows the pointers describe, and how many columns an index may name. */
  readonly major: number;
  readonly minor: number;
  readonly base: number;
}

/** The error for element `at` of an array of indices, of which there are `count` valid ones from `base` on. */
export function indexOutOfRange(
  name: string,
  at: number,
  index: number,
  base: number,
  count: number,
  note = '',
): SparsolveError {
  const range = count > 0 ? `the range ${base} to ${base + count - 1}` : 'an empty range';
  return new SparsolveError('invalid-value', `${name}[${at}] is ${index}, outside ${range}${note}`);
}

/** A copy of indices, of which `count` from `base` on are valid, that counts from 0. `note` ends an error. */
export function indicesBelow(name: string, given: Numbers, count: number, base = 0, note = ''): Int32Array {
  const indices = copyIndices(name, given);
  for (let k = 0; k < indices.length; k++) {
    if (indices[k] < base || indices[k] >= count + base) throw indexOutOfRange(name, k, indices[k], base, count, note);
    indices[k] -= base;
  }
  return indices;
}

/** A copy of indices below `count`, none of which is listed twice. */
export function distinctIndices(name: string, given: Numbers, count: number): Int32Array {
  const [indices, isSeen] = [indicesBelow(name, given, count), new Uint8Array(count)];
  for (const [k, index] of indices.entries()) {
    if (isSeen[index]) throw new SparsolveError('invalid-value', `${name}[${k}] is ${index}, which is listed before`);
    isSeen[index] = 1;
  }
  return indices;
}

function checkPointers({ pointerName, indexName, pointers, indices, major, base }: Compressed, onlyEnds = false): void {
  sameLength(pointerName, pointers.length, major + 1, `one pointer for each of ${major} lines, and the end`);
  if (pointers[0] !== base) {
    const hint = pointers[0] === 1 ? '; for one-based arrays, pass indexBase: 1' : '';
    throw new SparsolveError('invalid-value', `${pointerName} must start at ${base}, not ${pointers[0]}${hint}`);
  }
  for (let i = onlyEnds && pointers[major] - base === indices.length ? major : 0; i < major; i++) {
    if (pointers[i + 1] < pointers[i]) {
      const fall = `from ${pointers[i]} to ${pointers[i + 1]}`;
      throw new SparsolveError('invalid-value', `${pointerName} falls ${fall} at index ${i + 1}`);
    }
  }
  sameLength(indexName, indices.length, pointers[major] - base, `${pointerName} ends at ${pointers[major]}`);
}

/**
 * The usual case, in one pass: whether the pointers do not fall, and each row's indices
 * ascend within their range. Taking four at a time saves a third on short rows, and two thirds on long ones.
 */
function areRowsInOrder({ pointers, indices, major, minor, base }: Compressed): boolean {
  for (let i = 0, k = 0; i < major; i++) {
    const stop = pointers[i + 1] - base;
    if (stop < k || stop > indices.length) return false;
    let last = base - 1;
    for (; k < stop - 3; k += 4) {
      const a = indices[k];
      const b = indices[k + 1];
      const c = indices[k + 2];
      const d = indices[k + 3];
      if (a <= last || b <= a || c <= b || d <= c) return false;
      last = d;
    }
    for (; k < stop; k++) {
      if (indices[k] <= last) return false;
      last = indices[k];
    }
    if (last - base >= minor) return false;
  }
  return true;
}

/** Throws unless every pointer and index is in range. Returns whether the indices of each row strictly ascend. */
export function checkCompressed(arrays: Compressed): boolean {
  const { pointers, indexName, indices, major, minor, base } = arrays;
  const hasItsEnds = pointers.length === major + 1 && pointers[0] === base && pointers[major] - base === indices.length;
  if (hasItsEnds && areRowsInOrder(arrays)) return true;
  checkPointers(arrays);
  for (let k = 0; k < indices.length; k++) {
    if (indices[k] < base || indices[k] - base >= minor) throw indexOutOfRange(indexName, k, indices[k], base, minor);
  }
  return false;
}

function int32(name: string, value: Int32Array): Int32Array {
  if (required(name, value) instanceof Int32Array) return value;
  throw new SparsolveError('invalid-value', `${name} must be an Int32Array, not ${show(value)}`);
}

function checkRows(
  A: CsrMatrix | BsrMatrix,
  major: number,
  minor: number,
  base: number,
  skipsIndices = false,
): boolean {
  const pointers = int32('rowPtr', A.rowPtr);
  const indices = int32('colIdx', A.colIdx);
  const arrays = { pointerName: 'rowPtr', indexName: 'colIdx', pointers, indices, major, minor, base };
  if (skipsIndices) checkPointers(arrays, true);
  return skipsIndices || checkCompressed(arrays);
}

function checkCsr(A: CsrMatrix, skipsIndices: boolean): CsrMatrix {
  const ascending = checkRows(A, size('rows', A.rows), size('cols', A.cols), 0, skipsIndices);
  const checked = { ...A, values: asVector('values', A.values, A.dtype, A.colIdx.length) };
  if (ascending) return checked;
  return sortRows({ ...checked, rowPtr: A.rowPtr.slice(), colIdx: A.colIdx.slice(), values: checked.values.slice() });
}

function checkBsr(A: BsrMatrix): BsrMatrix {
  const blockSize = size('blockSize', A.blockSize, 1);
  const rows = size('blockRows · blockSize', size('blockRows', A.blockRows) * blockSize);
  const cols = size('blockCols · blockSize', size('blockCols', A.blockCols) * blockSize);
  oneOf('direction', A.direction, ORDERS);
  checkRows(A, A.blockRows, A.blockCols, oneOf('indexBase', A.indexBase, [0, 1]));
  return { ...A, rows, cols, values: asVector('values', A.values, A.dtype, A.colIdx.length * blockSize ** 2) };
}

/** Checks the length of `lines` lines of `width` elements, `ld` apart. The last line needs no padding. */
export function checkStrided(name: string, length: number, lines: number, width: number, ld: number, parts = 1): void {
  const least = lines > 0 && width > 0 ? ((lines - 1) * ld + width) * parts : 0;
  const most = lines * ld * parts;
  if (length < least || length > most || length % parts !== 0) {
    const range = least === most ? `${most}` : `${least} to ${most}`;
    throw new SparsolveError('invalid-size', `${name} has length ${length}, but its shape and ld need ${range}`);
  }
}

function checkDense(A: DenseMatrix): DenseMatrix {
  const shape = [size('rows', A.rows), size('cols', A.cols)];
  const [lines, width] = oneOf('order', A.order, ORDERS) === 'row' ? shape : shape.reverse();
  const values = asValues('values', A.values, A.dtype);
  checkStrided('values', values.length, lines, width, size('ld', A.ld, width), partsOf(A.dtype));
  return { ...A, values };
}

/**
 * Returns the matrix in a form that kernels can trust. Its arrays are shared, unless CSR rows had to be sorted. If it
 * `skipsIndices`, the columns and the inner pointers of a CSR matrix are left for the caller to check.
 */
export function checkMatrix<M extends Matrix>(name: string, matrix: M, skipsIndices = false): M {
  const A: Matrix = required(name, matrix);
  if (!['csr', 'bsr', 'dense'].includes(A.format)) {
    throw new SparsolveError('invalid-value', `${name} must be a matrix from csr(), bsr() or dense(), not ${show(A)}`);
  }
  oneOf('dtype', A.dtype, DTYPES);
  if (A.format === 'csr') return checkCsr(A, skipsIndices) as M;
  return (A.format === 'bsr' ? checkBsr(A) : checkDense(A)) as M;
}
