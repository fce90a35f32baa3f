/**
 * Unstructured rows, sorted by length within their piece and stored as column-major slices. A slice is as wide as
 * its shortest row and the few entries beyond that are listed, so there is no padding.
 */
import { type Ints, ints } from '../../../../runtime/kernels/arrays';
import { ELL_SLICE_ROWS, Ell, PIECE_ROWS, PieceKind } from '../format';
import { aligned, type Output, type Source } from './source';

/** A width is a byte. Longer rows are fast enough one by one. */
const MAX_WIDTH = 255;
/** How much longer than its width, beyond a quarter, a row of a slice may be. */
const SLACK = 4;

/** Four arrays: the rows' lengths, the rows by length, the rows in their final order, and the buckets of the sort. */
export const ELL_WORK_BYTES: usize = 4 * (3 * PIECE_ROWS + MAX_WIDTH + 5);

function sortByLength(lengths: Ints, count: i32, sorted: Ints, buckets: Ints): void {
  let longest = 0;
  for (let i = 0; i < count; i++) longest = max(longest, lengths[i]);
  longest = min(longest, MAX_WIDTH + 1);
  memory.fill(changetype<usize>(buckets), 0, 4 * (longest + 2));
  for (let i = 0; i < count; i++) buckets[min(lengths[i], longest) + 1]++;
  for (let length = 0; length < longest; length++) buckets[length + 1] += buckets[length];
  for (let i = 0; i < count; i++) {
    const bucket = min(lengths[i], longest);
    const at = buckets[bucket];
    buckets[bucket] = at + 1;
    sorted[at] = i;
  }
}

/** Lists the rows of the slices, which are of like length, and then the others. Returns the number of slices. */
function formSlices(lengths: Ints, count: i32, sorted: Ints, order: Ints): i32 {
  let front = 0;
  let back = count;
  for (let at = 0; at < count; ) {
    const width = lengths[sorted[at]];
    const last = at + ELL_SLICE_ROWS - 1;
    if (last < count && lengths[sorted[last]] <= min(width + (width >> 2) + SLACK, MAX_WIDTH)) {
      while (at <= last) order[front++] = sorted[at++];
    } else order[--back] = sorted[at++];
  }
  return front / ELL_SLICE_ROWS;
}

/** Copies `count` entries from entry k on, to every `step`th place from `at`. S becomes V, and columns become I. */
// @inline
function copyEntries<S, V, I>(
  A: Source,
  k: usize,
  count: usize,
  at: usize,
  step: usize,
  header: Ints,
  base: i32,
): void {
  let column = changetype<usize>(header) + header[Ell.Columns] + at * sizeof<I>();
  let value = changetype<usize>(header) + header[Ell.Values] + at * sizeof<V>();
  let from = changetype<usize>(A.colIdx) + 4 * k;
  let source = A.values + k * sizeof<S>();
  for (const end = from + 4 * count; from < end; from += 4) {
    store<I>(column, load<i32>(from) - base);
    store<V>(value, load<S>(source) as V);
    source += sizeof<S>();
    column += step * sizeof<I>();
    value += step * sizeof<V>();
  }
}

function fillPiece<S, V, I>(A: Source, starts: Ints, count: i32, order: Ints, header: Ints, base: i32): void {
  const slices = header[Ell.Slices];
  const widths = changetype<usize>(header) + 4 * Ell.Words;
  let leftoverRow = widths + slices + count;
  let leftover = starts[count] - starts[0] - header[Ell.Leftovers];
  let at = 0;
  for (let slice = 0; slice < slices; slice++) {
    const width = starts[order[slice * ELL_SLICE_ROWS] + 1] - starts[order[slice * ELL_SLICE_ROWS]];
    store<u8>(widths + slice, width);
    for (let lane = 0; lane < ELL_SLICE_ROWS; lane++) {
      const row = order[slice * ELL_SLICE_ROWS + lane];
      copyEntries<S, V, I>(A, starts[row], width, at + lane, ELL_SLICE_ROWS, header, base);
      for (let k = starts[row] + width; k < starts[row + 1]; k++) {
        store<u8>(leftoverRow++, row);
        copyEntries<S, V, I>(A, k, 1, leftover++, 1, header, base);
      }
    }
    at += width * ELL_SLICE_ROWS;
  }
  let lengths = changetype<usize>(header) + header[Ell.Lengths];
  for (let place = slices * ELL_SLICE_ROWS; place < count; place++, lengths += 2) {
    const length = starts[order[place] + 1] - starts[order[place]];
    store<u16>(lengths, length);
    copyEntries<S, V, I>(A, starts[order[place]], length, at, 1, header, base);
    at += length;
  }
}

// @inline
function fillWith<I>(A: Source, starts: Ints, count: i32, order: Ints, header: Ints, base: i32, valueBytes: u32): void {
  if (A.valueBytes === 4) fillPiece<f32, f32, I>(A, starts, count, order, header, base);
  else if (valueBytes === 4) fillPiece<f64, f32, I>(A, starts, count, order, header, base);
  else fillPiece<f64, f64, I>(A, starts, count, order, header, base);
}

/** Appends the rows from `first`. With a `limit`, they stay `Rows` if they form no slice or would pass that address. */
export function writeEll(A: Source, first: i32, count: i32, output: Output, limit: usize, work: usize): PieceKind {
  const starts = ints(changetype<usize>(A.rowPtr) + 4 * first);
  const colIdx = A.colIdx;
  const lengths = ints(work);
  const sorted = ints(work + 4 * PIECE_ROWS);
  const order = ints(work + 8 * PIECE_ROWS);
  let firstColumn = A.cols;
  let lastColumn = 0;
  for (let i = 0; i < count; i++) {
    lengths[i] = starts[i + 1] - starts[i];
    if (lengths[i] === 0) continue;
    firstColumn = min(firstColumn, colIdx[starts[i]]);
    lastColumn = max(lastColumn, colIdx[starts[i + 1] - 1]);
  }
  sortByLength(lengths, count, sorted, ints(work + 12 * PIECE_ROWS));
  const slices = formSlices(lengths, count, sorted, order);
  const sliced = slices * ELL_SLICE_ROWS;
  let leftovers = 0;
  for (let at = 0; at < sliced; at++) leftovers += lengths[order[at]] - lengths[order[at & -ELL_SLICE_ROWS]];

  const entries: usize = starts[count] - starts[0];
  const isNarrow = lastColumn - firstColumn <= 0xffff;
  const lengthsAt = aligned(4 * Ell.Words + slices + count + leftovers, 2);
  const columnsAt = aligned(lengthsAt + 2 * (count - sliced), 4);
  const valuesAt = aligned(columnsAt + entries * (isNarrow ? 2 : 4), 16);
  const end = output.end + aligned(valuesAt + entries * output.valueBytes, 16);
  if (limit && (slices === 0 || end > limit)) return PieceKind.Rows;

  const header = ints(output.end);
  header[Ell.Slices] = slices;
  header[Ell.Leftovers] = leftovers;
  header[Ell.Lengths] = lengthsAt as i32;
  header[Ell.Columns] = columnsAt as i32;
  header[Ell.Values] = valuesAt as i32;
  const rows = output.end + 4 * Ell.Words + slices;
  for (let at = 0; at < count; at++) store<u8>(rows + at, order[at]);
  if (isNarrow) fillWith<u16>(A, starts, count, order, header, firstColumn, output.valueBytes);
  else fillWith<u32>(A, starts, count, order, header, firstColumn, output.valueBytes);
  output.end = end;
  output.extra = firstColumn;
  return isNarrow ? PieceKind.NarrowEll : PieceKind.WideEll;
}
