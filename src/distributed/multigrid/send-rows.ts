/** Rows on their way between ranks. A row travels as doubles: its number, its length, and each column with its value. */
import type { Addition, HostRows } from '../../device/sparse-editing.js';
import { type MessageBuffer, messageBuffer } from '../halo.js';
import { compact, startsOf } from '../indices.js';
import type { Team } from '../team.js';
import type { Columns } from './columns.js';
import type { Rank, SplitMatrix } from './parts.js';

/** How many values of a plan's buffer go to each rank. */
export function countsOf(team: Team, { messages }: MessageBuffer): number[] {
  const counts = new Array<number>(team.wire.size).fill(0);
  for (const { rank, data } of messages) counts[rank] = data.byteLength / 8;
  return counts;
}

/** Delivers doubles to ranks that do not know how many to expect. */
export async function deliver(
  team: Team,
  outgoing: MessageBuffer,
): Promise<{ values: Float64Array; counts: number[] }> {
  const counts = await team.allToAll(countsOf(team, outgoing));
  const incoming = messageBuffer(counts, 'f64');
  await team.exchange(outgoing.messages, incoming.messages);
  return { values: incoming.values as Float64Array, counts };
}

/** Local rows in the order of the ranks that they go to, with how many each gets, and their numbers in the whole. */
export interface OutgoingRows {
  readonly rows: Int32Array;
  readonly counts: readonly number[];
  readonly numbers: Float64Array;
}

function pack(
  { rowPtr, colIdx, values }: HostRows,
  numbers: Float64Array,
  columns: Columns,
  records: Float64Array,
): void {
  for (let row = 0, at = 0; row < numbers.length; row++) {
    records[at++] = numbers[row];
    records[at++] = rowPtr[row + 1] - rowPtr[row];
    for (let k = rowPtr[row]; k < rowPtr[row + 1]; k++) {
      records[at++] = columns.globalOf(colIdx[k]);
      records[at++] = values[k];
    }
  }
}

/** The local row of each record that has entries. */
function rowsOf(records: Float64Array, rows: Columns): Int32Array {
  const found: number[] = [];
  for (let at = 0; at < records.length; at += 2 + 2 * records[at + 1]) {
    if (records[at + 1] > 0) found.push(rows.localOf(records[at]));
  }
  return new Int32Array(found);
}

function pointersOf(records: Float64Array, targets: Int32Array, rows: number): Int32Array {
  const rowPtr = new Int32Array(rows + 1);
  for (let at = 0, k = 0; at < records.length; at += 2 + 2 * records[at + 1]) {
    if (records[at + 1] > 0) rowPtr[targets[k++] + 1] += records[at + 1];
  }
  for (let row = 0; row < rows; row++) rowPtr[row + 1] += rowPtr[row];
  return rowPtr;
}

function unpack(
  records: Float64Array,
  targets: Int32Array,
  columns: Columns,
  { rowPtr, colIdx, values }: HostRows,
): void {
  const next = rowPtr.slice();
  for (let at = 0, k = 0; at < records.length; ) {
    const length = records[at + 1] | 0;
    at += 2;
    if (length === 0) continue;
    const first = next[targets[k]];
    next[targets[k++]] += length;
    for (let place = first; place < first + length; place++, at += 2) {
      colIdx[place] = columns.localOf(records[at]);
      values[place] = records[at + 1];
    }
  }
}

/** How the receiver numbers rows and columns. The latter get the ghosts that they need. */
export interface Numbering {
  readonly rows: Columns;
  readonly columns: Columns;
}

/** Sends rows of A off, and returns those that arrive. Parts of one row from several ranks are joined. */
export async function sendRows(
  { team, editing }: Rank,
  A: Pick<SplitMatrix, 'local' | 'columns'>,
  { rows, counts, numbers }: OutgoingRows,
  into: Numbering,
): Promise<Addition> {
  const [picked, starts] = [await editing.pickRows(A.local, rows), startsOf(counts)];
  const lengths = counts.map(
    (count, rank) => 2 * (count + picked.rowPtr[starts[rank + 1]] - picked.rowPtr[starts[rank]]),
  );
  const outgoing = messageBuffer(lengths, 'f64');
  pack(picked, numbers, A.columns, outgoing.values as Float64Array);
  const { values: records } = await deliver(team, outgoing);

  const targets = rowsOf(records, into.rows);
  const at = compact(targets, into.rows.count);
  const rowPtr = pointersOf(records, targets, at.length);
  const arrived = {
    at,
    rowPtr,
    colIdx: new Int32Array(rowPtr[at.length]),
    values: new Float64Array(rowPtr[at.length]),
  };
  unpack(records, targets, into.columns, arrived);
  return arrived;
}
