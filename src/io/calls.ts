/** The arguments of the public functions, checked. */
import { unlessAborted } from '../matrix/abort.js';
import { asValues, checkWatchers, dtypeOf, oneOf, required, sameLength, show } from '../matrix/arguments.js';
import { checkMatrix } from '../matrix/check.js';
import { DTYPES, type DType, partsOf, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { DenseMatrix, Matrix, Numbers } from '../matrix/types.js';
import { toColumns } from './columns.js';
import type { FileFormat } from './endings.js';
import { readAny } from './read.js';
import { DEFAULT_MAX_BYTES, naming, type Portion, type Reading } from './reading.js';
import { chunksOf, nameOf, type ReadProgress, type Source } from './stream/source.js';

/** How a file is read. */
export interface ReadOptions {
  /** The type of the result. By default `f64` or `c128`, unless a NumPy file holds single precision. */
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
  read: ['dtype', 'maxBytes', 'signal', 'onProgress'],
  writeMatrix: ['format', 'maxBytes', 'signal'],
  writeVector: ['format', 'dtype', 'maxBytes', 'signal'],
} satisfies Record<string, (keyof (ReadOptions & WriteOptions))[]>;

/** One vector, or `cols` of them one after another. */
export interface Vectors {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly values: Values;
}

/** Checks the options that reading and writing share, and returns their `maxBytes`. */
export function limitOf(options: ReadOptions | WriteOptions): number {
  const { maxBytes = DEFAULT_MAX_BYTES } = checkWatchers(options);
  if (typeof maxBytes === 'number' && maxBytes >= 0) return maxBytes;
  throw new SparsolveError('invalid-value', `maxBytes must be a number from 0 up, not ${show(maxBytes)}`);
}

/** With `portion`, the result holds the rows that it keeps, and a matrix is `Sifted`. */
export async function read(
  source: Source,
  want: Reading['want'],
  options: ReadOptions,
  portion?: Omit<Portion, 'maxBytes'>,
): Promise<Matrix> {
  const maxBytes = limitOf(options);
  const dtype = options.dtype === undefined ? undefined : oneOf('dtype', options.dtype, DTYPES);
  const { signal } = options;
  const limits = portion ? { maxBytes: Infinity, portion: { ...portion, maxBytes } } : { maxBytes };
  const reading = { want, dtype, signal, ...limits };
  const name = nameOf(source);
  signal?.throwIfAborted();
  const work = naming(name ?? 'the input', async () => {
    const A = await readAny(await chunksOf(source, options), name ?? '', reading);
    return want === 'vector' ? toColumns(A, maxBytes) : A;
  });
  // An abort must not wait for a source that has stalled.
  return unlessAborted(work, signal);
}

/** An array, which is real unless `dtype` says otherwise, or several columns, as a copy in packed columns. */
export function columnsOf(x: Numbers | Vectors, asked: DType | undefined): DenseMatrix {
  const isArray = typeof required('x', x) !== 'object' || 'length' in x;
  const given = (isArray ? { values: x } : x) as Partial<Vectors>;
  const dtype = dtypeOf(given.dtype ?? asked, given.values);
  const checked = asValues('x', given.values, dtype);
  const values = checked === given.values ? checked.slice() : checked;
  const { cols = 1, rows = Math.ceil(values.length / partsOf(dtype) / cols) } = given;
  sameLength('x', values.length, rows * cols * partsOf(dtype), `${rows} x ${cols} values of ${dtype}`);
  return checkMatrix<DenseMatrix>('x', { format: 'dense', dtype, rows, cols, order: 'column', ld: rows, values });
}
