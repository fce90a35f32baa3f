/**
 * The panels of device/blocks.ts. The sums of a row stay in up to eight registers, and each entry of the matrix is loaded
 * once for all of them. Threads share chunks of rows.
 */
import { type Ints, ints } from '../../../../runtime/kernels/arrays';
import { addScaled } from '../../../../runtime/kernels/dense';
import { add, scale, splatReal, zero } from '../../../../runtime/kernels/lanes';
import { Next, newTask, parallelFor, Task } from '../../../../runtime/kernels/tasks';
import { ROUND_CHUNKS } from '../abi';

/** The rows of a panel that stay in the L1 cache while each vector visits them. */
const TILE_ROWS = 128;

@unmanaged
class RowsTask extends Task {
  isSingle: bool;
  rows: i32;
  chunkRows: i32;
  rowBytes: usize;
  /** The rows of the present round. */
  start: i32;
  end: i32;
}

@unmanaged
class Transposition extends RowsTask {
  gathers: bool;
  count: i32;
  vectors: Ints;
  panel: usize;
}

/** An address of zero stands for an operand that is absent. */
@unmanaged
class PanelProduct extends RowsTask {
  rowPtr: usize;
  colIdx: usize;
  values: usize;
  x: usize;
  from: usize;
  plus: usize;
  y: usize;
  weights: usize;
  weight: f64;
  alpha: f64;
  beta: f64;
}

function nextRows<T extends RowsTask>(task: T, chunk: (task: T, index: i32) => void): Next {
  task.start = task.end;
  task.end += min(task.rows - task.start, ROUND_CHUNKS * task.chunkRows);
  parallelFor<T>((task.end - task.start + task.chunkRows - 1) / task.chunkRows, chunk);
  return task.end < task.rows ? Next.Again : Next.Done;
}

function transposeRows<R>(task: Transposition, start: i32, end: i32): void {
  const rowBytes = task.rowBytes;
  const columns = task.gathers ? ((rowBytes / sizeof<R>()) as i32) : task.count;
  for (let top = start; top < end; top += TILE_ROWS) {
    const bytes = min(TILE_ROWS, end - top) * sizeof<R>();
    for (let j = 0; j < columns; j++) {
      let across = task.panel + top * rowBytes + j * sizeof<R>();
      let along = (task.vectors[min(j, task.count - 1)] as usize) + top * sizeof<R>();
      const last = along + bytes;
      if (!task.gathers)
        for (; along < last; along += sizeof<R>(), across += rowBytes) store<R>(along, load<R>(across));
      else if (j >= task.count) for (; along < last; along += sizeof<R>(), across += rowBytes) store<R>(across, 0);
      else for (; along < last; along += sizeof<R>(), across += rowBytes) store<R>(across, load<R>(along));
    }
  }
}

function transposeChunk(task: Transposition, index: i32): void {
  const start = task.start + index * task.chunkRows;
  if (task.isSingle) transposeRows<f32>(task, start, min(task.end, start + task.chunkRows));
  else transposeRows<f64>(task, start, min(task.end, start + task.chunkRows));
}

// @inline
function finish<R>(task: PanelProduct, at: usize, sum: v128, alpha: v128, beta: v128): void {
  let y = scale<R>(sum, alpha);
  if (task.from) y = addScaled<R>(y, v128.load(task.from + at), beta);
  if (task.plus) y = add<R>(y, v128.load(task.plus + at));
  v128.store(task.y + at, y);
}

/** `packs` is a constant, so only so many of the sums remain. */
// @inline
function multiplyPacks<R>(task: PanelProduct, start: i32, end: i32, packs: i32): void {
  const rowPtr = task.rowPtr;
  const x = task.x;
  for (let row = start; row < end; row++) {
    let s0 = zero();
    let s1 = s0;
    let s2 = s0;
    let s3 = s0;
    let s4 = s0;
    let s5 = s0;
    let s6 = s0;
    let s7 = s0;
    if (rowPtr) {
      const first = load<u32>(rowPtr + 4 * row);
      const last = task.colIdx + 4 * load<u32>(rowPtr + 4 * row, 4);
      let value = task.values + sizeof<R>() * first;
      for (let column = task.colIdx + 4 * first; column < last; column += 4, value += sizeof<R>()) {
        const entry = v128.load_splat<R>(value);
        const factors = x + load<u32>(column) * (16 * packs);
        s0 = addScaled<R>(s0, v128.load(factors), entry);
        if (packs > 1) s1 = addScaled<R>(s1, v128.load(factors, 16), entry);
        if (packs > 2) s2 = addScaled<R>(s2, v128.load(factors, 32), entry);
        if (packs > 3) s3 = addScaled<R>(s3, v128.load(factors, 48), entry);
        if (packs > 4) s4 = addScaled<R>(s4, v128.load(factors, 64), entry);
        if (packs > 5) s5 = addScaled<R>(s5, v128.load(factors, 80), entry);
        if (packs > 6) s6 = addScaled<R>(s6, v128.load(factors, 96), entry);
        if (packs > 7) s7 = addScaled<R>(s7, v128.load(factors, 112), entry);
      }
    }
    const weight = task.weights ? (load<R>(task.weights + row * sizeof<R>()) as f64) : task.weight;
    const alpha = splatReal<R>(weight * task.alpha);
    const beta = splatReal<R>(weight * task.beta);
    const at = (row as usize) * (16 * packs);
    finish<R>(task, at, s0, alpha, beta);
    if (packs > 1) finish<R>(task, at + 16, s1, alpha, beta);
    if (packs > 2) finish<R>(task, at + 32, s2, alpha, beta);
    if (packs > 3) finish<R>(task, at + 48, s3, alpha, beta);
    if (packs > 4) finish<R>(task, at + 64, s4, alpha, beta);
    if (packs > 5) finish<R>(task, at + 80, s5, alpha, beta);
    if (packs > 6) finish<R>(task, at + 96, s6, alpha, beta);
    if (packs > 7) finish<R>(task, at + 112, s7, alpha, beta);
  }
}

function multiplyRows<R>(task: PanelProduct, start: i32, end: i32): void {
  // @unroll
  for (let k: usize = 0; k < 8; k += 1) {
    if (k < sizeof<R>() && task.rowBytes === 16 * (k + 1)) multiplyPacks<R>(task, start, end, (k + 1) as i32);
  }
}

function multiplyChunk(task: PanelProduct, index: i32): void {
  const start = task.start + index * task.chunkRows;
  if (task.isSingle) multiplyRows<f32>(task, start, min(task.end, start + task.chunkRows));
  else multiplyRows<f64>(task, start, min(task.end, start + task.chunkRows));
}

function sized<T extends RowsTask>(task: T, isSingle: bool, rows: i32, chunkRows: i32, rowBytes: usize): T {
  task.isSingle = isSingle;
  task.rows = rows;
  task.chunkRows = chunkRows;
  task.rowBytes = rowBytes;
  return task;
}

export function newTransposition(
  gathers: bool,
  isSingle: bool,
  rows: i32,
  chunkRows: i32,
  rowBytes: usize,
  count: i32,
  vectors: usize,
  panel: usize,
): usize {
  const task = newTask<Transposition>((own: Transposition): Next => nextRows<Transposition>(own, transposeChunk));
  task.gathers = gathers;
  task.count = count;
  task.vectors = ints(vectors);
  task.panel = panel;
  return changetype<usize>(sized<Transposition>(task, isSingle, rows, chunkRows, rowBytes));
}

export function newPanelProduct(
  isSingle: bool,
  rows: i32,
  chunkRows: i32,
  rowBytes: usize,
  rowPtr: usize,
  colIdx: usize,
  values: usize,
  x: usize,
  from: usize,
  plus: usize,
  y: usize,
  weights: usize,
  weight: f64,
  alpha: f64,
  beta: f64,
): usize {
  const task = newTask<PanelProduct>((own: PanelProduct): Next => nextRows<PanelProduct>(own, multiplyChunk));
  task.rowPtr = rowPtr;
  task.colIdx = colIdx;
  task.values = values;
  task.x = x;
  task.from = from;
  task.plus = plus;
  task.y = y;
  task.weights = weights;
  task.weight = weight;
  task.alpha = alpha;
  task.beta = beta;
  return changetype<usize>(sized<PanelProduct>(task, isSingle, rows, chunkRows, rowBytes));
}
