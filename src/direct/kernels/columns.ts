/**
 * What the choice of pivots does to a front, on one thread. A candidate's column is brought up to date in a buffer, so
 * that one that fails stays as it was. That reads the columns of the block's earlier pivots, which are in the cache.
 */
import { add, get, loadOne, loadSplat, put, storeOne, times } from '../../runtime/kernels/lanes';
import { Pivoting } from '../abi';
import { type Elimination, entryOf, partnerOf } from './records';
import { addProduct, at, conjugateIf, negate, swap } from './values';

/** The most that `updateColumn` writes past the end of a column. */
export const OVERRUN_BYTES: usize = 64;

/** Column j of a side from its diagonal down, less the products of the block's pivots. `weights` is scratch. */
export function updateColumn<S>(
  task: Elimination,
  own: usize,
  other: usize,
  j: i32,
  result: usize,
  weights: usize,
): void {
  const tree = task.tree;
  const order = task.order;
  const start = task.blockStart;
  let weightsEnd = weights;
  for (let q = start; q < task.pivots; q++, weightsEnd += 16) {
    const position = task.rows[q];
    const entry = conjugateIf<S>(tree.isHermitian, loadSplat<S>(entryOf<S>(other, order, j, q)));
    let weight = times<S>(loadSplat<S>(at<S>(tree.diagonal, position)), entry);
    const partner = partnerOf(tree, task.rows, q);
    if (partner !== q) {
      const beside = conjugateIf<S>(tree.isHermitian, loadSplat<S>(entryOf<S>(other, order, j, partner)));
      weight = add<S>(weight, times<S>(loadSplat<S>(at<S>(tree.offDiagonal, position)), beside));
    }
    v128.store(weightsEnd, negate<S>(weight));
  }
  const column = entryOf<S>(own, order, j, j);
  const first = entryOf<S>(own, order, j, start);
  const firstStep = ((order - start - 1) as usize) * sizeof<S>();
  for (let offset: usize = 0; offset < ((order - j) as usize) * sizeof<S>(); offset += OVERRUN_BYTES) {
    let sum0 = v128.load(column + offset);
    let sum1 = v128.load(column + offset, 16);
    let sum2 = v128.load(column + offset, 32);
    let sum3 = v128.load(column + offset, 48);
    let from = first + offset;
    for (let next = weights, step = firstStep; next < weightsEnd; next += 16, from += step, step -= sizeof<S>()) {
      const weight = v128.load(next);
      sum0 = addProduct<S>(sum0, weight, v128.load(from));
      sum1 = addProduct<S>(sum1, weight, v128.load(from, 16));
      sum2 = addProduct<S>(sum2, weight, v128.load(from, 32));
      sum3 = addProduct<S>(sum3, weight, v128.load(from, 48));
    }
    v128.store(result + offset, sum0);
    v128.store(result + offset, sum1, 16);
    v128.store(result + offset, sum2, 32);
    v128.store(result + offset, sum3, 48);
  }
}

/** Stores factor·source as the next pivot's column of a side, below the diagonal. */
export function storeColumn<S>(task: Elimination, side: usize, source: usize, factor: v128): void {
  const k = task.pivots;
  const column = entryOf<S>(side, task.order, k, k);
  const bytes = ((task.order - k) as usize) * sizeof<S>();
  let offset: usize = sizeof<S>();
  for (; offset + 16 <= bytes; offset += 16) v128.store(column + offset, times<S>(factor, v128.load(source + offset)));
  for (; offset < bytes; offset += sizeof<S>())
    storeOne<S>(column + offset, times<S>(factor, loadOne<S>(source + offset)));
}

/** target = a·x + b·y. */
export function combine<S>(target: usize, count: i32, a: v128, x: usize, b: v128, y: usize): void {
  const bytes = (count as usize) * sizeof<S>();
  for (let offset: usize = 0; offset < bytes; ) {
    const whole = offset + 16 <= bytes;
    const sum = addProduct<S>(times<S>(a, get<S>(x + offset, whole)), b, get<S>(y + offset, whole));
    put<S>(target + offset, sum, whole);
    offset += whole ? 16 : sizeof<S>();
  }
}

/** For LU: exchanges the rows a < b, or with the sides the other way round, the columns. */
export function swapLines<S>(task: Elimination, own: usize, other: usize, a: i32, b: i32): void {
  const order = task.order;
  for (let j = 0; j < a; j++) swap<S>(entryOf<S>(own, order, a, j), entryOf<S>(own, order, b, j));
  swap<S>(entryOf<S>(task.lower, order, a, a), entryOf<S>(own, order, b, a));
  for (let j = a + 1; j < b; j++) swap<S>(entryOf<S>(other, order, j, a), entryOf<S>(own, order, b, j));
  swap<S>(entryOf<S>(other, order, b, a), entryOf<S>(task.lower, order, b, b));
  for (let j = b + 1; j < order; j++) swap<S>(entryOf<S>(other, order, j, a), entryOf<S>(other, order, j, b));
  const slots = changetype<usize>(own === task.lower ? task.rows : task.columns);
  swap<f32>(slots + 4 * a, slots + 4 * b);
}

/** Exchanges both the rows and the columns a < b. */
export function swapCandidates<S>(task: Elimination, a: i32, b: i32): void {
  const order = task.order;
  const side = task.lower;
  if (task.tree.pivoting === Pivoting.Rows) {
    swapLines<S>(task, side, task.upper, a, b);
    swapLines<S>(task, task.upper, side, a, b);
    return;
  }
  const isHermitian = task.tree.isHermitian;
  for (let j = 0; j < a; j++) swap<S>(entryOf<S>(side, order, a, j), entryOf<S>(side, order, b, j));
  swap<S>(entryOf<S>(side, order, a, a), entryOf<S>(side, order, b, b));
  for (let j = a + 1; j <= b; j++) {
    const inColumn = entryOf<S>(side, order, j, a);
    const inRow = j < b ? entryOf<S>(side, order, b, j) : inColumn;
    const value = loadOne<S>(inColumn);
    storeOne<S>(inColumn, conjugateIf<S>(isHermitian, loadOne<S>(inRow)));
    storeOne<S>(inRow, conjugateIf<S>(isHermitian, value));
  }
  for (let j = b + 1; j < order; j++) swap<S>(entryOf<S>(side, order, j, a), entryOf<S>(side, order, j, b));
  swap<f32>(changetype<usize>(task.rows) + 4 * a, changetype<usize>(task.rows) + 4 * b);
}
