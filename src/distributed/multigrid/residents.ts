/** Between the matrices of a set-up and those that commands name, which keep their block and their coupling apart. */
import type { HostRows } from '../../device/sparse-editing.js';
import type { Resident } from '../../device/storage.js';
import { Workspace } from '../../device/workspace.js';
import { arrayTypeOf } from '../../matrix/dtype.js';
import { atOnce } from '../../matrix/steps.js';
import { transposing } from '../../matrix/transpose.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { ChainedResident } from '../chain.js';
import { planHalo } from '../halo.js';
import { compact, taken } from '../indices.js';
import type { Coupled } from '../matrix.js';
import { SplitResident } from '../product.js';
import { Columns } from './columns.js';
import { type Composite, ownRowsOf, type Rank, type SplitMatrix, splitMatrix } from './parts.js';

/** A square matrix whose nodes have `blockSize` rows. */
export async function fromResident(
  { team, local, editing }: Rank,
  A: SplitResident,
  starts: readonly number[],
  blockSize: number,
): Promise<SplitMatrix> {
  const { boundary, ghosts, coupling } = A.coupled;
  const columns = new Columns(starts, team.wire.rank, blockSize);
  const locals = columns.localsOf(ghosts);
  const block = await local.fromResident(A.block);
  if (ghosts.length === 0) return splitMatrix(team, starts, columns, block);
  const entries = { colIdx: taken(locals, coupling.colIdx), values: new Float64Array(coupling.values) };
  const addition = { at: boundary, rowPtr: coupling.rowPtr, ...entries };
  const whole = await editing.reshaped(block, columns.count, columns.count, addition);
  local.free(block);
  return splitMatrix(team, starts, columns, whole);
}

/** Keeps, in place, the entries from column `first` on, and counts their columns from there. */
function keepFrom({ rowPtr, colIdx, values }: HostRows, first: number): number {
  let kept = 0;
  for (let row = 1, k = 0; row < rowPtr.length; row++) {
    for (const end = rowPtr[row]; k < end; k++) {
      if (colIdx[k] < first) continue;
      colIdx[kept] = colIdx[k] - first;
      values[kept++] = values[k];
    }
    rowPtr[row] = kept;
  }
  return kept;
}

/** For each of the `used` ghosts, counted from the first, its place among those in the order of the whole. */
function placesOf(columns: Columns, used: Int32Array, ghosts: Float64Array): Int32Array {
  const [locals, places] = [columns.localsOf(ghosts), new Int32Array(columns.count - columns.own)];
  for (let k = 0; k < locals.length; k++) places[locals[k] - columns.own] = k;
  return taken(places, used);
}

/** The entries in ghost columns, of which only those that are used are kept. */
async function couplingOf({ editing }: Rank, { local, columns }: SplitMatrix, { dtype }: Workspace): Promise<Coupled> {
  const boundary = await editing.rowsReaching(local, columns.own);
  const rows = await editing.pickRows(local, boundary);
  const entries = keepFrom(rows, columns.own);
  const met = rows.colIdx.subarray(0, entries);
  const used = compact(met, columns.count - columns.own);
  const ghosts = columns.sortedGhosts(used);
  const values = new (arrayTypeOf(dtype))(rows.values.subarray(0, entries));
  const arrays = { rowPtr: rows.rowPtr, colIdx: taken(placesOf(columns, used, ghosts), met), values };
  const unsorted: CsrMatrix = { format: 'csr', dtype, rows: boundary.length, cols: ghosts.length, ...arrays };
  return { boundary, ghosts, coupling: atOnce(transposing(atOnce(transposing(unsorted)))) as CsrMatrix };
}

async function splitResident(
  rank: Rank,
  A: SplitMatrix,
  workspace: Workspace,
  store: Workspace,
): Promise<SplitResident> {
  const { team, local, editing } = rank;
  const coupled = await couplingOf(rank, A, workspace);
  const [rows, cols] = [ownRowsOf(A), A.columns.own];
  const isBlock = A.local.rows === rows && A.local.cols === cols;
  const block = isBlock ? A.local : await editing.reshaped(A.local, rows, cols);
  if (!isBlock) local.free(A.local);
  const resident = store.adopt(await local.toResident(block));
  const halo = await planHalo(team, A.columns.starts, coupled.ghosts, workspace.dtype);
  return SplitResident.upload(team.wire, halo, coupled, resident, store);
}

/** It uses A up. The result is on the device of `workspace`, and has memory of its own. */
export async function toResident(rank: Rank, A: SplitMatrix | Composite, workspace: Workspace): Promise<Resident> {
  const store = new Workspace(workspace.backend, workspace.dtype, 0);
  try {
    if (!('factors' in A)) return await splitResident(rank, A, workspace, store);
    const factors: SplitResident[] = [];
    for (const factor of A.factors) factors.push(await splitResident(rank, factor, workspace, store));
    return new ChainedResident(factors, store);
  } catch (error) {
    store.dispose();
    throw error;
  }
}
