/** Substitution with sparse rows, by `sweepRows` of kernels/substitute.cu. */

import { lanesFor } from '../../../device/lanes.js';
import type { Block } from '../../../device/storage.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../../matrix/steps.js';
import { THREADS, WARP } from '../context.js';
import { type Sorted, sortByKey } from './sort.js';
import type { AddSweep, Vector } from './substitution.js';

/** The rows from `from` up to `to` of a triangle. */
interface RowRange {
  readonly ptr: Int32Array;
  readonly index: Int32Array;
  readonly from: number;
  readonly to: number;
  readonly isUpper: boolean;
}

/** Sorts the rows into levels, each of which needs only rows of earlier levels, or from outside the range. */
export function* levelsOf({ ptr, index, from, to, isUpper }: RowRange): Steps<Sorted> {
  const levels = new Int32Array(to - from);
  let count = 0;
  const step = Math.ceil((STEP_ELEMENTS * (to - from + 1)) / (to - from + 1 + ptr[to] - ptr[from]));
  yield* inRanges(to - from, step, (first, end) => {
    for (let k = first; k < end; k++) {
      const row = isUpper ? to - 1 - k : from + k;
      let level = 0;
      for (let t = ptr[row]; t < ptr[row + 1]; t++) {
        const other = index[t];
        if (other !== row && other >= from && other < to) level = Math.max(level, levels[other - from] + 1);
      }
      levels[row - from] = level;
      count = Math.max(count, level + 1);
    }
  });
  const sorted = yield* sortByKey(levels, count);
  for (let k = 0; from > 0 && k < to - from; k++) sorted.items[k] += from;
  return sorted;
}

/** to(k) = (from(k) − Σ value·known(index)) / pivot, for the rows in `order`. */
export interface RowSweep {
  readonly order: Block;
  readonly rows: number;
  readonly entries: number;
  readonly ptr: Block;
  readonly index: Block;
  /** Where each entry is in `values`, if not in its own place. */
  readonly source?: Block;
  readonly values: Block;
  /** With neither of these, the pivots are ones. */
  readonly endsWithPivot?: boolean;
  readonly inversePivots?: Block;
  readonly vectors: readonly [from: Vector, known: Vector, to: Vector];
}

export function addRowSweep(add: AddSweep, sweep: RowSweep): void {
  const { order, rows, entries, ptr, index, source, values, endsWithPivot = false, inversePivots, vectors } = sweep;
  const lanes = lanesFor(entries / Math.max(1, rows));
  add('sweepRows', THREADS, Math.ceil((rows * lanes) / WARP), (args) => {
    args.pointers(order).ints(rows, lanes).pointers(ptr, index, source, values);
    return args
      .ints(endsWithPivot)
      .pointers(inversePivots)
      .ints(...vectors);
  });
}
