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

/** The contents are undefined. */
export function newInts(length: i32): Ints {
  return ints(allocate(4 * (length as u64)));
}

export function newReals(length: i32): Reals {
  return reals(allocate(8 * (length as u64)));
}
