/** The CSR matrix whose layout is being written, and the buffer that it goes to. */
import type { Ints } from '../../../../runtime/kernels/arrays';

@unmanaged
export class Source {
  rowPtr: Ints;
  colIdx: Ints;
  values: usize;
  /** 4 or 8. */
  valueBytes: u32;
  rows: i32;
  cols: i32;
}

/** A thread's buffer for consecutive pieces. */
@unmanaged
export class Output {
  /** Where the next piece goes: a multiple of 16. */
  end: usize;
  /** The size in which the values of the piece in hand are stored. */
  valueBytes: u32;
  /** What that piece's word `Extra` is to hold. */
  extra: usize;
}

// @inline
export function aligned(address: usize, bytes: usize): usize {
  return (address + bytes - 1) & ~(bytes - 1);
}

// @inline
export function valueAt<S>(values: usize, k: i32): f64 {
  return load<S>(values + k * sizeof<S>()) as f64;
}

/** The place of the last entry of row i that is not past column j. The search takes no branch on what it finds. */
// @inline
export function placeOf(rowPtr: Ints, colIdx: Ints, i: i32, j: i32): i32 {
  let low = rowPtr[i];
  for (let count = rowPtr[i + 1] - low; count > 1; count -= count >> 1)
    low = select(low + (count >> 1), low, colIdx[low + (count >> 1)] <= j);
  return low;
}

/** The high words of the least and the largest double whose rounding is a normal number in single precision. */
const LEAST_HIGH = 0x38100000;
const MOST_HIGH = 0x47effffe;

/** Whether single precision holds the doubles from `at` up to `end` to its full accuracy. It takes four or more. */
export function fitsSingle(at: usize, end: usize): bool {
  if (end - at < 32) return false;
  let least = i32x4.splat(-1);
  let most = i32x4.splat(0);
  for (; at < end; at += 32) {
    const place = min(at, end - 32);
    const highs = v128.shuffle<i32>(v128.load(place), v128.load(place, 16), 1, 3, 5, 7);
    const sizes = v128.and(highs, i32x4.splat(i32.MAX_VALUE));
    // Taking one off puts zeros last. Numbers below 1e-313 count as zeros.
    least = i32x4.min_u(least, i32x4.sub(sizes, i32x4.splat(1)));
    most = i32x4.max_u(most, sizes);
  }
  return i32x4.all_true(
    v128.and(i32x4.ge_u(least, i32x4.splat(LEAST_HIGH - 1)), i32x4.le_u(most, i32x4.splat(MOST_HIGH))),
  );
}
