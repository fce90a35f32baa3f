/**
 * C = A·B on all threads. Where a row goes in C is known only once the rows before it are, so the rows are taken in
 * waves of consecutive parts. The first part of a wave writes into C, and the others into buffers, which are copied
 * into place at the start of the next wave. With one thread a wave has one part, and nothing is copied.
 */
import { ints } from '../../../runtime/kernels/arrays';
import { allocate, allocateZeroed, free, shrink } from '../../../runtime/kernels/heap';
import { Next, newTask, parallelFor, stopJob, Task, threadCount, threadIndex } from '../../../runtime/kernels/tasks';
import type { Csr } from './csr';
import {
  type Accumulator,
  batchEntriesFor,
  multiplyRows,
  newAccumulator,
  PART_ENTRIES,
  type Part,
  SPARE_ENTRIES,
} from './multiply';

/** Enough that threads end a wave at about the same time. */
const PARTS_PER_THREAD = 4;
/** A part is given rows for about this many multiplications: a quarter of a millisecond. */
const PART_WORK = PART_ENTRIES / 2;
const PART_BYTES = 64;
/** The entries that one chunk moves when C grows. */
const MOVE_ENTRIES = 1 << 18;

@unmanaged
class Product extends Task {
  A: Csr;
  B: Csr;
  C: Csr;
  rows: i32;
  cols: i32;
  sorts: bool;
  batchEntries: i32;
  /** The rows plus entries of A in a part. */
  partSize: i32;
  /** The entries that C has room for, and the most that it may have. */
  room: i32;
  limit: i32;
  /** The rows and entries that have been given their places in C. */
  row: i32;
  entries: i32;
  partCount: i32;
  parts: usize;
  /** One for each thread, made when that first needs it. */
  accumulators: StaticArray<usize>;
  /** While C grows: its old arrays, and how many entries they hold. */
  oldColIdx: usize;
  oldValues: usize;
  oldEntries: i32;
}

// @inline
function partOf(product: Product, index: i32): Part {
  return changetype<Part>(product.parts + PART_BYTES * index);
}

function copyEntries(C: Csr, at: usize, colIdx: usize, values: usize, count: usize): void {
  memory.copy(C.colIdx + 4 * at, colIdx, 4 * count);
  memory.copy(C.values + 8 * at, values, 8 * count);
}

function runPart(product: Product, index: i32): void {
  const part = partOf(product, index);
  const rowPtr = ints(product.C.rowPtr);
  if (part.place >= 0) {
    copyEntries(product.C, part.place, part.colIdx, part.values, part.end);
    for (let i = part.from; i < part.to; i++) rowPtr[i + 1] += part.place;
  }
  part.place = -1;
  part.from = part.nextFrom;
  part.to = part.nextFrom;
  if (index > 0) part.end = 0;
  if (part.nextFrom === part.nextTo) return;
  const thread = threadIndex();
  if (!product.accumulators[thread]) product.accumulators[thread] = newAccumulator(product.cols);
  if (!part.colIdx) {
    part.room = 2 * PART_ENTRIES;
    part.colIdx = allocate(4 * (part.room + SPARE_ENTRIES));
    part.values = allocate(8 * (part.room + SPARE_ENTRIES));
  }
  const accumulator = changetype<Accumulator>(product.accumulators[thread]);
  multiplyRows(part, product.A, product.B, rowPtr, product.sorts, product.batchEntries, accumulator);
}

function moveEntries(product: Product, chunk: i32): void {
  const at = (chunk * MOVE_ENTRIES) as usize;
  const count = min(MOVE_ENTRIES, product.oldEntries - chunk * MOVE_ENTRIES);
  copyEntries(product.C, at, product.oldColIdx + 4 * at, product.oldValues + 8 * at, count);
}

/** The row at which a part that starts at `from` has its share of A. */
function endOfPart(product: Product, from: i32): i32 {
  const rowPtr = ints(product.A.rowPtr);
  let low = from;
  let high = from + min(product.partSize, product.rows - from);
  while (low < high) {
    const middle = low + (high - low) / 2;
    if (rowPtr[middle] - rowPtr[from] < product.partSize - (middle - from)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function startWave(product: Product): void {
  for (let index = 0, row = product.row; index < product.partCount; index++) {
    partOf(product, index).nextFrom = row;
    row = endOfPart(product, row);
    partOf(product, index).nextTo = row;
  }
  const first = partOf(product, 0);
  first.colIdx = product.C.colIdx;
  first.values = product.C.values;
  first.room = product.room;
  first.end = product.entries;
  first.lacking = 0;
  parallelFor<Product>(product.partCount, runPart);
}

/** Gives places to the parts of a wave, up to the first that stopped short. Returns the entries that C must hold. */
function placeParts(product: Product): i64 {
  const first = partOf(product, 0);
  let entries: i64 = first.end;
  product.row = first.to;
  for (let index = 1; index < product.partCount && partOf(product, index).from === product.row; index++) {
    const part = partOf(product, index);
    part.place = entries as i32;
    entries += part.end;
    product.row = part.to;
  }
  product.entries = entries as i32;
  return entries + first.lacking;
}

function makeRoom(product: Product, room: i32): void {
  product.room = room;
  product.oldColIdx = product.C.colIdx;
  product.oldValues = product.C.values;
  product.oldEntries = partOf(product, 0).end;
  product.C.colIdx = allocate(4 * ((room as u64) + SPARE_ENTRIES));
  product.C.values = allocate(8 * ((room as u64) + SPARE_ENTRIES));
  parallelFor<Product>(ceil((product.oldEntries as f64) / MOVE_ENTRIES) as i32, moveEntries);
}

function start(product: Product): void {
  product.partCount = threadCount() === 1 ? 1 : PARTS_PER_THREAD * threadCount();
  product.parts = allocateZeroed(PART_BYTES * product.partCount);
  product.accumulators = changetype<StaticArray<usize>>(allocateZeroed(4 * threadCount()));
  for (let index = 0; index < product.partCount; index++) partOf(product, index).place = -1;
  makeRoom(product, product.room);
}

function finish(product: Product): void {
  for (let index = 1; index < product.partCount; index++) {
    free(partOf(product, index).colIdx);
    free(partOf(product, index).values);
  }
  for (let thread = 0; thread < threadCount(); thread++) free(product.accumulators[thread]);
  free(product.accumulators);
  free(product.parts);
  shrink(product.C.colIdx, 4 * (product.entries as u64));
  shrink(product.C.values, 8 * (product.entries as u64));
}

function stepProduct(product: Product): Next {
  if (!product.parts) start(product);
  else if (product.oldColIdx) {
    free(product.oldColIdx);
    free(product.oldValues);
    product.oldColIdx = 0;
  } else if (partOf(product, 0).from === product.rows) {
    // The last wave had no rows, and only copied.
    finish(product);
    return Next.Done;
  } else {
    const needed = placeParts(product);
    if (needed > product.limit) {
      stopJob();
      return Next.Done;
    }
    if (needed > product.room) {
      makeRoom(product, min<i64>(product.limit, max(needed, (3 * (product.room as i64)) / 2 + product.cols)) as i32);
      return Next.Again;
    }
  }
  startWave(product);
  return Next.Again;
}

/**
 * C comes with its `rowPtr` only, whose first entry is 0. The job stops if it would have more than `limit` entries.
 * `room` is a guess at how many it will have, and `meanRowOfB` the entries in a row of B.
 */
export function productTask(
  A: Csr,
  B: Csr,
  C: Csr,
  rows: i32,
  cols: i32,
  meanRowOfB: f64,
  room: i32,
  limit: i32,
  sorts: bool,
): Product {
  const product = newTask<Product>(stepProduct);
  product.A = A;
  product.B = B;
  product.C = C;
  product.rows = rows;
  product.cols = cols;
  product.sorts = sorts;
  product.batchEntries = batchEntriesFor(meanRowOfB);
  product.partSize = ceil(PART_WORK / max(1, meanRowOfB)) as i32;
  product.room = room;
  product.limit = limit;
  C.colIdx = 0;
  C.values = 0;
  return product;
}
