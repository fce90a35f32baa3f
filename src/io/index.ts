/** `sparsolve/io`: matrices and vectors to and from files. */
import { checkOptions } from '../matrix/arguments.js';
import { checkMatrix } from '../matrix/check.js';
import type { DType } from '../matrix/dtype.js';
import type { Matrix, Numbers, ValuesOfType, VectorList } from '../matrix/types.js';
import {
  columnsOf,
  type FileMatrix,
  limitOf,
  OPTIONS,
  type ReadOptions,
  read,
  toFileMatrix,
  type Vectors,
  type WriteOptions,
} from './calls.js';
import type { FileFormat } from './endings.js';
import type { ReadProgress, Source } from './stream/source.js';
import { type Destination, writeAny } from './write.js';

export type { Destination, FileFormat, FileMatrix, ReadOptions, ReadProgress, Source, Vectors, WriteOptions };

/** Reads a matrix, whose format is told from the contents. Sparse files give CSR or BSR, and the rest dense. */
export function readMatrix<D extends DType = DType>(
  source: Source,
  options?: ReadOptions & { readonly dtype?: D },
): Promise<FileMatrix<ValuesOfType<D>>>;
export async function readMatrix(source: Source, options: ReadOptions = {}): Promise<FileMatrix> {
  const copied = { ...checkOptions(options, OPTIONS.read) };
  return toFileMatrix(await read(source, 'matrix', options), copied);
}

/** Reads one or more columns. From a file that holds a matrix and its right-hand side, it reads the latter. */
export function readVector<D extends DType = DType>(
  source: Source,
  options?: ReadOptions & { readonly dtype?: D },
): Promise<Vectors<ValuesOfType<D>>>;
export async function readVector(source: Source, options: ReadOptions = {}): Promise<Vectors> {
  const { dtype, rows, cols, values } = await read(source, 'vector', checkOptions(options, OPTIONS.read));
  return { dtype, rows, cols, values };
}

/** Writes a matrix so that its values read back exactly. A file appears whole or not at all. */
export async function writeMatrix(destination: Destination, A: Matrix, options: WriteOptions = {}): Promise<void> {
  const maxBytes = limitOf(checkOptions(options, OPTIONS.writeMatrix));
  await writeAny(destination, checkMatrix('A', A), { ...options, maxBytes });
}

/** Writes an array, which is real unless `dtype` says otherwise, or several vectors. */
export async function writeVector(
  destination: Destination,
  x: Numbers | VectorList,
  options: WriteOptions & { readonly dtype?: DType } = {},
): Promise<void> {
  const maxBytes = limitOf(checkOptions(options, OPTIONS.writeVector));
  await writeAny(destination, columnsOf(x, options.dtype), { ...options, maxBytes, flat: true });
}
