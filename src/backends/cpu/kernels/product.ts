/**
 * What the products of all formats share. A format's kernel works out the sums (Ax)ᵢ of a piece of rows that stays
 * in cache, for each column of x in turn, and `settle` makes y of them.
 */

import { add, isComplex, isZero, loadOne, loadWide, signedTimes, signsFor, zero } from '../../../runtime/kernels/lanes';
import { Form, PASS_COLUMNS, Word } from '../abi';
import { double, job, word } from './job';
import { combine, dot, Squares, smooth } from './vector';

let entrySigns: v128 = i32x4(0, 0, 0, 0);

/** Makes `entriesTimes` conjugate the matrix on this thread, if the command says so. */
// @inline
export function useSignsOf<S>(command: usize): void {
  entrySigns = signsFor<S>(word(command, Word.Conjugate) !== 0);
}

// @inline
export function entriesTimes<S>(entries: v128, x: v128): v128 {
  return signedTimes<S>(entries, x, entrySigns);
}

/** sum + entries · x */
// @inline
export function accumulate<S>(sum: v128, entries: v128, x: v128): v128 {
  return add<S>(sum, entriesTimes<S>(entries, x));
}

/** A vector's worth of a matrix's entries, which are stored as V: either S, or `f32` for `f64`. */
// @inline
export function loadEntries<S, V>(at: usize): v128 {
  return sizeof<V>() < sizeof<S>() ? f64x2.promote_low_f32x4(v128.load64_zero(at)) : v128.load(at);
}

// @inline
export function loadEntry<S, V>(at: usize): v128 {
  return sizeof<V>() < sizeof<S>() ? loadWide<V>(at) : loadOne<S>(at);
}

/** The bytes that `loadEntries` reads. */
// @inline
export function entriesBytes<S, V>(): usize {
  return (16 * sizeof<V>()) / sizeof<S>();
}

// @inline
export function readsMatrix<S>(): bool {
  return !isZero<S>(job().alpha);
}

/** How many columns of x the present pass multiplies. */
// @inline
export function passColumns(command: usize): u32 {
  return min<u32>(PASS_COLUMNS, word(command, Word.Columns) - job().pass * PASS_COLUMNS);
}

// @inline
export function xColumn<S>(command: usize, column: u32): usize {
  const length = word(word(command, Word.Matrix), Form.Cols);
  return word(command, Word.X) + (job().pass * PASS_COLUMNS + column) * length * sizeof<S>();
}

// @inline
export function yColumn<S>(command: usize, column: u32): usize {
  const length = word(word(command, Word.Matrix), Form.Rows);
  return word(command, Word.Out) + (job().pass * PASS_COLUMNS + column) * length * sizeof<S>();
}

/** The partial sums of a column, for rows that several chunks share. */
// @inline
export function workspace<S>(form: usize, column: u32): usize {
  return word(form, Form.Workspace) + column * word(form, Form.Partials) * sizeof<S>();
}

/** Makes y of the sums of `count` rows, unless the sums were made in y. Returns their part of the inner product. */
export function settle<S>(command: usize, column: u32, row: u32, count: u32, sums: usize): v128 {
  const y = yColumn<S>(command, column) + row * sizeof<S>();
  const bytes = count * sizeof<S>();
  const skipped = row * sizeof<S>();
  const from = word(command, Word.Y) ? word(command, Word.Y) + skipped : y;
  if (!isComplex<S>() && word(command, Word.Smooths)) {
    const weight = word(command, Word.Weight) ? word(command, Word.Weight) + skipped : 0;
    const x = word(command, Word.X) + skipped;
    smooth<S>(y, x, job().alpha, sums, job().beta, from, weight, double(command, Word.Factor), bytes);
  } else if (sums !== y) {
    combine<S>(y, job().alpha, sums, job().beta, from, 0, bytes, Squares.None);
  }
  return word(command, Word.Slot) ? dot<S>(word(command, Word.Partner) + skipped, y, bytes) : zero();
}
