/**
 * The transpose, by a counting sort. Each band of rows counts in an array of its own, which spans only the columns that
 * it reaches. The result does not depend on the bands. A pattern has no values.
 */
import { type Ints, ints, reals } from '../../../runtime/kernels/arrays';
import type { Csr } from './csr';

/** The words of `Band` in `host/transpose.ts`. */
@unmanaged
class Band {
  from: i32;
  to: i32;
  firstColumn: i32;
  endColumn: i32;
  counts: usize;
}

// @inline
function bandAt(bands: usize, index: i32): Band {
  return changetype<Band>(bands + offsetof<Band>() * index);
}

/** By column. */
// @inline
function countsOf(band: Band): Ints {
  return ints(band.counts - 4 * band.firstColumn);
}

/** The first row of one of the band's slices. */
// @inline
function startOf(band: Band, slice: i32, slices: i32): i32 {
  return band.from + (((((band.to - band.from) as i64) * slice) / slices) as i32);
}

export function spanColumns(index: i32, A: Csr, bands: usize): void {
  const band = bandAt(bands, index);
  let least = i32.MAX_VALUE;
  let most = -1;
  for (
    let at = A.colIdx + 4 * ints(A.rowPtr)[band.from], end = A.colIdx + 4 * ints(A.rowPtr)[band.to];
    at < end;
    at += 4
  ) {
    least = min(least, load<i32>(at));
    most = max(most, load<i32>(at));
  }
  band.firstColumn = least;
  band.endColumn = most + 1;
}

export function countColumns(index: i32, A: Csr, bands: usize, slice: i32, slices: i32): void {
  const band = bandAt(bands, index);
  const colIdx = ints(A.colIdx);
  const counts = countsOf(band);
  if (slice === 0) memory.fill(band.counts, 0, 4 * max(0, band.endColumn - band.firstColumn));
  const end = ints(A.rowPtr)[startOf(band, slice + 1, slices)];
  for (let k = ints(A.rowPtr)[startOf(band, slice, slices)]; k < end; k++) counts[colIdx[k]]++;
}

/** Turns each count into that of the bands before, and leaves a column's whole count at its end. Returns their sum. */
export function sumCounts(from: i32, to: i32, bands: usize, bandCount: i32, pointers: Ints): i32 {
  let sum = 0;
  for (let j = from; j < to; j++) pointers[j + 1] = 0;
  for (let index = 0; index < bandCount; index++) {
    const band = bandAt(bands, index);
    const counts = countsOf(band);
    for (let j = max(from, band.firstColumn), end = min(to, band.endColumn); j < end; j++) {
      const count = counts[j];
      counts[j] = pointers[j + 1];
      pointers[j + 1] += count;
      sum += count;
    }
  }
  return sum;
}

export function sumPointers(from: i32, to: i32, start: i32, pointers: Ints): void {
  for (let j = from; j < to; j++) {
    start += pointers[j + 1];
    pointers[j + 1] = start;
  }
}

export function scatterColumns(
  index: i32,
  A: Csr,
  bands: usize,
  slice: i32,
  slices: i32,
  C: Csr,
  hasValues: bool,
): void {
  const band = bandAt(bands, index);
  const counts = countsOf(band);
  const rowPtr = ints(A.rowPtr);
  const colIdx = ints(A.colIdx);
  const values = reals(A.values);
  const starts = ints(C.rowPtr);
  const toColIdx = ints(C.colIdx);
  const toValues = reals(C.values);
  for (let i = startOf(band, slice, slices), to = startOf(band, slice + 1, slices); i < to; i++) {
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const j = colIdx[k];
      const before = counts[j];
      counts[j] = before + 1;
      toColIdx[starts[j] + before] = i;
      if (hasValues) toValues[starts[j] + before] = values[k];
    }
  }
}
