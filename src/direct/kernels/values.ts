/** Arithmetic on single values and short arrays of a scalar type S, beyond what all kernels share. */
import { addScaled } from '../../runtime/kernels/dense';
import {
  add,
  im,
  isComplex,
  isSingle,
  loadOne,
  narrow,
  pair,
  re,
  signsFor,
  storeOne,
  subtract,
  times,
  zero,
} from '../../runtime/kernels/lanes';

/** The address of value `index` of an array. */
// @inline
export function at<S>(array: usize, index: i32): usize {
  return array + (index as usize) * sizeof<S>();
}

// @inline
export function realBytes<S>(): usize {
  return isSingle<S>() ? 4 : 8;
}

// @inline
export function addProduct<S>(sum: v128, a: v128, b: v128): v128 {
  return isComplex<S>() ? add<S>(sum, times<S>(a, b)) : addScaled<S>(sum, a, b);
}

// @inline
export function negate<S>(a: v128): v128 {
  return isSingle<S>() ? f32x4.neg(a) : f64x2.neg(a);
}

// @inline
export function conjugateIf<S>(condition: bool, a: v128): v128 {
  return isComplex<S>() && condition ? v128.xor(a, signsFor<S>(true)) : a;
}

/** The first value, as a pair of doubles. For a real type the second is meaningless. */
// @inline
export function wide<S>(a: v128): v128 {
  return isSingle<S>() ? f64x2.promote_low_f32x4(a) : a;
}

/** The larger of the first value's parts, which is its modulus to within √2. */
// @inline
export function magnitude<S>(a: v128): f64 {
  const parts = f64x2.abs(wide<S>(a));
  return isComplex<S>() ? max(re(parts), im(parts)) : re(parts);
}

/** 1 over the first value, in every place. The matrix is scaled, so the square of a pivot is in range. */
// @inline
export function reciprocal<S>(a: v128): v128 {
  const value = wide<S>(a);
  if (!isComplex<S>()) return narrow<S>(f64x2.splat(1 / re(value)));
  const square = re(value) * re(value) + im(value) * im(value);
  return narrow<S>(f64x2.div(pair(re(value), -im(value)), f64x2.splat(square)));
}

/** The divisor fills its vector. */
// @inline
export function divide<S>(a: v128, divisor: v128): v128 {
  if (isComplex<S>()) return times<S>(reciprocal<S>(divisor), a);
  return isSingle<S>() ? f32x4.div(a, divisor) : f64x2.div(a, divisor);
}

/** a·b − c·d. */
// @inline
export function cross<S>(a: v128, b: v128, c: v128, d: v128): v128 {
  return subtract<S>(times<S>(a, b), times<S>(c, d));
}

// @inline
export function swap<S>(first: usize, second: usize): void {
  const value = loadOne<S>(first);
  storeOne<S>(first, loadOne<S>(second));
  storeOne<S>(second, value);
}

/** Writes zeros. An engine's `memory.fill` is a call into its runtime, which costs more than a small front. */
export function clear(start: usize, bytes: usize): void {
  const end = start + bytes;
  let to = start;
  for (; to + 32 <= end; to += 32) {
    v128.store(to, zero());
    v128.store(to, zero(), 16);
  }
  for (; to < end; to += 4) store<u32>(to, 0);
}

export function copy(target: usize, source: usize, bytes: usize): void {
  let offset: usize = 0;
  for (; offset + 16 <= bytes; offset += 16) v128.store(target + offset, v128.load(source + offset));
  for (; offset < bytes; offset += 4) store<u32>(target + offset, load<u32>(source + offset));
}

/** The largest `magnitude` in an array, after which it writes a vector of zeros. */
export function largestOf<S>(values: usize, count: i32): f64 {
  const end = at<S>(values, count);
  v128.store(end, zero());
  let most = zero();
  for (let from = values; from < end; from += 16) {
    const next = v128.load(from);
    most = isSingle<S>() ? f32x4.pmax(most, f32x4.abs(next)) : f64x2.pmax(most, f64x2.abs(next));
  }
  if (isSingle<S>()) most = f64x2.promote_low_f32x4(f32x4.pmax(most, v128.shuffle<f64>(most, most, 1, 1)));
  return max(re(most), im(most));
}

/** The index of the first of the largest values from `from` up to `to`. */
export function indexOfLargest<S>(values: usize, from: i32, to: i32): i32 {
  let best = from;
  let most: f64 = 0;
  for (let i = from; i < to; i++) {
    const size = magnitude<S>(loadOne<S>(at<S>(values, i)));
    if (size > most) {
      most = size;
      best = i;
    }
  }
  return best;
}
