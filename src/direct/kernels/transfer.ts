/**
 * Moves some rows of host vectors, which lie in a buffer one after another as doubles, into a block or out of it.
 * Each row is permuted and scaled on the way, and conjugated if `sign` is −1. It runs on one thread.
 */
import { ints } from '../../runtime/kernels/arrays';
import { type c64, type c128, loadWide, narrow, pair, storeOne } from '../../runtime/kernels/lanes';
import { Scalar } from '../abi';
import { prefetchRows } from './prefetch';
import { scalarOf, type Tree } from './records';
import { at, clear } from './values';

/** H is the type of the host's values. */
// @inline
function moveOne<S, H>(inBlock: usize, inBuffer: usize, scale: v128, isOutwards: bool, limits: v128): void {
  if (isOutwards) {
    const value = f64x2.mul(loadWide<S>(inBlock), scale);
    storeOne<H>(inBuffer, v128.and(value, f64x2.le(f64x2.abs(value), limits)));
  } else storeOne<S>(inBlock, narrow<S>(f64x2.mul(loadWide<H>(inBuffer), scale)));
}

function move<S, H>(
  buffer: usize,
  rows: i32,
  columns: i32,
  positions: usize,
  scales: usize,
  sign: f64,
  block: usize,
  width: usize,
  limit: f64,
): void {
  const signs = pair(1, sign);
  const limits = f64x2.splat(limit);
  const used = at<S>(0, columns);
  if (columns > 1) prefetchRows(block, width, ints(positions), 0, rows);
  for (let i = 0; i < rows; i++) {
    const position = ints(positions)[i];
    const scale = f64x2.mul(signs, v128.load64_splat(at<f64>(scales, position)));
    const row = block + position * width;
    moveOne<S, H>(row, at<H>(buffer, i), scale, limit > 0, limits);
    if (columns === 1) continue;
    for (let k = 1; k < columns; k++)
      moveOne<S, H>(at<S>(row, k), at<H>(buffer, k * rows + i), scale, limit > 0, limits);
    if (used < width) clear(row + used, width - used);
  }
}

/** With a `limit` of 0 the rows go into the block. Otherwise they come out, with zeros for what exceeds it or is NaN. */
export function transfer(
  tree: Tree,
  buffer: usize,
  rows: i32,
  columns: i32,
  positions: usize,
  scales: usize,
  sign: f64,
  block: usize,
  width: usize,
  limit: f64,
): void {
  const scalar = scalarOf(tree);
  if (scalar === Scalar.F64) move<f64, f64>(buffer, rows, columns, positions, scales, sign, block, width, limit);
  if (scalar === Scalar.F32) move<f32, f64>(buffer, rows, columns, positions, scales, sign, block, width, limit);
  if (scalar === Scalar.C64) move<c64, c128>(buffer, rows, columns, positions, scales, sign, block, width, limit);
  if (scalar === Scalar.C128) move<c128, c128>(buffer, rows, columns, positions, scales, sign, block, width, limit);
}
