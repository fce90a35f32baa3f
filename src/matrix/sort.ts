/** Brings rows into canonical form: columns ascending, duplicates summed in the order given. */
import { partsOf, type Values } from './dtype.js';
import type { CsrMatrix } from './types.js';

/** Real rows up to this length are sorted by insertion, which allocates nothing. */
const SHORT_ROW = 48;

function insertionSort(colIdx: Int32Array, values: Values, start: number, end: number): void {
  for (let k = start + 1; k < end; k++) {
    const column = colIdx[k];
    const value = values[k];
    let at = k;
    for (; at > start && colIdx[at - 1] > column; at--) {
      colIdx[at] = colIdx[at - 1];
      values[at] = values[at - 1];
    }
    colIdx[at] = column;
    values[at] = value;
  }
}

function permutationSort(colIdx: Int32Array, values: Values, parts: number, start: number, end: number): void {
  const columns = colIdx.slice(start, end);
  const given = values.slice(start * parts, end * parts);
  const order = columns.map((_, k) => k).sort((a, b) => columns[a] - columns[b] || a - b);
  for (let k = 0; k < order.length; k++) {
    colIdx[start + k] = columns[order[k]];
    for (let part = 0; part < parts; part++) values[(start + k) * parts + part] = given[order[k] * parts + part];
  }
}

function isSorted(colIdx: Int32Array, start: number, end: number): boolean {
  for (let k = start + 1; k < end; k++) if (colIdx[k] < colIdx[k - 1]) return false;
  return true;
}

/** Works in place, so the caller must own A's arrays. Stored zeros stay. */
export function sortRows(A: CsrMatrix): CsrMatrix {
  const { rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  let kept = 0;
  for (let i = 0, start = 0; i < A.rows; i++) {
    const end = rowPtr[i + 1];
    if (parts === 1 && end - start <= SHORT_ROW) insertionSort(colIdx, values, start, end);
    else if (!isSorted(colIdx, start, end)) permutationSort(colIdx, values, parts, start, end);
    for (let k = start; k < end; k++) {
      if (k > start && colIdx[k] === colIdx[kept - 1]) {
        for (let part = 0; part < parts; part++) values[(kept - 1) * parts + part] += values[k * parts + part];
      } else {
        for (let part = 0; part < parts; part++) values[kept * parts + part] = values[k * parts + part];
        colIdx[kept++] = colIdx[k];
      }
    }
    rowPtr[i + 1] = kept;
    start = end;
  }
  return kept === colIdx.length ? A : { ...A, colIdx: colIdx.slice(0, kept), values: values.slice(0, kept * parts) };
}

/** Sorts the first `count` indices in place. */
export function sortIndices(indices: Int32Array, count: number): void {
  if (count > SHORT_ROW) indices.subarray(0, count).sort();
  else {
    for (let k = 1; k < count; k++) {
      const index = indices[k];
      let at = k;
      for (; at > 0 && indices[at - 1] > index; at--) indices[at] = indices[at - 1];
      indices[at] = index;
    }
  }
}
