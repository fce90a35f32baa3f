/** Rows on their way between ranks. A row travels as doubles: a label, its length, and each column with its value. */
import type { Addition, HostRows } from '../../device/sparse-editing.js';
import { placeIn } from '../../matrix/rows.js';
import { sortRows } from '../../matrix/sort.js';
import { type Mail, mailFor } from '../halo.js';
import { distinct, startsOf } from '../matrix.js';
import type { Team } from '../team.js';
import type { Columns } from './columns.js';
import type { Rank, SplitMatrix } from './parts.js';

/** How many items of a list belong to each rank. */
export function countsByOwner(starts: readonly number[], indices: Float64Array): number[] {
  const counts = starts.slice(1).fill(0);
  for (const index of indices) counts[placeIn(starts, index)]++;
  return counts;
}

/** How many values of a plan's mail go to each rank. */
export function countsOf(team: Team, { messages }: Mail): number[] {
  const counts = new Array<number>(team.wire.size).fill(0);
  for (const { rank, data } of messages) counts[rank] = data.byteLength / 8;
  return counts;
}

/** Delivers doubles to ranks that do not know how many to expect. */
export async function post(team: Team, outgoing: Mail): Promise<{ values: Float64Array; counts: number[] }> {
  const counts = await team.deal(countsOf(team, outgoing));
  const incoming = mailFor(counts, 'f64');
  await team.exchange(outgoing.messages, incoming.messages);
  return { values: incoming.values as Float64Array, counts };
}

/** Local rows in the order of the ranks that they go to, with how many each gets. */
export interface Consignment {
  readonly rows: Int32Array;
  readonly counts: readonly number[];
  /** What the receiver knows a row by. */
  labelOf(k: number): number;
}

function packed({ rowPtr, colIdx, values }: HostRows, columns: Columns, { counts, labelOf }: Consignment): Mail {
  const starts = startsOf(counts);
  const lengths = counts.map((count, rank) => 2 * (count + rowPtr[starts[rank + 1]] - rowPtr[starts[rank]]));
  const mail = mailFor(lengths, 'f64');
  const records = mail.values;
  for (let row = 0, at = 0; row + 1 < rowPtr.length; row++) {
    records[at++] = labelOf(row);
    records[at++] = rowPtr[row + 1] - rowPtr[row];
    for (let k = rowPtr[row]; k < rowPtr[row + 1]; k++) {
      records[at++] = columns.globalOf(colIdx[k]);
      records[at++] = values[k];
    }
  }
  return mail;
}

/** Records for the same row are joined. */
function unpacked(records: Float64Array, columns: Columns, rowOf: (label: number) => number): Addition {
  const offsets: number[] = [];
  for (let at = 0; at < records.length; at += 2 + 2 * records[at + 1]) if (records[at + 1] > 0) offsets.push(at);
  const targets = new Int32Array(offsets.length).map((_, k) => rowOf(records[offsets[k]]));
  const at = distinct(targets);
  const rowPtr = new Int32Array(at.length + 1);
  for (let k = 0; k < targets.length; k++) {
    targets[k] = placeIn(at, targets[k]);
    rowPtr[targets[k] + 1] += records[offsets[k] + 1];
  }
  for (let row = 0; row < at.length; row++) rowPtr[row + 1] += rowPtr[row];
  const [next, colIdx, values] = [
    rowPtr.slice(),
    new Int32Array(rowPtr[at.length]),
    new Float64Array(rowPtr[at.length]),
  ];
  for (let k = 0; k < targets.length; k++) {
    for (let from = offsets[k] + 2, end = from + 2 * records[from - 1]; from < end; from += 2) {
      const place = next[targets[k]]++;
      colIdx[place] = columns.localOf(records[from]);
      values[place] = records[from + 1];
    }
  }
  return {
    ...sortRows({ format: 'csr', dtype: 'f64', rows: at.length, cols: columns.count, rowPtr, colIdx, values }),
    values,
    at,
  };
}

/** Sends rows of A off, and returns those that arrive, in the numbering of `into`, which gets the ghosts that they need. */
export async function sendRows(
  { team, editing }: Rank,
  A: Pick<SplitMatrix, 'local' | 'columns'>,
  consignment: Consignment,
  into: Columns,
  rowOf: (label: number) => number,
): Promise<Addition> {
  const outgoing = packed(await editing.pickRows(A.local, consignment.rows), A.columns, consignment);
  return unpacked((await post(team, outgoing)).values, into, rowOf);
}
