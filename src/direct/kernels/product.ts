/**
 * C −= X·D·Yᴴ on one tile of a side of a front, where X is that side's columns of some pivots and Y the other's.
 * The tiles are fixed by the front's size, and threads take whole ones. X and D·Yᴴ are copied into the order in which
 * they are read, as real matrices: a complex x becomes two columns, x and i·x, against the two parts of y. So one real
 * kernel, or the BLAS, multiplies all types.
 */
import { addScaled, timesI } from '../../runtime/kernels/dense';
import {
  add,
  isComplex,
  isSingle,
  loadOne,
  loadSplat,
  storeOne,
  subtract,
  times,
  zero,
} from '../../runtime/kernels/lanes';
import { threadScratch } from '../../runtime/kernels/tasks';
import { gemm } from './host';
import { type Elimination, entryOf, partnerOf } from './records';
import { at, conjugateIf, realBytes } from './values';

/** The kernel keeps two vectors by four columns in registers. Larger shapes spill in Node 20, and lose a quarter. */
const BLOCK_BYTES: usize = 32;
const BLOCK_COLUMNS = 4;
/** Below this many multiplications, or this depth, a call of the BLAS costs more than it saves. */
const LEAST_BLAS_WORK = 40_000;
const LEAST_BLAS_DEPTH = 12;
/** The BLAS takes a tile on the diagonal in strips of this many columns, to leave out most of its upper half. */
const BLAS_STRIP = 32;

/** The rows, the columns and the most pivots of a tile: 2 ms of work, of which the copies are 3%. */
// @inline
export function tileSize<S>(): i32 {
  return isComplex<S>() ? 128 : 256;
}

/** Four columns of X·Yᵀ for a real type R, from blocks of X that are `blockStride` apart. `spread` is scratch. */
function multiplyStrip<R>(
  blocks: usize,
  blockStride: usize,
  strip: usize,
  stripEnd: usize,
  spread: usize,
  result: usize,
  resultEnd: usize,
  resultStride: usize,
): void {
  // Each value of the strip fills a vector, since a load that does so takes an instruction more in Node.
  let spreadEnd = spread;
  for (; strip < stripEnd; strip += 4 * sizeof<R>(), spreadEnd += 64) {
    // @unroll
    for (let k: usize = 0; k < 4; k += 1) {
      v128.store(spreadEnd, v128.load_splat<R>(strip, k * sizeof<R>()), 16 * k);
    }
  }
  for (; result < resultEnd; result += BLOCK_BYTES, blocks += blockStride) {
    let top0 = zero();
    let top1 = zero();
    let top2 = zero();
    let top3 = zero();
    let bottom0 = zero();
    let bottom1 = zero();
    let bottom2 = zero();
    let bottom3 = zero();
    for (let x = blocks, y = spread; y < spreadEnd; x += 4 * BLOCK_BYTES, y += 256) {
      const left = spreadEnd - y;
      // The test after each step also keeps the engine from moving later loads ahead, which would spill the sums.
      // @unroll
      for (let k: usize = 0; k < 4; k += 1) {
        const top = v128.load(x, k * BLOCK_BYTES);
        const bottom = v128.load(x, k * BLOCK_BYTES + 16);
        let factor = v128.load(y, 64 * k);
        top0 = addScaled<R>(top0, top, factor);
        bottom0 = addScaled<R>(bottom0, bottom, factor);
        factor = v128.load(y, 64 * k + 16);
        top1 = addScaled<R>(top1, top, factor);
        bottom1 = addScaled<R>(bottom1, bottom, factor);
        factor = v128.load(y, 64 * k + 32);
        top2 = addScaled<R>(top2, top, factor);
        bottom2 = addScaled<R>(bottom2, bottom, factor);
        factor = v128.load(y, 64 * k + 48);
        top3 = addScaled<R>(top3, top, factor);
        bottom3 = addScaled<R>(bottom3, bottom, factor);
        if (k < 3 && left === 64 * k + 64) break;
      }
    }
    storeBlock(result, top0, bottom0);
    storeBlock(result + resultStride, top1, bottom1);
    storeBlock(result + 2 * resultStride, top2, bottom2);
    storeBlock(result + 3 * resultStride, top3, bottom3);
  }
}

// @inline
function storeBlock(to: usize, first: v128, second: v128): void {
  v128.store(to, first);
  v128.store(to, second, 16);
}

/** Copies `bytes` of each pivot's column from row `row` on. Blocks of rows are `blockStride` apart, and columns `step`. */
function packLeft<S>(
  task: Elimination,
  side: usize,
  row: i32,
  bytes: usize,
  packed: usize,
  blockStride: usize,
  step: usize,
): void {
  for (let q = task.fromPivot; q < task.toPivot; q++, packed += isComplex<S>() ? 2 * step : step) {
    let from = entryOf<S>(side, task.order, row, q);
    for (let to = packed, end = from + bytes; from < end; from += BLOCK_BYTES, to += blockStride) {
      const top = v128.load(from);
      const bottom = v128.load(from, 16);
      storeBlock(to, top, bottom);
      if (isComplex<S>()) storeBlock(to + step, timesI<S>(top), timesI<S>(bottom));
    }
  }
}

/** Stores the vector at `offset` of four values, with the imaginary parts `step` after the real ones. */
// @inline
function storeParts<S>(to: usize, offset: usize, step: usize, value: v128): void {
  if (!isComplex<S>()) v128.store(to + offset, value);
  else {
    const parts = isSingle<S>() ? v128.shuffle<f32>(value, value, 0, 2, 1, 3) : value;
    v128.store64_lane(to + offset / 2, parts, 0);
    v128.store64_lane(to + step + offset / 2, parts, 1);
  }
}

/** The same for D·Yᴴ, in blocks of four rows of Y. */
function packRight<S>(
  task: Elimination,
  side: usize,
  row: i32,
  count: i32,
  packed: usize,
  blockStride: usize,
  step: usize,
): void {
  const tree = task.tree;
  const isHermitian = tree.isHermitian;
  for (let q = task.fromPivot; q < task.toPivot; q++, packed += isComplex<S>() ? 2 * step : step) {
    const pivot = loadSplat<S>(at<S>(tree.diagonal, task.rows[q]));
    const partner = partnerOf(tree, task.rows, q);
    const coupling = partner === q ? zero() : loadSplat<S>(at<S>(tree.offDiagonal, task.rows[q]));
    let from = entryOf<S>(side, task.order, row, q);
    const toPartner = entryOf<S>(side, task.order, row, partner) - from;
    for (let to = packed, end = at<S>(from, count); from < end; from += 4 * sizeof<S>(), to += blockStride) {
      // @unroll
      for (let k: usize = 0; k < 64; k += 16) {
        if (k < 4 * sizeof<S>()) {
          let value = times<S>(pivot, conjugateIf<S>(isHermitian, v128.load(from + k)));
          if (toPartner) {
            value = add<S>(value, times<S>(coupling, conjugateIf<S>(isHermitian, v128.load(from + toPartner + k))));
          }
          storeParts<S>(to, k, step, value);
        }
      }
    }
  }
}

/** target −= source, or target = −source. Nothing past the end is written, since another thread may own it. */
// @inline
function subtractColumn<S>(target: usize, source: usize, bytes: usize, isFirst: bool): void {
  const end = target + bytes;
  for (; target + 64 <= end; target += 64, source += 64) {
    // @unroll
    for (let k: usize = 0; k < 64; k += 16) {
      v128.store(target, subtract<S>(isFirst ? zero() : v128.load(target, k), v128.load(source, k)), k);
    }
  }
  for (; target + 16 <= end; target += 16, source += 16) {
    v128.store(target, subtract<S>(isFirst ? zero() : v128.load(target), v128.load(source)));
  }
  if (sizeof<S>() === 16) return;
  for (; target < end; target += sizeof<S>(), source += sizeof<S>()) {
    storeOne<S>(target, subtract<S>(isFirst ? zero() : loadOne<S>(target), loadOne<S>(source)));
  }
}

/** Updates the lower triangle's part of the tile that starts at (row, column). The update starts as its first product. */
export function subtractTile<S>(task: Elimination, side: i32, row: i32, column: i32): void {
  const order = task.order;
  const rowEnd = min(order, row + tileSize<S>());
  const columnEnd = min(task.toColumn, column + tileSize<S>());
  const inUpdate = column >= task.candidates;
  const own = side ? task.upper : task.lower;
  const target = inUpdate ? (side ? task.upperUpdate : task.lowerUpdate) : own;
  const isFirst = inUpdate && task.fromPivot === 0;

  const depth = (task.toPivot - task.fromPivot) * (isComplex<S>() ? 2 : 1);
  const bytes = ((rowEnd - row) as usize) * sizeof<S>();
  const blocks = (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
  const strips = (columnEnd - column + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
  const stripStep = BLOCK_COLUMNS * realBytes<S>();
  const work = ((bytes / realBytes<S>()) as i32) * (columnEnd - column) * depth;
  const usesBlas = task.tree.hasBlas && work >= LEAST_BLAS_WORK && depth >= LEAST_BLAS_DEPTH;

  // A cache line of padding keeps strides from being powers of two.
  const resultStride = blocks * BLOCK_BYTES + 64;
  const leftStride = usesBlas ? BLOCK_BYTES : depth * BLOCK_BYTES + 64;
  const leftStep = usesBlas ? resultStride : BLOCK_BYTES;
  const rightStride = usesBlas ? stripStep : depth * stripStep + 64;
  const rightStep = usesBlas ? strips * stripStep + 64 : stripStep;
  const width = !usesBlas ? BLOCK_COLUMNS : row === column ? BLAS_STRIP : columnEnd - column;
  const leftBytes = blocks * leftStride + depth * leftStep;
  const rightBytes = (strips * rightStride + depth * rightStep + 63) & ~63;
  const left = threadScratch(leftBytes + rightBytes + width * resultStride + 64 * depth);
  const right = left + leftBytes;
  const spread = right + rightBytes;
  const result = spread + 64 * depth;
  packLeft<S>(task, own, row, bytes, left, leftStride, leftStep);
  packRight<S>(task, side ? task.lower : task.upper, column, columnEnd - column, right, rightStride, rightStep);

  for (let start = column; start < columnEnd; start += width) {
    const end = min(columnEnd, start + width);
    const skipped = (((max(row, start) - row) as usize) * sizeof<S>()) & ~(BLOCK_BYTES - 1);
    const y = right + ((start - column) / BLOCK_COLUMNS) * rightStride;
    const x = left + (skipped / BLOCK_BYTES) * leftStride;
    if (usesBlas) {
      const reals = ((bytes - skipped) / realBytes<S>()) as i32;
      const stride = (resultStride / realBytes<S>()) as i32;
      const yStride = (rightStep / realBytes<S>()) as i32;
      gemm(isSingle<S>(), reals, end - start, depth, x, stride, y, yStride, result + skipped, stride);
    } else {
      const yEnd = y + depth * stripStep;
      if (isSingle<S>())
        multiplyStrip<f32>(x, leftStride, y, yEnd, spread, result + skipped, result + bytes, resultStride);
      else multiplyStrip<f64>(x, leftStride, y, yEnd, spread, result + skipped, result + bytes, resultStride);
    }
    for (let j = start; j < end; j++) {
      const top = max(row, j);
      const source = at<S>(result + (j - start) * resultStride, top - row);
      const entry = entryOf<S>(target, order, top, j);
      if (isFirst) subtractColumn<S>(entry, source, (rowEnd - top) * sizeof<S>(), true);
      else subtractColumn<S>(entry, source, (rowEnd - top) * sizeof<S>(), false);
    }
  }
}
