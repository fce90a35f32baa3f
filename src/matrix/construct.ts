/** The public constructors of host matrices. All of them check and copy. */
import {
  checkOptions,
  copyIndices,
  copyValues,
  countOf,
  dtypeOf,
  oneOf,
  required,
  sameLength,
  size,
} from './arguments.js';
import { checkCompressed, checkMatrix, indicesBelow } from './check.js';
import { compress, expandPointers, type Triplets, zeroBased } from './compress.js';
import { type DType, partsOf, type Values } from './dtype.js';
import { sortRows } from './sort.js';
import type { BsrMatrix, CsrMatrix, DenseMatrix, Matrix, Numbers, Order, ValuesFrom } from './types.js';

interface ValuesInput {
  readonly values: Numbers;
  /** `f32` for a `Float32Array`, else `f64`. Complex types must be named. */
  readonly dtype?: DType;
}

/** The fields from which the type of a result follows. */
interface Typed<N, D> {
  readonly values: N;
  readonly dtype?: D;
}

interface SparseInput extends ValuesInput {
  readonly rows: number;
  readonly cols: number;
  /** The index of the first row and column, and the first pointer. Default 0. */
  readonly indexBase?: 0 | 1;
}

/** The arrays of `csr`. */
export interface CsrInput extends SparseInput {
  readonly rowPtr: Numbers;
  readonly colIdx: Numbers;
}

/** The arrays of `csc`. */
export interface CscInput extends SparseInput {
  readonly colPtr: Numbers;
  readonly rowIdx: Numbers;
}

/** The arrays of `fromTriplets`. */
export interface TripletsInput extends SparseInput {
  readonly rowIdx: Numbers;
  readonly colIdx: Numbers;
}

/** The arrays of `bsr`. */
export interface BsrInput extends Omit<CsrInput, 'rows' | 'cols'> {
  readonly blockRows: number;
  readonly blockCols: number;
  readonly blockSize: number;
  readonly direction: Order;
}

/** The array of `dense`. */
export interface DenseInput extends ValuesInput {
  readonly rows: number;
  readonly cols: number;
  /** Default `row`. */
  readonly order?: Order;
  /** The distance between rows (or columns), in values. By default they are packed. */
  readonly ld?: number;
}

const VALUES = ['rows', 'cols', 'values', 'dtype'];
const SPARSE = [...VALUES, 'indexBase'];

/** What each constructor takes. */
const FIELDS = {
  csr: [...SPARSE, 'rowPtr', 'colIdx'],
  csc: [...SPARSE, 'colPtr', 'rowIdx'],
  fromTriplets: [...SPARSE, 'rowIdx', 'colIdx'],
  bsr: [...SPARSE, 'blockRows', 'blockCols', 'blockSize', 'direction', 'rowPtr', 'colIdx'],
  dense: [...VALUES, 'order', 'ld'],
};

/** Refuses an unknown field. A matrix, or a spread of one, may bring those of its own format along. */
export function checkDescription<T extends object>(input: T, takenBy: keyof typeof FIELDS): T {
  const { format } = required('the description of the matrix', input) as Partial<Matrix>;
  const brought = format === 'csr' || format === 'bsr' || format === 'dense' ? ['format', ...FIELDS[format]] : [];
  return checkOptions(input, [...new Set([...FIELDS[takenBy], ...brought])], takenBy);
}

function shapeOf(input: Partial<SparseInput>): { rows: number; cols: number; base: number; dtype: DType } {
  return {
    rows: size('rows', input.rows),
    cols: size('cols', input.cols),
    base: oneOf('indexBase', input.indexBase ?? 0, [0, 1]),
    dtype: dtypeOf(input.dtype, input.values),
  };
}

function entryValues(input: SparseInput, dtype: DType, entries: number): Values {
  const values = copyValues('values', input.values, dtype);
  sameLength('values', values.length, entries * partsOf(dtype), countOf(entries, dtype));
  return values;
}

/** A matrix from compressed rows. Sorts each row, sums duplicates and keeps stored zeros. */
export function csr<N extends Numbers, D extends DType | undefined = undefined>(
  input: CsrInput & Typed<N, D>,
): CsrMatrix<ValuesFrom<N, D>>;
export function csr(input: CsrInput): CsrMatrix {
  const { rows, cols, base, dtype } = shapeOf(checkDescription(input, 'csr'));
  const pointers = copyIndices('rowPtr', input.rowPtr);
  const indices = copyIndices('colIdx', input.colIdx);
  const names = { pointerName: 'rowPtr', indexName: 'colIdx' };
  const ascending = checkCompressed({ ...names, pointers, indices, major: rows, minor: cols, base });
  const values = entryValues(input, dtype, indices.length);
  const [rowPtr, colIdx] = [zeroBased(pointers, base), zeroBased(indices, base)];
  const A: CsrMatrix = { format: 'csr', dtype, rows, cols, rowPtr, colIdx, values };
  return ascending ? A : sortRows(A);
}

/** A CSR matrix from compressed columns. Sums duplicates and keeps stored zeros. */
export function csc<N extends Numbers, D extends DType | undefined = undefined>(
  input: CscInput & Typed<N, D>,
): CsrMatrix<ValuesFrom<N, D>>;
export function csc(input: CscInput): CsrMatrix {
  const { rows, cols, base, dtype } = shapeOf(checkDescription(input, 'csc'));
  const pointers = copyIndices('colPtr', input.colPtr);
  const indices = copyIndices('rowIdx', input.rowIdx);
  checkCompressed({ pointerName: 'colPtr', indexName: 'rowIdx', pointers, indices, major: cols, minor: rows, base });
  const values = entryValues(input, dtype, indices.length);
  const colIdx = expandPointers(zeroBased(pointers, base));
  return compress({ dtype, rows, cols, rowIdx: zeroBased(indices, base), colIdx, values });
}

/** @internal The shape of triplets, and checked copies of their indices that count from 0. */
export function positionsOf(input: Omit<TripletsInput, 'values'>): Omit<Triplets, 'values'> {
  const { rows, cols, base, dtype } = shapeOf(input);
  const rowIdx = indicesBelow('rowIdx', input.rowIdx, rows, base);
  const colIdx = indicesBelow('colIdx', input.colIdx, cols, base);
  sameLength('colIdx', colIdx.length, rowIdx.length, 'one for each element of rowIdx');
  return { dtype, rows, cols, rowIdx, colIdx };
}

/** A CSR matrix from (row, column, value) triplets in any order. Sums duplicates and keeps stored zeros. */
export function fromTriplets<N extends Numbers, D extends DType | undefined = undefined>(
  input: TripletsInput & Typed<N, D>,
): CsrMatrix<ValuesFrom<N, D>>;
export function fromTriplets(input: TripletsInput): CsrMatrix {
  const positions = positionsOf(checkDescription(input, 'fromTriplets'));
  return compress({ ...positions, values: entryValues(input, positions.dtype, positions.rowIdx.length) });
}

/** A matrix of square blocks. The blocks keep the order given, and the matrix its index base. */
export function bsr<N extends Numbers, D extends DType | undefined = undefined>(
  input: BsrInput & Typed<N, D>,
): BsrMatrix<ValuesFrom<N, D>>;
export function bsr(input: BsrInput): BsrMatrix {
  const { blockRows, blockCols, blockSize, direction, indexBase } = checkDescription(input, 'bsr');
  const dtype = dtypeOf(input.dtype, input.values);
  return checkMatrix<BsrMatrix>('the matrix', {
    format: 'bsr',
    dtype,
    rows: 0, // The check derives the shape from the blocks.
    cols: 0,
    blockRows,
    blockCols,
    blockSize,
    direction,
    indexBase: indexBase ?? 0,
    rowPtr: copyIndices('rowPtr', input.rowPtr),
    colIdx: copyIndices('colIdx', input.colIdx),
    values: copyValues('values', input.values, dtype),
  });
}

/** A dense matrix, row after row or column after column. */
export function dense<N extends Numbers, D extends DType | undefined = undefined>(
  input: DenseInput & Typed<N, D>,
): DenseMatrix<ValuesFrom<N, D>>;
export function dense(input: DenseInput): DenseMatrix {
  const { rows, cols, order = 'row' } = checkDescription(input, 'dense');
  const dtype = dtypeOf(input.dtype, input.values);
  const ld = input.ld ?? (order === 'row' ? cols : rows);
  const values = copyValues('values', input.values, dtype);
  return checkMatrix<DenseMatrix>('the matrix', { format: 'dense', dtype, rows, cols, order, ld, values });
}
