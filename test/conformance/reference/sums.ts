/** The arithmetic of the reference: sums of products in double precision, which know how far rounding may move them. */
import type { Coefficient } from '../../../dist/device/commands.js';
import type { Block, Resident, Slot, Span } from '../../../dist/device/storage.js';
import { arrayTypeOf, type Complex, type DType, isComplex, isSingle, partsOf } from '../../../dist/matrix/dtype.js';
import type { Matrix } from '../../../dist/matrix/types.js';

/** The device's memory at one moment. */
export interface Snapshot {
  bytes(block: Block): ArrayBuffer;
  matrix(resident: Resident): Matrix;
}

/** Numbers of any type, seen as complex. */
export class Numbers {
  constructor(
    readonly values: ArrayLike<number>,
    readonly complex: boolean,
  ) {}

  re(i: number): number {
    return this.values[this.complex ? 2 * i : i];
  }

  im(i: number): number {
    return this.complex ? this.values[2 * i + 1] : 0;
  }
}

/** What a command must leave in `length` values at a place in a block. */
export interface Output {
  readonly block: Block;
  readonly offset: number;
  readonly dtype: DType;
  readonly length: number;
  /** Without it, any values will do. */
  readonly expected?: Numbers;
  /** The largest error of either part of value i. A value that must keep its bits has none. */
  bound(i: number): number | undefined;
}

export function vectorIn(memory: Snapshot, { block, dtype, length }: Span, offset = 0): Numbers {
  return new Numbers(new (arrayTypeOf(dtype))(memory.bytes(block), offset, length * partsOf(dtype)), isComplex(dtype));
}

export function slotIn(memory: Snapshot, { block, offset }: Slot): Complex {
  const [re, im] = new Float64Array(memory.bytes(block), offset, 2);
  return [re, im];
}

export const slotAfter = ({ block, offset }: Slot, steps: number): Slot => ({ block, offset: offset + 16 * steps });

export function quotient([a, b]: Complex, [c, d]: Complex): Complex {
  if (b === 0 && d === 0) return [a / c, 0];
  const modulus = Math.hypot(c, d);
  const [re, im] = [c / modulus, d / modulus];
  return [(a * re + b * im) / modulus, (b * re - a * im) / modulus];
}

/** A coefficient as a kernel sees it: rounded to the type. */
export function coefficientIn(memory: Snapshot, coefficient: Coefficient, dtype: DType): Complex {
  const round = isSingle(dtype) ? Math.fround : Number;
  if (typeof coefficient === 'number') return [round(coefficient), 0];
  if (!('sign' in coefficient)) return [round(coefficient[0]), isComplex(dtype) ? round(coefficient[1]) : 0];
  const { sign, numerator, denominator } = coefficient;
  const [re, im] = quotient(slotIn(memory, numerator), denominator ? slotIn(memory, denominator) : [1, 0]);
  return coefficientIn(memory, [sign * re, sign * im], dtype);
}

export const isZero = ([re, im]: Complex): boolean => re === 0 && im === 0;

/** The roundings that the few operations around a sum may add, in units of epsilon. */
const FIXED_ROUNDINGS = 6;

export class Sums extends Numbers {
  declare readonly values: Float64Array;
  /** Σ|a||b| of each sum, and how many terms it has. */
  readonly size: Float64Array;
  readonly terms: Int32Array;

  constructor(length: number, complex: boolean) {
    super(new Float64Array(complex ? 2 * length : length), complex);
    this.size = new Float64Array(length);
    this.terms = new Int32Array(length);
  }

  /** Adds (re + i·im) times value j of `from` to sum i. */
  add(i: number, re: number, im: number, from: Numbers, j: number): void {
    const c = from.re(j);
    const d = from.im(j);
    if (this.complex) {
      this.values[2 * i] += re * c - im * d;
      this.values[2 * i + 1] += re * d + im * c;
    } else {
      this.values[i] += re * c;
    }
    const nested = from instanceof Sums;
    this.size[i] += (Math.abs(re) + Math.abs(im)) * (nested ? from.size[j] : Math.abs(c) + Math.abs(d));
    this.terms[i] += nested ? from.terms[j] : 1;
  }

  /** Adds a multiple of a whole vector. */
  addAll([re, im]: Complex, from: Numbers): this {
    for (let i = 0; i < this.size.length; i++) this.add(i, re, im, from, i);
    return this;
  }

  /** Roundings fall on both sides, so in any order of summation their total grows as the root of their number. */
  error(i: number, epsilon: number): number {
    return (FIXED_ROUNDINGS + Math.sqrt(this.terms[i])) * epsilon * this.size[i];
  }
}

export const sumsLike = ({ dtype, length }: Span): Sums => new Sums(length, isComplex(dtype));

export function vectorOutput(span: Span, expected: Numbers | undefined, bound: Output['bound']): Output {
  return { ...span, offset: 0, expected, bound };
}

export function slotOutput(slot: Slot, value: Complex, bound: number): Output {
  return { ...slot, dtype: 'c128', length: 1, expected: new Numbers(value, true), bound: () => bound };
}
