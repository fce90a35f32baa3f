/**
 * Divides the fronts into groups of consecutive ones, which are the tasks of a factorization and of a solve. All
 * fronts that pass an update out of a group have one parent, so the groups form a tree too. It does not depend on the
 * number of threads.
 */
import { recycled, recycledAs } from '../matrix/recycling.js';
import { STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { Analysis } from './analysis/types.js';

/** A group holds at most this share of the work, unless it is one front. More would need more copies of rows. */
const LARGEST_SHARE = 1 / 40;
/** Work is counted in entries of L. A solve takes about 30 µs over this many, which is the least worth a task. */
const LEAST_WORK = 30_000;
const FRONT_WORK = 40;

export interface Groups {
  /** Group g has the fronts from `groupPtr[g]` up to `groupPtr[g + 1]`. The last has none, and is the root. */
  readonly groupPtr: Int32Array;
  /** Lists in ascending order, which end with −1. */
  readonly firstChild: Int32Array;
  readonly nextSibling: Int32Array;
}

/**
 * The vectors of a solve have a slot for each position, and then slots for each group's own copies of the rows above
 * it. So no two groups add to one slot at the same time.
 */
export interface Copies {
  /** Group g's copies are in the slots n + t, for t from `copyPtr[g]` up to `copyPtr[g + 1]`. */
  readonly copyPtr: Int32Array;
  /** For each t, the slot of that row in the parent group. */
  readonly originals: Int32Array;
  /** And its position. */
  readonly copied: Int32Array;
}

/** The work of the fronts before each. */
function* workBefore({ fronts: { count, pivotPtr, rowPtr } }: Analysis): Steps<Float64Array> {
  const sums = recycled(Float64Array, count + 1);
  for (let f = 0; f < count; f++) {
    const pivots = pivotPtr[f + 1] - pivotPtr[f];
    sums[f + 1] = sums[f] + pivots * (pivots / 2 + rowPtr[f + 1] - rowPtr[f]) + FRONT_WORK;
    if ((f + 1) % STEP_ELEMENTS === 0) yield;
  }
  return sums;
}

export function* groupFronts(analysis: Analysis): Steps<Groups> {
  const { count, parent, first } = analysis.fronts;
  const before = yield* workBefore(analysis);
  const limit = Math.max(LEAST_WORK, before[count] * LARGEST_SHARE);
  const isSmall = (f: number): boolean => f >= 0 && before[f + 1] - before[first[f]] <= limit;
  const starts: number[] = [];
  /** The front that each group's updates go to. */
  const targets: number[] = [];
  for (let f = 0; f < count; f++) {
    if ((f + 1) % STEP_ELEMENTS === 0) yield;
    if (isSmall(parent[f])) continue;
    // A whole small subtree, or one front above those, joins its siblings or its children if there is room.
    const last = starts.length - 1;
    const start = isSmall(f) ? first[f] : f;
    const isRelated = last >= 0 && targets[last] === (isSmall(f) ? parent[f] : f);
    if (isRelated && before[f + 1] - before[starts[last]] <= limit) targets[last] = parent[f];
    else {
      starts.push(start);
      targets.push(parent[f]);
    }
  }
  const root = starts.length;
  const groupPtr = recycledAs(Int32Array, [...starts, count, count]);
  const firstChild = recycled(Int32Array, root + 1).fill(-1);
  const nextSibling = recycled(Int32Array, root + 1).fill(-1);
  const ancestors = [root];
  for (let g = root - 1; g >= 0; g--) {
    const target = targets[g] < 0 ? count : targets[g];
    while (ancestors.length > 1 && target >= groupPtr[ancestors[ancestors.length - 1] + 1]) ancestors.pop();
    const above = ancestors[ancestors.length - 1];
    nextSibling[g] = firstChild[above];
    firstChild[above] = g;
    ancestors.push(g);
  }
  return { groupPtr, firstChild, nextSibling };
}

/** What `assignSlots` has found so far. */
interface Assignment {
  readonly rows: Int32Array;
  /** For each position, the t of its latest copy. */
  readonly latestCopy: Int32Array;
  readonly copied: number[];
}

/** For update rows of a group whose own positions are those before `end`. */
function assignRange(
  assignment: Assignment,
  slots: Int32Array,
  from: number,
  to: number,
  end: number,
  firstCopy: number,
): void {
  const { rows, latestCopy, copied } = assignment;
  for (let t = from; t < to; t++) {
    const position = rows[t];
    if (position >= end && latestCopy[position] < firstCopy) latestCopy[position] = copied.push(position) - 1;
    slots[t] = position < end ? position : latestCopy.length + latestCopy[position];
  }
}

/** Writes the slot of each of the fronts' update rows into `slots()`. */
export function* assignSlots({ n, fronts }: Analysis, groups: Groups, slots: () => Int32Array): Steps<Copies> {
  const { pivotPtr, rowPtr, rows } = fronts;
  const { groupPtr, firstChild, nextSibling } = groups;
  const copyPtr = recycled(Int32Array, groupPtr.length);
  const assignment: Assignment = { rows, latestCopy: recycled(Int32Array, n).fill(-1), copied: [] };
  const { latestCopy, copied } = assignment;
  const originals: number[] = [];
  for (let g = 0; g + 1 < groupPtr.length; g++) {
    const end = pivotPtr[groupPtr[g + 1]];
    for (let from = rowPtr[groupPtr[g]], to = rowPtr[groupPtr[g + 1]]; from < to; from += STEP_ELEMENTS) {
      assignRange(assignment, slots(), from, Math.min(to, from + STEP_ELEMENTS), end, copyPtr[g]);
      yield;
    }
    copyPtr[g + 1] = copied.length;
    while (originals.length < copied.length) originals.push(0);
    for (let child = firstChild[g]; child >= 0; child = nextSibling[child]) {
      for (let t = copyPtr[child]; t < copyPtr[child + 1]; t++) {
        originals[t] = copied[t] < end ? copied[t] : n + latestCopy[copied[t]];
      }
    }
  }
  return { copyPtr, originals: recycledAs(Int32Array, originals), copied: recycledAs(Int32Array, copied) };
}
