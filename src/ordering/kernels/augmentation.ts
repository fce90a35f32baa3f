/**
 * The matching of rows to columns whose entries have the largest product (Duff and Koster, 2001): an assignment
 * problem on the costs −log|a(i, j)|, solved by shortest augmenting paths. Its duals are the shifts, under which no
 * entry is above 1 and the matched ones are nearly 1: a search ends once no path can be cheaper by more than the slack.
 * A step may end in the middle of a search.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { allocate, free } from '../../runtime/kernels/heap';
import { Next, newTask, Task } from '../../runtime/kernels/tasks';
import { copyInts, filledInts } from './graph';
import { OCTAVE, type Sizes, ZERO } from './logarithms';

import { NONE, STEP_WORK } from './sweep';

/** Passes over the matrix after which the best product is given up for a good one: a chain can take n of them. */
const SEARCH_PASSES: f64 = 30;
/** What each step of a path costs from then on, so that no search runs far along entries that cost nothing. */
const STEP_COST = OCTAVE / 2;
/**
 * The duals can grow exponentially along a chain, even of a well-conditioned matrix, and the rounding error of the
 * scaled factors comes back multiplied by their range. They are used if they moved by at most this,
 * about 1e10, beyond what single entries call for, as those do that rows of very different weights leave to be matched.
 */
const USABLE_DRIFT = 33 * OCTAVE;
/** No path counts as longer than this, and no dual drifts further, so that sums fit in 32 bits. */
const FAR = 1 << 26;
const UNREACHED = i32.MAX_VALUE;
const SETTLED = 1 << 31;

@unmanaged
class Augmentation extends Task {
  sizes: Sizes;
  columnOf: Ints;
  rowOf: Ints;
  /** The shifts before the first search, and the furthest that a column's has moved since. */
  rowStart: Ints;
  columnStart: Ints;
  drift: i32;
  /** Whether the duals are still kept. Without them a search is local, and its path cheap but not the best. */
  isOptimal: bool;
  isSingular: bool;
  workLeft: f64;
  /** The row whose search is under way or comes next. */
  root: i32;
  isSearching: bool;
  /** For each column: its distance, with the bit SETTLED once it is final, and the row from which it was reached. */
  distances: Ints;
  cameFrom: Ints;
  reached: Ints;
  reachedCount: i32;
  /** A binary heap from index 1, of a distance in the high half of each word and a column in the low one. */
  heap: StaticArray<i64>;
  heapSize: i32;
  /** The nearest free column that the search has seen, and its distance. */
  goal: i32;
  shortest: i32;
}

// @inline
function push(state: Augmentation, item: i64): void {
  const heap = state.heap;
  let at = ++state.heapSize;
  for (; at > 1 && heap[at >> 1] > item; at >>= 1) heap[at] = heap[at >> 1];
  heap[at] = item;
}

// @inline
function pop(state: Augmentation): i32 {
  const heap = state.heap;
  const column = heap[1] as i32;
  const item = heap[state.heapSize--];
  let at = 1;
  for (let child = 2; child <= state.heapSize; child = 2 * at) {
    child += i32(heap[child + 1] < heap[child]);
    if (heap[child] >= item) break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = item;
  return column;
}

/** The distance of the nearest column that is not settled. */
// @inline
function nearest(state: Augmentation): i32 {
  return state.heapSize > 0 ? ((state.heap[1] >> 32) as i32) : UNREACHED;
}

/** Extends the search through row i, which is `base` away from its root. Returns the work. */
function scan(state: Augmentation, i: i32, base: i32): i32 {
  const sizes = state.sizes;
  const distances = state.distances;
  const colIdx = sizes.colIdx;
  const logs = sizes.logs;
  const columnShifts = sizes.columnShifts;
  const offset = base + sizes.rowShifts[i];
  const end = sizes.rowPtr[i + 1];
  for (let k = sizes.rowPtr[i]; k < end; k++) {
    const j = colIdx[k];
    const length = min(offset + columnShifts[j] - logs[k], FAR);
    if (length >= min(distances[j], state.shortest) || logs[k] === ZERO) continue;
    if (distances[j] === UNREACHED) state.reached[state.reachedCount++] = j;
    distances[j] = length;
    state.cameFrom[j] = i;
    if (state.rowOf[j] !== NONE) push(state, ((length as i64) << 32) | j);
    else {
      state.goal = j;
      state.shortest = length;
    }
  }
  return end - sizes.rowPtr[i];
}

/** Moves the duals, and the matching along the path that was found. */
function augment(state: Augmentation): void {
  const sizes = state.sizes;
  const radius = min(state.shortest, nearest(state));
  if (state.isOptimal) sizes.rowShifts[state.root] -= radius;
  for (let k = 0; k < state.reachedCount; k++) {
    const j = state.reached[k];
    if (state.distances[j] < 0 && state.isOptimal) {
      const gain = radius - (state.distances[j] ^ SETTLED);
      sizes.columnShifts[j] += gain;
      sizes.rowShifts[state.rowOf[j]] -= gain;
      state.drift = max(state.drift, sizes.columnShifts[j] - state.columnStart[j]);
    }
    state.distances[j] = UNREACHED;
  }
  for (let j = state.goal; j !== NONE; ) {
    const i = state.cameFrom[j];
    const freed = state.columnOf[i];
    state.columnOf[i] = j;
    state.rowOf[j] = i;
    j = freed;
  }
}

function restoreShifts(state: Augmentation, stepCost: i32): void {
  const sizes = state.sizes;
  for (let i = 0; i < sizes.n; i++) sizes.rowShifts[i] = state.rowStart[i] + stepCost;
  copyInts(sizes.columnShifts, state.columnStart, sizes.n);
}

function startSearch(state: Augmentation): i32 {
  if (state.isOptimal && (state.workLeft < 0 || state.drift >= FAR / 2)) {
    state.isOptimal = false;
    restoreShifts(state, STEP_COST);
  }
  state.isSearching = true;
  state.goal = NONE;
  state.shortest = UNREACHED;
  state.reachedCount = state.heapSize = 0;
  return scan(state, state.root, 0);
}

/** Returns the work. */
function searchOn(state: Augmentation): i32 {
  if (!state.isSearching) {
    if (state.columnOf[state.root] === NONE) return startSearch(state);
  } else if (nearest(state) < state.shortest - state.sizes.slack) {
    const j = pop(state);
    const distance = state.distances[j];
    if (distance < 0) return 0;
    state.distances[j] |= SETTLED;
    return scan(state, state.rowOf[j], distance);
  } else if (state.goal !== NONE) augment(state);
  // After a failure the columns stay settled: no later path can pass through them, so none searches them again.
  else state.isSingular = true;
  state.isSearching = false;
  state.root++;
  return 0;
}

function areDualsUsable(state: Augmentation): bool {
  if (!state.isOptimal || state.isSingular) return false;
  const sizes = state.sizes;
  let raised = 0;
  for (let i = 0; i < sizes.n && state.drift > USABLE_DRIFT; i++) {
    const j = state.columnOf[i];
    raised = max(raised, state.rowStart[i] - sizes.rowShifts[i] + state.columnStart[j] - sizes.columnShifts[j]);
  }
  return state.drift <= USABLE_DRIFT + 2 * raised;
}

function step(state: Augmentation): Next {
  for (let work = 0; work < STEP_WORK && state.root < state.sizes.n; ) {
    const more = searchOn(state) + 1;
    work += more;
    state.workLeft -= more;
  }
  if (state.root < state.sizes.n) return Next.Again;
  if (!areDualsUsable(state)) restoreShifts(state, 0);
  free(state.rowStart);
  free(state.columnStart);
  free(state.distances);
  free(state.cameFrom);
  free(state.reached);
  free(state.heap);
  return Next.Done;
}

/** Extends a matching of entries that are nearly 1 under shifts that leave none above 1. Unmatched rows keep NONE. */
export function augmentation(sizes: Sizes, columnOf: Ints, rowOf: Ints): Task {
  const state = newTask<Augmentation>(step);
  const n = sizes.n;
  state.sizes = sizes;
  state.columnOf = columnOf;
  state.rowOf = rowOf;
  state.rowStart = newInts(n);
  state.columnStart = newInts(n);
  copyInts(state.rowStart, sizes.rowShifts, n);
  copyInts(state.columnStart, sizes.columnShifts, n);
  state.isOptimal = true;
  state.workLeft = SEARCH_PASSES * ((sizes.rowPtr[n] as f64) + n + STEP_WORK);
  state.distances = filledInts(n, UNREACHED);
  state.cameFrom = newInts(n);
  state.reached = newInts(n);
  state.heap = changetype<StaticArray<i64>>(allocate(8 * (sizes.rowPtr[n] as u64) + 16));
  return state;
}
