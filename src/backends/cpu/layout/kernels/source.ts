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

/** Whether single precision holds the doubles from `at` up to `end` to its full accuracy. */
export function fitsSingle(at: usize, end: usize): bool {
  const least = f64x2.splat(f32.MIN_NORMAL_VALUE);
  const most = f64x2.splat(f32.MAX_VALUE);
  let fits = i32x4.splat(-1);
  for (; at < end; at += 16) {
    const sizes = f64x2.abs(at + 8 < end ? v128.load(at) : v128.load64_zero(at));
    const isAbove = v128.or(f64x2.ge(sizes, least), f64x2.eq(sizes, f64x2.splat(0)));
    fits = v128.and(fits, v128.and(isAbove, f64x2.le(sizes, most)));
  }
  return i32x4.all_true(fits);
}
