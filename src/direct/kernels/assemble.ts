/**
 * Sums a front from the entries of B and the updates of its children, which are always taken in the same order.
 * Threads share a large front by ranges of columns. Each entry of an update is read once.
 */
import { type Ints, ints, lowerBound } from '../../runtime/kernels/arrays';
import { add, loadOne, loadWide, narrow, storeOne } from '../../runtime/kernels/lanes';
import { columnOf, type Elimination, entryOf, frontOf, sideBytes, sidesOf, updateRowsOf } from './records';
import { at, clear } from './values';

// @inline
function addOne<S>(target: usize, source: usize): void {
  storeOne<S>(target, add<S>(loadOne<S>(target), loadOne<S>(source)));
}

/** target[map[i]] += source[i]. The map ascends, mostly in runs, so four rows often go as whole vectors. */
// @inline
function scatterAdd<S>(target: usize, source: usize, map: Ints, from: i32, to: i32): void {
  let i = from;
  for (; i < to && (to - i) & 3; i++) addOne<S>(at<S>(target, map[i]), at<S>(source, i));
  for (; i < to; i += 4) {
    const places = ints(changetype<usize>(map) + 4 * i);
    const first = at<S>(target, places[0]);
    const values = at<S>(source, i);
    if (places[3] - places[0] === 3) {
      // @unroll
      for (let k: usize = 0; k < 64; k += 16) {
        if (k < 4 * sizeof<S>()) v128.store(first + k, add<S>(v128.load(first + k), v128.load(values + k)));
      }
    } else {
      addOne<S>(first, values);
      addOne<S>(at<S>(target, places[1]), at<S>(values, 1));
      addOne<S>(at<S>(target, places[2]), at<S>(values, 2));
      addOne<S>(at<S>(target, places[3]), at<S>(values, 3));
    }
  }
}

/** Adds what the children have for the columns `from` up to `to` of a side. */
export function addChildren<S>(task: Elimination, side: i32, target: usize, from: i32, to: i32): void {
  const tree = task.tree;
  const order = task.order;
  const shift = task.delayed;
  let place = 0;
  for (let child = task.front - 1; child >= tree.first[task.front]; child = tree.first[child] - 1) {
    const record = frontOf(tree, child);
    const size = record.order - record.pivots;
    const count = updateRowsOf(tree, child);
    const delayed = size - count;
    const update = record.update + side * (sideBytes<S>(size, size) as usize);
    const map = ints(changetype<usize>(tree.inParent) + 4 * tree.rowPtr[child]);
    for (let j = max(0, from - place); j < min(delayed, to - place); j++) {
      const column = columnOf<S>(target, order, place + j);
      const source = columnOf<S>(update, size, j);
      for (let i = j; i < delayed; i++) addOne<S>(at<S>(column, place + i), at<S>(source, i));
      for (let i = 0; i < count; i++) addOne<S>(at<S>(column, shift + map[i]), at<S>(source, delayed + i));
    }
    place += delayed;
    const first = from > shift ? lowerBound(map, 0, count, from - shift) : 0;
    for (let j = first; j < count && shift + map[j] < to; j++) {
      const column = entryOf<S>(target, order, shift, shift + map[j]);
      scatterAdd<S>(column, entryOf<S>(update, size, delayed, delayed + j), map, j, count);
    }
  }
}

function placeEntries<S>(task: Elimination, side: i32, target: usize, from: i32, to: i32): void {
  const tree = task.tree;
  const shift = task.delayed;
  const start = tree.pivotPtr[task.front] - shift;
  const entries = side ? tree.upper : tree.lower;
  const index = entries.index;
  const values = entries.values;
  const slots = ints(changetype<usize>(task.rows) + 4 * shift);
  const scales = side ? tree.columnScales : tree.rowScales;
  for (let j = max(from, shift); j < to; j++) {
    const column = entryOf<S>(target, task.order, shift, j);
    const columnScale = f64x2.splat((side ? tree.rowScales : tree.columnScales)[start + j]);
    for (let t = entries.ptr[start + j], end = entries.ptr[start + j + 1]; t < end; t++) {
      const i = index[t];
      const value = f64x2.mul(f64x2.mul(loadWide<S>(at<S>(values, t)), columnScale), f64x2.splat(scales[slots[i]]));
      storeOne<S>(at<S>(column, i), narrow<S>(value));
    }
  }
}

/** Fills the candidates' columns `from` up to `to`, on all sides. */
export function assembleCandidates<S>(task: Elimination, from: i32, to: i32): void {
  const tree = task.tree;
  const order = task.order;
  for (let side = 0; side < sidesOf(tree); side++) {
    const target = side ? task.upper : task.lower;
    const start = entryOf<S>(target, order, from, from);
    clear(start, entryOf<S>(target, order, to, to) - start);
    placeEntries<S>(task, side, target, from, to);
    // The analysis lists B's diagonal with its upper triangle.
    for (let j = max(from, task.delayed); side && j < to; j++) {
      addOne<S>(entryOf<S>(task.lower, order, j, j), entryOf<S>(target, order, j, j));
    }
    addChildren<S>(task, side, target, from, to);
  }
}
