/** The arguments of the public functions, checked. */

import { unlessAborted } from '../matrix/abort.js';
import { asValues, checkWatchers, dtypeOf, oneOf, required, sameLength, show } from '../matrix/arguments.js';
import { checkMatrix } from '../matrix/check.js';
import { DTYPES, type DType, isComplex, isSingle, partsOf, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { DenseMatrix, Matrix, Numbers, VectorInput, VectorList, Vectors } from '../matrix/types.js';
import { hasColumns, packColumns, vectorOf } from '../matrix/vectors.js';
import { packedMatrix } from './arrays.js';
import { toColumns } from './columns.js';
import type { FileFormat } from './endings.js';
import { naming, orFault } from './errors.js';
import { DEFAULT_MAX_BYTES } from './limits.js';
import { readAny } from './read.js';
import type { Choices, Contents, Hints, Labels, Portion, Reading } from './reading.js';
import { cast } from './rounding.js';
import type { KeptRows } from './row-filter.js';
import { chunksOf, nameOf, type ReadProgress, type Source } from './stream/source.js';

/** How a file is read. */
export interface ReadOptions extends Choices {
  /** The type of the result. By default `f64` or `c128`, unless a binary file holds single precision. */
  readonly dtype?: DType;
  /** Bounds the unpacked size of the input, and the size of the result's arrays. Default 4 GiB. */
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: ReadProgress) => void;
}

/** How a file is written. */
export interface WriteOptions {
  /** By default, the ending of the path. */
  readonly format?: FileFormat;
  /** Bounds the size of a sparse matrix that the format makes dense. Default 4 GiB. */
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
}

/** @internal The names of each call's options. MPI's calls take these too. */
export const OPTIONS = {
  read: ['dtype', 'maxBytes', 'signal', 'onProgress', 'as', 'name', 'header', 'columns'],
  writeMatrix: ['format', 'maxBytes', 'signal'],
  writeVector: ['format', 'dtype', 'maxBytes', 'signal'],
} satisfies Record<string, (keyof (ReadOptions & WriteOptions))[]>;

export type { Vectors };

/** A matrix, and what else its file says about the system. */
export type FileMatrix<V extends Values = Values> = Matrix<V> &
  Labels & {
    /** The right-hand side, if the file holds one. */
    readonly rhs?: Vectors<V>;
  };

/** Checks the options that reading and writing share, and returns their `maxBytes`. */
export function limitOf(options: ReadOptions | WriteOptions): number {
  const { maxBytes = DEFAULT_MAX_BYTES } = checkWatchers(options);
  if (typeof maxBytes === 'number' && maxBytes >= 0) return maxBytes;
  throw new SparsolveError('invalid-value', `maxBytes must be a number from 0 up, not ${show(maxBytes)}`);
}

function checkChoices({ as, name, header, columns }: Choices): Choices {
  const refuse = (option: string, kind: string, value: unknown): never => {
    throw new SparsolveError('invalid-value', `${option} must be ${kind}, not ${show(value)}`);
  };
  if (as !== undefined) oneOf('as', as, ['triplets', 'abaqus', 'table']);
  if (name !== undefined && typeof name !== 'string') refuse('name', 'a string', name);
  if (header !== undefined && typeof header !== 'boolean') refuse('header', 'true or false', header);
  if (columns === undefined) return { as, name, header };
  if (!Array.isArray(columns) || columns.length === 0) refuse('columns', 'an array of one or more columns', columns);
  for (const [k, column] of columns.entries()) {
    const isColumn = typeof column === 'string' || (Number.isInteger(column) && column >= 0);
    if (!isColumn) refuse(`columns[${k}]`, 'a heading or a whole number from 0 up', column);
  }
  return { as, name, header, columns: [...columns] };
}

/** With `portion`, the result holds the rows that it keeps, and a matrix is `KeptRows`. */
export async function read(
  source: Source,
  want: Reading['want'],
  options: ReadOptions & Hints,
  portion?: Omit<Portion, 'maxBytes'>,
): Promise<Contents> {
  const maxBytes = limitOf(options);
  const dtype = options.dtype === undefined ? undefined : oneOf('dtype', options.dtype, DTYPES);
  const { signal, fallback, indexed, matrix } = options;
  const limits = portion ? { maxBytes: Infinity, portion: { ...portion, maxBytes } } : { maxBytes };
  const path = typeof source === 'string' || source instanceof URL ? source : undefined;
  const reading = { want, dtype, signal, path, fallback, indexed, matrix, ...checkChoices(options), ...limits };
  const name = nameOf(source);
  signal?.throwIfAborted();
  const work = naming(name ?? 'the input', async () => {
    const A = await readAny(await chunksOf(source, options), name ?? '', reading);
    return want === 'vector' ? toColumns(A, maxBytes) : A;
  });
  // An abort must not wait for a source that has stalled.
  return unlessAborted(work, signal);
}

/** A sparse right-hand side may have thousands of columns, which nobody has asked for. */
const MOST_UNASKED_VALUES = 2 ** 24;

/** The right-hand side that came with A, in A's type unless only it is complex. Throws if it has a fault. */
export function rhsOf(A: Contents, maxBytes: number): Vectors | undefined {
  if (A.rhs instanceof SparsolveError) throw A.rhs;
  if (!A.rhs) return undefined;
  const { name, columns } = A.rhs;
  const heightOf = (M: Matrix): number => (M as Partial<KeptRows>).allRows ?? M.rows;
  const isRow = heightOf(columns) === 1 && columns.cols === heightOf(A);
  const [rows, cols] = isRow ? [A.rows, 1] : [columns.rows, columns.cols];
  if (
    (!isRow && heightOf(columns) !== heightOf(A)) ||
    cols === 0 ||
    (columns.format !== 'dense' && cols > 1 && rows * cols > MOST_UNASKED_VALUES)
  ) {
    throw new SparsolveError('invalid-size', `${name} is ${rows} x ${cols}, and the matrix has ${A.rows} rows`);
  }
  const dtype = isComplex(columns.dtype) ? (isSingle(A.dtype) ? 'c64' : 'c128') : A.dtype;
  return { dtype, rows, cols, values: cast(name, toColumns(columns, maxBytes), dtype).values };
}

/** A matrix as callers get it. A faulty right-hand side is left out; `readVector` tells what is wrong with it. */
export async function toFileMatrix(contents: Contents, options: ReadOptions): Promise<FileMatrix> {
  const { rhs: _, ...A } = contents;
  const rhs = await orFault(() => rhsOf(contents, limitOf(options)));
  return rhs && !(rhs instanceof SparsolveError) ? { ...A, rhs } : A;
}

/** The first vector gives the type and the length. */
function joined(list: readonly VectorInput[], asked: DType | undefined): Vectors {
  const { dtype, rows } = columnsOf(list[0], asked);
  const values = zeros(dtype, rows * list.length);
  for (const [j, one] of list.entries()) values.set(vectorOf(`x[${j}]`, one, dtype, rows), j * rows * partsOf(dtype));
  return { dtype, rows, cols: list.length, values };
}

/** An array, which is real unless `dtype` says otherwise, or several columns, as a copy in packed columns. */
export function columnsOf(vectors: Numbers | VectorList, asked: DType | undefined): DenseMatrix {
  const isList = Array.isArray(vectors) && typeof vectors[0] === 'object';
  const isDense = hasColumns(vectors) && 'format' in vectors;
  const x = (isList ? joined(vectors, asked) : isDense ? packColumns('x', vectors) : vectors) as Numbers | Vectors;
  const isArray = typeof required('x', x) !== 'object' || 'length' in x;
  const given = (isArray ? { values: x } : x) as Partial<Vectors>;
  const dtype = dtypeOf(given.dtype ?? asked, given.values);
  const checked = asValues('x', given.values, dtype);
  const values = checked === given.values ? checked.slice() : checked;
  const { cols = 1, rows = Math.ceil(values.length / partsOf(dtype) / cols) } = given;
  sameLength('x', values.length, rows * cols * partsOf(dtype), `${rows} x ${cols} values of ${dtype}`);
  return checkMatrix<DenseMatrix>('x', packedMatrix({ dtype, rows, cols }, values));
}
