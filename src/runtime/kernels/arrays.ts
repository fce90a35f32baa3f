/** Arrays are bare addresses, and indexing them checks nothing. They have no `length`. */
import { allocate } from './heap';

export type Ints = StaticArray<i32>;
export type Reals = StaticArray<f64>;

// @inline
export function ints(address: usize): Ints {
  return changetype<Ints>(address);
}

// @inline
export function reals(address: usize): Reals {
  return changetype<Reals>(address);
}

/** The first index from `low` up to `high` at which an ascending list reaches a value, or else `high`. */
// @inline
export function lowerBound(list: Ints, low: i32, high: i32, value: i32): i32 {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (list[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The contents are undefined. */
export function newInts(length: i32): Ints {
  return ints(allocate(4 * (length as u64)));
}

export function newReals(length: i32): Reals {
  return reals(allocate(8 * (length as u64)));
}
