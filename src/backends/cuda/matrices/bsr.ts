/** A BSR matrix on the GPU, for kernels/bsr.cu: counted from 0, and every block stored row after row. */
import type { Product } from '../../../device/commands.js';
import { bytesOf } from '../../../matrix/dtype.js';
import type { BsrMatrix } from '../../../matrix/types.js';
import { Arguments } from '../arguments.js';
import { THREADS, WARP } from '../context.js';
import { type Plan, persistentGrid } from '../plan.js';
import { type Allocations, type Entries, planSeparateDot, writeProduct } from './base.js';
import { type Shape, type SparseArrays, SparseMatrix } from './sparse.js';

/** Smaller blocks wait for their indices, and gain up to 15% from a grid that stays and loads those ahead. */
const LARGE_BLOCK = 8;

/** The lanes that share a row of `packs` packs: the largest team that keeps nearly as many lanes busy as any. */
function teamSizeFor(packs: number): number {
  const busy = (size: number): number => (Math.floor(WARP / size) * packs) / Math.ceil(packs / size);
  const sizes = Array.from({ length: Math.min(packs, WARP) }, (_, k) => k + 1).filter(
    (size) => size >= Math.min(packs, 8),
  );
  const most = Math.max(...sizes.map(busy));
  return sizes.findLast((size) => busy(size) >= 0.9 * most) ?? 1;
}

export class CudaBsr extends SparseMatrix<BsrMatrix> {
  readonly layout = 'bsr';
  readonly entries: Entries;
  readonly #kernelName: string;
  readonly #teamSize: number;

  constructor(allocations: Allocations, A: Shape<BsrMatrix>, arrays: SparseArrays) {
    super(allocations, { ...A, direction: 'row', indexBase: 0 }, arrays);
    const { blockSize, dtype } = A;
    const rowBytes = blockSize * bytesOf(dtype);
    const loadBytes = [16, 8].find((bytes) => rowBytes % bytes === 0) ?? 4;
    this.#kernelName = loadBytes === 16 && blockSize >= LARGE_BLOCK ? 'largeBlocksBy16' : `blocksBy${loadBytes}`;
    this.#teamSize = teamSizeFor(rowBytes / loadBytes);
    this.entries = { ...arrays, blockSize };
    if (A.direction === 'row') return;
    const { stream } = allocations;
    const kernel = stream.context.kernel('bsr', dtype, 'transposeBlocks');
    const args = new Arguments().pointers(arrays.values).ints(arrays.values.length, blockSize).bytes();
    stream.launch({ kernel, blocks: persistentGrid(kernel, arrays.values.length / THREADS), args });
  }

  protected create(allocations: Allocations, A: Shape<BsrMatrix>, arrays: SparseArrays): CudaBsr {
    return new CudaBsr(allocations, A, arrays);
  }

  protected planUntransposed(plan: Plan, command: Product): void {
    const { blockSize, blockRows } = this.shape;
    const { rowPtr, colIdx, values } = this.arrays;
    const { mask, ranges } = command.selection ?? {};
    const maskedRows = (mask?.count ?? blockRows) * blockSize;
    const rowsPerBlock = (THREADS / WARP) * Math.floor(WARP / this.#teamSize);
    const tiles = maskedRows / rowsPerBlock;
    const kernel = plan.kernel('bsr', this.dtype, this.#kernelName);
    for (let column = 0; column < (command.columns ?? 1); column++) {
      const args = new Arguments().pointers(colIdx, values).ints(blockSize).pointers(mask?.rows);
      args.ints(ranges?.start.address ?? rowPtr.address, ranges?.end.address ?? rowPtr.address + 4);
      plan.add(
        kernel,
        blockSize < LARGE_BLOCK ? Math.min(tiles, kernel.residentBlocks) : tiles,
        writeProduct(args.ints(maskedRows, this.#teamSize), plan, command, column, 1),
      );
    }
    planSeparateDot(plan, command);
  }
}
