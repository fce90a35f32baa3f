/** Serves the readers that need all of a matrix before they can tell its shape or its type. */
import { expandPointers } from '../matrix/compress.js';
import { toCsr } from '../matrix/convert.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Matrix } from '../matrix/types.js';
import { fromColumns, toColumns } from './columns.js';
import { checkShape } from './limits.js';
import { type Contents, type Portion, type Reading, resultType } from './reading.js';
import { cast } from './rounding.js';
import { RowFilter } from './row-filter.js';

function keptRowsOf(matrix: Matrix, portion: Portion): Matrix {
  const A = matrix.format === 'dense' ? fromColumns(toColumns(matrix, portion.maxBytes)) : toCsr(matrix);
  const filter = new RowFilter(A, portion);
  for (const [k, i] of expandPointers(A.rowPtr).entries()) filter.add(i, A.colIdx[k], A.values, k);
  return filter.finish();
}

/** Runs a reader that gives all rows, in the file's own type. The result has the type and the rows that were asked for. */
export async function readWhole(reading: Reading, read: (reading: Reading) => Promise<Contents>): Promise<Contents> {
  const { portion } = reading;
  const { maxBytes } = portion ?? reading;
  const stored = await read({ ...reading, portion: undefined, maxBytes });
  const dtype = resultType(stored.dtype, reading.dtype);
  checkShape({ ...stored, dtype }, maxBytes, stored.format === 'dense' ? undefined : stored.colIdx.length);
  const A = cast('values', stored, dtype);
  if (!portion) return A;
  const { rhs } = A;
  if (!rhs || rhs instanceof SparsolveError) return { ...keptRowsOf(A, portion), rhs };
  return { ...keptRowsOf(A, portion), rhs: { ...rhs, columns: keptRowsOf(rhs.columns, { ...portion, rows: A.rows }) } };
}
