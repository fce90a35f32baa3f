/** The diagonals of 16 consecutive rows: their column offsets, the rows that have each, and their values. */
import { type Ints, ints, type Reals, reals } from '../../../../runtime/kernels/arrays';
import { ALL_LANES, DIAGONAL_SLICE_ROWS, VARYING } from '../format';
import type { Source } from './source';

const LANES = DIAGONAL_SLICE_ROWS;
/** Past every offset. */
const NO_OFFSET = 0x7fffffff;

/** The diagonals are by ascending offset. Some may be empty. */
@unmanaged
export class Slice {
  count: i32;
  offsets: Ints;
  merged: Ints;
  lanes: Ints;
  /** 16 for each diagonal. */
  entries: Reals;
}

const HEADER_BYTES: usize = 32;

// @inline
export function sliceBytes(mostDiagonals: usize): usize {
  return HEADER_BYTES + mostDiagonals * (16 + 8 * LANES);
}

export function sliceAt(address: usize, mostDiagonals: usize): Slice {
  const slice = changetype<Slice>(address);
  slice.count = 0;
  slice.entries = reals(address + HEADER_BYTES);
  address += HEADER_BYTES + mostDiagonals * 8 * LANES;
  slice.offsets = ints(address);
  slice.merged = ints(address + 4 * mostDiagonals);
  slice.lanes = ints(address + 8 * mostDiagonals);
  return slice;
}

/** Merges the offsets of a row into those known, unless that makes more than `most`. */
function addOffsets(slice: Slice, A: Source, row: i32, most: i32): bool {
  const offsets = slice.offsets;
  const merged = slice.merged;
  const end = A.rowPtr[row + 1];
  let length = 0;
  for (let index = 0, k = A.rowPtr[row]; index < slice.count || k < end; ) {
    const known = index < slice.count ? offsets[index] : NO_OFFSET;
    const own = k < end ? A.colIdx[k] - row : NO_OFFSET;
    if (length >= most) return false;
    merged[length++] = min(known, own);
    index += i32(known <= own);
    k += i32(own <= known);
  }
  slice.offsets = merged;
  slice.merged = offsets;
  slice.count = length;
  return true;
}

/** Puts each entry on its diagonal. Returns false at one whose offset is not known. */
function spread<S>(slice: Slice, A: Source, first: i32): bool {
  const rowPtr = A.rowPtr;
  const colIdx = A.colIdx;
  const values = A.values;
  const offsets = slice.offsets;
  const entries = slice.entries;
  const lanes = slice.lanes;
  const count = slice.count;
  // Rows that have every diagonal, as most do, need no search.
  let whole = 0;
  for (let index = 0; index < count; index++) lanes[index] = 0;
  for (let lane = 0; lane < LANES; lane++) {
    const row = first + lane;
    const end = rowPtr[row + 1];
    let k = rowPtr[row];
    if (end - k === count) {
      let differences = 0;
      let entry = changetype<usize>(entries) + 8 * lane;
      for (let offset = changetype<usize>(offsets); k < end; k++, offset += 4, entry += 8 * LANES) {
        differences |= (colIdx[k] - row) ^ load<i32>(offset);
        store<f64>(entry, load<S>(values + k * sizeof<S>()) as f64);
      }
      if (differences) return false;
      whole |= 1 << lane;
    }
    for (let index = 0; k < end; k++, index++) {
      while (index < count && offsets[index] !== colIdx[k] - row) index++;
      if (index >= count) return false;
      lanes[index] |= 1 << lane;
      entries[index * LANES + lane] = load<S>(values + k * sizeof<S>()) as f64;
    }
  }
  for (let index = 0; index < count; index++) lanes[index] |= whole;
  return true;
}

// @inline
function spreadAny(slice: Slice, A: Source, first: i32): bool {
  return A.valueBytes === 4 ? spread<f32>(slice, A, first) : spread<f64>(slice, A, first);
}

/** The lanes without an entry take the value of the first that has one. */
// @inline
function markIfVarying(slice: Slice, index: i32): void {
  const lanes = slice.lanes[index];
  const start = changetype<usize>(slice.entries) + 8 * LANES * index;
  const value = load<f64>(start + 8 * ctz(lanes));
  for (let left = ~lanes & ALL_LANES; left !== 0; left &= left - 1) store<f64>(start + 8 * ctz(left), value);
  let varies = i32x4.splat(0);
  // @unroll
  for (let i: usize = 0; i < 128; i += 16) {
    varies = v128.or(varies, f64x2.ne(v128.load(start + i), f64x2.splat(value)));
  }
  if (v128.any_true(varies)) slice.lanes[index] = lanes | VARYING;
}

/** Finds the diagonals of the rows from `first`. Returns their number, or −1 if there are more than `most`. */
export function findDiagonals(slice: Slice, A: Source, first: i32, most: i32): i32 {
  // Neighbouring slices mostly have the same offsets.
  if (!spreadAny(slice, A, first)) {
    slice.count = 0;
    for (let lane = 0; lane < LANES; lane++) if (!addOffsets(slice, A, first + lane, most)) return -1;
    spreadAny(slice, A, first);
  }
  let used = 0;
  for (let index = 0; index < slice.count; index++) {
    if (slice.lanes[index] === 0) continue;
    markIfVarying(slice, index);
    used++;
  }
  return used > most ? -1 : used;
}
