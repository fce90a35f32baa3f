/** PETSc's binary files. Objects have no names there, so they are called Mat_0, Mat_1, Vec_0 and so on. */

import { bytesOf, type DType, isSingle } from '../../matrix/dtype.js';
import { sortRows } from '../../matrix/sort.js';
import type { Matrix } from '../../matrix/types.js';
import { allocate, allocateValues, packedMatrix } from '../arrays.js';
import { interleaved, Stored } from '../binary.js';
import { parseError } from '../errors.js';
import { checkShape } from '../limits.js';
import type { Contents, Reading } from '../reading.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { choose, type Variable } from '../variables.js';
import { objectsOf, type PetscObject } from './objects.js';

function matrixOf({ rows, cols, pattern, scalars }: PetscObject, dtype: DType, maxBytes: number): Matrix {
  const count = scalars.length / bytesOf(dtype);
  checkShape({ dtype, rows, cols }, maxBytes, pattern && count);
  const stored = new Stored(scalars, isSingle(dtype) ? 'f4' : 'f8', false);
  const values = interleaved(dtype, stored.length, [stored]);
  if (!pattern) return packedMatrix({ dtype, rows, cols }, values, 'row');
  const lengths = pattern.lengths.indices(rows, count, 'row lengths');
  const rowPtr = allocate(Int32Array, rows + 1);
  let total = 0;
  for (let i = 0; i < rows; i++) {
    total += lengths[i];
    rowPtr[i + 1] = total;
  }
  if (total !== count) throw parseError(`the file is damaged: the rows hold ${total} entries, not ${count}`);
  const colIdx = pattern.columns.indices(count, cols - 1, 'columns');
  return sortRows({ format: 'csr', dtype, rows, cols, rowPtr, colIdx, values });
}

/** Vectors of one length, as the columns of a matrix. */
function sideBySide(vectors: readonly PetscObject[], dtype: DType, maxBytes: number): Matrix {
  const shape = { dtype, rows: vectors[0].rows, cols: vectors.length };
  checkShape(shape, maxBytes);
  const columns = vectors.map((vector) => matrixOf(vector, dtype, maxBytes).values);
  const values = allocateValues(dtype, columns[0].length * columns.length);
  for (const [j, column] of columns.entries()) values.set(column, j * column.length);
  return packedMatrix(shape, values);
}

export async function read(input: ByteReader, reading: Reading): Promise<Contents> {
  const { maxBytes } = reading;
  const { objects, dtype } = objectsOf(await input.read(Infinity), reading.dtype);
  const areColumns =
    objects.length > 1 && objects.every(({ kind, rows }) => kind === 'Vec' && rows === objects[0].rows);
  if (areColumns && reading.name === undefined) return sideBySide(objects, dtype, maxBytes);
  const counts = { Mat: 0, Vec: 0 };
  const variables = objects.map((object, k): Variable => {
    const { kind, rows, cols, pattern } = object;
    // By custom b follows A, and a guess or the solution may follow b.
    const isRhs = kind === 'Vec' && objects[k - 1]?.kind === 'Mat';
    return {
      name: `${kind}_${counts[kind]++}`,
      rows,
      cols,
      isSparse: pattern !== undefined,
      isRhs,
      load: () => matrixOf(object, dtype, maxBytes),
    };
  });
  return choose(variables, reading);
}
