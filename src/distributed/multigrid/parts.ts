/** The matrices and arrays of a set-up over all ranks, of which each rank holds a part in its own primitives' memory. */
import type { Editing, RowMeasures, SparseOperations, WorkArray, WorkMatrix } from '../../device/sparse.js';
import { startsOf } from '../indices.js';
import type { Team } from '../team.js';
import type { Columns } from './columns.js';

/** What a rank works with. */
export interface Rank {
  readonly team: Team;
  readonly local: SparseOperations;
  readonly editing: Editing;
}

/** Its sizes are those of the whole. */
export interface SplitMatrix extends WorkMatrix {
  /** The first row of each rank, and then the number of rows. */
  readonly starts: readonly number[];
  readonly columns: Columns;
  /** This rank's rows, and perhaps empty ones after them. It is replaced when it needs more of those. */
  local: WorkMatrix;
}

/** The product of matrices that are split differently, the first to be applied first. It only becomes a resident. */
export interface Composite extends WorkMatrix {
  readonly factors: readonly SplitMatrix[];
}

/** Its length is that of this rank's part. */
export interface SplitArray extends WorkArray {
  /** That part, and perhaps room for ghosts after it. */
  local: WorkArray;
}

export function splitArray(local: WorkArray, length = local.length): SplitArray {
  return { length, local };
}

export function localMeasures({ sizes, scales, strongest, weights }: RowMeasures<SplitArray>): RowMeasures {
  return { sizes: sizes.local, scales: scales.local, strongest: strongest.local, weights: weights.local };
}

/** Gives an array zeros for ghosts, up to that length. */
export function padded({ local, editing }: Rank, array: SplitArray, length: number): WorkArray {
  const given = array.local;
  if (given.length === length) return given;
  array.local = editing.extended(given, array.length, new Float64Array(length - array.length));
  local.free(given);
  return array.local;
}

export function ownRowsOf({ starts, columns: { rank } }: Pick<SplitMatrix, 'starts' | 'columns'>): number {
  return starts[rank + 1] - starts[rank];
}

/** The ranks that have any rows. */
export function holdersOf(starts: readonly number[]): number[] {
  return starts.slice(1).flatMap((end, rank) => (end > starts[rank] ? [rank] : []));
}

export async function sumOver(team: Team, count: number): Promise<number> {
  return startsOf(await team.gather(count))[team.wire.size];
}

/** Without `entries`, the ranks add them up. */
export async function splitMatrix(
  team: Team,
  starts: readonly number[],
  columns: Columns,
  local: WorkMatrix,
  entries?: number,
): Promise<SplitMatrix> {
  const shape = { rows: starts[starts.length - 1], cols: columns.total };
  return { ...shape, entries: entries ?? (await sumOver(team, local.entries)), starts, columns, local };
}
