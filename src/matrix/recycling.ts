/** Host arrays that a solver's synchronous calls use again, so that a frame allocates none. */

import { arrayTypeOf, type DType, partsOf, type Values } from './dtype.js';
import { fresh } from './fresh.js';

export type Recyclable = Uint8Array | Int32Array | Float32Array | Float64Array;

/** Gives an array of zeros. */
type ArraySource = <T extends Recyclable>(type: new (length: number) => T, length: number) => T;

let source: ArraySource | undefined;

/**
 * As `new type(length)`. The array may be taken again once the solve has ended or, if a set-up asked for it, once that
 * matrix has been replaced. So it must not be part of a result, or of the work that one set-up lends to the next.
 */
export function recycled<T extends Recyclable>(type: new (length: number) => T, length: number): T {
  return source ? source(type, length) : fresh(type, length);
}

/** As `zeros`, on the terms of `recycled`. */
export function recycledZeros(dtype: DType, length: number): Values {
  return recycled<Values>(arrayTypeOf(dtype), length * partsOf(dtype));
}

/** As `array.slice()`, on the terms of `recycled`. */
export function recycledCopy<T extends Recyclable>(array: T): T {
  return recycledAs(array.constructor as new (length: number) => T, array);
}

/** As `array.map(entry)`, on the terms of `recycled`. */
export function recycledMap<T extends Recyclable>(array: T, entry: (value: number, k: number) => number): T {
  const mapped = recycled(array.constructor as new (length: number) => T, array.length);
  for (let k = 0; k < array.length; k++) mapped[k] = entry(array[k], k);
  return mapped;
}

/** As `type.from(numbers)`, on the terms of `recycled`. */
export function recycledAs<T extends Recyclable>(type: new (length: number) => T, numbers: ArrayLike<number>): T {
  const copy = recycled(type, numbers.length);
  copy.set(numbers);
  return copy;
}

/** Runs synchronous work, whose `recycled` arrays come from the source. */
export function recyclingFrom<T>(given: ArraySource | undefined, work: () => T): T {
  const before = source;
  source = given;
  try {
    return work();
  } finally {
    source = before;
  }
}
