/** Between the matrices of a set-up and those that commands name, which keep their block and their coupling apart. */
import type { Resident } from '../../device/storage.js';
import { Workspace } from '../../device/workspace.js';
import { zeros } from '../../matrix/dtype.js';
import { sortRows } from '../../matrix/sort.js';
import { ChainedResident } from '../chain.js';
import { planHalo } from '../halo.js';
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
  const locals = new Int32Array(ghosts.length).map((_, k) => columns.localOf(ghosts[k]));
  const block = await local.fromResident(A.block);
  if (ghosts.length === 0) return splitMatrix(team, starts, columns, block);
  const entries = { colIdx: coupling.colIdx.map((ghost) => locals[ghost]), values: new Float64Array(coupling.values) };
  const addition = { at: boundary, rowPtr: coupling.rowPtr, ...entries };
  const whole = await editing.reshaped(block, columns.count, columns.count, addition);
  local.free(block);
  return splitMatrix(team, starts, columns, whole);
}

/** The entries in ghost columns, of which only those that are used are kept. */
async function couplingOf({ editing }: Rank, { local, columns }: SplitMatrix, { dtype }: Workspace): Promise<Coupled> {
  const { own } = columns;
  const boundary = await editing.rowsReaching(local, own);
  const rows = await editing.pickRows(local, boundary);
  const [places, used] = [new Int32Array(columns.count - own), [] as number[]];
  let entries = 0;
  for (let k = 0; k < rows.colIdx.length; k++) {
    if (rows.colIdx[k] < own) continue;
    if (places[rows.colIdx[k] - own]++ === 0) used.push(columns.globalOf(rows.colIdx[k]));
    entries++;
  }
  const ghosts = new Float64Array(used).sort();
  for (let k = 0; k < ghosts.length; k++) places[columns.localOf(ghosts[k]) - own] = k;
  const [rowPtr, colIdx, values] = [
    new Int32Array(boundary.length + 1),
    new Int32Array(entries),
    zeros(dtype, entries),
  ];
  for (let row = 0, k = 0, next = 0; row < boundary.length; row++) {
    for (; k < rows.rowPtr[row + 1]; k++) {
      if (rows.colIdx[k] < own) continue;
      colIdx[next] = places[rows.colIdx[k] - own];
      values[next++] = rows.values[k];
    }
    rowPtr[row + 1] = next;
  }
  const coupling = {
    format: 'csr',
    dtype,
    rows: boundary.length,
    cols: ghosts.length,
    rowPtr,
    colIdx,
    values,
  } as const;
  return { boundary, ghosts, coupling: sortRows(coupling) };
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
