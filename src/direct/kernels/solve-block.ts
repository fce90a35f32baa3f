/**
 * Substitution for a block of right-hand sides, with some columns of a front, on one thread. The block is stored by
 * rows of `width` bytes. The kernel keeps a strip of two rows in registers, and reads the factors where they are, once
 * from memory. For a complex type, the two are the products with the real and the imaginary parts of one row.
 */
import type { Ints } from '../../runtime/kernels/arrays';
import { addScaled, timesI } from '../../runtime/kernels/dense';
import { add, get, isComplex, loadSplat, put, subtract, times, zero } from '../../runtime/kernels/lanes';
import { STRIP_BYTES } from '../abi';
import { entryOf } from './records';
import { realBytes, splatPart } from './values';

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
function subtractPair<S>(first: usize, second: usize, firstSum: v128, secondSum: v128): void {
  const sum = isComplex<S>() ? add<S>(firstSum, timesI<S>(secondSum)) : firstSum;
  v128.store(first, subtract<S>(v128.load(first), sum));
  if (!isComplex<S>()) v128.store(second, subtract<S>(v128.load(second), secondSum));
}

/**
 * Subtracts from two rows the listed rows, each times an entry of the factors. The entries for the second are `gap`
 * after those for the first, which are `step` apart at first and then closer by `shrink` each time.
 */
// @inline
function subtractStrips<S>(
  first: usize,
  second: usize,
  entries: usize,
  gap: usize,
  step: usize,
  shrink: usize,
  list: usize,
  listEnd: usize,
  block: usize,
  width: usize,
  isWhole: bool,
): void {
  for (let strip: usize = 0; strip < width; strip += STRIP_BYTES) {
    let first0 = zero();
    let first1 = zero();
    let first2 = zero();
    let first3 = zero();
    let second0 = zero();
    let second1 = zero();
    let second2 = zero();
    let second3 = zero();
    const rows = block + strip;
    for (
      let next = list, entry = entries, stride = step;
      next < listEnd;
      next += 4, entry += stride, stride -= shrink
    ) {
      const row = rows + load<u32>(next) * width;
      const a = splatPart<S>(entry);
      const b = splatPart<S>(entry + gap);
      let x = v128.load(row);
      first0 = addScaled<S>(first0, a, x);
      second0 = addScaled<S>(second0, b, x);
      x = v128.load(row, 16);
      first1 = addScaled<S>(first1, a, x);
      second1 = addScaled<S>(second1, b, x);
      if (!isWhole) continue;
      x = v128.load(row, 32);
      first2 = addScaled<S>(first2, a, x);
      second2 = addScaled<S>(second2, b, x);
      x = v128.load(row, 48);
      first3 = addScaled<S>(first3, a, x);
      second3 = addScaled<S>(second3, b, x);
    }
    const top = first + strip;
    const bottom = second + strip;
    subtractPair<S>(top, bottom, first0, second0);
    subtractPair<S>(top + 16, bottom + 16, first1, second1);
    if (!isWhole) break;
    subtractPair<S>(top + 32, bottom + 32, first2, second2);
    subtractPair<S>(top + 48, bottom + 48, first3, second3);
  }
}

/** A block of a few vectors has only half a strip. */
// @inline
function subtractRows<S>(
  first: usize,
  second: usize,
  entries: usize,
  gap: usize,
  step: usize,
  shrink: usize,
  list: usize,
  listEnd: usize,
  block: usize,
  width: usize,
): void {
  if (width < (STRIP_BYTES as usize))
    subtractStrips<S>(first, second, entries, gap, step, shrink, list, listEnd, block, width, false);
  else subtractStrips<S>(first, second, entries, gap, step, shrink, list, listEnd, block, width, true);
}

/** `spare` is a row whose contents do not matter. */
export function forwardBlock<S>(
  side: usize,
  slots: Ints,
  order: i32,
  from: i32,
  to: i32,
  block: usize,
  width: usize,
  spare: usize,
): void {
  const list = changetype<usize>(slots);
  const step = (order - from - 1) * sizeof<S>();
  for (let i = from + 1; i < order; i += isComplex<S>() ? 1 : 2) {
    const isPair = !isComplex<S>() && i + 1 < order;
    const first = block + slots[i] * width;
    const second = isPair ? block + slots[i + 1] * width : spare;
    const entries = entryOf<S>(side, order, i, from);
    const listEnd = list + 4 * min(i, to);
    subtractRows<S>(first, second, entries, realBytes<S>(), step, sizeof<S>(), list + 4 * from, listEnd, block, width);
    if (isPair && i < to) subtractRow<S>(second, loadSplat<S>(entryOf<S>(side, order, i + 1, i)), first, width);
  }
}

export function backwardBlock<S>(
  side: usize,
  slots: Ints,
  order: i32,
  from: i32,
  to: i32,
  block: usize,
  width: usize,
  spare: usize,
): void {
  const list = changetype<usize>(slots);
  for (let last = to - 1; last >= from; last -= isComplex<S>() ? 1 : 2) {
    const isPair = !isComplex<S>() && last > from;
    const q = isPair ? last - 1 : last;
    const first = block + slots[q] * width;
    const second = isPair ? block + slots[last] * width : spare;
    const entries = entryOf<S>(side, order, last + 1, q);
    const gap = isPair ? (order - last) * sizeof<S>() : realBytes<S>();
    subtractRows<S>(first, second, entries, gap, sizeof<S>(), 0, list + 4 * (last + 1), list + 4 * order, block, width);
    if (isPair) subtractRow<S>(first, loadSplat<S>(entryOf<S>(side, order, last, q)), second, width);
  }
}
