/** Sums and norms of `bytes` bytes of a vector, in double precision throughout. */
import { im, isComplex, isSingle, loadWide, pair, re, zero } from '../../../runtime/kernels/lanes';

/** 2⁻⁹⁰⁰. A smaller sum of squares may have lost terms to underflow. */
const SMALL_SUM: f64 = 1.1830521861667747e-271;
/** 2⁶⁰⁰. It, or its inverse, brings every square into range when their sum was out of it. */
const RESCALE: f64 = 4.149515568880993e180;

enum Fold {
  Sum,
  Magnitudes,
  Largest,
  Squares,
}

// @inline
function include(total: v128, parts: v128, factor: v128, fold: Fold): v128 {
  if (fold === Fold.Sum) return f64x2.add(total, parts);
  if (fold === Fold.Magnitudes) return f64x2.add(total, f64x2.abs(parts));
  if (fold === Fold.Largest) return f64x2.max(total, f64x2.abs(parts));
  const scaled = f64x2.mul(parts, factor);
  return f64x2.add(total, f64x2.mul(scaled, scaled));
}

/** Two consecutive parts: two real values, or a complex one. */
// @inline
function loadParts<S>(at: usize): v128 {
  return isSingle<S>() ? f64x2.promote_low_f32x4(v128.load64_zero(at)) : v128.load(at);
}

/** Folds the even parts into one lane and the odd parts into the other. */
// @inline
function foldParts<S>(x: usize, bytes: usize, factor: f64, fold: Fold): v128 {
  const step: usize = isSingle<S>() ? 8 : 16;
  const factors = f64x2.splat(factor);
  const end = x + bytes;
  let a = zero();
  let b = zero();
  for (; x + 2 * step <= end; x += 2 * step) {
    a = include(a, loadParts<S>(x), factors, fold);
    b = include(b, loadParts<S>(x + step), factors, fold);
  }
  for (; x < end; x += sizeof<S>()) a = include(a, loadWide<S>(x), factors, fold);
  return fold === Fold.Largest ? f64x2.max(a, b) : f64x2.add(a, b);
}

export function sum<S>(x: usize, bytes: usize): v128 {
  const total = foldParts<S>(x, bytes, 1, Fold.Sum);
  return isComplex<S>() ? total : pair(re(total) + im(total), 0);
}

function sumOfSquares<S>(x: usize, bytes: usize, factor: f64): f64 {
  const total = foldParts<S>(x, bytes, factor, Fold.Squares);
  return re(total) + im(total);
}

/** Takes a second, scaled pass only if the first left the safe range. */
export function norm2<S>(x: usize, bytes: usize): f64 {
  const squares = sumOfSquares<S>(x, bytes, 1);
  if (squares >= SMALL_SUM && squares <= f64.MAX_VALUE) return sqrt(squares);
  const factor = squares < SMALL_SUM ? RESCALE : 1 / RESCALE;
  return sqrt(sumOfSquares<S>(x, bytes, factor)) / factor;
}

export function norm1<S>(x: usize, bytes: usize): f64 {
  if (!isComplex<S>()) {
    const total = foldParts<S>(x, bytes, 1, Fold.Magnitudes);
    return re(total) + im(total);
  }
  let total: f64 = 0;
  for (const end = x + bytes; x < end; x += sizeof<S>()) total += norm2<S>(x, sizeof<S>());
  return total;
}

export function normInf<S>(x: usize, bytes: usize): f64 {
  if (!isComplex<S>()) {
    const largest = foldParts<S>(x, bytes, 1, Fold.Largest);
    return max(re(largest), im(largest));
  }
  let largest: f64 = 0;
  for (const end = x + bytes; x < end; x += sizeof<S>()) largest = max(largest, norm2<S>(x, sizeof<S>()));
  return largest;
}
