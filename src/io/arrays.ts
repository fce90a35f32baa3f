/** The arrays that readers fill. They grow with the data that has arrived, whatever a header declares. */

import { arrayTypeOf, type DType, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { DenseMatrix, Order } from '../matrix/types.js';
import type { Shape } from './reading.js';

/** An array of zeros, or else `out-of-memory`. */
export function allocate<T>(type: new (length: number) => T, length: number): T {
  try {
    return new type(length);
  } catch (cause) {
    throw new SparsolveError('out-of-memory', `there is no memory for an array of ${length} elements`, { cause });
  }
}

/** The same for values. A complex one takes two elements. */
export function allocateValues(dtype: DType, elements: number): Values {
  return allocate<Values>(arrayTypeOf(dtype), elements);
}

const GROWTH = 8;
const FIRST_CAPACITY = 4096;

/**
 * The next capacity of an array that a header says will reach `declared` elements. Memory thus follows the data
 * that has arrived, the last step lands on the declared size, and the steps before it add up to a seventh of that.
 */
export function nextCapacity(needed: number, declared: number): number {
  let capacity = declared;
  while (capacity / GROWTH >= Math.max(needed, FIRST_CAPACITY)) capacity = Math.ceil(capacity / GROWTH);
  return capacity;
}

/** A longer copy. */
export function grown<T extends Values | Int32Array | Uint8Array>(array: T, length: number): T {
  const longer = allocate(array.constructor as new (length: number) => T, length);
  longer.set(array);
  return longer;
}

/** Packed values as a dense matrix. A single column is said to be stored by columns, whatever `order` is. */
export function packedMatrix({ dtype, rows, cols }: Shape, values: Values, order: Order = 'column'): DenseMatrix {
  const isByRow = order === 'row' && cols !== 1;
  return { format: 'dense', dtype, rows, cols, order: isByRow ? 'row' : 'column', ld: isByRow ? cols : rows, values };
}
