/**
 * XᴴY. A tile of Y is copied with the vectors of each pair interleaved, and stays in the cache. Each group of X comes
 * from memory once, and meets every pair with eight sums in registers.
 */
import { addScaled, timesI } from '../../../../runtime/kernels/dense';
import { type c64, type c128, im, isSingle, pair, re, subtract, widen, zero } from '../../../../runtime/kernels/lanes';
import { type Next, threadScratch } from '../../../../runtime/kernels/tasks';
import { GROUP, STEP_BYTES } from '../abi';
import { type BlockTask, nextRound, padGroup, padStep } from './task';

// @inline
function addSums<R>(to: usize, first: v128, second: v128): void {
  const a = widen<R>(first);
  const b = widen<R>(second);
  v128.store(to, f64x2.add(v128.load(to), pair(re(a) + im(a), re(b) + im(b))));
}

/** `bytes` is whole steps. */
function meet<R>(x0: usize, x1: usize, x2: usize, x3: usize, y: usize, bytes: usize, sums: usize): void {
  let first0 = zero();
  let first1 = zero();
  let first2 = zero();
  let first3 = zero();
  let second0 = zero();
  let second1 = zero();
  let second2 = zero();
  let second3 = zero();
  for (const end = y + 2 * bytes; y < end; y += 2 * STEP_BYTES) {
    const left = end - y;
    // The test after each part is never true. It keeps the engine from moving later loads ahead, which would spill.
    // @unroll
    for (let k: usize = 0; k < 64; k += 16) {
      const a = v128.load(y, 2 * k);
      const b = v128.load(y, 2 * k + 16);
      let x = v128.load(x0, k);
      first0 = addScaled<R>(first0, x, a);
      second0 = addScaled<R>(second0, x, b);
      x = v128.load(x1, k);
      first1 = addScaled<R>(first1, x, a);
      second1 = addScaled<R>(second1, x, b);
      x = v128.load(x2, k);
      first2 = addScaled<R>(first2, x, a);
      second2 = addScaled<R>(second2, x, b);
      x = v128.load(x3, k);
      first3 = addScaled<R>(first3, x, a);
      second3 = addScaled<R>(second3, x, b);
      if (k < 48 && left === k + 1) break;
    }
    x0 += STEP_BYTES;
    x1 += STEP_BYTES;
    x2 += STEP_BYTES;
    x3 += STEP_BYTES;
  }
  addSums<R>(sums, first0, second0);
  addSums<R>(sums + 16, first1, second1);
  addSums<R>(sums + 32, first2, second2);
  addSums<R>(sums + 48, first3, second3);
}

/** The partner of a complex y is −i·y, whose real product with x is the imaginary part of xᴴy. */
function interleave<R>(to: usize, first: usize, second: usize, bytes: usize, isComplex: bool): void {
  for (let k: usize = 0; k < bytes; k += 16, to += 32) {
    const y = v128.load(first + k);
    v128.store(to, y);
    if (isComplex) v128.store(to, subtract<R>(zero(), isSingle<R>() ? timesI<c64>(y) : timesI<c128>(y)), 16);
    else v128.store(to, v128.load(second + k), 16);
  }
}

function addTile<R>(task: BlockTask, offset: usize, bytes: usize, sums: usize): void {
  const whole = bytes & ~(STEP_BYTES - 1);
  const rest = bytes - whole;
  const pairBytes = 2 * (whole + STEP_BYTES);
  const padded = threadScratch(GROUP * STEP_BYTES + task.pairs * 2 * (task.tileBytes + STEP_BYTES));
  const packed = padded + GROUP * STEP_BYTES;
  for (let p = 0; p < task.pairs; p++) {
    const first: usize = task.ys[task.isComplex ? p : 2 * p] + offset;
    const second: usize = task.ys[min(2 * p + 1, task.yCount - 1)] + offset;
    interleave<R>(packed + p * pairBytes, first, second, whole, task.isComplex);
    if (rest === 0) continue;
    padStep(padded, first + whole, rest);
    padStep(padded + STEP_BYTES, second + whole, rest);
    interleave<R>(packed + p * pairBytes + 2 * whole, padded, padded + STEP_BYTES, STEP_BYTES, task.isComplex);
  }
  for (let j = 0, xs = task.xs; j < task.xCount; j += GROUP) {
    if (rest > 0) padGroup(task, j, padded, offset + whole, rest);
    for (let p = 0; p < task.pairs; p++) {
      const y = packed + p * pairBytes;
      const into = sums + 16 * (p * task.xCount + j);
      meet<R>(xs[j] + offset, xs[j + 1] + offset, xs[j + 2] + offset, xs[j + 3] + offset, y, whole, into);
      if (rest === 0) continue;
      const later = padded + 2 * STEP_BYTES;
      meet<R>(padded, padded + STEP_BYTES, later, later + STEP_BYTES, y + 2 * whole, STEP_BYTES, into);
    }
  }
}

function addChunk(task: BlockTask, index: i32): void {
  const start = task.start + index * task.chunkBytes;
  const end = min(task.end, start + task.chunkBytes);
  const sums = task.small + 16 * index * task.pairs * task.xCount;
  for (let offset = start; offset < end; offset += task.tileBytes) {
    if (task.isSingle) addTile<f32>(task, offset, min(task.tileBytes, end - offset), sums);
    else addTile<f64>(task, offset, min(task.tileBytes, end - offset), sums);
  }
}

export function innerProductsStep(task: BlockTask): Next {
  return nextRound(task, addChunk);
}
