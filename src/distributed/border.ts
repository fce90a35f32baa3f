/** The entries that couple a rank to others, in its rows and in its columns, as `system/rows.ts` lays them out. */
import { fromTriplets } from '../matrix/construct.js';
import { partsOf, type Values, zeros } from '../matrix/dtype.js';
import type { CsrMatrix } from '../matrix/types.js';
import { mailFor } from './halo.js';
import { distinct, ownersOf, placesIn, startsOf } from './indices.js';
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

/** Entries that each have one index here, which counts from this rank's first row, and one of another rank. */
interface Entries {
  readonly near: Int32Array;
  readonly far: Float64Array;
  readonly values: Values;
}

/** Reads records into the entries from `first` on. Field `own` of each is this rank's index. */
function readRecords(records: Float64Array, own: 0 | 1, A: DistributedMatrix, into: Entries, first: number): void {
  const { near, far, values } = into;
  const parts = partsOf(A.dtype);
  for (let at = 0, k = first; at < records.length; at += 2 + parts, k++) {
    near[k] = records[at + own] - A.start;
    far[k] = records[at + 1 - own];
    for (let part = 0; part < parts; part++) values[k * parts + part] = records[at + 2 + part];
  }
}

/** The border, and the index in A of each of its ghosts. Its own rows hold the coupling's values in their order. */
export async function borderOf(team: Team, A: DistributedMatrix): Promise<{ border: CsrMatrix; ghosts: Float64Array }> {
  const [own, counts] = byOwner(A);
  const [outgoing, incoming] = [mailFor(counts, 'f64'), mailFor(await team.deal(counts), 'f64')];
  outgoing.values.set(own);
  await team.exchange(outgoing.messages, incoming.messages);
  return joinedBorder(A, own, incoming.values as Float64Array);
}

function joinedBorder(
  A: DistributedMatrix,
  inRows: Float64Array,
  inColumns: Float64Array,
): { border: CsrMatrix; ghosts: Float64Array } {
  const [width, rows] = [2 + partsOf(A.dtype), A.end - A.start];
  const [middle, count] = [inRows.length / width, (inRows.length + inColumns.length) / width];
  const entries = { near: new Int32Array(count), far: new Float64Array(count), values: zeros(A.dtype, count) };
  readRecords(inRows, 0, A, entries, 0);
  readRecords(inColumns, 1, A, entries, middle);
  const ghosts = distinct(entries.far);
  const outer = placesIn(ghosts, entries.far);
  for (let k = 0; k < count; k++) outer[k] += rows;
  const [rowIdx, colIdx] = [outer.slice(), outer];
  rowIdx.set(entries.near.subarray(0, middle));
  colIdx.set(entries.near.subarray(middle), middle);
  const size = rows + ghosts.length;
  return {
    border: fromTriplets({ rows: size, cols: size, dtype: A.dtype, rowIdx, colIdx, values: entries.values }),
    ghosts,
  };
}
