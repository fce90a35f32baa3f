/**
 * Substitution for one right-hand side, with some columns of a front, on one thread. The vector's entries are gathered
 * into a buffer, and four columns stream past it at a time, so the time is that of reading the factors once.
 */
import type { Ints } from '../../runtime/kernels/arrays';
import { fold, gather, loadOne, loadSplat, storeOne, subtract, zero } from '../../runtime/kernels/lanes';
import { columnOf } from './records';
import { addProduct, at, negate } from './values';

/** Fills the buffer from `from` on, and puts zeros after it. */
// @inline
function gatherRows<S>(buffer: usize, vector: usize, slots: Ints, from: i32, order: i32): void {
  const lanes = 16 / sizeof<S>();
  let i = from;
  for (; i + lanes <= order; i += lanes) {
    v128.store(at<S>(buffer, i), gather<S, i32>(vector, changetype<usize>(slots) + 4 * i));
  }
  for (; i < order; i++) v128.store(at<S>(buffer, i), loadOne<S>(at<S>(vector, slots[i])));
  v128.store(at<S>(buffer, order), zero());
}

// @inline
function scatterRows<S>(buffer: usize, vector: usize, slots: Ints, from: i32, to: i32): void {
  for (let i = from; i < to; i++) storeOne<S>(at<S>(vector, slots[i]), loadOne<S>(at<S>(buffer, i)));
}

/** value + entry i of a column · factor. */
// @inline
function addTerm<S>(value: v128, column: usize, i: i32, factor: v128): v128 {
  return addProduct<S>(value, factor, loadSplat<S>(at<S>(column, i)));
}

/** Takes `count` columns from column q on: 1, 2 or 4. */
// @inline
function forwardColumns<S>(side: usize, order: i32, q: i32, count: i32, buffer: usize): void {
  const column0 = columnOf<S>(side, order, q);
  const column1 = at<S>(column0, order - q - 1);
  const column2 = at<S>(column1, order - q - 2);
  const column3 = at<S>(column2, order - q - 3);
  const x0 = negate<S>(loadSplat<S>(at<S>(buffer, q)));
  let x1 = zero();
  let x2 = zero();
  let x3 = zero();
  if (count > 1) {
    x1 = negate<S>(addTerm<S>(loadSplat<S>(at<S>(buffer, q + 1)), column0, q + 1, x0));
    storeOne<S>(at<S>(buffer, q + 1), negate<S>(x1));
  }
  if (count > 2) {
    x2 = addTerm<S>(loadSplat<S>(at<S>(buffer, q + 2)), column0, q + 2, x0);
    x2 = negate<S>(addTerm<S>(x2, column1, q + 2, x1));
    x3 = addTerm<S>(loadSplat<S>(at<S>(buffer, q + 3)), column0, q + 3, x0);
    x3 = negate<S>(addTerm<S>(addTerm<S>(x3, column1, q + 3, x1), column2, q + 3, x2));
    storeOne<S>(at<S>(buffer, q + 2), negate<S>(x2));
    storeOne<S>(at<S>(buffer, q + 3), negate<S>(x3));
  }
  for (let offset = at<S>(0, q + count), end = at<S>(0, order); offset < end; offset += 16) {
    let sum = addProduct<S>(v128.load(buffer + offset), x0, v128.load(column0 + offset));
    if (count > 1) sum = addProduct<S>(sum, x1, v128.load(column1 + offset));
    if (count > 2) sum = addProduct<S>(sum, x2, v128.load(column2 + offset));
    if (count > 2) sum = addProduct<S>(sum, x3, v128.load(column3 + offset));
    v128.store(buffer + offset, sum);
  }
}

export function forwardVector<S>(
  side: usize,
  slots: Ints,
  order: i32,
  from: i32,
  to: i32,
  vector: usize,
  buffer: usize,
): void {
  gatherRows<S>(buffer, vector, slots, from, order);
  let q = from;
  for (; q + 4 <= to; q += 4) forwardColumns<S>(side, order, q, 4, buffer);
  if ((to - from) & 2) forwardColumns<S>(side, order, q, 2, buffer);
  if ((to - from) & 1) forwardColumns<S>(side, order, to - 1, 1, buffer);
  scatterRows<S>(buffer, vector, slots, from, order);
}

/** Stores and returns entry q, less `sums`, which hold its terms. */
// @inline
function finish<S>(buffer: usize, q: i32, sums: v128): v128 {
  const value = subtract<S>(loadOne<S>(at<S>(buffer, q)), sums);
  storeOne<S>(at<S>(buffer, q), value);
  return value;
}

// @inline
function backwardColumns<S>(side: usize, order: i32, q: i32, count: i32, buffer: usize): void {
  const column0 = columnOf<S>(side, order, q);
  const column1 = at<S>(column0, order - q - 1);
  const column2 = at<S>(column1, order - q - 2);
  const column3 = at<S>(column2, order - q - 3);
  let sum0 = zero();
  let sum1 = zero();
  let sum2 = zero();
  let sum3 = zero();
  for (let offset = at<S>(0, q + count), end = at<S>(0, order); offset < end; offset += 16) {
    const x = v128.load(buffer + offset);
    sum0 = addProduct<S>(sum0, x, v128.load(column0 + offset));
    if (count > 1) sum1 = addProduct<S>(sum1, x, v128.load(column1 + offset));
    if (count > 2) sum2 = addProduct<S>(sum2, x, v128.load(column2 + offset));
    if (count > 2) sum3 = addProduct<S>(sum3, x, v128.load(column3 + offset));
  }
  sum0 = fold<S>(sum0);
  sum1 = fold<S>(sum1);
  if (count > 2) {
    const x3 = finish<S>(buffer, q + 3, fold<S>(sum3));
    const x2 = finish<S>(buffer, q + 2, addTerm<S>(fold<S>(sum2), column2, q + 3, x3));
    sum1 = addTerm<S>(addTerm<S>(sum1, column1, q + 3, x3), column1, q + 2, x2);
    sum0 = addTerm<S>(addTerm<S>(sum0, column0, q + 3, x3), column0, q + 2, x2);
  }
  if (count > 1) sum0 = addTerm<S>(sum0, column0, q + 1, finish<S>(buffer, q + 1, sum1));
  finish<S>(buffer, q, sum0);
}

export function backwardVector<S>(
  side: usize,
  slots: Ints,
  order: i32,
  from: i32,
  to: i32,
  vector: usize,
  buffer: usize,
): void {
  gatherRows<S>(buffer, vector, slots, from, order);
  const whole = to - ((to - from) & 3);
  if ((to - from) & 1) backwardColumns<S>(side, order, to - 1, 1, buffer);
  if ((to - from) & 2) backwardColumns<S>(side, order, whole, 2, buffer);
  for (let q = whole - 4; q >= from; q -= 4) backwardColumns<S>(side, order, q, 4, buffer);
  scatterRows<S>(buffer, vector, slots, from, to);
}
