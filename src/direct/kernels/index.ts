/** What the host calls. `module.ts` declares the same. */
import { ints, reals } from '../../runtime/kernels/arrays';
import { allocateZeroed } from '../../runtime/kernels/heap';
import { type c64, type c128, isZero, loadOne } from '../../runtime/kernels/lanes';
import { type Pivoting, Scalar } from '../abi';
import { type Entries, entryOf, frontOf, scalarOf, sideOf, sidesOf, slotsOf, type Tree } from './records';
import { at, clear } from './values';

export * from '../../runtime/kernels/exports';
export { newFactorTask } from './factor';
export { prefetchRange } from './prefetch';
export { substituteOutside } from './singletons';
export { newSolveTask } from './solve';
export { transfer } from './transfer';

export function newEntries(ptr: usize, index: usize, values: usize): Entries {
  const entries = changetype<Entries>(allocateZeroed(offsetof<Entries>()));
  entries.ptr = ints(ptr);
  entries.index = ints(index);
  entries.values = values;
  return entries;
}

export function newTree(
  scalar: Scalar,
  pivoting: Pivoting,
  isHermitian: bool,
  hasBlas: bool,
  n: i32,
  smallPivot: f64,
): Tree {
  const tree = changetype<Tree>(allocateZeroed(offsetof<Tree>()));
  tree.scalar = scalar;
  tree.pivoting = pivoting;
  tree.isHermitian = isHermitian;
  tree.hasBlas = hasBlas;
  tree.n = n;
  tree.smallPivot = smallPivot;
  return tree;
}

export function setFronts(
  tree: Tree,
  pivotPtr: usize,
  first: usize,
  rowPtr: usize,
  slots: usize,
  inParent: usize,
): void {
  tree.pivotPtr = ints(pivotPtr);
  tree.first = ints(first);
  tree.rowPtr = ints(rowPtr);
  tree.slots = ints(slots);
  tree.inParent = ints(inParent);
}

export function setGroups(
  tree: Tree,
  lastGroup: i32,
  groupPtr: usize,
  firstChild: usize,
  nextSibling: usize,
  copyPtr: usize,
  originals: usize,
): void {
  tree.lastGroup = lastGroup;
  tree.groupPtr = ints(groupPtr);
  tree.firstChild = ints(firstChild);
  tree.nextSibling = ints(nextSibling);
  tree.copyPtr = ints(copyPtr);
  tree.originals = ints(originals);
}

export function setEntries(tree: Tree, lower: Entries, upper: Entries, outside: Entries): void {
  tree.lower = lower;
  tree.upper = upper;
  tree.outside = outside;
}

export function setScales(tree: Tree, rowScales: usize, columnScales: usize): void {
  tree.rowScales = reals(rowScales);
  tree.columnScales = reals(columnScales);
}

export function setResults(tree: Tree, fronts: usize, diagonal: usize, offDiagonal: usize, partner: usize): void {
  tree.fronts = fronts;
  tree.diagonal = diagonal;
  tree.offDiagonal = offDiagonal;
  tree.partner = ints(partner);
}

export function failureOf(tree: Tree): i32 {
  return tree.failure;
}

function clearColumns<S>(tree: Tree, index: i32): void {
  const front = frontOf(tree, index);
  const rows = slotsOf(front, 0);
  for (let q = 0; q < front.pivots; q++) {
    const isPair = sidesOf(tree) === 1 && tree.partner[rows[q]] !== rows[q];
    if (isPair || !isZero<S>(loadOne<S>(at<S>(tree.diagonal, rows[q])))) continue;
    for (let side = 0; side < sidesOf(tree); side++) {
      clear(entryOf<S>(sideOf(front, side), front.order, q, q), (front.order - q) * sizeof<S>());
    }
  }
}

/** Clears the row and the column of each null pivot in some fronts, so that a solve leaves its unknown at zero. */
export function clearNullColumns(tree: Tree, from: i32, to: i32): void {
  for (let front = from; front < to; front++) {
    if (scalarOf(tree) === Scalar.F64) clearColumns<f64>(tree, front);
    else if (scalarOf(tree) === Scalar.F32) clearColumns<f32>(tree, front);
    else if (scalarOf(tree) === Scalar.C128) clearColumns<c128>(tree, front);
    else clearColumns<c64>(tree, front);
  }
}
