/** The entries that couple a rank to others, in its rows and in its columns, as `system/rows.ts` lays them out. */
import { partsOf, zeros } from '../matrix/dtype.js';
import type { RowRange } from '../matrix/rows.js';
import type { CsrMatrix } from '../matrix/types.js';
import { messageBuffer } from './halo.js';
import { distinct, ownersOf, placesIn, shifted, spreadPointers, startsOf, taken } from './indices.js';
import type { DistributedMatrix } from './matrix.js';
import type { Team } from './team.js';

/** The entries of the rank's coupling by the owners of their columns: each a row, a column and the value's parts. */
function byOwner({
  start,
  starts,
  parts: { boundary, ghosts, coupling },
}: DistributedMatrix): [Float64Array, number[]] {
  const { rowPtr, colIdx, values } = coupling;
  const parts = partsOf(coupling.dtype);
  const { owners, counts } = ownersOf(starts, ghosts);
  counts.fill(0);
  for (let k = 0; k < colIdx.length; k++) counts[owners[colIdx[k]]] += 2 + parts;
  const next = startsOf(counts);
  const records = new Float64Array(next[counts.length]);
  for (let row = 0, k = 0; row < boundary.length; row++) {
    for (; k < rowPtr[row + 1]; k++) {
      const owner = owners[colIdx[k]];
      records[next[owner]++] = start + boundary[row];
      records[next[owner]++] = ghosts[colIdx[k]];
      for (let part = 0; part < parts; part++) records[next[owner]++] = values[k * parts + part];
    }
  }
  return [records, counts];
}

/** The row of each record, which has `width` numbers. */
function rowsOf(records: Float64Array, width: number): Float64Array {
  const indices = new Float64Array(records.length / width);
  for (let k = 0; k < indices.length; k++) indices[k] = records[k * width];
  return indices;
}

/** Appends the rows of the ghosts. Records arrive in the order of their rows, and in a row of their columns. */
function appendGhostRows(border: CsrMatrix, records: Float64Array, places: Int32Array, { start, end }: RowRange): void {
  const { rowPtr, colIdx, values } = border;
  const parts = partsOf(border.dtype);
  const first = rowPtr[end - start];
  for (let row = end - start, k = 0; row < border.rows; row++) {
    for (; k < places.length && end - start + places[k] === row; k++) {
      colIdx[first + k] = records[k * (2 + parts) + 1] - start;
      for (let part = 0; part < parts; part++) values[(first + k) * parts + part] = records[k * (2 + parts) + 2 + part];
    }
    rowPtr[row + 1] = first + k;
  }
}

/** The border, and the index in A of each of its ghosts. Its own rows hold the coupling's values in their order. */
export async function borderOf(team: Team, A: DistributedMatrix): Promise<{ border: CsrMatrix; ghosts: Float64Array }> {
  const [own, counts] = byOwner(A);
  const [outgoing, incoming] = [messageBuffer(counts, 'f64'), messageBuffer(await team.allToAll(counts), 'f64')];
  outgoing.values.set(own);
  await team.exchange(outgoing.messages, incoming.messages);

  const [{ dtype, parts }, records] = [A, incoming.values as Float64Array];
  const [{ boundary, coupling }, farRows] = [parts, rowsOf(records, 2 + partsOf(dtype))];
  const both = new Float64Array(parts.ghosts.length + farRows.length);
  both.set(parts.ghosts);
  both.set(farRows, parts.ghosts.length);
  const ghosts = distinct(both);
  const [rows, entries] = [A.end - A.start, coupling.colIdx.length + farRows.length];
  const size = rows + ghosts.length;
  const arrays = {
    rowPtr: spreadPointers(boundary, coupling.rowPtr, size),
    colIdx: new Int32Array(entries),
    values: zeros(dtype, entries),
  };
  const border = { format: 'csr', dtype, rows: size, cols: size, ...arrays } as const;
  border.colIdx.set(shifted(taken(placesIn(ghosts, parts.ghosts), coupling.colIdx), rows));
  border.values.set(coupling.values);
  appendGhostRows(border, records, placesIn(ghosts, farRows), A);
  return { border, ghosts };
}
