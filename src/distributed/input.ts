/** Checks and copies the rows that a user hands over. */
import {
  copyIndices,
  copyValues,
  countOf,
  dtypeOf,
  oneOf,
  required,
  sameLength,
  show,
  size,
} from '../matrix/arguments.js';
import { checkCompressed, indexOutOfRange } from '../matrix/check.js';
import { zeroBased } from '../matrix/compress.js';
import { type CsrInput, checkDescription } from '../matrix/construct.js';
import { partsOf } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { MAX_INDEX } from '../matrix/types.js';
import type { OwnRows } from './assemble.js';

/** A count of the whole job, which may pass what one process can index. */
export function total(name: string, value: number): number {
  if (Number.isSafeInteger(required(name, value)) && value >= 0) return value;
  throw new SparsolveError('invalid-size', `${name} must be a whole number from 0 up, not ${show(value)}`);
}

function wideIndices(given: CsrInput['colIdx'], cols: number, base: number): Float64Array {
  const indices = copyValues('colIdx', given, 'f64') as Float64Array;
  const at = indices.findIndex((index) => !Number.isInteger(index) || index < base || index >= cols + base);
  if (at < 0) return indices;
  if (Number.isInteger(indices[at])) throw indexOutOfRange('colIdx', at, indices[at], base, cols);
  throw new SparsolveError('invalid-value', `colIdx[${at}] is ${indices[at]}, not a whole number`);
}

/** `rows` counts this rank's, and `cols` and `colIdx` belong to the whole matrix. */
export function ownRows(input: CsrInput): OwnRows {
  checkDescription(input, 'csr');
  const [rows, cols] = [size('rows', input.rows), total('cols', input.cols)];
  const base = oneOf('indexBase', input.indexBase ?? 0, [0, 1]);
  const dtype = dtypeOf(input.dtype, input.values);
  const pointers = copyIndices('rowPtr', input.rowPtr);
  const colIdx = cols < MAX_INDEX ? copyIndices('colIdx', input.colIdx) : wideIndices(input.colIdx, cols, base);
  // Wide indices have been checked, so a row of valid ones stands in for them.
  const indices = colIdx instanceof Int32Array ? colIdx : new Int32Array(colIdx.length).fill(base);
  const arrays = { pointerName: 'rowPtr', indexName: 'colIdx', pointers, indices, major: rows, minor: cols, base };
  const isSorted = checkCompressed(arrays) && indices === colIdx;
  const values = copyValues('values', input.values, dtype);
  sameLength('values', values.length, colIdx.length * partsOf(dtype), countOf(colIdx.length, dtype));
  return { dtype, cols, rowPtr: zeroBased(pointers, base), colIdx, origin: 0 - base, values, isSorted };
}
