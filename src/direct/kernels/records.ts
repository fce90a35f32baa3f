/**
 * The factors B = L·D·U in memory, with L and U unit triangles. They have two sides: L, and Uᵀ stored in the same way.
 * A symmetric matrix stores only the first, and every kernel takes one side as its own and reads the other.
 *
 * A side of a front is a packed lower triangle, by columns. Its first columns stay as factors, and the rest, itself a
 * packed triangle, is the update for the parent. The diagonal of the front is on the first side.
 */
import type { Ints, Reals } from '../../runtime/kernels/arrays';
import { Task } from '../../runtime/kernels/tasks';
import { Pivoting, Scalar } from '../abi';
import { at } from './values';

/** The entries of A that go to one side, by the position of their column. */
@unmanaged
export class Entries {
  ptr: Ints;
  index: Ints;
  values: usize;
}

/** What the factorization left of a front. */
@unmanaged
export class Front {
  /** The slots of its rows, then the first side. */
  factors: usize;
  /** How far on the slots of its columns and the second side are. So each sweep of a solve reads one stream. */
  sideGap: usize;
  update: usize;
  order: i32;
  pivots: i32;
}

/** The analysis, the groups of `groups.ts`, and the factors. */
@unmanaged
export class Tree {
  scalar: Scalar;
  pivoting: Pivoting;
  isHermitian: bool;
  hasBlas: bool;
  n: i32;
  smallPivot: f64;
  pivotPtr: Ints;
  first: Ints;
  rowPtr: Ints;
  slots: Ints;
  inParent: Ints;
  lower: Entries;
  upper: Entries;
  outside: Entries;
  /** By slot. With them, the entries of the fronts are B's. */
  rowScales: Reals;
  columnScales: Reals;
  lastGroup: i32;
  groupPtr: Ints;
  firstChild: Ints;
  nextSibling: Ints;
  copyPtr: Ints;
  originals: Ints;
  fronts: usize;
  /** D, by the position of each pivot's row. It is zero for a null pivot. */
  diagonal: usize;
  /** The other entry in the row of a 2×2 pivot. */
  offDiagonal: usize;
  /** LU: the position of the pivot's column. Otherwise that of the other row of a 2×2 pivot, or the row's own. */
  partner: Ints;
  /** Where Cholesky failed. */
  failure: i32;
}

/** A task that takes the fronts of one group in turn. */
@unmanaged
export class GroupTask extends Task {
  tree: Tree;
  group: i32;
  front: i32;
  phase: i32;
}

/** A group's task while it factors, with the front that it is at. */
@unmanaged
export class Elimination extends GroupTask {
  /** What is left of the memory that the group has taken for factors. */
  room: usize;
  roomEnd: usize;
  sideGap: usize;
  spares: usize;
  /** What is left of this step's work. */
  credit: f64;

  order: i32;
  /** The front starts with the rows that its children delayed. These and its own are the candidates for pivots. */
  delayed: i32;
  candidates: i32;
  threshold: f64;
  rows: Ints;
  columns: Ints;
  lower: usize;
  upper: usize;
  /** Where the sides would start if the update's columns followed the candidates'. */
  lowerUpdate: usize;
  upperUpdate: usize;

  pivots: i32;
  /** The pivots before `windowStart` have updated all candidates, and those before `blockStart` the ones before `windowEnd`. */
  windowStart: i32;
  blockStart: i32;
  windowEnd: i32;
  /** The candidates from `pivots` up to this one have failed since `sweepStart` was the number of pivots. */
  next: i32;
  sweepStart: i32;
  /** The child to free next. */
  child: i32;

  /** The product under way: these pivots update these columns. */
  fromPivot: i32;
  toPivot: i32;
  fromColumn: i32;
  toColumn: i32;
}

// @inline
export function frontOf(tree: Tree, front: i32): Front {
  return changetype<Front>(tree.fronts + (front as usize) * offsetof<Front>());
}

// @inline
export function sidesOf(tree: Tree): i32 {
  return tree.pivoting === Pivoting.Rows ? 2 : 1;
}

// @inline
export function updateRowsOf(tree: Tree, front: i32): i32 {
  return tree.rowPtr[front + 1] - tree.rowPtr[front];
}

/** Where column j would start if it had all its rows. */
// @inline
export function columnOf<S>(side: usize, order: i32, j: i32): usize {
  return at<S>(side, (j * (2 * order - j - 1)) >>> 1);
}

// @inline
export function entryOf<S>(side: usize, order: i32, i: i32, j: i32): usize {
  return at<S>(columnOf<S>(side, order, j), i);
}

/** The size of the first columns of a side. */
// @inline
export function sideBytes<S>(order: i32, columns: i32): u64 {
  return (((columns as u64) * (2 * order - columns + 1)) >> 1) * sizeof<S>();
}

// @inline
export function listBytes(order: i32): usize {
  return (4 * order + 15) & ~15;
}

/** The slots of a factored front's rows, or for the second side its columns. */
// @inline
export function slotsOf(front: Front, side: i32): Ints {
  return changetype<Ints>(front.factors + side * front.sideGap);
}

// @inline
export function sideOf(front: Front, side: i32): usize {
  return front.factors + side * front.sideGap + listBytes(front.order);
}

/** The local index of the other half of pivot q, or q itself if it is 1×1. */
// @inline
export function partnerOf(tree: Tree, rows: Ints, q: i32): i32 {
  if (tree.pivoting !== Pivoting.Symmetric) return q;
  const partner = tree.partner[rows[q]];
  if (partner === rows[q]) return q;
  return q > 0 && rows[q - 1] === partner ? q - 1 : q + 1;
}

/** A constant in the module that is built for f64 alone, so that the kernels of the other types drop out of it. */
// @inline
export function scalarOf(tree: Tree): Scalar {
  return ONLY_F64 ? Scalar.F64 : tree.scalar;
}
