/**
 * The update rows of each front: those of its pivots' entries and of its children. They are gathered in a set of bits,
 * which gives them back sorted. Then the positions of those entries and children become local indices. Ranges of
 * fronts go to all threads, and the fronts whose subtrees reach out of their range follow in order.
 */
import { type Ints, ints } from '../../runtime/kernels/arrays';
import { Next, newTask, type Task, threadScratch } from '../../runtime/kernels/tasks';
import { type Bytes, fill, startingAt } from './graph';
import type { Lists } from './lists';
import { absent, inOrder, inParallel, isPresent, Phased, STEP_WORK, spanOf } from './sweep';

@unmanaged
class RowFinding extends Phased {
  n: i32;
  count: i32;
  pivotPtr: Ints;
  first: Ints;
  rowPtr: Ints;
  rows: Ints;
  inParent: Ints;
  upper: Lists;
  lower: Lists;
  pairs: Bytes;
  span: i32;
}

/** Three levels of 32-bit words: a bit for each position, and above it a bit for each word that is not zero. */
@unmanaged
class BitSet {
  low: Ints;
  middle: Ints;
  high: Ints;
  /** The local index of each position in the latest front that had it. */
  locals: Ints;
}

function emptySet(n: i32): BitSet {
  const low = (n >> 5) + 1;
  const middle = (n >> 10) + 1;
  const words = low + middle + (n >> 15) + 1;
  const set = changetype<BitSet>(threadScratch(offsetof<BitSet>() + 4 * ((words as u64) + n)));
  set.low = ints(changetype<usize>(set) + offsetof<BitSet>());
  set.middle = startingAt(set.low, low);
  set.high = startingAt(set.middle, middle);
  set.locals = startingAt(set.low, words);
  fill(set.low, words, 0);
  return set;
}

function addAll(set: BitSet, positions: Ints, from: i32, to: i32, pairs: Bytes): void {
  const low = set.low;
  const middle = set.middle;
  const high = set.high;
  for (let k = from; k < to; k++) {
    let position = positions[k];
    if (isPresent(pairs)) position += (pairs[position] as i32) - (position > 0 ? pairs[position - 1] : 0);
    const word = low[position >> 5];
    low[position >> 5] = word | (1 << position);
    if (word) continue;
    middle[position >> 10] |= 1 << (position >> 5);
    high[position >> 15] |= 1 << (position >> 10);
  }
}

/** A pair was counted as one vertex, so a front that has one of its rows takes both. */
function addEntries(task: RowFinding, set: BitSet, lists: Lists, start: i32, end: i32): void {
  addAll(set, lists.index, lists.ptr[start], lists.ptr[end], absent<Bytes>());
  if (isPresent(task.pairs)) addAll(set, lists.index, lists.ptr[start], lists.ptr[end], task.pairs);
}

/** Empties the set, and lists and numbers its positions beyond the front's pivots. */
function takeRows(task: RowFinding, set: BitSet, f: i32): void {
  const start = task.pivotPtr[f];
  const end = task.pivotPtr[f + 1];
  const rows = task.rows;
  const locals = set.locals;
  const offset = end - start - task.rowPtr[f];
  const last = task.rowPtr[f + 1];
  let at = task.rowPtr[f];
  for (let k = start; k < end; k++) locals[k] = k - start;
  for (let h = start >> 15; h <= (end - 1) >> 15 || at < last; h++) {
    for (let highBits = set.high[h]; highBits; highBits &= highBits - 1) {
      const m = (h << 5) + ctz(highBits);
      for (let middleBits = set.middle[m]; middleBits; middleBits &= middleBits - 1) {
        const l = (m << 5) + ctz(middleBits);
        for (let bits = set.low[l]; bits; bits &= bits - 1) {
          const position = (l << 5) + ctz(bits);
          if (position < end) continue;
          locals[position] = at + offset;
          rows[at++] = position;
        }
        set.low[l] = 0;
      }
      set.middle[m] = 0;
    }
    set.high[h] = 0;
  }
}

function translate(to: Ints, positions: Ints, from: i32, end: i32, locals: Ints): void {
  for (let k = from; k < end; k++) to[k] = locals[positions[k]];
}

function findRows(task: RowFinding, set: BitSet, f: i32): void {
  const start = task.pivotPtr[f];
  const end = task.pivotPtr[f + 1];
  const upper = task.upper;
  const lower = task.lower;
  const rowPtr = task.rowPtr;
  addEntries(task, set, upper, start, end);
  if (isPresent(lower)) addEntries(task, set, lower, start, end);
  for (let c = f - 1; c >= task.first[f]; c = task.first[c] - 1)
    addAll(set, task.rows, rowPtr[c], rowPtr[c + 1], absent<Bytes>());
  takeRows(task, set, f);
  translate(upper.index, upper.index, upper.ptr[start], upper.ptr[end], set.locals);
  if (isPresent(lower)) translate(lower.index, lower.index, lower.ptr[start], lower.ptr[end], set.locals);
  for (let c = f - 1; c >= task.first[f]; c = task.first[c] - 1) {
    translate(task.inParent, task.rows, rowPtr[c], rowPtr[c + 1], set.locals);
  }
}

function findInnerRows(task: RowFinding, from: i32, to: i32): void {
  const set = emptySet(task.n);
  for (let f = from; f < to; f++) if (task.first[f] >= from) findRows(task, set, f);
}

function findOuterRows(task: RowFinding, from: i32, to: i32): void {
  const set = emptySet(task.n);
  for (let f = from; f < to; f++) if (task.first[f] < from) findRows(task, set, f);
}

function step(task: RowFinding): Next {
  if (task.phase++ === 0) return inParallel(task, task.count, task.span, findInnerRows);
  if (task.count > task.span) inOrder(task, task.count, task.span, findOuterRows);
  return Next.Done;
}

/** Fills `rows` and `inParent`. `pairs` may be absent, and so may `lower` if the pattern is symmetric. */
export function rowFinding(
  n: i32,
  count: i32,
  pivotPtr: Ints,
  first: Ints,
  rowPtr: Ints,
  rows: Ints,
  inParent: Ints,
  upper: Lists,
  lower: Lists,
  pairs: Bytes,
): Task {
  const task = newTask<RowFinding>(step);
  task.n = n;
  task.count = count;
  task.pivotPtr = pivotPtr;
  task.first = first;
  task.rowPtr = rowPtr;
  task.rows = rows;
  task.inParent = inParent;
  task.upper = upper;
  task.lower = lower;
  task.pairs = pairs;
  task.span = spanOf(count, rowPtr[count] + upper.ptr[n], STEP_WORK);
  return task;
}
