/** Small matrices, written out. */
import { type CsrMatrix, type DType, fromTriplets } from '../../dist/index.js';
import { isComplex } from '../../dist/matrix/dtype.js';

/** An imaginary part is dropped if the type is real. */
export type Entry = readonly [row: number, column: number, re: number, im?: number];

export function fromEntries(dtype: DType, rows: number, cols: number, entries: readonly Entry[]): CsrMatrix {
  const values = entries.flatMap(([, , re, im = 0]) => (isComplex(dtype) ? [re, im] : [re]));
  return fromTriplets({
    rows,
    cols,
    rowIdx: entries.map(([i]) => i),
    colIdx: entries.map(([, j]) => j),
    values,
    dtype,
  });
}

export function fromRows(rows: number[][], dtype: DType = 'f64'): CsrMatrix {
  const entries = rows.flatMap((row, i) => row.map((value, j): Entry => [i, j, value])).filter((entry) => entry[2]);
  return fromEntries(dtype, rows.length, rows[0]?.length ?? 0, entries);
}
