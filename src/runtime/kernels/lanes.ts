/**
 * Arithmetic on 128-bit vectors of any scalar type S, so that each kernel is written once.
 * A single value travels in the low lanes of a vector.
 */

// These stand for the complex types, by having their sizes.
export type c64 = u64;
export type c128 = v128;

// @inline
export function isComplex<S>(): bool {
  return !isFloat<S>();
}

// @inline
export function isSingle<S>(): bool {
  return sizeof<S>() === 4 || isInteger<S>();
}

// @inline
export function zero(): v128 {
  return i32x4.splat(0);
}

// @inline
export function add<S>(a: v128, b: v128): v128 {
  return isSingle<S>() ? f32x4.add(a, b) : f64x2.add(a, b);
}

// @inline
export function subtract<S>(a: v128, b: v128): v128 {
  return isSingle<S>() ? f32x4.sub(a, b) : f64x2.sub(a, b);
}

/** Lane by lane, which is the product of values only if one of them is real and fills both lanes. */
// @inline
export function scale<S>(a: v128, b: v128): v128 {
  return isSingle<S>() ? f32x4.mul(a, b) : f64x2.mul(a, b);
}

// @inline
export function splatReal<S>(value: f64): v128 {
  return isSingle<S>() ? f32x4.splat(value as f32) : f64x2.splat(value);
}

/** Each value's real part, in both of its lanes. */
// @inline
export function realParts<S>(a: v128): v128 {
  if (!isComplex<S>()) return a;
  return isSingle<S>() ? v128.shuffle<f32>(a, a, 0, 0, 2, 2) : v128.shuffle<f64>(a, a, 0, 0);
}

/** The sign bits that make `signedTimes` multiply by a, or by its conjugate. */
// @inline
export function signsFor<S>(conjugate: bool): v128 {
  if (isSingle<S>()) return conjugate ? f32x4(0, -0.0, 0, -0.0) : f32x4(-0.0, 0, -0.0, 0);
  return conjugate ? f64x2(0, -0.0) : f64x2(-0.0, 0);
}

// @inline
export function signedTimes<S>(a: v128, b: v128, signs: v128): v128 {
  if (!isComplex<S>()) return scale<S>(a, b);
  const imaginary = isSingle<S>() ? v128.shuffle<f32>(a, a, 1, 1, 3, 3) : v128.shuffle<f64>(a, a, 1, 1);
  const swapped = isSingle<S>() ? v128.shuffle<f32>(b, b, 1, 0, 3, 2) : v128.shuffle<f64>(b, b, 1, 0);
  return add<S>(scale<S>(realParts<S>(a), b), scale<S>(v128.xor(imaginary, signs), swapped));
}

// @inline
export function times<S>(a: v128, b: v128): v128 {
  return signedTimes<S>(a, b, signsFor<S>(false));
}

// @inline
export function equal<S>(a: v128, b: v128): bool {
  return i32x4.all_true(isSingle<S>() ? f32x4.eq(a, b) : f64x2.eq(a, b));
}

// @inline
export function isZero<S>(a: v128): bool {
  return equal<S>(a, zero());
}

// @inline
export function isOne<S>(a: v128): bool {
  return equal<S>(a, narrow<S>(f64x2(1, 0)));
}

// @inline
export function loadOne<S>(at: usize): v128 {
  if (sizeof<S>() === 4) return v128.load32_zero(at);
  return sizeof<S>() === 8 ? v128.load64_zero(at) : v128.load(at);
}

// @inline
export function loadSplat<S>(at: usize): v128 {
  if (sizeof<S>() === 4) return v128.load32_splat(at);
  return sizeof<S>() === 8 ? v128.load64_splat(at) : v128.load(at);
}

// @inline
export function storeOne<S>(at: usize, a: v128): void {
  if (sizeof<S>() === 4) v128.store32_lane(at, a, 0);
  else if (sizeof<S>() === 8) v128.store64_lane(at, a, 0);
  else v128.store(at, a);
}

/** Loads a whole vector, or one value. */
// @inline
export function get<S>(at: usize, whole: bool): v128 {
  return whole ? v128.load(at) : loadOne<S>(at);
}

// @inline
export function put<S>(at: usize, a: v128, whole: bool): void {
  if (whole) v128.store(at, a);
  else storeOne<S>(at, a);
}

/** The values of x at a vector's worth of consecutive indices of type I. */
// @inline
export function gather<S, I>(x: usize, indices: usize): v128 {
  const first = loadOne<S>(element<S, I>(x, indices));
  if (sizeof<S>() === 16) return first;
  if (sizeof<S>() === 8) return v128.load64_lane(element<S, I>(x, indices + sizeof<I>()), first, 1);
  const two = v128.load32_lane(element<S, I>(x, indices + sizeof<I>()), first, 1);
  const three = v128.load32_lane(element<S, I>(x, indices + 2 * sizeof<I>()), two, 2);
  return v128.load32_lane(element<S, I>(x, indices + 3 * sizeof<I>()), three, 3);
}

/** The address of the value of x whose index is stored at `index`. */
// @inline
export function element<S, I>(x: usize, index: usize): usize {
  return x + (load<I>(index) as usize) * sizeof<S>();
}

/** The sum of a vector's values, as one value. */
// @inline
export function fold<S>(a: v128): v128 {
  if (sizeof<S>() === 16) return a;
  const halves = add<S>(a, v128.shuffle<f64>(a, a, 1, 1));
  return sizeof<S>() === 8 ? halves : add<S>(halves, v128.shuffle<f32>(halves, halves, 1, 1, 3, 3));
}

/** The sums of the even and of the odd lanes, as doubles. */
// @inline
export function widen<S>(a: v128): v128 {
  if (!isSingle<S>()) return a;
  return f64x2.add(f64x2.promote_low_f32x4(a), f64x2.promote_low_f32x4(v128.shuffle<f64>(a, a, 1, 1)));
}

/** One value, as a pair of doubles. */
// @inline
export function loadWide<S>(at: usize): v128 {
  return isSingle<S>() ? f64x2.promote_low_f32x4(loadOne<S>(at)) : loadOne<S>(at);
}

/** A pair of doubles, rounded to S, in every place of a vector. */
// @inline
export function narrow<S>(value: v128): v128 {
  if (!isComplex<S>()) return splatReal<S>(re(value));
  if (!isSingle<S>()) return value;
  const low = f32x4.demote_f64x2_zero(value);
  return v128.shuffle<f64>(low, low, 0, 0);
}

// @inline
export function re(value: v128): f64 {
  return f64x2.extract_lane(value, 0);
}

// @inline
export function im(value: v128): f64 {
  return f64x2.extract_lane(value, 1);
}

// @inline
export function pair(first: f64, second: f64): v128 {
  return f64x2.replace_lane(f64x2.splat(first), 1, second);
}
