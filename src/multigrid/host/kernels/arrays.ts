/** Arrays are bare addresses, and indexing them checks nothing. A kernel takes the rows `from` up to `to`. */
export type Ints = StaticArray<i32>;
export type Reals = StaticArray<f64>;

/** A matrix, as `shop.ts` describes it. */
@unmanaged
export class Csr {
  rowPtr: usize;
  colIdx: usize;
  values: usize;
}

// @inline
export function ints(address: usize): Ints {
  return changetype<Ints>(address);
}

// @inline
export function reals(address: usize): Reals {
  return changetype<Reals>(address);
}
