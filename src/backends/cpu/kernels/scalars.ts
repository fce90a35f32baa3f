/** Arithmetic on slots, in double precision. A value is a pair: real part, imaginary part. */

import { type c128, im, pair, re, times } from '../../../runtime/kernels/lanes';
import { Op, Term, Word } from '../abi';
import { double, word } from './job';

/** In the order of `device/scalar-code.ts`. */
enum Code {
  Set,
  Copy,
  Negate,
  Sqrt,
  Increment,
  Add,
  Multiply,
  Divide,
  Max,
  UnitScale,
  Log,
  StopAtMost,
  StopUnlessPositive,
  StopUnlessFinite,
  Subtract,
  Conjugate,
  Store,
}

// @inline
function bothReal(a: v128, b: v128): bool {
  return im(a) === 0 && im(b) === 0;
}

/** Smith's division, which forms no square that could overflow. */
export function divide(a: v128, b: v128): v128 {
  if (bothReal(a, b)) return pair(re(a) / re(b), 0);
  if (abs(re(b)) >= abs(im(b))) {
    const ratio = im(b) / re(b);
    const size = re(b) + im(b) * ratio;
    return pair((re(a) + im(a) * ratio) / size, (im(a) - re(a) * ratio) / size);
  }
  const ratio = re(b) / im(b);
  const size = re(b) * ratio + im(b);
  return pair((re(a) * ratio + im(a)) / size, (im(a) * ratio - re(a)) / size);
}

/** The present value of the coefficient that is encoded at `term`. */
export function coefficient(term: usize): v128 {
  const numerator = word(term, Term.Numerator);
  if (!numerator) return v128.load(term);
  const denominator = word(term, Term.Denominator);
  const value = denominator ? divide(v128.load(numerator), v128.load(denominator)) : v128.load(numerator);
  return f64x2.mul(f64x2.splat(double(term, Term.Re)), value);
}

// @inline
function powerOfTwo(exponent: i32): f64 {
  return reinterpret<f64>(((exponent + 1023) as u64) << 52);
}

function unitScale(value: f64, limit: i32): f64 {
  const field = ((reinterpret<u64>(value) >> 52) & 0x7ff) as i32;
  const exponent = max(-limit, min(limit, 1023 - field));
  // In two halves, since the result may be subnormal.
  return powerOfTwo(exponent / 2) * powerOfTwo(exponent - exponent / 2);
}

// @inline
function stopIf(condition: bool, flag: v128, code: u32): v128 {
  return condition && re(flag) === 0 ? pair(code, 0) : flag;
}

// @inline
function evaluate(code: u32, immediate: u32, old: v128, a: v128, b: v128): v128 {
  switch (code) {
    case Code.Negate:
      return pair(-re(a), 0 - im(a));
    case Code.Sqrt:
      return pair(sqrt(re(a)), 0);
    case Code.Increment:
      return pair(re(a) + 1, 0);
    case Code.Add:
      return f64x2.add(a, b);
    case Code.Subtract:
      return f64x2.sub(a, b);
    case Code.Conjugate:
      return pair(re(a), 0 - im(a));
    case Code.Multiply:
      return bothReal(a, b) ? pair(re(a) * re(b), 0) : times<c128>(a, b);
    case Code.Divide:
      return divide(a, b);
    case Code.Max:
      return pair(max(re(a), re(b)), 0);
    case Code.UnitScale:
      return pair(unitScale(re(a), immediate), 0);
    case Code.StopAtMost:
      return stopIf(re(a) <= re(b), old, immediate);
    case Code.StopUnlessPositive:
      return stopIf(!(re(a) > 0), old, immediate);
    case Code.StopUnlessFinite:
      return stopIf(re(a) - re(a) !== 0, old, immediate);
    default:
      return a;
  }
}

export function runScalars(command: usize): void {
  const end = command + word(command, Word.Bytes);
  for (let op = command + 4 * Word.Words; op < end; op += 4 * Op.Words) {
    const code = word(op, Op.Code);
    const into = word(op, Op.Into);
    if (code === Code.Set) {
      v128.store(into, v128.load(op + 4 * Op.Value));
      continue;
    }
    const immediate = word(op, Op.Immediate);
    const a = v128.load(word(op, Op.A));
    const b = v128.load(word(op, Op.B));
    if (code === Code.Log) store<f64>(into + 8 * (((re(b) as u64) % immediate) as u32), re(a));
    else if (code === Code.Store) v128.store(into + 16 * (re(b) as u32), a);
    else v128.store(into, evaluate(code, immediate, v128.load(into), a, b));
  }
}
