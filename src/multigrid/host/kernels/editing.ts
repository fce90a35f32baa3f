/**
 * The `reshaped` of `device/sparse-editing.ts`: one pass counts a chunk's entries, and another copies them. Runs of rows
 * that stay as they are move as one block.
 */
import { type Ints, ints, lowerBound } from '../../../runtime/kernels/arrays';
import type { Csr } from './csr';

/** The words that `host/editing.ts` writes. */
@unmanaged
export class Reshaping {
  A: Csr;
  /** The rows of A that are kept, and the column from which entries are dropped, or −1 if none is. */
  rows: i32;
  cut: i32;
  /** Row k of `added` goes at the end of row `at[k]`. The list ascends, and ends with the largest index. */
  added: Csr;
  at: Ints;
  count: i32;
}

/** The first of the added rows that goes to row i or a later one. */
function firstAdded(job: Reshaping, i: i32): i32 {
  return lowerBound(job.at, 0, job.count, i);
}

// @inline
function startOf(job: Reshaping, i: i32): i32 {
  return ints(job.A.rowPtr)[min(i, job.rows)];
}

/** Where the entries that a row keeps end. */
// @inline
function keptEnd(job: Reshaping, start: i32, end: i32): i32 {
  if (job.cut >= 0) while (end > start && ints(job.A.colIdx)[end - 1] >= job.cut) end--;
  return end;
}

/** The first row of A from `from` up to `to` that loses entries, or else `to`. */
function nextCut(job: Reshaping, from: i32, to: i32): i32 {
  const rowPtr = ints(job.A.rowPtr);
  const colIdx = ints(job.A.colIdx);
  const cut = job.cut;
  for (let i = from; cut >= 0 && i < to; i++) {
    const end = rowPtr[i + 1];
    if (end > rowPtr[i] && colIdx[end - 1] >= cut) return i;
  }
  return to;
}

function copyEntries(from: Csr, start: i32, end: i32, C: Csr, place: i32): i32 {
  const count = (end - start) as usize;
  memory.copy(C.colIdx + 4 * place, from.colIdx + 4 * start, 4 * count);
  memory.copy(C.values + 8 * place, from.values + 8 * start, 8 * count);
  return place + end - start;
}

export function countKept(from: i32, to: i32, job: Reshaping): i32 {
  const pointers = ints(job.added.rowPtr);
  let count = startOf(job, to) - startOf(job, from) + pointers[firstAdded(job, to)] - pointers[firstAdded(job, from)];
  const end = job.cut < 0 ? from : min(to, job.rows);
  for (let i = nextCut(job, from, end); i < end; i = nextCut(job, i + 1, end)) {
    count -= startOf(job, i + 1) - keptEnd(job, startOf(job, i), startOf(job, i + 1));
  }
  return count;
}

export function copyKept(from: i32, to: i32, place: i32, job: Reshaping, C: Csr): void {
  const pointers = ints(job.added.rowPtr);
  let next = firstAdded(job, from);
  let run = startOf(job, from);
  const given = ints(job.A.rowPtr);
  const rowPtr = ints(C.rowPtr);
  for (let i = from; i < to; i++) {
    for (const changed = nextCut(job, i, min(min(job.at[next], job.rows), to - 1)); i < changed; i++) {
      rowPtr[i + 1] = place + given[i + 1] - run;
    }
    const end = startOf(job, i + 1);
    const kept = keptEnd(job, startOf(job, i), end);
    const isAdded = job.at[next] === i;
    if (kept < end || isAdded || i === to - 1) {
      place = copyEntries(job.A, run, kept, C, place);
      run = end;
    }
    if (isAdded) {
      place = copyEntries(job.added, pointers[next], pointers[next + 1], C, place);
      next++;
    }
    rowPtr[i + 1] = place + end - run;
  }
}
