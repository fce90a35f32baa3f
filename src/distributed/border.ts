/** The entries that couple a rank to others, in its rows and in its columns, as `system/rows.ts` lays them out. */
import { fromTriplets } from '../matrix/construct.js';
import { partsOf, zeros } from '../matrix/dtype.js';
import { placeIn } from '../matrix/rows.js';
import type { CsrMatrix } from '../matrix/types.js';
import { mailFor } from './halo.js';
import { type DistributedMatrix, distinct, startsOf } from './matrix.js';
import type { Team } from './team.js';

/** The entries of the rank's coupling by the owners of their columns: each a row, a column and the value's parts. */
function byOwner({
  start,
  starts,
  parts: { boundary, ghosts, coupling },
}: DistributedMatrix): [Float64Array, number[]] {
  const parts = partsOf(coupling.dtype);
  const owners = Array.from(ghosts, (column) => placeIn(starts, column));
  const counts = starts.slice(1).fill(0);
  for (const ghost of coupling.colIdx) counts[owners[ghost]] += 2 + parts;
  const next = startsOf(counts);
  const records = new Float64Array(next[counts.length]);
  for (let row = 0, k = 0; row < boundary.length; row++) {
    for (; k < coupling.rowPtr[row + 1]; k++) {
      const [ghost, owner] = [coupling.colIdx[k], owners[coupling.colIdx[k]]];
      records[next[owner]++] = start + boundary[row];
      records[next[owner]++] = ghosts[ghost];
      for (let part = 0; part < parts; part++) records[next[owner]++] = coupling.values[k * parts + part];
    }
  }
  return [records, counts];
}

/** The border, and the index in A of each of its ghosts. Its own rows hold the coupling's values in their order. */
export async function borderOf(team: Team, A: DistributedMatrix): Promise<{ border: CsrMatrix; ghosts: Float64Array }> {
  const [own, counts] = byOwner(A);
  const [outgoing, incoming] = [mailFor(counts, 'f64'), mailFor(await team.deal(counts), 'f64')];
  outgoing.values.set(own);
  await team.exchange(outgoing.messages, incoming.messages);

  const [parts, rows] = [partsOf(A.dtype), A.end - A.start];
  const records = new Float64Array(own.length + incoming.values.length);
  records.set(own);
  records.set(incoming.values, own.length);
  const field = (at: number): Float64Array =>
    new Float64Array(records.length / (2 + parts)).map((_, k) => records[k * (2 + parts) + at]);
  const isOwn = (index: number): boolean => index >= A.start && index < A.end;
  const [rowIdx, colIdx] = [field(0), field(1)];
  const ghosts = distinct(rowIdx.map((row, k) => (isOwn(row) ? colIdx[k] : row)));
  const local = (index: number): number => (isOwn(index) ? index - A.start : rows + placeIn(ghosts, index));
  const values = zeros(A.dtype, rowIdx.length).map(
    (_, k) => records[Math.floor(k / parts) * (2 + parts) + 2 + (k % parts)],
  );
  const size = rows + ghosts.length;
  const triplets = { rowIdx: rowIdx.map(local), colIdx: colIdx.map(local), values };
  return { border: fromTriplets({ rows: size, cols: size, dtype: A.dtype, ...triplets }), ghosts };
}
