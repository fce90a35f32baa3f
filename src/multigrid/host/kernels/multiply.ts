/**
 * The sparse product by rows (Gustavson, 1978). Neither the length of a row of B nor whether a column is new can be
 * predicted, so no branch asks. The terms of several rows are first listed, four at a time, and then added up.
 */
import { type Ints, ints, type Reals, reals } from '../../../runtime/kernels/arrays';
import { allocate } from '../../../runtime/kernels/heap';
import type { Csr } from './csr';

/** Up to this length, a row is put in order by counting the smaller columns, which takes no branch. */
const MOST_RANKED = 256;

/** A part stops early once it has written this many entries, so that a few long rows of B cannot make it last. */
export const PART_ENTRIES = 1 << 17;

/** Arrays of entries have room for this many more, which a short row may overwrite. */
export const SPARE_ENTRIES = 4;

/** The most rows, entries of A and terms in a batch. Its lists stay in the first-level cache. */
const BATCH_ROWS = 64;
const BATCH_ENTRIES = 160;
const BATCH_TERMS = 2048;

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

/** One thread's lists for a batch of rows. */
@unmanaged
export class Accumulator {
  cols: i32;
  /** The thread numbers all the entries that it makes. This is the number of the batch's first. */
  first: u32;
  /** For each column of B, the number of its latest entry. */
  latest: StaticArray<u32>;
  /** The batch's entries, and where each row of them ends. Between batches, the sums are zero. */
  columns: Ints;
  sums: Reals;
  rowEnds: Ints;
  /** Where entry number 0 would be. V8 would work them out anew for every term. */
  columnsByNumber: usize;
  sumsByNumber: usize;
  /** Its terms, and where those of each entry of A start. */
  termColumns: usize;
  terms: usize;
  termStarts: Ints;
}

/** One block, which `free` takes. */
export function newAccumulator(cols: i32): usize {
  const entries = (max(cols, BATCH_TERMS) as usize) + SPARE_ENTRIES;
  const terms: usize = BATCH_TERMS + 4;
  const lists = 64 + 4 * BATCH_ROWS + 4 * (BATCH_ENTRIES + 4) + 12 * terms;
  const block = allocate((lists as u64) + 16 * (entries as u64));
  const accumulator = changetype<Accumulator>(block);
  accumulator.cols = cols;
  accumulator.first = 1;
  accumulator.rowEnds = ints(block + 64);
  accumulator.termStarts = ints(block + 64 + 4 * BATCH_ROWS);
  accumulator.termColumns = block + lists - 12 * terms;
  accumulator.terms = block + lists - 8 * terms;
  accumulator.sums = reals(block + lists);
  accumulator.latest = changetype<StaticArray<u32>>(block + lists + 8 * entries);
  accumulator.columns = ints(block + lists + 12 * entries);
  memory.fill(block + lists, 0, 12 * entries);
  return block;
}

/** Lists the terms of A's entries from k up to `end`, as far as they fit. Returns the entry after the last. */
function listTerms(k: i32, end: i32, A: Csr, B: Csr, accumulator: Accumulator): i32 {
  const starts = B.rowPtr;
  const targets = B.colIdx;
  const factors = B.values;
  const termColumns = accumulator.termColumns;
  const terms = accumulator.terms;
  const last = A.colIdx + 4 * end;
  let column = A.colIdx + 4 * k;
  let value = A.values + 8 * k;
  let termStart = changetype<usize>(accumulator.termStarts);
  let count: usize = 0;
  for (; column < last; column += 4, value += 8, termStart += 4) {
    store<u32>(termStart, count);
    const row = starts + 4 * load<usize>(column);
    const a = v128.load64_splat(value);
    let l = load<usize>(row);
    const next = count + select<usize>(load<usize>(row, 4) - l, 0, load<u64>(value) << 1 !== 0);
    if (next > (BATCH_TERMS as usize)) break;
    do {
      v128.store(termColumns + 4 * count, v128.load(targets + 4 * l));
      v128.store(terms + 8 * count, f64x2.mul(a, v128.load(factors + 8 * l)));
      v128.store(terms + 8 * count, f64x2.mul(a, v128.load(factors + 8 * l, 16)), 16);
      count += 4;
      l += 4;
    } while (count < next);
    count = next;
  }
  store<u32>(termStart, count);
  return ((column - A.colIdx) / 4) as i32;
}

/** Adds a term to the row whose entries have the numbers from `start` up to `next`. Returns the new `next`. */
// @inline
function addTerm(column: usize, term: f64, start: u32, next: u32, latest: usize, columns: usize, sums: usize): u32 {
  const known = load<u32>(latest + 4 * column);
  const number = select<u32>(next, known, known < start);
  store<u32>(latest + 4 * column, number);
  store<u32>(columns + 4 * number, column);
  store<f64>(sums + 8 * number, load<f64>(sums + 8 * number) + term);
  return next + u32(known < start);
}

/** Adds up the listed terms of the rows from `from` up to `to`. */
function addListed(from: i32, to: i32, rowPtr: Ints, accumulator: Accumulator): void {
  const first = accumulator.first;
  const latest = changetype<usize>(accumulator.latest);
  const columns = accumulator.columnsByNumber;
  const sums = accumulator.sumsByNumber;
  let column = accumulator.termColumns;
  let term = accumulator.terms;
  let next = first;
  for (let i = from; i < to; i++) {
    const start = next;
    const end = accumulator.termColumns + 4 * accumulator.termStarts[rowPtr[i + 1] - rowPtr[from]];
    for (; column < end; column += 4, term += 8) {
      next = addTerm(load<usize>(column), load<f64>(term), start, next, latest, columns, sums);
    }
    accumulator.rowEnds[i - from] = next - first;
  }
}

/** Adds up one row, with no list of its terms. */
function addRow(i: i32, A: Csr, B: Csr, accumulator: Accumulator): void {
  const first = accumulator.first;
  const latest = changetype<usize>(accumulator.latest);
  const columns = accumulator.columnsByNumber;
  const sums = accumulator.sumsByNumber;
  let next = first;
  for (let k = ints(A.rowPtr)[i], end = ints(A.rowPtr)[i + 1]; k < end; k++) {
    const a = reals(A.values)[k];
    if (a === 0) continue;
    const j = ints(A.colIdx)[k];
    const last = B.colIdx + 4 * ints(B.rowPtr)[j + 1];
    let factor = B.values + 8 * ints(B.rowPtr)[j];
    for (let column = B.colIdx + 4 * ints(B.rowPtr)[j]; column < last; column += 4, factor += 8) {
      next = addTerm(load<usize>(column), a * load<f64>(factor), first, next, latest, columns, sums);
    }
  }
  accumulator.rowEnds[0] = next - first;
}

/** Adds up the next batch of rows, up to `to` at most. Returns how many it has. */
function addBatch(from: i32, to: i32, batchEntries: i32, A: Csr, B: Csr, accumulator: Accumulator): i32 {
  const rowPtr = ints(A.rowPtr);
  if (accumulator.first > (i32.MAX_VALUE as u32)) {
    memory.fill(changetype<usize>(accumulator.latest), 0, 4 * accumulator.cols);
    accumulator.first = 1;
  }
  accumulator.columnsByNumber = changetype<usize>(accumulator.columns) - 4 * accumulator.first;
  accumulator.sumsByNumber = changetype<usize>(accumulator.sums) - 8 * accumulator.first;
  let end = from;
  for (to = from + min(to - from, BATCH_ROWS); end < to && rowPtr[end + 1] - rowPtr[from] <= batchEntries; ) end++;
  const listed = listTerms(rowPtr[from], rowPtr[end], A, B, accumulator);
  while (rowPtr[end] > listed) end--;
  if (end > from) addListed(from, end, rowPtr, accumulator);
  else addRow(from, A, B, accumulator);
  return max(1, end - from);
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

/** Four columns, of which those from the `count`th on are made larger than any. */
// @inline
function keysAt(columns: usize, count: i32): v128 {
  const isPast = i32x4.ge_s(i32x4(0, 1, 2, 3), i32x4.splat(count));
  return v128.bitselect(i32x4.splat(i32.MAX_VALUE), v128.load(columns), isPast);
}

// @inline
function placeEntry(rank: i32, lane: usize, columns: usize, sums: usize, colIdx: usize, values: usize): void {
  ints(colIdx)[rank] = load<i32>(columns + 4 * lane);
  reals(values)[rank] = load<f64>(sums + 8 * lane);
}

/** Those that are past the row's end all land just after it. */
// @inline
function placeFour(ranks: v128, columns: usize, sums: usize, colIdx: usize, values: usize): void {
  placeEntry(i32x4.extract_lane(ranks, 0), 0, columns, sums, colIdx, values);
  placeEntry(i32x4.extract_lane(ranks, 1), 1, columns, sums, colIdx, values);
  placeEntry(i32x4.extract_lane(ranks, 2), 2, columns, sums, colIdx, values);
  placeEntry(i32x4.extract_lane(ranks, 3), 3, columns, sums, colIdx, values);
}

/** Copies the first rows of the batch, each in the order of its columns. */
function copySorted(accumulator: Accumulator, rows: i32, toColIdx: usize, toValues: usize): void {
  for (let row = 0, start = 0; row < rows; start = accumulator.rowEnds[row++]) {
    const length = accumulator.rowEnds[row] - start;
    const columns = changetype<usize>(accumulator.columns) + 4 * start;
    const sums = changetype<usize>(accumulator.sums) + 8 * start;
    const colIdx = toColIdx + 4 * start;
    const values = toValues + 8 * start;
    if (length <= 4) {
      const keys = keysAt(columns, length);
      const before = i32x4.lt_s(v128.shuffle<i32>(keys, keys, 1, 2, 3, 0), keys);
      const across = i32x4.lt_s(v128.shuffle<i32>(keys, keys, 2, 3, 0, 1), keys);
      const after = i32x4.lt_s(v128.shuffle<i32>(keys, keys, 3, 0, 1, 2), keys);
      placeFour(i32x4.neg(i32x4.add(before, i32x4.add(across, after))), columns, sums, colIdx, values);
    } else if (length <= MOST_RANKED) {
      for (let k = 0; k < length; k += 4) {
        const keys = keysAt(columns + 4 * k, length - k);
        let ranks = i32x4.splat(0);
        for (let at = columns, end = columns + 4 * length; at < end; at += 4) {
          ranks = i32x4.sub(ranks, i32x4.lt_s(v128.load32_splat(at), keys));
        }
        placeFour(ranks, columns + 4 * k, sums + 8 * k, colIdx, values);
      }
    } else {
      memory.copy(colIdx, columns, 4 * length);
      shellSort(ints(colIdx), length);
      // A later row of the batch may have had the same columns.
      for (let k = 0; k < length; k++) accumulator.latest[ints(columns)[k]] = accumulator.first + start + k;
      for (let k = 0; k < length; k++) {
        reals(values)[k] = accumulator.sums[accumulator.latest[ints(colIdx)[k]] - accumulator.first];
      }
    }
  }
}

/** Beyond this mean length of B's rows, listing the terms costs more than the branches that it saves. */
export function batchEntriesFor(meanRowOfB: f64): i32 {
  return meanRowOfB > 12 ? 0 : BATCH_ENTRIES;
}

/** Appends the part's next rows to its arrays, as far as they have room, and notes in `rowPtr` where each ends. */
export function multiplyRows(
  part: Part,
  A: Csr,
  B: Csr,
  rowPtr: Ints,
  sorts: bool,
  batchEntries: i32,
  accumulator: Accumulator,
): void {
  const rowEnds = accumulator.rowEnds;
  const first = part.end;
  let start = first;
  let i = part.from;
  while (i < part.nextTo && start - first < PART_ENTRIES) {
    const added = addBatch(i, part.nextTo, batchEntries, A, B, accumulator);
    let rows = 0;
    for (; rows < added && rowEnds[rows] <= part.room - start; rows++) rowPtr[i + rows + 1] = start + rowEnds[rows];
    const entries = rows > 0 ? rowEnds[rows - 1] : 0;
    if (sorts) copySorted(accumulator, rows, part.colIdx + 4 * start, part.values + 8 * start);
    else {
      memory.copy(part.colIdx + 4 * start, changetype<usize>(accumulator.columns), 4 * entries);
      memory.copy(part.values + 8 * start, changetype<usize>(accumulator.sums), 8 * entries);
    }
    memory.fill(changetype<usize>(accumulator.sums), 0, 8 * rowEnds[added - 1]);
    accumulator.first += rowEnds[added - 1];
    start += entries;
    i += rows;
    if (rows === added) continue;
    part.lacking = rowEnds[rows] - entries;
    break;
  }
  part.to = i;
  part.end = start;
}
