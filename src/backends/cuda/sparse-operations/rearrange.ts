/** Launches of kernels/rearrange.cu. */
import { lanesFor } from '../../../device/lanes.js';
import { Arguments } from '../arguments.js';
import type { CudaMatrix } from '../matrices/base.js';
import { canonical } from './multiply.js';
import { type DeviceCsr, type ScratchPool, withRows } from './scratch.js';

/** Sorting a row by ranks costs the square of its length. Longer ones are merged. */
const LONGEST_RANKED = 2048;

export async function transpose(scratch: ScratchPool, A: DeviceCsr): Promise<DeviceCsr> {
  const counts = scratch.allocations.zeroed(4 * A.cols);
  const rowPtr = scratch.indices(A.cols + 1).block;
  const into =
    (C?: DeviceCsr) =>
    (args: Arguments): Arguments =>
      args.pointers(counts, rowPtr, C?.colIdx, C?.values);
  scratch.overRows('rearrange.countColumns', A, into());
  const { largest } = await scratch.scan(counts, A.cols, rowPtr);
  const shape = { rows: A.cols, cols: A.rows, entries: A.entries, longestRow: largest, rowPtr };
  const scattered = scratch.allocateMatrix(shape, A.values !== undefined);
  scratch.overRows('rearrange.scatterColumns', A, into(scattered));
  scratch.free(counts);
  if (largest > LONGEST_RANKED) return canonical(scratch, scattered);
  const sorted = scratch.allocateMatrix(shape, A.values !== undefined);
  scratch.overRows('rearrange.sortRows', scattered, into(sorted), lanesFor(A.entries / Math.max(1, A.cols) / 2));
  scratch.free(scattered.colIdx, scattered.values);
  return sorted;
}

/** A BSR or dense matrix as CSR. */
export async function expand(scratch: ScratchPool, A: CudaMatrix): Promise<DeviceCsr> {
  const { rows, cols } = A;
  const { rowPtr: blockPtr, colIdx: blockColumns, blockSize = 1, strides = [0, 0] } = A.entries;
  const source = (args: Arguments): Arguments =>
    args.pointers(blockPtr, blockColumns, A.values).ints(blockSize, cols, ...strides);
  const shape = { rows, cols, entries: 0, longestRow: 0, rowPtr: scratch.indices(rows + 1).block };
  scratch.launch('rearrange.measureRows', rows, source(withRows(new Arguments(), shape, 1)));
  const { sum, largest } = await scratch.scan(shape.rowPtr, rows);
  const expanded = scratch.allocateMatrix({ ...shape, entries: sum, longestRow: largest });
  scratch.overRows('rearrange.expandRows', expanded, source);
  return canonical(scratch, expanded);
}
