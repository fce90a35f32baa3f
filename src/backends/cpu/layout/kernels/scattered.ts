/**
 * Rows whose columns lie all over a long x, so that nearly every load of x would miss the caches. The entries of many
 * rows are sorted by column instead: x then streams past, and the sums, which are far fewer, take the random accesses.
 */
import { type Ints, ints } from '../../../../runtime/kernels/arrays';
import { allocateZeroed, free } from '../../../../runtime/kernels/heap';
import { threadScratch } from '../../../../runtime/kernels/tasks';
import { PANEL_COLUMNS, SCATTERED_ROWS } from '../format';
import { aligned, type Source } from './source';

/** Entries are scattered when half of this many consecutive ones fall in different stretches of x. */
const SAMPLE = 2048;
const STRETCH_COLUMNS = 128;
/** Fewer entries than this share too little of x, and more take too long to be one piece. */
const MIN_ENTRIES = 1 << 16;
const MAX_ENTRIES = 1 << 20;
/** Over a shorter x, a piece takes fewer rows, down to this, so that there are enough pieces for the threads. */
const FEWEST_ROWS = 16_384;
/** Entries are sorted to within this many columns at the finest, which is close enough for the prefetcher. */
const FINEST_SHIFT = 4;

// @inline
function panelsOf(A: Source): usize {
  return ((A.cols as usize) + PANEL_COLUMNS - 1) / PANEL_COLUMNS;
}

/** Whether the entries from `start` on are scattered, going by a sample. */
function looksScattered(A: Source, start: i32): bool {
  const seen = allocateZeroed(A.cols / STRETCH_COLUMNS / 8 + 1);
  let stretches = 0;
  for (let k = start; k < start + SAMPLE; k++) {
    const stretch = (A.colIdx[k] as u32) / STRETCH_COLUMNS;
    const bits = load<u8>(seen + stretch / 8) as u32;
    stretches += (~bits >> (stretch & 7)) & 1;
    store<u8>(seen + stretch / 8, bits | (1 << (stretch & 7)));
  }
  free(seen);
  return stretches >= SAMPLE / 2;
}

/** The first row after `first`, up to `last`, at which the rows from `first` would be too many for a piece. */
function endOfPiece(rowPtr: Ints, first: i32, last: i32): i32 {
  let end = first;
  while (end < last) {
    // Few entries in many rows need no look at each.
    const ahead = min(last, end + 256);
    const next =
      rowPtr[ahead] - rowPtr[end] < MIN_ENTRIES && rowPtr[ahead] - rowPtr[first] <= MAX_ENTRIES ? ahead : end + 1;
    if (rowPtr[next] - rowPtr[end] >= MIN_ENTRIES || rowPtr[next] - rowPtr[first] > MAX_ENTRIES) break;
    end = next;
  }
  return end;
}

export function scatteredBytes(A: Source, first: i32, count: i32): usize {
  const entries: usize = A.rowPtr[first + count] - A.rowPtr[first];
  return aligned(4 * panelsOf(A), 16) + aligned(4 * entries, 16) + aligned(entries * A.valueBytes, 16);
}

/** How many rows from `first` should form a piece that is sorted by column: none, unless they are scattered. */
export function scatteredRows(A: Source, first: i32): i32 {
  if (A.cols < (SAMPLE / 2) * STRETCH_COLUMNS) return 0;
  const most = min(A.rows - first, min(SCATTERED_ROWS, max(FEWEST_ROWS, A.cols >> 4)));
  const end = endOfPiece(A.rowPtr, first, first + most);
  const entries = A.rowPtr[end] - A.rowPtr[first];
  if (entries < MIN_ENTRIES) return 0;
  // A long row can make one sample look local.
  let votes = 0;
  for (let third = 0; third < 3; third++) votes += i32(looksScattered(A, A.rowPtr[first] + (third * entries) / 3));
  return votes >= 2 ? end - first : 0;
}

/** Writes the rows at an address, by a counting sort with no more buckets than entries. */
export function writeScattered(A: Source, first: i32, count: i32, at: usize): void {
  const rowPtr = A.rowPtr;
  const colIdx = A.colIdx;
  const entries = rowPtr[first + count] - rowPtr[first];
  const panels = panelsOf(A) as i32;
  const places = ints(at + aligned(4 * panels, 16));
  const values = changetype<usize>(places) + aligned(4 * entries, 16);
  const shift = max(FINEST_SHIFT, 32 - clz((A.cols - 1) / entries));
  const perPanel = PANEL_COLUMNS >> shift;
  const buckets = panels * perPanel;
  const starts = ints(threadScratch(4 * (buckets + 1)));
  memory.fill(changetype<usize>(starts), 0, 4 * (buckets + 1));
  for (let k = rowPtr[first]; k < rowPtr[first + count]; k++) starts[(colIdx[k] >> shift) + 1]++;
  for (let bucket = 0; bucket < buckets; bucket++) starts[bucket + 1] += starts[bucket];
  for (let panel = 0; panel < panels; panel++) ints(at)[panel] = starts[(panel + 1) * perPanel];
  for (let row = 0; row < count; row++) {
    for (let k = rowPtr[first + row]; k < rowPtr[first + row + 1]; k++) {
      const place = starts[colIdx[k] >> shift];
      starts[colIdx[k] >> shift] = place + 1;
      places[place] = (row << 16) | (colIdx[k] & (PANEL_COLUMNS - 1));
      if (A.valueBytes === 4) store<f32>(values + 4 * place, load<f32>(A.values + 4 * k));
      else store<f64>(values + 8 * place, load<f64>(A.values + 8 * k));
    }
  }
}
