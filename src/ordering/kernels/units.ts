/**
 * Two guesses at the units of the unknowns, as shifts of the columns. Where only the rows on an interface show a change of
 * units, as between a fluid and a solid, a matching would mend those alone, and leave the scaled matrix nearly singular.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { filledInts } from './graph';
import { logAt, OCTAVE, type Sizes, ZERO } from './logarithms';
import { newRecord } from './sweep';

/** Below the logarithm of any number, and far above that of zero. */
const UNKNOWN = -2048 * OCTAVE;
/** An entry and its mirror image tell of units only if their mean is at least this, beside the diagonal. */
const STRONG = -6 * OCTAVE;
/** A smaller step may be the matrix's own asymmetry, which must not add up along a path. */
const LEAST_STEP = OCTAVE / 2;
const MOST_SHIFT = 300 * OCTAVE;

@unmanaged
export class Units {
  sizes: Sizes;
  shifts: Ints;
  queue: Ints;
  queued: i32;
  /** The search has reached all columns before it. */
  root: i32;
}

export function newUnits(sizes: Sizes): Units {
  const units = newRecord<Units>();
  units.sizes = sizes;
  units.shifts = filledInts(sizes.n, UNKNOWN);
  units.queue = newInts(sizes.n);
  return units;
}

export function freeUnits(units: Units): void {
  free(units.shifts);
  free(units.queue);
  free(units);
}

/** The largest entry of each column, which undoes any scaling of the columns alone. */
export function unitsByColumns(units: Units, from: i32, to: i32): void {
  const sizes = units.sizes;
  const shifts = units.shifts;
  for (let k = sizes.rowPtr[from], end = sizes.rowPtr[to]; k < end; k++) {
    shifts[sizes.colIdx[k]] = max(shifts[sizes.colIdx[k]], sizes.logs[k]);
  }
}

/** Twice the mean of entry k, which is (i, j), and its mirror image, each beside its diagonal. No scaling affects it. */
function couplingOf(sizes: Sizes, i: i32, j: i32, k: i32): i32 {
  if (sizes.diagonal[i] === ZERO || sizes.diagonal[j] === ZERO) return 2 * ZERO;
  return sizes.logs[k] - sizes.diagonal[i] + logAt(sizes, j, i) - sizes.diagonal[j];
}

/** From the shift of i to that of j. It evens their two entries, if both are there. */
function stepOf(sizes: Sizes, i: i32, k: i32, coupling: i32): i32 {
  const step = sizes.logs[k] - sizes.diagonal[i] - coupling / 2;
  return coupling > ZERO / 2 && abs(step) > LEAST_STEP ? step : 0;
}

// @inline
function reach(units: Units, j: i32, shift: i32): void {
  units.shifts[j] = max(-MOST_SHIFT, min(shift, MOST_SHIFT));
  units.queue[units.queued++] = j;
}

/** A new region takes its shift through the strongest coupling of its first row to an earlier one. */
function startRegion(units: Units): void {
  const sizes = units.sizes;
  while (units.shifts[units.root] !== UNKNOWN) units.root++;
  const i = units.root;
  let shift = 0;
  for (let k = sizes.rowPtr[i], end = sizes.rowPtr[i + 1], strongest = i32.MIN_VALUE; k < end; k++) {
    const j = sizes.colIdx[k];
    const coupling = units.shifts[j] === UNKNOWN ? i32.MIN_VALUE : couplingOf(sizes, i, j, k);
    if (coupling <= strongest) continue;
    strongest = coupling;
    shift = units.shifts[j] - stepOf(sizes, i, k, coupling);
  }
  reach(units, i, shift);
}

/** A breadth-first search carries a shift along the strong couplings. The range is one of places in its queue. */
export function unitsByRegions(units: Units, from: i32, to: i32): void {
  const sizes = units.sizes;
  for (let at = from; at < to; at++) {
    if (at === units.queued) startRegion(units);
    const i = units.queue[at];
    for (let k = sizes.rowPtr[i], end = sizes.rowPtr[i + 1]; k < end; k++) {
      const j = sizes.colIdx[k];
      if (units.shifts[j] !== UNKNOWN) continue;
      const coupling = couplingOf(sizes, i, j, k);
      if (coupling >= 2 * STRONG) reach(units, j, units.shifts[i] + stepOf(sizes, i, k, coupling));
    }
  }
}
