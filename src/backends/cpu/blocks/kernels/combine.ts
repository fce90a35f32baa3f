/**
 * Y = XC. A tile of Y is summed in the cache, with the vectors of each pair interleaved, and then stored. Each group of
 * X comes from memory once, and is added to every pair with eight coefficients in registers.
 */
import { addScaled, timesI } from '../../../../runtime/kernels/dense';
import { add, type c64, type c128, isSingle, scale } from '../../../../runtime/kernels/lanes';
import { type Next, threadScratch } from '../../../../runtime/kernels/tasks';
import { GROUP, STEP_BYTES } from '../abi';
import { type BlockTask, nextRound, padGroup } from './task';

/** `bytes` is whole steps. The first group does not read the sums. */
// @inline
function addGroupTo<R>(
  x0: usize,
  x1: usize,
  x2: usize,
  x3: usize,
  y: usize,
  bytes: usize,
  c: usize,
  isFirst: bool,
): void {
  const first0 = v128.load_splat<R>(c);
  const second0 = v128.load_splat<R>(c, sizeof<R>());
  const first1 = v128.load_splat<R>(c, 2 * sizeof<R>());
  const second1 = v128.load_splat<R>(c, 3 * sizeof<R>());
  const first2 = v128.load_splat<R>(c, 4 * sizeof<R>());
  const second2 = v128.load_splat<R>(c, 5 * sizeof<R>());
  const first3 = v128.load_splat<R>(c, 6 * sizeof<R>());
  const second3 = v128.load_splat<R>(c, 7 * sizeof<R>());
  for (const end = y + 2 * bytes; y < end; y += 2 * STEP_BYTES) {
    // @unroll
    for (let k: usize = 0; k < 64; k += 16) {
      let x = v128.load(x0, k);
      let a = isFirst ? scale<R>(x, first0) : addScaled<R>(v128.load(y, 2 * k), x, first0);
      let b = isFirst ? scale<R>(x, second0) : addScaled<R>(v128.load(y, 2 * k + 16), x, second0);
      x = v128.load(x1, k);
      a = addScaled<R>(a, x, first1);
      b = addScaled<R>(b, x, second1);
      x = v128.load(x2, k);
      a = addScaled<R>(a, x, first2);
      b = addScaled<R>(b, x, second2);
      x = v128.load(x3, k);
      v128.store(y, addScaled<R>(a, x, first3), 2 * k);
      v128.store(y, addScaled<R>(b, x, second3), 2 * k + 16);
    }
    x0 += STEP_BYTES;
    x1 += STEP_BYTES;
    x2 += STEP_BYTES;
    x3 += STEP_BYTES;
  }
}

function addGroup<R>(
  x0: usize,
  x1: usize,
  x2: usize,
  x3: usize,
  y: usize,
  bytes: usize,
  c: usize,
  isFirst: bool,
): void {
  if (isFirst) addGroupTo<R>(x0, x1, x2, x3, y, bytes, c, true);
  else addGroupTo<R>(x0, x1, x2, x3, y, bytes, c, false);
}

/** Stores one vector of a pair, from `sums` on. A complex one is the first plus i times the second. */
function storeSums<R>(to: usize, sums: usize, bytes: usize, isComplex: bool): void {
  for (let k: usize = 0; k < bytes; k += 16, sums += 32) {
    let y = v128.load(sums);
    if (isComplex) y = add<R>(y, isSingle<R>() ? timesI<c64>(v128.load(sums, 16)) : timesI<c128>(v128.load(sums, 16)));
    if (k + 16 <= bytes) v128.store(to + k, y);
    else {
      v128.store(sums, y);
      memory.copy(to + k, sums, bytes - k);
    }
  }
}

function combineTile<R>(task: BlockTask, offset: usize, bytes: usize): void {
  const whole = bytes & ~(STEP_BYTES - 1);
  const rest = bytes - whole;
  const pairBytes = 2 * (whole + STEP_BYTES);
  const padded = threadScratch(GROUP * STEP_BYTES + task.pairs * 2 * (task.tileBytes + STEP_BYTES));
  const sums = padded + GROUP * STEP_BYTES;
  for (let j = 0, xs = task.xs; j < task.xCount; j += GROUP) {
    if (rest > 0) padGroup(task, j, padded, offset + whole, rest);
    for (let p = 0; p < task.pairs; p++) {
      const y = sums + p * pairBytes;
      const c = task.small + 2 * sizeof<R>() * (p * task.xCount + j);
      addGroup<R>(xs[j] + offset, xs[j + 1] + offset, xs[j + 2] + offset, xs[j + 3] + offset, y, whole, c, j === 0);
      if (rest === 0) continue;
      const later = padded + 2 * STEP_BYTES;
      addGroup<R>(padded, padded + STEP_BYTES, later, later + STEP_BYTES, y + 2 * whole, STEP_BYTES, c, j === 0);
    }
  }
  for (let k = 0; k < task.yCount; k++) {
    const from = task.isComplex ? k * pairBytes : (k >> 1) * pairBytes + 16 * (k & 1);
    storeSums<R>(task.ys[k] + offset, sums + from, bytes, task.isComplex);
  }
}

function combineChunk(task: BlockTask, index: i32): void {
  const start = task.start + index * task.chunkBytes;
  const end = min(task.end, start + task.chunkBytes);
  for (let offset = start; offset < end; offset += task.tileBytes) {
    if (task.isSingle) combineTile<f32>(task, offset, min(task.tileBytes, end - offset));
    else combineTile<f64>(task, offset, min(task.tileBytes, end - offset));
  }
}

export function combineStep(task: BlockTask): Next {
  return nextRound(task, combineChunk);
}
