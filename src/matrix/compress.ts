/** The counting sort behind triplets and compressed columns. Nothing here checks its input. */
import { type DType, partsOf, type Values } from './dtype.js';
import { sortRows } from './sort.js';
import type { BsrMatrix, CsrMatrix } from './types.js';

/** Replaces the row of each entry by its place in CSR, keeping the order within a row. `rowPtr` starts as zeros. */
export function assignPlaces(rowIdx: Int32Array, rowPtr: Int32Array): Int32Array {
  for (let k = 0; k < rowIdx.length; k++) rowPtr[rowIdx[k]]++;
  for (let i = 1; i < rowPtr.length; i++) rowPtr[i] += rowPtr[i - 1];
  // Each pointer starts at its row's end and is walked back to its start.
  for (let k = rowIdx.length - 1; k >= 0; k--) rowIdx[k] = --rowPtr[rowIdx[k]];
  return rowPtr;
}

/** With one array at a time and the places known, the loop is short enough for its cache misses to overlap. */
export function moveToPlaces<A extends Int32Array | Values>(from: A, to: A, places: Int32Array, width: number): A {
  if (width === 1) for (let k = 0; k < places.length; k++) to[places[k]] = from[k];
  else {
    for (let k = 0; k < places.length; k++) {
      for (let part = 0; part < width; part++) to[places[k] * width + part] = from[k * width + part];
    }
  }
  return to;
}

/** The row of each entry, from pointers that start at 0. */
export function expandPointers(pointers: Int32Array): Int32Array {
  const rows = new Int32Array(pointers[pointers.length - 1]);
  for (let i = 0, k = 0; i + 1 < pointers.length; i++) for (; k < pointers[i + 1]; k++) rows[k] = i;
  return rows;
}

/** Entries in any order, counted from 0. */
export interface Triplets {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly rowIdx: Int32Array;
  readonly colIdx: Int32Array;
  readonly values: Values;
}

/** A canonical CSR matrix from zero-based triplets that are known to be in range. */
export function compress(triplets: Triplets): CsrMatrix {
  const { dtype, rows, cols, rowIdx } = triplets;
  const places = rowIdx.slice();
  const rowPtr = assignPlaces(places, new Int32Array(rows + 1));
  const colIdx = moveToPlaces(triplets.colIdx, new Int32Array(places.length), places, 1);
  const values = moveToPlaces(triplets.values, triplets.values.slice(), places, partsOf(dtype));
  return sortRows({ format: 'csr', dtype, rows, cols, rowPtr, colIdx, values });
}

/** The indices counted from 0: the array itself if they already are. */
export function zeroBased(indices: Int32Array, base: number): Int32Array {
  return base === 0 ? indices : indices.map((index) => index - base);
}

/** The rows, or block rows, of a sparse matrix: how many, where indices start, and the array elements of an entry. */
export function linesOf(A: CsrMatrix | BsrMatrix): { count: number; base: number; width: number } {
  if (A.format === 'csr') return { count: A.rows, base: 0, width: partsOf(A.dtype) };
  return { count: A.blockRows, base: A.indexBase, width: partsOf(A.dtype) * A.blockSize ** 2 };
}
