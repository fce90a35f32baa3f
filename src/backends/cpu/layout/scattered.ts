/**
 * Rows whose columns lie all over a long x, so that nearly every load of x would miss the caches. The entries of many
 * rows are sorted by column instead: x then streams past, and the sums, which are far fewer, take the random accesses.
 */

import { roundUp } from '../../../matrix/bytes.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import type { LayoutBuffer } from './buffer.js';
import { PANEL_COLUMNS, SCATTERED_ROWS } from './format.js';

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

/** How many rows from `first` should form a piece that is sorted by column: none, unless they are scattered. */
export function scatteredRows({ rows, cols, rowPtr, colIdx }: CsrMatrix, first: number): number {
  if (cols < (SAMPLE / 2) * STRETCH_COLUMNS) return 0;
  const last = Math.min(rows, first + Math.min(SCATTERED_ROWS, Math.max(FEWEST_ROWS, cols >> 4)));
  let end = first;
  while (end < last && rowPtr[end + 1] - rowPtr[first] <= MAX_ENTRIES && rowPtr[end + 1] - rowPtr[end] < MIN_ENTRIES)
    end++;
  const entries = rowPtr[end] - rowPtr[first];
  if (entries < MIN_ENTRIES) return 0;
  // A long row can make one sample look local.
  const scattered = [0, 1, 2].filter((third: number) => {
    const start = rowPtr[first] + Math.floor((third * entries) / 3);
    const stretches = colIdx.subarray(start, start + SAMPLE).map((col: number) => col / STRETCH_COLUMNS);
    return new Set(stretches).size >= SAMPLE / 2;
  });
  return scattered.length >= 2 ? end - first : 0;
}

/** Appends the rows, unless they would pass the offset `limit`. */
export function writeScattered(
  A: CsrMatrix,
  output: LayoutBuffer,
  first: number,
  count: number,
  limit: number,
): boolean {
  const { rowPtr, colIdx, values } = A;
  const entries = rowPtr[first + count] - rowPtr[first];
  const panels = Math.ceil(A.cols / PANEL_COLUMNS);
  const places = output.end + roundUp(4 * panels, 16);
  const stored = places + roundUp(4 * entries, 16);
  const end = roundUp(stored + entries * values.BYTES_PER_ELEMENT, 16);
  if (end > limit) return false;

  // A counting sort, with no more buckets than entries.
  const shift = Math.max(FINEST_SHIFT, Math.ceil(Math.log2(A.cols / entries)));
  const perPanel = PANEL_COLUMNS >> shift;
  const starts = new Int32Array(panels * perPanel + 1);
  for (let k = rowPtr[first]; k < rowPtr[first + count]; k++) starts[(colIdx[k] >> shift) + 1]++;
  for (let bucket = 1; bucket < starts.length; bucket++) starts[bucket] += starts[bucket - 1];
  output.append(Int32Array.from({ length: panels }, (_: unknown, panel: number) => starts[(panel + 1) * perPanel]));
  const placeWords = output.words.subarray(places / 4);
  const sorted = output.values.subarray(stored / values.BYTES_PER_ELEMENT);
  for (let row = 0; row < count; row++) {
    for (let k = rowPtr[first + row]; k < rowPtr[first + row + 1]; k++) {
      const at = starts[colIdx[k] >> shift]++;
      placeWords[at] = (row << 16) | (colIdx[k] % PANEL_COLUMNS);
      sorted[at] = values[k];
    }
  }
  output.end = end;
  return true;
}
