/** Moves a small level onto fewer ranks. Its rows keep their numbers, so the levels below it stay what they were. */
import type { Coarsening, Modes } from '../../device/sparse.js';
import { placeIn } from '../../matrix/rows.js';
import { messageBuffer } from '../halo.js';
import { range, shifted, startsOf } from '../indices.js';
import { Columns } from './columns.js';
import {
  type Composite,
  holdersOf,
  ownRowsOf,
  type Rank,
  type SplitArray,
  type SplitMatrix,
  splitArray,
  splitMatrix,
} from './parts.js';
import { deliver, sendRows } from './send-rows.js';

/** With fewer entries on a rank, a product takes a core no longer than its exchange does. */
const LEAST_ENTRIES = 2 ** 15;

/** The split in which each group of `size` consecutive holders has left its rows to the one that had most. */
export function merged(starts: readonly number[], size: number): number[] {
  const [holders, counts] = [holdersOf(starts), starts.slice(1).fill(0)];
  const rowsOf = (rank: number): number => starts[rank + 1] - starts[rank];
  for (let k = 0; k < holders.length; k += size) {
    const group = holders.slice(k, k + size);
    const receiver = group.reduce((best, rank) => (rowsOf(rank) > rowsOf(best) ? rank : best));
    for (const rank of group) counts[receiver] += rowsOf(rank);
  }
  return startsOf(counts);
}

/** For each rank, how many of this one's rows it has in the merged split: all or none. */
function destinations(from: readonly number[], to: readonly number[], rank: number, width = 1): number[] {
  const receiver = placeIn(to, from[rank]);
  return to.slice(1).map((_, other) => (other === receiver ? width * (from[rank + 1] - from[rank]) : 0));
}

/** A square matrix in the merged split. */
export async function movedMatrix(rank: Rank, A: SplitMatrix, to: readonly number[]): Promise<SplitMatrix> {
  const { first, rank: index, unit } = A.columns;
  const rows = range(0, ownRowsOf(A));
  const outgoingRows = { rows, counts: destinations(A.starts, to, index), numbers: shifted(rows, first) };
  const columns = new Columns(to, index, unit);
  const arrived = await sendRows(rank, A, outgoingRows, { rows: columns, columns });
  // Two transposes sort the rows.
  const unsorted = await rank.editing.reshaped(undefined, columns.count, columns.count, arrived);
  const transposed = await rank.local.transpose(unsorted);
  const local = await rank.local.transpose(transposed);
  rank.local.free(unsorted, transposed);
  return splitMatrix(rank.team, to, columns, local, A.entries);
}

/** An array of `width` elements for each row, in the merged split. */
export async function movedArray(
  { team, editing }: Rank,
  array: SplitArray,
  [from, to]: readonly (readonly number[])[],
  width = 1,
): Promise<SplitArray> {
  const buffer = messageBuffer(destinations(from, to, team.wire.rank, width), 'f64');
  buffer.values.set(await editing.pick(array.local, range(0, array.length)));
  return splitArray(editing.extended(array.local, 0, (await deliver(team, buffer)).values));
}

/** The identity, which takes a vector from one split to another. */
export async function mover(
  { team, editing }: Rank,
  from: readonly number[],
  to: readonly number[],
): Promise<SplitMatrix> {
  const columns = new Columns(from, team.wire.rank);
  const [first, end] = to.slice(team.wire.rank);
  const at = range(0, end - first);
  const colIdx = columns.localsOf(shifted(at, first));
  const ones = { at, rowPtr: range(0, at.length + 1), colIdx, values: new Float64Array(at.length).fill(1) };
  return splitMatrix(
    team,
    to,
    columns,
    await editing.reshaped(undefined, at.length, columns.count, ones),
    columns.total,
  );
}

export function composed(main: SplitMatrix, factors: readonly SplitMatrix[]): Composite {
  return { rows: main.rows, cols: main.cols, entries: main.entries, factors };
}

export async function concentrate(rank: Rank, step: Coarsening): Promise<Coarsening> {
  const [P, R, A] = [step.P, step.R, step.next.A] as SplitMatrix[];
  const holders = holdersOf(A.starts).length;
  const wanted = Math.max(1, Math.floor(A.entries / LEAST_ENTRIES));
  if (2 * wanted > holders) return step;
  const [from, to] = [A.starts, merged(A.starts, Math.ceil(holders / wanted))];
  const [modes, sizes] = [step.next.modes as Required<Modes<SplitArray>>, step.next.sizes as SplitArray];
  const next = {
    A: await movedMatrix(rank, A, to),
    modes: { ...modes, values: await movedArray(rank, modes.values, [from, to], modes.count) },
    sizes: await movedArray(rank, sizes, [from, to]),
  };
  rank.local.free(A.local, modes.values.local, sizes.local);
  return { P: composed(P, [await mover(rank, to, from), P]), R: composed(R, [R, await mover(rank, from, to)]), next };
}
