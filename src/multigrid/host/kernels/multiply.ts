/** The sparse product by rows (Gustavson, 1978), with a dense accumulator. */
import { type Ints, ints, type Reals, reals } from '../../../runtime/kernels/arrays';
import { allocate } from '../../../runtime/kernels/heap';
import type { Csr } from './csr';

/** Up to this length, a row is put in order by counting the smaller columns, which takes no branch. */
const MOST_RANKED = 256;

/** A part stops early once it has written this many entries, so that a few long rows of B cannot make it last. */
export const PART_ENTRIES = 1 << 17;

/** Consecutive rows of the product, and the arrays that their entries go to. */
@unmanaged
export class Part {
  /** The rows that it is to compute next, and those that it has. */
  nextFrom: i32;
  nextTo: i32;
  from: i32;
  to: i32;
  colIdx: usize;
  values: usize;
  /** How many entries the arrays hold, and have room for. */
  end: i32;
  room: i32;
  /** The length of the row that it had no room for. */
  lacking: i32;
  /** Where its entries are to be copied in C, or −1. */
  place: i32;
}

/** One thread's sums for a row, with an element of each array for each column of B. */
@unmanaged
export class Accumulator {
  /** Counts the rows so far. A column is in the row in hand if `seenIn` has this number for it. */
  stamp: i32;
  sums: Reals;
  seenIn: Ints;
  columns: Ints;
}

/** One block, which `free` takes. */
export function newAccumulator(cols: i32): usize {
  const header: usize = 64;
  // The list of columns is padded by four.
  const block = allocate(header + 16 * (cols as u64) + 16);
  memory.fill(block, 0, header + 12 * (cols as usize));
  const accumulator = changetype<Accumulator>(block);
  accumulator.sums = reals(block + header);
  accumulator.seenIn = ints(block + header + 8 * cols);
  accumulator.columns = ints(block + header + 12 * cols);
  return block;
}

/** Adds row i of A·B to `sums`, and lists its columns. Whether one is new cannot be predicted, so no branch asks. */
// @inline
function accumulate(i: i32, stamp: i32, A: Csr, B: Csr, sums: Reals, seenIn: Ints, columns: Ints): i32 {
  const starts = ints(B.rowPtr);
  const targets = ints(B.colIdx);
  const factors = reals(B.values);
  let length = 0;
  for (let k = ints(A.rowPtr)[i], end = ints(A.rowPtr)[i + 1]; k < end; k++) {
    const a = reals(A.values)[k];
    if (a === 0) continue;
    const j = ints(A.colIdx)[k];
    for (let l = starts[j], last = starts[j + 1]; l < last; l++) {
      const column = targets[l];
      columns[length] = column;
      length += i32(seenIn[column] !== stamp);
      seenIn[column] = stamp;
      sums[column] += a * factors[l];
    }
  }
  return length;
}

function shellSort(columns: Ints, length: i32): void {
  for (let gap = length; gap > 1; ) {
    gap = gap < 5 ? 1 : (gap / 11) * 5 + ((gap % 11) * 5) / 11;
    for (let k = gap; k < length; k++) {
      const column = columns[k];
      let at = k;
      for (; at >= gap && columns[at - gap] > column; at -= gap) columns[at] = columns[at - gap];
      columns[at] = column;
    }
  }
}

/** The list is padded to a multiple of four. */
// @inline
function rankOf(column: i32, columns: Ints, length: i32): i32 {
  const key = i32x4.splat(column);
  let less = i32x4.splat(0);
  for (let at = changetype<usize>(columns), end = at + 4 * length; at < end; at += 16) {
    less = i32x4.sub(less, i32x4.lt_s(v128.load(at), key));
  }
  less = i32x4.add(less, v128.shuffle<i32>(less, less, 2, 3, 0, 1));
  return i32x4.extract_lane(less, 0) + i32x4.extract_lane(less, 1);
}

/** Appends the part's next rows to its arrays, as far as they have room, and notes in `rowPtr` where each ends. */
export function multiplyRows(part: Part, A: Csr, B: Csr, rowPtr: Ints, sorts: bool, accumulator: Accumulator): void {
  const sums = accumulator.sums;
  const seenIn = accumulator.seenIn;
  const columns = accumulator.columns;
  const first = part.end;
  let start = first;
  let i = part.from;
  for (const to = part.nextTo; i < to && start - first < PART_ENTRIES; i++) {
    const length = accumulate(i, ++accumulator.stamp, A, B, sums, seenIn, columns);
    if (length > part.room - start) {
      for (let k = 0; k < length; k++) sums[columns[k]] = 0;
      part.lacking = length;
      break;
    }
    const ranks = sorts && length <= MOST_RANKED;
    if (sorts && !ranks) shellSort(columns, length);
    v128.store(changetype<usize>(columns) + 4 * length, i32x4.splat(i32.MAX_VALUE));
    const colIdx = ints(part.colIdx + 4 * start);
    const values = reals(part.values + 8 * start);
    for (let k = 0; k < length; k++) {
      const column = columns[k];
      const place = ranks ? rankOf(column, columns, length) : k;
      colIdx[place] = column;
      values[place] = sums[column];
      sums[column] = 0;
    }
    start += length;
    rowPtr[i + 1] = start;
  }
  part.to = i;
  part.end = start;
}
