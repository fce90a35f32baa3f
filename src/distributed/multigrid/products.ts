/** Products and transposes of split matrices. Only rows that belong to ghosts travel. */
import { shifted } from '../indices.js';
import { Columns } from './columns.js';
import { planFor } from './ghosts.js';
import { ownRowsOf, type Rank, type SplitMatrix, splitMatrix, sumOver } from './parts.js';
import { countsOf, sendRows } from './send-rows.js';

/** A rank gives a product up once it has this many times its share of the limit, and more than `FEW_ENTRIES`. */
const MOST_IMBALANCE = 8;
const FEW_ENTRIES = 2 ** 20;

/** Each rank multiplies its rows of A by its rows of B, followed by those that the ghosts of A name. */
export async function multiply(
  rank: Rank,
  A: SplitMatrix,
  B: SplitMatrix,
  limit: number,
  use?: 'right factor',
): Promise<SplitMatrix | undefined> {
  const { team, local, editing } = rank;
  const { wanted, outgoing } = await planFor(team, A.columns);
  // Without rows it needs no ghosts, not even those of B.
  const hasRows = ownRowsOf(A) > 0;
  const columns = hasRows ? B.columns.copy() : new Columns(B.columns.starts, team.wire.rank, B.columns.unit);
  const outgoingRows = { rows: wanted, counts: countsOf(team, outgoing), numbers: shifted(wanted, A.columns.first) };
  const fetched = await sendRows(rank, B, outgoingRows, { rows: A.columns, columns });
  const isWhole = hasRows && fetched.at.length === 0 && B.local.rows === A.local.cols;
  const right = isWhole
    ? B.local
    : await editing.reshaped(hasRows ? B.local : undefined, A.local.cols, columns.count, fetched);
  const share = Math.max(1 / team.wire.size, A.local.entries / Math.max(1, A.entries));
  const most = Math.min(limit, Math.max(FEW_ENTRIES, Math.ceil(MOST_IMBALANCE * share * limit)));
  const C = await local.multiply(A.local, right, most, use);
  if (!isWhole) local.free(right);
  const entries = await sumOver(team, C?.entries ?? limit + 1);
  if (C && entries <= limit) return splitMatrix(team, A.starts, columns, C, entries);
  local.free(C);
  return undefined;
}

/** Each rank transposes its rows, and sends those of the result that are ghosts to their owners. */
export async function transpose(rank: Rank, A: SplitMatrix): Promise<SplitMatrix> {
  const { team, local, editing } = rank;
  const { starts, own } = A.columns;
  const { ghosts, places, incoming } = await planFor(team, A.columns);
  const outgoingRows = { rows: places, counts: countsOf(team, incoming), numbers: ghosts };
  const part = { local: await local.transpose(A.local), columns: new Columns(A.starts, team.wire.rank) };
  const columns = part.columns.copy();
  const arrived = await sendRows(rank, part, outgoingRows, { rows: A.columns, columns });
  if (places.length === 0 && arrived.at.length === 0 && part.local.cols === ownRowsOf(A)) {
    return splitMatrix(team, starts, columns, part.local, A.entries);
  }
  const joined = await editing.reshaped(part.local, own, columns.count, arrived);
  local.free(part.local);
  return splitMatrix(team, starts, columns, joined, A.entries);
}
