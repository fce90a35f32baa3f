/**
 * Chooses a block of pivots among the candidates of a front, on one thread. A pivot must keep its multipliers below a
 * threshold (Duff and Reid, 1983). The candidates that cannot are delayed: they pass to the parent with the update.
 */
import {
  isComplex,
  isSingle,
  loadOne,
  loadSplat,
  narrow,
  pair,
  re,
  storeOne,
  times,
  zero,
} from '../../runtime/kernels/lanes';
import { threadScratch } from '../../runtime/kernels/tasks';
import { Pivoting } from '../abi';
import { combine, OVERRUN_BYTES, storeColumn, swapCandidates, swapLines, updateColumn } from './columns';
import { type Elimination, entryOf } from './records';
import {
  at,
  clear,
  conjugateIf,
  cross,
  indexOfLargest,
  largestOf,
  magnitude,
  negate,
  reciprocal,
  swap,
  wide,
} from './values';

/** The least ratio of a pivot to the largest entry of its column. 0.1 added 25% to the factors of Stokes flow. */
const THRESHOLD: f64 = 0.01;
/** A root delays nothing, so it can ask for more. */
const ROOT_THRESHOLD: f64 = 0.1;
/** A front takes this many delayed rows, and as many as were planned for it, before its threshold falls. */
const FREE_DELAYS = 64;
/** The pivots of a block. Their products with one column at a time run at 60% of the speed of a tile's. */
const BLOCK = 32;

export enum Outcome {
  /** The block is full, or the trial is over. */
  Done,
  /** A candidate beyond the window is needed, which first needs its updates. */
  OutOfReach,
  Failed,
  Indefinite,
}

/** A column of the scaled matrix with nothing larger is zero to rounding, whatever led to it. */
// @inline
function negligible<S>(): f64 {
  return isSingle<S>() ? f32.EPSILON : f64.EPSILON;
}

/**
 * Delays can pile up without end, as when a dense row collects the sums of a long chain. So the threshold falls
 * steeply once they outnumber the planned rows, as far as a ratio whose errors refinement still removes.
 */
export function thresholdOf<S>(task: Elimination): f64 {
  if (task.candidates === task.order) return ROOT_THRESHOLD;
  const share = ((FREE_DELAYS + task.order - task.delayed) as f64) / (task.delayed + 1);
  const fourth = share * share * share * share;
  return max(sqrt(negligible<S>()), THRESHOLD * min(1, fourth * fourth));
}

// @inline
function reachOf(task: Elimination): i32 {
  return task.blockStart === task.windowStart ? task.candidates : task.windowEnd;
}

/** The head of an updated column. Rounding may have left a Hermitian matrix's a little complex. */
// @inline
function pivotOf<S>(task: Elimination, column: usize): v128 {
  const value = loadSplat<S>(column);
  return isComplex<S>() && task.tree.isHermitian ? narrow<S>(pair(re(wide<S>(value)), 0)) : value;
}

// @inline
function record<S>(task: Elimination, pivot: v128, partner: i32): void {
  const position = task.rows[task.pivots++];
  storeOne<S>(at<S>(task.tree.diagonal, position), pivot);
  task.tree.partner[position] = task.columns[partner];
}

function accept<S>(task: Elimination, column: usize, row: usize): Outcome {
  const pivot = pivotOf<S>(task, column);
  const inverse = reciprocal<S>(pivot);
  storeColumn<S>(task, task.lower, column, inverse);
  if (row) storeColumn<S>(task, task.upper, row, inverse);
  record<S>(task, pivot, task.pivots);
  return Outcome.Done;
}

/** Takes the next candidate as a null pivot, with nothing in its row and column. */
export function acceptNull<S>(task: Elimination): Outcome {
  const k = task.pivots;
  clear(entryOf<S>(task.lower, task.order, k, k), (task.order - k) * sizeof<S>());
  clear(entryOf<S>(task.upper, task.order, k, k), (task.order - k) * sizeof<S>());
  record<S>(task, zero(), k);
  return Outcome.Done;
}

/** A small pivot of either sign is taken if a semidefinite matrix could have left it. The host examines it later. */
// @inline
function tryDefinite<S>(task: Elimination, column: usize): Outcome {
  const pivot = re(wide<S>(loadOne<S>(column)));
  const small = task.tree.smallPivot;
  if (pivot > small) return accept<S>(task, column, 0);
  if (!(pivot >= -small)) return Outcome.Indefinite;
  const largest = largestOf<S>(column, task.order - task.pivots);
  if (pivot > negligible<S>() || (pivot < -negligible<S>() && largest <= small)) return accept<S>(task, column, 0);
  // In a semidefinite matrix, no entry's square exceeds the product of the two diagonal entries, which are below 2.
  return largest * largest <= 16 * negligible<S>() ? acceptNull<S>(task) : Outcome.Indefinite;
}

/** `first` starts at the pivot's first row, and `second` at its second. */
function tryPair<S>(task: Elimination, first: usize, second: usize): Outcome {
  const tree = task.tree;
  const k = task.pivots;
  const below = task.order - k - 2;
  const top = pivotOf<S>(task, first);
  const bottom = pivotOf<S>(task, second);
  const left = loadSplat<S>(at<S>(first, 1));
  const right = conjugateIf<S>(tree.isHermitian, left);
  const determinant = cross<S>(top, bottom, left, right);
  const coupling = magnitude<S>(left);
  const firstMost = largestOf<S>(at<S>(first, 2), below);
  const secondMost = largestOf<S>(at<S>(second, 1), below);
  const bound = magnitude<S>(determinant) / task.threshold;
  const isSafe =
    coupling > negligible<S>() &&
    2 * magnitude<S>(determinant) >= coupling * coupling &&
    magnitude<S>(bottom) * firstMost + coupling * secondMost <= bound &&
    coupling * firstMost + magnitude<S>(top) * secondMost <= bound;
  if (!isSafe) return Outcome.Failed;

  const inverse = reciprocal<S>(determinant);
  const minus = negate<S>(inverse);
  const x = at<S>(first, 2);
  const y = at<S>(second, 1);
  const order = task.order;
  storeOne<S>(entryOf<S>(task.lower, order, k + 1, k), zero());
  combine<S>(entryOf<S>(task.lower, order, k + 2, k), below, times<S>(inverse, bottom), x, times<S>(minus, left), y);
  combine<S>(entryOf<S>(task.lower, order, k + 2, k + 1), below, times<S>(minus, right), x, times<S>(inverse, top), y);
  storeOne<S>(at<S>(tree.offDiagonal, task.rows[k]), right);
  storeOne<S>(at<S>(tree.offDiagonal, task.rows[k + 1]), left);
  record<S>(task, top, k + 1);
  record<S>(task, bottom, k);
  return Outcome.Done;
}

/** Tries the candidate, then the one to which it is coupled most strongly, and then the two together. */
function trySymmetric<S>(task: Elimination, first: usize, second: usize, weights: usize): Outcome {
  const k = task.pivots;
  const largest = largestOf<S>(first, task.order - k);
  if (largest <= negligible<S>()) return acceptNull<S>(task);
  if (magnitude<S>(pivotOf<S>(task, first)) >= task.threshold * largest) return accept<S>(task, first, 0);
  if (k + 1 === task.candidates) return Outcome.Failed;

  const partner = indexOfLargest<S>(first, 1, task.candidates - k);
  if (k + partner >= reachOf(task)) return Outcome.OutOfReach;
  if (partner > 1) {
    swapCandidates<S>(task, k + 1, k + partner);
    swap<S>(at<S>(first, 1), at<S>(first, partner));
  }
  updateColumn<S>(task, task.lower, task.lower, k + 1, second, weights);
  const secondLargest = max(largestOf<S>(second, task.order - k - 1), magnitude<S>(loadOne<S>(at<S>(first, 1))));
  if (secondLargest > negligible<S>() && magnitude<S>(pivotOf<S>(task, second)) >= task.threshold * secondLargest) {
    swapCandidates<S>(task, k, k + 1);
    updateColumn<S>(task, task.lower, task.lower, k, first, weights);
    return accept<S>(task, first, 0);
  }
  const outcome = tryPair<S>(task, first, second);
  if (outcome === Outcome.Failed && partner > 1) swapCandidates<S>(task, k + 1, k + partner);
  return outcome;
}

/**
 * Prefers the diagonal, for which the fronts were planned. A small pivot must be large in its row too, so that a
 * column that is zero to rounding waits for such a row.
 */
function tryRows<S>(task: Elimination, column: usize, row: usize, weights: usize): Outcome {
  const k = task.pivots;
  const largest = largestOf<S>(column, task.order - k);
  const small = task.tree.smallPivot;
  let size = magnitude<S>(loadOne<S>(column));
  if (largest > negligible<S>() && (size < task.threshold * largest || size <= small)) {
    const best = indexOfLargest<S>(column, 0, task.candidates - k);
    size = magnitude<S>(loadOne<S>(at<S>(column, best)));
    if (!(size >= task.threshold * largest)) return Outcome.Failed;
    if (k + best >= reachOf(task)) return Outcome.OutOfReach;
    if (best > 0) {
      swapLines<S>(task, task.lower, task.upper, k, k + best);
      swap<S>(column, at<S>(column, best));
    }
  }
  updateColumn<S>(task, task.upper, task.lower, k, row, weights);
  if (size > small) return accept<S>(task, column, row);
  const inRow = largestOf<S>(at<S>(row, 1), task.order - k - 1);
  if (largest <= negligible<S>()) return inRow <= negligible<S>() ? acceptNull<S>(task) : Outcome.Failed;
  return size >= THRESHOLD * inRow ? accept<S>(task, column, row) : Outcome.Failed;
}

/** Whether every candidate is a pivot, or has failed since the last pivot was found. */
// @inline
export function isExhausted(task: Elimination): bool {
  return task.pivots === task.candidates || (task.next === task.candidates && task.sweepStart === task.pivots);
}

export function choosePivots<S>(task: Elimination): Outcome {
  const bufferBytes = ((task.order as usize) * sizeof<S>() + 2 * OVERRUN_BYTES) & ~15;
  const first = threadScratch(2 * bufferBytes + 16 * (BLOCK + 1));
  const second = first + bufferBytes;
  const weights = second + bufferBytes;
  const pivoting = task.tree.pivoting;
  for (let trial = 0; trial < 2 * BLOCK && task.pivots - task.blockStart < BLOCK && !isExhausted(task); trial++) {
    const k = task.pivots;
    if (task.next === task.candidates) task.next = task.sweepStart = k;
    if (task.next >= reachOf(task)) return Outcome.OutOfReach;
    if (task.next > k) swapCandidates<S>(task, k, task.next);
    updateColumn<S>(task, task.lower, task.upper, k, first, weights);
    let outcome: Outcome;
    if (pivoting === Pivoting.None) outcome = tryDefinite<S>(task, first);
    else if (pivoting === Pivoting.Symmetric) outcome = trySymmetric<S>(task, first, second, weights);
    else outcome = tryRows<S>(task, first, second, weights);
    if (outcome === Outcome.OutOfReach && task.next > k) swapCandidates<S>(task, k, task.next);
    if (outcome === Outcome.OutOfReach || outcome === Outcome.Indefinite) return outcome;
    task.next = max(task.next + 1, task.pivots);
  }
  return Outcome.Done;
}
