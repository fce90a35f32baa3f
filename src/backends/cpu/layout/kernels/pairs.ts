/**
 * A symmetric matrix whose entries vary along a few diagonals. Each pair of diagonals is stored once, as a plane with a
 * value for every row. A product reads a value a second time, from cache, when it comes to the row of its mirror image.
 */
import { type Ints, ints } from '../../../../runtime/kernels/arrays';
import { threadScratch } from '../../../../runtime/kernels/tasks';
import { DIAGONAL_SLICE_ROWS, Diagonal, Pattern, VARYING } from '../format';
import { findDiagonals, sliceAt, sliceBytes } from './slice';
import { aligned, placeOf, type Source, valueAt } from './source';

/** With the main diagonal. A 27-point stencil of 3 by 3 blocks has 51. */
const MOST_PLANES = 64;
/** Fewer bytes of values stay in the second-level cache in any layout. */
const LEAST_BYTES: u64 = 1 << 20;
/** The slices that are looked at. */
const SAMPLES = 16;
/** Planes start this far past a multiple of 4 KiB from each other, so that they use different sets of the cache. */
const STAGGER: usize = 320;

/** The pattern, which starts the layout, takes less than this. The planes follow. */
const PLANES_AT: usize = 2112;

@unmanaged
export class Pairs {
  count: i32;
  /** The bytes from one plane to the next. */
  pitch: usize;
}

export const PAIRS_BYTES: usize = 16 + 4 * MOST_PLANES;

/** Of the planes, ascending from 0. */
// @inline
function offsetsOf(pairs: Pairs): Ints {
  return ints(changetype<usize>(pairs) + 16);
}

export function reachOfPairs(pairs: Pairs): i32 {
  return offsetsOf(pairs)[pairs.count - 1];
}

export function bytesOfPairs(pairs: Pairs): u64 {
  return (PLANES_AT as u64) + (pairs.pitch as u64) * pairs.count;
}

/** Returns false if there is no room for it. */
function addOffset(pairs: Pairs, offset: i32): bool {
  const offsets = offsetsOf(pairs);
  let at = 0;
  while (at < pairs.count && offsets[at] < offset) at++;
  if (at < pairs.count && offsets[at] === offset) return true;
  if (pairs.count === MOST_PLANES) return false;
  for (let k = pairs.count++; k > at; k--) offsets[k] = offsets[k - 1];
  offsets[at] = offset;
  return true;
}

function isMirrored<S>(A: Source, row: i32): bool {
  for (let k = A.rowPtr[row]; k < A.rowPtr[row + 1]; k++) {
    const column = A.colIdx[k];
    const at = placeOf(A.rowPtr, A.colIdx, column, row);
    const isStored = at < A.rowPtr[column + 1] && A.colIdx[at] === row;
    if (valueAt<S>(A.values, k) !== (isStored ? valueAt<S>(A.values, at) : 0)) return false;
  }
  return true;
}

/** Takes the offsets from a sample of the rows. Returns whether their planes promise to be a fifth smaller than slices. */
export function findPairs(pairs: Pairs, A: Source): bool {
  const entries = A.rowPtr[A.rows] as u64;
  if (A.rows !== A.cols || A.rows < SAMPLES * DIAGONAL_SLICE_ROWS || entries * A.valueBytes < LEAST_BYTES) return false;
  const slice = sliceAt(threadScratch(sliceBytes(2 * MOST_PLANES)), 2 * MOST_PLANES);
  let varying = 0;
  pairs.count = 0;
  addOffset(pairs, 0);
  for (let sample: u32 = 1; sample <= (SAMPLES as u32); sample++) {
    // Multiples of the golden ratio meet no one part of a grid more than others.
    const row = ((((sample * 0x9e3779b9) as u64) * (A.rows - DIAGONAL_SLICE_ROWS)) >> 32) as i32;
    if (findDiagonals(slice, A, row, 2 * MOST_PLANES) < 0) return false;
    if (!(A.valueBytes === 4 ? isMirrored<f32>(A, row) : isMirrored<f64>(A, row))) return false;
    for (let k = 0; k < slice.count; k++) {
      if (slice.lanes[k] !== 0 && !addOffset(pairs, abs(slice.offsets[k]))) return false;
      if (slice.lanes[k] & VARYING) varying++;
    }
  }
  pairs.pitch = aligned(A.rows * A.valueBytes, 4096) + STAGGER;
  const isFull = ((2 * pairs.count - 1) as u64) * A.rows * 2 <= 3 * entries;
  return isFull && 5 * SAMPLES * pairs.count <= 4 * varying && reachOfPairs(pairs) <= A.rows / 8;
}

/** The two diagonals of a pair are neighbours in the pattern. */
export function writePattern(pairs: Pairs, layout: usize, valueBytes: u32): void {
  const diagonals = 2 * pairs.count - 1;
  memory.fill(layout, 0, PLANES_AT);
  ints(layout)[Pattern.Varying] = diagonals;
  for (let k = 0; k < diagonals; k++) {
    const plane = (k + 1) >> 1;
    const offset = k & 1 ? -offsetsOf(pairs)[plane] : offsetsOf(pairs)[plane];
    const diagonal = ints(layout + 4 * (Pattern.Words + k * Diagonal.Words));
    diagonal[Diagonal.Offset] = offset;
    diagonal[Diagonal.Value] = ((PLANES_AT + plane * pairs.pitch) as i32) + min(offset, 0) * (valueBytes as i32);
  }
}

/** Writes the values of some rows, from the diagonal on, and zeros where they have none. It passes over other offsets. */
export function fillPlanes<S>(pairs: Pairs, A: Source, layout: usize, first: i32, end: i32): void {
  const offsets = offsetsOf(pairs);
  const colIdx = A.colIdx;
  const values = A.values;
  const pitch = pairs.pitch;
  const last = pairs.count - 1;
  for (let row = first; row < end; row++) {
    const start = A.rowPtr[row];
    let k = A.rowPtr[row + 1] - 1;
    let at = layout + PLANES_AT + last * pitch + row * sizeof<S>();
    for (let plane = last; plane >= 0; plane--, at -= pitch) {
      const offset = offsets[plane];
      while (k >= start && colIdx[k] - row > offset) k--;
      if (k >= start && colIdx[k] - row === offset) store<S>(at, load<S>(values + k-- * sizeof<S>()));
      else store<S>(at, 0 as S);
    }
  }
}

/** Whether the planes hold these rows exactly, and their products would read nothing outside x. */
export function holdsRows<S>(pairs: Pairs, A: Source, layout: usize, first: i32, count: i32): bool {
  const reach = reachOfPairs(pairs);
  if (count % DIAGONAL_SLICE_ROWS !== 0 || first < reach || first + count > A.rows - reach) return false;
  const offsets = offsetsOf(pairs);
  const colIdx = A.colIdx;
  const values = A.values;
  const pitch = pairs.pitch;
  const planes = pairs.count;
  for (let row = first; row < first + count; row++) {
    const end = A.rowPtr[row + 1];
    let k = A.rowPtr[row];
    for (let plane = planes - 1, at = layout + PLANES_AT + plane * pitch; plane > 0; plane--, at -= pitch) {
      const column = row - offsets[plane];
      const own = k < end && colIdx[k] === column ? valueAt<S>(values, k++) : 0;
      if (own !== valueAt<S>(at, column)) return false;
    }
    for (let plane = 0; plane < planes; plane++) if (k < end && colIdx[k] === row + offsets[plane]) k++;
    if (k < end) return false;
  }
  return true;
}
