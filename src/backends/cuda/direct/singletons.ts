/** The entries of an LU factorization that no front holds: the rows of singletons, and their columns. */

import type { EntryLists, FrontalStructure } from '../../../device/factors.js';
import type { Block } from '../../../device/storage.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../../matrix/steps.js';
import type { Allocations } from '../matrices/base.js';
import { levelsOf, type RowSweep } from './rows.js';
import { sortByKey } from './sort.js';
import { Vector } from './substitution.js';

export interface Singletons {
  /** `ptr`, `source` and `index`. */
  readonly lists: readonly Block[];
  /** What comes before the fronts in a solve, and what comes after them. */
  readonly before: readonly RowSweep[];
  readonly after: RowSweep;
}

/** The lists by columns. Each runs from the last row up, so that a pivot still comes last. */
function* transposed({ ptr, source, index }: EntryLists, n: number): Steps<EntryLists> {
  const entries = ptr[n];
  const rowOf = new Int32Array(entries);
  const backwards = new Int32Array(entries);
  yield* inRanges(n, Math.ceil((STEP_ELEMENTS * n) / (n + entries)), (from, to) => {
    for (let k = from; k < to; k++) {
      for (let t = ptr[k]; t < ptr[k + 1]; t++) {
        rowOf[t] = k;
        backwards[entries - 1 - t] = t;
      }
    }
  });
  const { items, ptr: columnPtr } = yield* sortByKey(index.subarray(0, entries), n, backwards);
  return { ptr: columnPtr, source: items.map((t) => source[t]), index: items.map((t) => rowOf[t]) };
}

/** `values` will hold B's entries, in the order of A's. */
export function* singletonsOf(
  allocations: Allocations,
  { n, fronts, outside }: FrontalStructure,
  values: Block,
  isTransposed: boolean,
): Steps<Singletons | undefined> {
  if (!outside) return undefined;
  const given = isTransposed ? yield* transposed(outside, n) : outside;
  const lists = [given.ptr, given.source, given.index].map((array) => allocations.write(array));
  const [ptr, source, index] = lists;
  const [start, end] = [fronts.pivotPtr[0], fronts.pivotPtr[fronts.count]];
  function* sweepOf(from: number, to: number, areSingletons: boolean): Steps<RowSweep> {
    const { items } = yield* levelsOf({ ...given, from, to, isUpper: isTransposed });
    const entries = given.ptr[to] - given.ptr[from];
    return {
      ...{ order: allocations.write(items), rows: entries && to - from, entries, ptr, source, index, values },
      endsWithPivot: areSingletons,
      vectors: [Vector.Given, Vector.Solution, areSingletons ? Vector.Solution : Vector.Given],
    };
  }
  const [first, middle, last] = [
    yield* sweepOf(0, start, true),
    yield* sweepOf(start, end, false),
    yield* sweepOf(end, n, true),
  ];
  return { lists, before: [isTransposed ? last : first, middle], after: isTransposed ? first : last };
}
