/** Elementwise kernels on `bytes` bytes of each vector: four SIMD vectors a step, then value by value. */
import {
  add,
  get,
  im,
  isComplex,
  isOne,
  isZero,
  pair,
  put,
  re,
  realParts,
  scale,
  signedTimes,
  signsFor,
  splatReal,
  storeOne,
  times,
  widen,
  zero,
} from '../../../runtime/kernels/lanes';
import { leading } from './masks';

/** A run is summed in the vectors' precision, at most 64 terms to a lane, and the runs in double. */
const RUN_BYTES: usize = 2048;

export enum Squares {
  None,
  Plain,
  Weighted,
}

enum Terms {
  X,
  XPlusY,
  Both,
}

export function fill<S>(out: usize, value: v128, bytes: usize): void {
  let i: usize = 0;
  for (; i + 16 <= bytes; i += 16) v128.store(out + i, value);
  for (; i < bytes; i += sizeof<S>()) storeOne<S>(out + i, value);
}

export function copy<S>(out: usize, x: usize, bytes: usize): void {
  let i: usize = 0;
  for (; i + 16 <= bytes; i += 16) v128.store(out + i, v128.load(x + i));
  for (; i < bytes; i += sizeof<S>()) storeOne<S>(out + i, get<S>(x + i, false));
}

export function multiply<S>(out: usize, x: usize, y: usize, bytes: usize): void {
  let i: usize = 0;
  for (; i + 16 <= bytes; i += 16) v128.store(out + i, times<S>(v128.load(x + i), v128.load(y + i)));
  for (; i < bytes; i += sizeof<S>()) storeOne<S>(out + i, times<S>(get<S>(x + i, false), get<S>(y + i, false)));
}

// @inline
function conjugateTimes<S>(x: usize, y: usize, whole: bool): v128 {
  return signedTimes<S>(get<S>(x, whole), get<S>(y, whole), signsFor<S>(true));
}

/** Σ conj(xᵢ) yᵢ, as a pair of doubles. */
export function dot<S>(x: usize, y: usize, bytes: usize): v128 {
  const end = x + bytes;
  let total = zero();
  while (x + 64 <= end) {
    let a = zero();
    let b = zero();
    let c = zero();
    let d = zero();
    for (const last = min(x + RUN_BYTES, end) - 64; x <= last; x += 64, y += 64) {
      a = add<S>(a, conjugateTimes<S>(x, y, true));
      b = add<S>(b, conjugateTimes<S>(x + 16, y + 16, true));
      c = add<S>(c, conjugateTimes<S>(x + 32, y + 32, true));
      d = add<S>(d, conjugateTimes<S>(x + 48, y + 48, true));
    }
    total = f64x2.add(total, widen<S>(add<S>(add<S>(a, b), add<S>(c, d))));
  }
  for (; x < end; x += sizeof<S>(), y += sizeof<S>()) {
    total = f64x2.add(total, widen<S>(conjugateTimes<S>(x, y, false)));
  }
  return isComplex<S>() ? total : pair(re(total) + im(total), 0);
}

/** Stores αx + βy, and returns the squares of its lanes. */
// @inline
function combineAt<S>(out: usize, alpha: v128, x: usize, beta: v128, y: usize, terms: Terms, whole: bool): v128 {
  let value = times<S>(alpha, get<S>(x, whole));
  if (terms === Terms.XPlusY) value = add<S>(value, get<S>(y, whole));
  if (terms === Terms.Both) value = add<S>(value, times<S>(beta, get<S>(y, whole)));
  put<S>(out, value, whole);
  return scale<S>(value, value);
}

// @inline
function weigh<S>(weight: usize, value: v128, whole: bool): v128 {
  return scale<S>(realParts<S>(get<S>(weight, whole)), value);
}

// @inline
function combineLoop<S>(
  out: usize,
  alpha: v128,
  x: usize,
  beta: v128,
  y: usize,
  weight: usize,
  bytes: usize,
  terms: Terms,
  squares: Squares,
): v128 {
  let plain = zero();
  let weighted = zero();
  let i: usize = 0;
  while (i + 64 <= bytes) {
    let plainRun = zero();
    let weightedRun = zero();
    for (const last = min(i + RUN_BYTES, bytes) - 64; i <= last; i += 64) {
      const outAt = out + i;
      const xAt = x + i;
      const yAt = y + i;
      const a = combineAt<S>(outAt, alpha, xAt, beta, yAt, terms, true);
      const b = combineAt<S>(outAt + 16, alpha, xAt + 16, beta, yAt + 16, terms, true);
      const c = combineAt<S>(outAt + 32, alpha, xAt + 32, beta, yAt + 32, terms, true);
      const d = combineAt<S>(outAt + 48, alpha, xAt + 48, beta, yAt + 48, terms, true);
      if (squares !== Squares.None) plainRun = add<S>(plainRun, add<S>(add<S>(a, b), add<S>(c, d)));
      if (squares === Squares.Weighted) {
        const at = weight + i;
        const low = add<S>(weigh<S>(at, a, true), weigh<S>(at + 16, b, true));
        const high = add<S>(weigh<S>(at + 32, c, true), weigh<S>(at + 48, d, true));
        weightedRun = add<S>(weightedRun, add<S>(low, high));
      }
    }
    plain = f64x2.add(plain, widen<S>(plainRun));
    weighted = f64x2.add(weighted, widen<S>(weightedRun));
  }
  for (; i < bytes; i += sizeof<S>()) {
    let square = combineAt<S>(out + i, alpha, x + i, beta, y + i, terms, false);
    square = v128.and(square, leading(sizeof<S>()));
    if (squares !== Squares.None) plain = f64x2.add(plain, widen<S>(square));
    if (squares === Squares.Weighted) weighted = f64x2.add(weighted, widen<S>(weigh<S>(weight + i, square, false)));
  }
  return pair(re(plain) + im(plain), re(weighted) + im(weighted));
}

/** out = αx + βy. Returns Σ|outᵢ|² and Σ wᵢ|outᵢ|², as far as `squares` asks for them. */
export function combine<S>(
  out: usize,
  alpha: v128,
  x: usize,
  beta: v128,
  y: usize,
  weight: usize,
  bytes: usize,
  squares: Squares,
): v128 {
  if (isZero<S>(alpha)) {
    if (!isZero<S>(beta)) return combine<S>(out, beta, y, alpha, x, weight, bytes, squares);
    fill<S>(out, zero(), bytes);
    x = out;
  }
  const terms = isZero<S>(beta) ? Terms.X : isOne<S>(beta) ? Terms.XPlusY : Terms.Both;
  // The frequent cases get loops of their own, without the tests inside.
  if (!isComplex<S>() && squares === Squares.None) {
    if (terms === Terms.X) return combineLoop<S>(out, alpha, x, beta, y, 0, bytes, Terms.X, Squares.None);
    return combineLoop<S>(out, alpha, x, beta, y, 0, bytes, Terms.Both, Squares.None);
  }
  if (!isComplex<S>() && terms === Terms.XPlusY) {
    if (squares === Squares.Plain) return combineLoop<S>(out, alpha, x, beta, y, 0, bytes, Terms.XPlusY, Squares.Plain);
    return combineLoop<S>(out, alpha, x, beta, y, weight, bytes, Terms.XPlusY, Squares.Weighted);
  }
  return combineLoop<S>(out, alpha, x, beta, y, weight, bytes, terms, squares);
}

/** out = w∘z, where w is the vector `weight` if there is one, and else the number `shared`. */
export function weighed<S>(out: usize, z: usize, weight: usize, shared: f64, bytes: usize): void {
  const constant = splatReal<S>(shared);
  let i: usize = 0;
  for (; i + 16 <= bytes; i += 16) {
    v128.store(out + i, scale<S>(weightAt<S>(weight + i, constant, weight !== 0, true), v128.load(z + i)));
  }
  for (; i < bytes; i += sizeof<S>()) {
    storeOne<S>(out + i, scale<S>(weightAt<S>(weight + i, constant, weight !== 0, false), get<S>(z + i, false)));
  }
}

// @inline
function smoothAt<S>(out: usize, x: usize, alpha: v128, sums: usize, beta: v128, b: usize, w: v128, whole: bool): void {
  const defect = add<S>(scale<S>(alpha, get<S>(sums, whole)), scale<S>(beta, get<S>(b, whole)));
  put<S>(out, add<S>(get<S>(x, whole), scale<S>(w, defect)), whole);
}

/** out = x + w∘(α·sums + βb) for a real type, where w is as in `weighed`. */
export function smooth<S>(
  out: usize,
  x: usize,
  alpha: v128,
  sums: usize,
  beta: v128,
  b: usize,
  weight: usize,
  shared: f64,
  bytes: usize,
): void {
  const constant = splatReal<S>(shared);
  if (isZero<S>(beta)) b = sums;
  let i: usize = 0;
  for (; i + 16 <= bytes; i += 16) {
    smoothAt<S>(
      out + i,
      x + i,
      alpha,
      sums + i,
      beta,
      b + i,
      weightAt<S>(weight + i, constant, weight !== 0, true),
      true,
    );
  }
  for (; i < bytes; i += sizeof<S>()) {
    const w = weightAt<S>(weight + i, constant, weight !== 0, false);
    smoothAt<S>(out + i, x + i, alpha, sums + i, beta, b + i, w, false);
  }
}

// @inline
function advanceAt<S>(x: usize, alpha: v128, p: usize, beta: v128, z: usize, weight: v128, whole: bool): void {
  const direction = get<S>(p, whole);
  put<S>(x, add<S>(get<S>(x, whole), times<S>(alpha, direction)), whole);
  put<S>(p, add<S>(scale<S>(weight, get<S>(z, whole)), times<S>(beta, direction)), whole);
}

// @inline
function weightAt<S>(weight: usize, shared: v128, varying: bool, whole: bool): v128 {
  return varying ? realParts<S>(get<S>(weight, whole)) : shared;
}

// @inline
function advanceLoop<S>(
  x: usize,
  alpha: v128,
  p: usize,
  beta: v128,
  z: usize,
  weight: usize,
  shared: v128,
  bytes: usize,
  varying: bool,
): void {
  const end = x + bytes;
  for (const last = end - 64; x <= last; x += 64, p += 64, z += 64, weight += 64) {
    advanceAt<S>(x, alpha, p, beta, z, weightAt<S>(weight, shared, varying, true), true);
    advanceAt<S>(x + 16, alpha, p + 16, beta, z + 16, weightAt<S>(weight + 16, shared, varying, true), true);
    advanceAt<S>(x + 32, alpha, p + 32, beta, z + 32, weightAt<S>(weight + 32, shared, varying, true), true);
    advanceAt<S>(x + 48, alpha, p + 48, beta, z + 48, weightAt<S>(weight + 48, shared, varying, true), true);
  }
  for (; x < end; x += sizeof<S>(), p += sizeof<S>(), z += sizeof<S>(), weight += sizeof<S>()) {
    advanceAt<S>(x, alpha, p, beta, z, weightAt<S>(weight, shared, varying, false), false);
  }
}

/** x += αp, then p = w∘z + βp, where w is the vector `weight` if there is one, and else the number `shared`. */
export function advance<S>(
  x: usize,
  alpha: v128,
  p: usize,
  beta: v128,
  z: usize,
  weight: usize,
  shared: f64,
  bytes: usize,
): void {
  if (weight) advanceLoop<S>(x, alpha, p, beta, z, weight, zero(), bytes, true);
  else advanceLoop<S>(x, alpha, p, beta, z, 0, splatReal<S>(shared), bytes, false);
}
