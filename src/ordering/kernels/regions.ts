/**
 * Shifts for the columns of a matrix whose regions have units of their own, as a fluid beside a solid has. Only the rows on
 * an interface show that, and mending those alone leaves the scaled matrix nearly singular. So a breadth-first search
 * carries each shift through its region, and changes it where an entry dwarfs its row's diagonal one, by as much as evens
 * it with its mirror image. No scaling of the rows affects the result.
 */
import type { Ints } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { filledInts } from './graph';
import { logAt, OCTAVE, type Sizes, ZERO } from './logarithms';
import { newRecord } from './sweep';

/** A smaller step between two units does no harm. */
const LEAST_STEP = 8 * OCTAVE;
/** Steps that add up along a chain stop here. */
const MOST_SHIFT = 300 * OCTAVE;

@unmanaged
export class Regions {
  sizes: Sizes;
  /** ZERO for a column that has not been reached. */
  shifts: Ints;
  queue: Ints;
  queued: i32;
  /** No column before it is unreached. */
  root: i32;
  steps: i32;
}

export function newRegions(sizes: Sizes): Regions {
  const regions = newRecord<Regions>();
  regions.sizes = sizes;
  regions.shifts = filledInts(sizes.n, ZERO);
  regions.queue = filledInts(sizes.n, 0);
  return regions;
}

export function freeRegions(regions: Regions): void {
  free(regions.shifts);
  free(regions.queue);
  free(regions);
}

/** How much larger the unit of column j is than that of column i, where entry k joins them. */
function stepOf(sizes: Sizes, i: i32, j: i32, k: i32): i32 {
  const mirror = logAt(sizes, j, i);
  if (mirror === ZERO || sizes.diagonal[i] === ZERO || sizes.diagonal[j] === ZERO) return 0;
  const forth = sizes.logs[k] - sizes.diagonal[i];
  const back = mirror - sizes.diagonal[j];
  return max(forth, back) > LEAST_STEP ? (forth - back) / 2 : 0;
}

// @inline
function reach(regions: Regions, j: i32, shift: i32): void {
  regions.shifts[j] = shift;
  regions.queue[regions.queued++] = j;
}

/** Takes the rows at these places of the queue. */
export function spreadShifts(regions: Regions, from: i32, to: i32): void {
  const sizes = regions.sizes;
  const shifts = regions.shifts;
  for (let at = from; at < to; at++) {
    if (at === regions.queued) {
      while (shifts[regions.root] !== ZERO) regions.root++;
      reach(regions, regions.root, 0);
    }
    const i = regions.queue[at];
    for (let k = sizes.rowPtr[i], end = sizes.rowPtr[i + 1]; k < end; k++) {
      const j = sizes.colIdx[k];
      if (shifts[j] !== ZERO || sizes.logs[k] === ZERO) continue;
      const step = stepOf(sizes, i, j, k);
      regions.steps += i32(step !== 0);
      reach(regions, j, max(-MOST_SHIFT, min(shifts[i] + step, MOST_SHIFT)));
    }
  }
}
