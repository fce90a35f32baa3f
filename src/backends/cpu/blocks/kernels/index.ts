/** What the host calls. `../index.ts` declares the same. */
import { ints } from '../../../../runtime/kernels/arrays';
import { newTask } from '../../../../runtime/kernels/tasks';
import { combineStep } from './combine';
import { innerProductsStep } from './inner-products';
import type { BlockTask } from './task';

export * from '../../../../runtime/kernels/exports';
export { newPanelProduct, newTransposition } from './panels';

export function newBlockTask(
  combines: bool,
  isSingle: bool,
  isComplex: bool,
  addresses: usize,
  xCount: i32,
  yCount: i32,
  small: usize,
  bytes: usize,
  chunkBytes: usize,
  tileBytes: usize,
): BlockTask {
  const task = newTask<BlockTask>(combines ? combineStep : innerProductsStep);
  task.xs = ints(addresses);
  task.ys = ints(addresses + 4 * xCount);
  task.xCount = xCount;
  task.yCount = yCount;
  task.pairs = isComplex ? yCount : (yCount + 1) / 2;
  task.isSingle = isSingle;
  task.isComplex = isComplex;
  task.small = small;
  task.bytes = bytes;
  task.chunkBytes = chunkBytes;
  task.tileBytes = tileBytes;
  return task;
}
