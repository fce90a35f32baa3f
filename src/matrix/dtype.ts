import { fresh } from './fresh.js';

/** A scalar type: real or complex, in single or double precision. */
export type DType = 'f32' | 'f64' | 'c64' | 'c128';

/** The numbers of a vector or a matrix. Complex types interleave real and imaginary parts. */
export type Values = Float32Array | Float64Array;

/** A complex number: real part, imaginary part. */
export type Complex = readonly [number, number];

/** All scalar types. */
export const DTYPES: readonly DType[] = ['f32', 'f64', 'c64', 'c128'];

/** Whether a value has two parts. */
export function isComplex(dtype: DType): boolean {
  return dtype === 'c64' || dtype === 'c128';
}

/** Whether a part has 32 bits. */
export function isSingle(dtype: DType): boolean {
  return dtype === 'f32' || dtype === 'c64';
}

/** How many array elements one value takes. */
export function partsOf(dtype: DType): 1 | 2 {
  return isComplex(dtype) ? 2 : 1;
}

/** The size of one value. */
export function bytesOf(dtype: DType): number {
  return partsOf(dtype) * (isSingle(dtype) ? 4 : 8);
}

/** The distance from 1 to the next number. */
export function epsilonOf(dtype: DType): number {
  return isSingle(dtype) ? 2 ** -23 : 2 ** -52;
}

/** The relative tolerance of a solve whose caller gives none. */
export function defaultRtol(dtype: DType): number {
  return isSingle(dtype) ? 1e-5 : 1e-8;
}

/** The widest power of two that the type can both multiply and divide by. */
export function maxExponentOf(dtype: DType): number {
  return isSingle(dtype) ? 126 : 1022;
}

/** The power of two that brings a positive size near 1, as far as the type allows. 1 for zero. */
export function unitScale(size: number, dtype: DType): number {
  const limit = maxExponentOf(dtype);
  return size > 0 ? 2 ** -Math.max(-limit, Math.min(Math.floor(Math.log2(size)), limit)) : 1;
}

/** The typed array that holds the parts. */
export function arrayTypeOf(dtype: DType): Float32ArrayConstructor | Float64ArrayConstructor {
  return isSingle(dtype) ? Float32Array : Float64Array;
}

/** An array of `length` zeros of the type. */
export function zeros(dtype: DType, length: number): Values {
  return fresh<Values>(arrayTypeOf(dtype), length * partsOf(dtype));
}

/** Real values as those of a complex type. */
export function madeComplex(real: ArrayLike<number>, dtype: DType): Values {
  const values = zeros(dtype, real.length);
  for (let k = 0; k < real.length; k++) values[2 * k] = real[k];
  return values;
}

/** @internal The first row of a vector that is not finite, or −1. */
export function firstNotFinite(values: Values, parts: number): number {
  return Math.floor(values.findIndex((value) => !Number.isFinite(value)) / parts);
}
