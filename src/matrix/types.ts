import type { DType, Values } from './dtype.js';

/** Indices are 32-bit, which bounds every dimension and the number of stored entries. */
export const MAX_INDEX = 2 ** 31 - 1;

/** Compressed sparse rows, indexed from 0. The columns of a row ascend and do not repeat. */
export interface CsrMatrix<V extends Values = Values> {
  readonly format: 'csr';
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly rowPtr: Int32Array;
  readonly colIdx: Int32Array;
  readonly values: V;
}

/** Whether consecutive values run along a row or down a column. */
export type Order = 'row' | 'column';

/**
 * Block sparse rows with square blocks, in any order within a row. Entry (r, c) of block j is at
 * j·d² + r·d + c for direction `row`, and at j·d² + r + c·d for `column`.
 */
export interface BsrMatrix<V extends Values = Values> {
  readonly format: 'bsr';
  readonly dtype: DType;
  /** blockRows · blockSize */
  readonly rows: number;
  /** blockCols · blockSize */
  readonly cols: number;
  readonly blockRows: number;
  readonly blockCols: number;
  readonly blockSize: number;
  readonly direction: Order;
  /** Applies to `rowPtr` and `colIdx`, and to a product's `mask`, `rowStart` and `rowEnd`. */
  readonly indexBase: 0 | 1;
  readonly rowPtr: Int32Array;
  readonly colIdx: Int32Array;
  readonly values: V;
}

/** Entry (i, j) is at i·ld + j for order `row`, and at i + j·ld for `column`. */
export interface DenseMatrix<V extends Values = Values> {
  readonly format: 'dense';
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly order: Order;
  readonly ld: number;
  readonly values: V;
}

/** A host matrix: a plain object of typed arrays that survives `structuredClone`. `V` is the type of its values. */
export type Matrix<V extends Values = Values> = CsrMatrix<V> | BsrMatrix<V> | DenseMatrix<V>;

/** A typed or a plain array of numbers. */
export type Numbers = ArrayLike<number>;

/** One vector, or `cols` of them one after another. */
export interface Vectors<V extends Values = Values> {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly values: V;
}

/** One vector: an array, or a dense matrix or the result of `readVector` that has one column. */
export type VectorInput = Numbers | DenseMatrix | Vectors;

/** Several vectors: an array of them, the columns of a dense matrix, or the result of `readVector`. */
export type VectorList = readonly VectorInput[] | DenseMatrix | Vectors;

/** The array of a `dtype`. */
export type ValuesOfType<D extends DType> = D extends 'f32' | 'c64' ? Float32Array : Float64Array;

/** The array in the precision of a vector or a matrix, or `Otherwise` if that has none, as a plain array. */
export type ValuesLike<Given, Otherwise extends Values = Float64Array> = Given extends
  | Float32Array
  | { readonly values: Float32Array }
  ? Float32Array
  : Given extends Float64Array | { readonly values: Float64Array }
    ? Float64Array
    : Given extends readonly number[] | Int32Array
      ? Otherwise
      : Given extends { readonly dtype: infer D extends DType }
        ? ValuesOfType<D>
        : Values;

/** The array of a matrix that is made from these numbers, with a `dtype` or without. */
export type ValuesFrom<Given, D extends DType | undefined> = D extends DType ? ValuesOfType<D> : ValuesLike<Given>;

/** The array of a result, from the array `V` of a matrix and from a vector, either of which may settle it. */
export type ResultValues<V extends Values, Given> = Extract<V, ValuesLike<Given, Values>>;
