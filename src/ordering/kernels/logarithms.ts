/**
 * The sizes of a matrix's entries as logarithms in fixed point, and scales that equilibrate it. All arithmetic is on
 * integers, so ties are exact and nothing overflows. Each kernel is one pass over a range of rows.
 */
import { type Ints, lowerBound, type Reals } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { filledInts } from './graph';
import { newRecord } from './sweep';

/** A factor of two is 2⁴ units. */
const FRACTION_BITS = 4;
export const OCTAVE = 1 << FRACTION_BITS;
/** The logarithm of zero. Sums of two stay far from all others. */
export const ZERO = -(1 << 29);
const NOTHING = ZERO / 2;
/** Keeps a scale and its inverse in the range of doubles. */
const MOST_OCTAVES = 1000;

/** The scaled entry (i, j) has the logarithm `logs[k] − rowShifts[i] − columnShifts[j]`. */
@unmanaged
export class Sizes {
  n: i32;
  rowPtr: Ints;
  colIdx: Ints;
  logs: Ints;
  /** The logarithm of each diagonal entry. */
  diagonal: Ints;
  /** How many of those are not zero. */
  onDiagonal: i32;
  rowShifts: Ints;
  columnShifts: Ints;
  /** An entry within this of 1 is large enough to match. */
  slack: i32;
  /** The rows whose diagonal entry was good enough to keep, in the latest `shiftRows`. */
  dominant: i32;
  largest: Ints;
}

export function newSizes(n: i32, rowPtr: Ints, colIdx: Ints, logs: Ints): Sizes {
  const sizes = newRecord<Sizes>();
  sizes.n = n;
  sizes.rowPtr = rowPtr;
  sizes.colIdx = colIdx;
  sizes.logs = logs;
  sizes.diagonal = filledInts(n, ZERO);
  sizes.rowShifts = filledInts(n, 0);
  sizes.columnShifts = filledInts(n, 0);
  sizes.largest = filledInts(n, ZERO);
  return sizes;
}

export function freeSizes(sizes: Sizes): void {
  free(sizes.diagonal);
  free(sizes.rowShifts);
  free(sizes.columnShifts);
  free(sizes.largest);
  free(sizes);
}

/** The exponent and the first bits of the mantissa: exact for powers of two, and at most 0.15 too small otherwise. */
// @inline
function logOf(size: f64): i32 {
  if (size >= f64.MIN_NORMAL_VALUE) return ((reinterpret<u64>(size) >> (52 - FRACTION_BITS)) as i32) - 1023 * OCTAVE;
  return size > 0 ? -1023 * OCTAVE : ZERO;
}

export function takeLogarithms(values: Reals, count: i32, parts: i32, logs: Ints): void {
  if (parts === 1) for (let k = 0; k < count; k++) logs[k] = logOf(abs(values[k]));
  else {
    for (let k = 0; k < count; k++) {
      const re = abs(values[2 * k]);
      const im = abs(values[2 * k + 1]);
      const larger = select<f64>(re, im, re > im);
      const ratio = select<f64>(im, re, re > im) / larger;
      logs[k] = logOf(larger * sqrt(1 + ratio * ratio));
    }
  }
}

/** Of entry (i, j), which is ZERO if it is not stored. */
export function logAt(sizes: Sizes, i: i32, j: i32): i32 {
  const k = lowerBound(sizes.colIdx, sizes.rowPtr[i], sizes.rowPtr[i + 1], j);
  return k < sizes.rowPtr[i + 1] && sizes.colIdx[k] === j ? sizes.logs[k] : ZERO;
}

/** Makes all entries zeros in some rows, but for one in each. */
export function keepPivots(sizes: Sizes, rows: Ints, columns: Ints, from: i32, to: i32): void {
  for (let at = from; at < to; at++) {
    for (let k = sizes.rowPtr[rows[at]], end = sizes.rowPtr[rows[at] + 1]; k < end; k++) {
      if (sizes.colIdx[k] !== columns[at]) sizes.logs[k] = ZERO;
    }
  }
}

export function findDiagonal(sizes: Sizes, from: i32, to: i32): void {
  const colIdx = sizes.colIdx;
  for (let i = from; i < to; i++) {
    let k = sizes.rowPtr[i];
    const end = sizes.rowPtr[i + 1];
    while (k < end && colIdx[k] < i) k++;
    if (k < end && colIdx[k] === i) sizes.diagonal[i] = sizes.logs[k];
    sizes.onDiagonal += i32(sizes.diagonal[i] !== ZERO);
  }
}

/** The largest entry of a row once the columns are shifted, with the diagonal counted as `own`. */
// @inline
function largestOf(sizes: Sizes, i: i32, shifts: Ints, own: i32): i32 {
  const colIdx = sizes.colIdx;
  const logs = sizes.logs;
  let largest = own;
  for (let k = sizes.rowPtr[i], end = sizes.rowPtr[i + 1]; k < end; k++) {
    const j = colIdx[k];
    largest = max(largest, select<i32>(own, logs[k] - shifts[j], j === i));
  }
  return largest;
}

/** Shifts each column by half its diagonal entry. One that has none gets `−ZERO`, which hides it from `largestOf`. */
export function shiftByDiagonal(sizes: Sizes, from: i32, to: i32): void {
  for (let i = from; i < to; i++) sizes.columnShifts[i] = sizes.diagonal[i] === ZERO ? -ZERO : sizes.diagonal[i] >> 1;
}

/** Gives those columns the shift that their rows would have in a symmetric scaling. */
export function shiftHollowColumns(sizes: Sizes, from: i32, to: i32): void {
  for (let i = from; i < to; i++) {
    if (sizes.diagonal[i] !== ZERO) continue;
    let shift = largestOf(sizes, i, sizes.columnShifts, ZERO);
    if (shift < NOTHING) {
      shift = ZERO;
      for (let k = sizes.rowPtr[i]; k < sizes.rowPtr[i + 1]; k++) shift = max(shift, sizes.logs[k]);
      shift = shift === ZERO ? 0 : shift >> 1;
    }
    sizes.columnShifts[i] = shift;
  }
}

/** Brings the largest entry of each row to 1. */
export function shiftRows(sizes: Sizes, from: i32, to: i32): void {
  for (let i = from; i < to; i++) {
    const own = sizes.diagonal[i] - sizes.columnShifts[i];
    const largest = largestOf(sizes, i, sizes.columnShifts, own);
    sizes.rowShifts[i] = largest < NOTHING ? 0 : largest;
    sizes.dominant += i32(own >= largest - sizes.slack && own > NOTHING);
  }
}

export function measureColumns(sizes: Sizes, from: i32, to: i32): void {
  const colIdx = sizes.colIdx;
  const logs = sizes.logs;
  const largest = sizes.largest;
  for (let i = from; i < to; i++) {
    const shift = sizes.rowShifts[i];

    for (let k = sizes.rowPtr[i], end = sizes.rowPtr[i + 1]; k < end; k++) {
      largest[colIdx[k]] = max(largest[colIdx[k]], logs[k] - shift);
    }
  }
}

/** After `measureColumns`, brings the largest entry of each column to 1. */
export function shiftColumns(sizes: Sizes, from: i32, to: i32): void {
  for (let j = from; j < to; j++) sizes.columnShifts[j] = sizes.largest[j] < NOTHING ? 0 : sizes.largest[j];
}

/** If no entry of a symmetric matrix is above 1, none is with the mean of the two shifts (Duff and Pralet, 2005). */
export function averageShifts(sizes: Sizes, from: i32, to: i32): void {
  for (let i = from; i < to; i++) sizes.columnShifts[i] = (sizes.rowShifts[i] + sizes.columnShifts[i] + 1) >> 1;
}

/** Then each row in turn is raised with its column until it has an entry of 1, which it keeps (Bunch, 1971). */
export function shiftSymmetrically(sizes: Sizes, from: i32, to: i32): void {
  for (let i = from; i < to; i++) {
    const own = sizes.diagonal[i] === ZERO ? ZERO : sizes.diagonal[i] >> 1;
    const largest = largestOf(sizes, i, sizes.columnShifts, own);
    sizes.rowShifts[i] = sizes.columnShifts[i] = largest < NOTHING ? 0 : largest;
  }
}

/** The nearest powers of two. */
export function writeScales(shifts: Ints, n: i32, scales: Reals): void {
  for (let i = 0; i < n; i++) {
    const octaves = max(-MOST_OCTAVES, min((shifts[i] + OCTAVE / 2) >> FRACTION_BITS, MOST_OCTAVES));
    scales[i] = reinterpret<f64>(((1023 - octaves) as u64) << 52);
  }
}
