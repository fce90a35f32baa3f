/**
 * Substitution for a block of right-hand sides, with some columns of a front, on one thread. The block is stored by
 * rows of `width` bytes. The rows that are known are copied to a buffer, strip by strip. The kernel keeps a strip of four
 * sums in registers, and reads the factors where they are, once from memory. For a real type the sums are four rows, and
 * for a complex one the products with the real and the imaginary parts of two. R is the type of a part.
 */
import type { Ints } from '../../runtime/kernels/arrays';
import { addScaled, timesI } from '../../runtime/kernels/dense';
import { add, get, isComplex, loadSplat, put, subtract, times, zero } from '../../runtime/kernels/lanes';
import { STRIP_BYTES } from '../abi';
import { entryOf } from './records';

/** target −= factor·source, for rows of any width. The factor fills its vector. */
// @inline
export function subtractRow<S>(target: usize, factor: v128, source: usize, width: usize): void {
  const whole = width >= 16;
  for (let offset: usize = 0; offset < width; offset += 16) {
    const product = times<S>(factor, get<S>(source + offset, whole));
    put<S>(target + offset, subtract<S>(get<S>(target + offset, whole), product), whole);
  }
}

// @inline
function groupSize<S>(): i32 {
  return isComplex<S>() ? 2 : 4;
}

// @inline
function subtractPair<S>(first: usize, second: usize, firstSum: v128, secondSum: v128): void {
  const sum = isComplex<S>() ? add<S>(firstSum, timesI<S>(secondSum)) : firstSum;
  v128.store(first, subtract<S>(v128.load(first), sum));
  if (!isComplex<S>()) v128.store(second, subtract<S>(v128.load(second), secondSum));
}

/**
 * Subtracts from a strip of four rows the known strips, each times an entry of the factors. The entries for the first row
 * start at `entry0`, and so on. Backward they run down columns. Forward they run along rows, where they are neighbours, and
 * `step` apart at first.
 */
// @inline
function subtractStrips<S, R>(
  row0: usize,
  row1: usize,
  row2: usize,
  row3: usize,
  entry0: usize,
  entry1: usize,
  entry2: usize,
  entry3: usize,
  step: usize,
  known: usize,
  knownEnd: usize,
  isForward: bool,
): void {
  let left0 = zero();
  let left1 = zero();
  let left2 = zero();
  let left3 = zero();
  let right0 = zero();
  let right1 = zero();
  let right2 = zero();
  let right3 = zero();
  for (; known < knownEnd; known += 2 * STRIP_BYTES) {
    const rest = knownEnd - known;
    // @unroll
    for (let k: usize = 0; k < 2; k += 1) {
      const left = v128.load(known, k * STRIP_BYTES);
      const right = v128.load(known, k * STRIP_BYTES + 16);
      let factor = isForward ? v128.load_splat<R>(entry0) : v128.load_splat<R>(entry0, k * sizeof<S>());
      left0 = addScaled<S>(left0, left, factor);
      right0 = addScaled<S>(right0, right, factor);
      factor = isForward ? v128.load_splat<R>(entry0, sizeof<R>()) : v128.load_splat<R>(entry1, k * sizeof<S>());
      left1 = addScaled<S>(left1, left, factor);
      right1 = addScaled<S>(right1, right, factor);
      factor = isForward ? v128.load_splat<R>(entry0, 2 * sizeof<R>()) : v128.load_splat<R>(entry2, k * sizeof<S>());
      left2 = addScaled<S>(left2, left, factor);
      right2 = addScaled<S>(right2, right, factor);
      factor = isForward ? v128.load_splat<R>(entry0, 3 * sizeof<R>()) : v128.load_splat<R>(entry3, k * sizeof<S>());
      left3 = addScaled<S>(left3, left, factor);
      right3 = addScaled<S>(right3, right, factor);
      if (isForward) {
        entry0 += step;
        step -= sizeof<S>();
      }
      if (k < 1 && rest === (STRIP_BYTES as usize)) break;
    }
    if (isForward) continue;
    entry0 += 2 * sizeof<S>();
    entry1 += 2 * sizeof<S>();
    entry2 += 2 * sizeof<S>();
    entry3 += 2 * sizeof<S>();
  }
  subtractPair<S>(row0, row1, left0, left1);
  subtractPair<S>(row0 + 16, row1 + 16, right0, right1);
  subtractPair<S>(row2, row3, left2, left3);
  subtractPair<S>(row2 + 16, row3 + 16, right2, right3);
}

/** Copies a row into the buffer, whose strips are `stride` apart. */
// @inline
function keepRow(to: usize, stride: usize, row: usize, width: usize): void {
  for (const end = row + width; row < end; row += STRIP_BYTES, to += stride) {
    v128.store(to, v128.load(row));
    v128.store(to, v128.load(row, 16), 16);
  }
}

/** The buffer has a row for each of the front's, and one to spare. */
export function forwardBlock<S, R>(
  side: usize,
  slots: Ints,
  order: i32,
  from: i32,
  to: i32,
  block: usize,
  width: usize,
  buffer: usize,
): void {
  const step = (order - from - 1) * sizeof<S>();
  const stride = (to - from) * STRIP_BYTES;
  const spare = buffer + order * width;
  const half = groupSize<S>() / 2;
  for (let i = from; i < order; i += groupSize<S>()) {
    const row0 = block + slots[i] * width;
    const row1 = i + 1 < order ? block + slots[i + 1] * width : spare;
    const row2 = i + half < order ? block + slots[i + half] * width : spare;
    const row3 = i + 3 < order ? block + slots[i + 3] * width : spare;
    const entry = entryOf<S>(side, order, i, from);
    const bytes = (min(i, to) - from) * STRIP_BYTES;
    for (let k: usize = 0, known = buffer; k < width && bytes > 0; k += STRIP_BYTES, known += stride) {
      subtractStrips<S, R>(row0 + k, row1 + k, row2 + k, row3 + k, entry, 0, 0, 0, step, known, known + bytes, true);
    }
    const end = min(order, i + groupSize<S>());
    for (let q = i; q < min(to, end); q++) {
      const row = block + slots[q] * width;
      keepRow(buffer + (q - from) * STRIP_BYTES, stride, row, width);
      for (let r = q + 1; r < end; r++) {
        subtractRow<S>(block + slots[r] * width, loadSplat<S>(entryOf<S>(side, order, r, q)), row, width);
      }
    }
  }
}

/** The buffer is the same. Unless `isFresh`, it still holds the rows from `to` on. */
export function backwardBlock<S, R>(
  side: usize,
  slots: Ints,
  order: i32,
  from: i32,
  to: i32,
  block: usize,
  width: usize,
  buffer: usize,
  isFresh: bool,
): void {
  const stride = order * STRIP_BYTES;
  const spare = buffer + order * width;
  const half = groupSize<S>() / 2;
  for (let i = isFresh ? to : order; i < order; i++) {
    keepRow(buffer + i * STRIP_BYTES, stride, block + slots[i] * width, width);
  }
  for (let end = to; end > from; end -= groupSize<S>()) {
    const first = max(from, end - groupSize<S>());
    const last = end - 1;
    const row0 = block + slots[first] * width;
    const row1 = first + 1 < end ? block + slots[first + 1] * width : spare;
    const row2 = first + half < end ? block + slots[first + half] * width : spare;
    const row3 = first + 3 < end ? block + slots[first + 3] * width : spare;
    const entry0 = entryOf<S>(side, order, end, first);
    const entry2 = entryOf<S>(side, order, end, min(last, first + half));
    const entry1 = isComplex<S>() ? entry0 + sizeof<R>() : entryOf<S>(side, order, end, min(last, first + 1));
    const entry3 = isComplex<S>() ? entry2 + sizeof<R>() : entryOf<S>(side, order, end, last);
    for (let k: usize = 0, strip = buffer; k < width; k += STRIP_BYTES, strip += stride) {
      const known = strip + end * STRIP_BYTES;
      subtractStrips<S, R>(
        row0 + k,
        row1 + k,
        row2 + k,
        row3 + k,
        entry0,
        entry1,
        entry2,
        entry3,
        0,
        known,
        strip + stride,
        false,
      );
    }
    for (let q = last; q >= first; q--) {
      const row = block + slots[q] * width;
      keepRow(buffer + q * STRIP_BYTES, stride, row, width);
      for (let r = first; r < q; r++) {
        subtractRow<S>(block + slots[r] * width, loadSplat<S>(entryOf<S>(side, order, q, r)), row, width);
      }
    }
  }
}
