/** Checks of single arguments. Each returns the value in the form that the library works with. */
import { arrayTypeOf, DTYPES, type DType, isSingle, partsOf, type Values } from './dtype.js';
import { allLost, SparsolveError } from './errors.js';
import { fresh } from './fresh.js';
import { optionsLike } from './suggest.js';
import { MAX_INDEX, type Numbers } from './types.js';

/** A short rendering of any value, for messages. */
export function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 60));
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'object' && value !== null) return `a value of type ${value.constructor?.name ?? 'Object'}`;
  return String(value);
}

/** Neither undefined nor null. */
export function required<T>(name: string, value: T | null | undefined): T {
  if (value === undefined || value === null) throw new SparsolveError('missing-argument', `${name} is missing`);
  return value;
}

/**
 * An object of options, which may be left out but may not be null or anything else. It may set only those that are
 * `known`, or `unlisted`, which no message names. `owner` is what they belong to.
 */
export function checkOptions<T extends object>(
  options: T,
  known: readonly string[],
  owner?: string,
  unlisted: readonly string[] = [],
): T {
  for (const name in checkObject(options)) {
    if (known.includes(name) || unlisted.includes(name) || options[name] === undefined) continue;
    const meant = optionsLike(name, known);
    const listed = known.length > 0 ? `the options are ${known.join(', ')}` : 'it has none';
    const hint = meant.length > 0 ? `did you mean ${meant.join(' or ')}?` : listed;
    throw new SparsolveError('invalid-value', `unknown option ${show(name)}${owner ? ` of ${owner}` : ''}; ${hint}`);
  }
  return options;
}

function checkObject<T extends object>(options: T): T {
  if (typeof options === 'object' && options !== null) return options;
  throw new SparsolveError('invalid-value', `options must be an object, not ${show(options)}`);
}

/** The options of long work. Its `signal` and `onProgress` may each be left out. */
export function checkWatchers<T extends { readonly signal?: AbortSignal; readonly onProgress?: unknown }>(
  options: T,
): T {
  const { signal, onProgress } = checkObject(options);
  if (signal != null && typeof signal.throwIfAborted !== 'function') {
    throw new SparsolveError('invalid-value', `signal must be an AbortSignal, not ${show(signal)}`);
  }
  if (onProgress != null && typeof onProgress !== 'function') {
    throw new SparsolveError('invalid-value', `onProgress must be a function, not ${show(onProgress)}`);
  }
  return options;
}

/** A dimension or a count: a whole number from `least` to 2³¹ − 1. */
export function size(name: string, value: number | undefined, least = 0): number {
  const given = required(name, value);
  if (!Number.isInteger(given) || given < least) {
    throw new SparsolveError('invalid-size', `${name} must be a whole number from ${least} up, not ${show(given)}`);
  }
  if (given > MAX_INDEX) throw new SparsolveError('too-large', `${name} is ${given}; the limit is ${MAX_INDEX}`);
  return given;
}

/** A number within a stated limit. */
export function atMost(name: string, value: number, limit: number): number {
  if (value > limit) throw new SparsolveError('too-large', `${name} is ${value}; the limit is ${limit}`);
  return value;
}

/** A finite number from `least` up. */
export function finite(name: string, value: number | undefined, least = -Infinity): number {
  const given = required(name, value);
  if (!Number.isFinite(given) || given < least) {
    const bound = least > -Infinity ? ` from ${least} up` : '';
    throw new SparsolveError('invalid-value', `${name} must be a finite number${bound}, not ${show(given)}`);
  }
  return given;
}

/** One of the choices. */
export function oneOf<const T>(name: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(required(name, value) as T)) return value as T;
  throw new SparsolveError('invalid-value', `${name} must be one of ${choices.join(', ')}, not ${show(value)}`);
}

/** Throws unless an array has the length that `reason` explains. */
export function sameLength(name: string, length: number, expected: number, reason: string): void {
  if (length !== expected) {
    throw new SparsolveError('invalid-size', `${name} has length ${length}, but ${expected} is needed: ${reason}`);
  }
}

/** A typed array of numbers, or a plain array that holds nothing else. */
function numbers(name: string, value: Numbers | undefined): Numbers {
  const given: unknown = required(name, value);
  if (Array.isArray(given)) {
    const at = given.findIndex((element) => typeof element !== 'number');
    if (at >= 0) throw new SparsolveError('invalid-value', `${name}[${at}] is ${show(given[at])}, not a number`);
    return given;
  }
  if (ArrayBuffer.isView(given) && 'length' in given && typeof (given as Int32Array)[0] !== 'bigint') {
    return given as Int32Array;
  }
  throw new SparsolveError('invalid-value', `${name} must be an array of numbers, not ${show(given)}`);
}

/** A copy as 32-bit indices. */
export function copyIndices(name: string, value: Numbers | undefined): Int32Array {
  if (value instanceof Int32Array) return new Int32Array(value);
  const source = numbers(name, value);
  const copy = new Int32Array(source);
  for (let k = 0; k < copy.length; k++) {
    if (copy[k] !== source[k]) {
      throw new SparsolveError(
        'invalid-value',
        `${name}[${k}] is ${source[k]}, not a whole number in the 32-bit range`,
      );
    }
  }
  return copy;
}

/** The `dtype` that a caller gave, or the one that the values imply. */
export function dtypeOf(dtype: DType | undefined, values: unknown): DType {
  return oneOf('dtype', dtype ?? (values instanceof Float32Array ? 'f32' : 'f64'), DTYPES);
}

/**
 * A copy in the type's precision, in `spare` if that fits. It is an error if a finite number overflows, or if all but
 * zeros are lost.
 */
export function copyValues(name: string, value: Numbers | undefined, dtype: DType, spare?: Values): Values {
  const [source, type] = [numbers(name, value), arrayTypeOf(dtype)];
  const copy = spare instanceof type && spare.length === source.length ? spare : fresh<Values>(type, source.length);
  copy.set(source);
  if (isSingle(dtype) && !(source instanceof Float32Array)) {
    for (let k = 0; k < copy.length; k++) {
      if (!Number.isFinite(copy[k]) && Number.isFinite(source[k])) {
        throw new SparsolveError('invalid-value', `${name}[${k}] is ${source[k]}, beyond the range of ${dtype}`);
      }
    }
    const lost = copy.some((part) => part !== 0) ? -1 : copy.findIndex((_, k) => source[k] !== 0);
    if (lost >= 0) throw allLost(`${name}[${lost}] is ${source[lost]}`, dtype);
  }
  return copy;
}

/** A vector of any length. An array of the right type is used as it is; one of the other precision is an error. */
export function asValues(name: string, value: Numbers | undefined, dtype: DType): Values {
  const type = arrayTypeOf(dtype);
  if (value instanceof type) return value;
  if (value instanceof Float32Array || value instanceof Float64Array) {
    throw new SparsolveError(
      'invalid-value',
      `${name} is a ${value.constructor.name}, but ${dtype} needs a ${type.name}`,
    );
  }
  return copyValues(name, value, dtype);
}

/** A vector of `length` values. */
export function asVector(name: string, value: Numbers | undefined, dtype: DType, length: number): Values {
  const values = asValues(name, value, dtype);
  sameLength(name, values.length, length * partsOf(dtype), countOf(length, dtype));
  return values;
}

/** Explains an array's length in a message. */
export function countOf(length: number, dtype: DType): string {
  return partsOf(dtype) === 2 ? `two numbers for each of ${length} complex values` : `${length} values of ${dtype}`;
}
