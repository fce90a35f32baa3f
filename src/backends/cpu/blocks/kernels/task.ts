/** How both operations walk the rows: in rounds of chunks, which threads share, and within a chunk in tiles. */
import type { Ints } from '../../../../runtime/kernels/arrays';
import { Next, parallelFor, Task } from '../../../../runtime/kernels/tasks';
import { GROUP, ROUND_CHUNKS, STEP_BYTES } from '../abi';

@unmanaged
export class BlockTask extends Task {
  /** The addresses of X's vectors, in whole groups, and those of Y's. */
  xs: Ints;
  ys: Ints;
  xCount: i32;
  yCount: i32;
  pairs: i32;
  isSingle: bool;
  isComplex: bool;
  /** The coefficients, in the vectors' precision. For inner products, a matrix of doubles for each chunk of a round. */
  small: usize;
  /** Of a vector, a chunk and a tile. */
  bytes: usize;
  chunkBytes: usize;
  tileBytes: usize;
  /** Where the present round starts and ends. */
  start: usize;
  end: usize;
}

export function nextRound(task: BlockTask, chunk: (task: BlockTask, index: i32) => void): Next {
  task.start = task.end;
  task.end += min(task.bytes - task.start, ROUND_CHUNKS * task.chunkBytes);
  parallelFor<BlockTask>(((task.end - task.start + task.chunkBytes - 1) / task.chunkBytes) as i32, chunk);
  return task.end < task.bytes ? Next.Again : Next.Done;
}

/** Copies the last few values of a vector, and fills the rest of a step with zeros. */
export function padStep(to: usize, from: usize, bytes: usize): void {
  for (let k: usize = 0; k < (STEP_BYTES as usize); k += 4) store<u32>(to + k, k < bytes ? load<u32>(from + k) : 0);
}

/** The same for the group of X from `first` on, whose steps then follow each other. */
export function padGroup(task: BlockTask, first: i32, to: usize, offset: usize, bytes: usize): void {
  for (let j = 0; j < GROUP; j++) padStep(to + j * STEP_BYTES, task.xs[first + j] + offset, bytes);
}
