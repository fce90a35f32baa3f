/** The small matrices that move values to and from a rank's boundary rows, so that a back end needs no more commands. */
import { type DType, partsOf, type Values, zeros } from '../matrix/dtype.js';
import type { BsrMatrix, CsrMatrix } from '../matrix/types.js';
import { compact, range, spreadPointers } from './indices.js';
import type { Parts } from './matrix.js';

function ones(dtype: DType, length: number): Values {
  const values = zeros(dtype, length);
  for (let at = 0, parts = partsOf(dtype); at < values.length; at += parts) values[at] = 1;
  return values;
}

/** Row k of a product is element `picks[k]` of a vector of `cols`. Any further rows are zero. */
export function gathering(dtype: DType, picks: Int32Array, cols: number, rows = picks.length): CsrMatrix {
  const rowPtr = range(0, rows + 1).fill(picks.length, picks.length);
  return { format: 'csr', dtype, rows, cols, rowPtr, colIdx: picks, values: ones(dtype, picks.length) };
}

/** The reverse, for ascending `picks`. It is BSR so that a mask can keep a product to those rows. */
export function scattering(dtype: DType, picks: Int32Array, rows: number): BsrMatrix {
  const cols = picks.length;
  const blocks = { blockRows: rows, blockCols: cols, blockSize: 1, direction: 'row', indexBase: 0 } as const;
  const arrays = {
    rowPtr: spreadPointers(picks, range(0, cols + 1), rows),
    colIdx: range(0, cols),
    values: ones(dtype, cols),
  };
  return { format: 'bsr', dtype, rows, cols, ...blocks, ...arrays };
}

/** Copies row i to the entries from `next` on, and returns where they end. */
function appendRow(
  from: CsrMatrix,
  i: number,
  firstColumn: number,
  colIdx: Int32Array,
  values: Values,
  next: number,
): number {
  const parts = partsOf(from.dtype);
  for (let k = from.rowPtr[i]; k < from.rowPtr[i + 1]; k++, next++) {
    colIdx[next] = firstColumn + from.colIdx[k];
    for (let part = 0; part < parts; part++) values[next * parts + part] = from.values[k * parts + part];
  }
  return next;
}

/** The boundary rows with all their entries. Its columns are the local ones in `used`, and then the ghosts. */
export function wholeRows({ block, boundary, coupling }: Parts): { used: Int32Array; rows: CsrMatrix } {
  const { dtype } = block;
  let entries = coupling.colIdx.length;
  for (let row = 0; row < boundary.length; row++)
    entries += block.rowPtr[boundary[row] + 1] - block.rowPtr[boundary[row]];
  const [rowPtr, colIdx, values] = [
    new Int32Array(boundary.length + 1),
    new Int32Array(entries),
    zeros(dtype, entries),
  ];
  for (let row = 0; row < boundary.length; row++) {
    const middle = appendRow(block, boundary[row], 0, colIdx, values, rowPtr[row]);
    rowPtr[row + 1] = appendRow(coupling, row, block.cols, colIdx, values, middle);
  }
  const columns = compact(colIdx, block.cols + coupling.cols);
  const rows = { format: 'csr', dtype, rows: boundary.length, cols: columns.length, rowPtr, colIdx, values } as const;
  return { used: columns.subarray(0, columns.length - coupling.cols), rows };
}
