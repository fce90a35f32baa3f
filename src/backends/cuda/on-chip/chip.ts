/** What a kernel of kernels/recurrence.cuh may use of the GPU, for one matrix. */
import { type Kernel, WARP } from '../context.js';
import type { Allocations } from '../matrices/base.js';
import type { CudaCsr } from '../matrices/csr.js';
import type { Launch } from '../stream.js';

const CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;

/** As in recurrence.cuh and exchange.cuh. Each sum needs a warp. */
export const SUMS = 5;
export const LEAST_THREADS = SUMS * WARP;
export const MAX_THREADS = 512;
export const MAX_BLOCKS = 5 * WARP;
const STATIC_SHARED_BYTES = 1024;

/** A launch whose arguments lack the `CgState` at their end. */
export type Fitted = Required<Omit<Launch, 'cooperative'>>;

export class Chip {
  readonly allocations: Allocations;
  readonly matrix: CudaCsr;
  readonly blocks: number;
  /** For each block. */
  readonly sharedBytes: number;

  constructor(allocations: Allocations, matrix: CudaCsr) {
    const { multiprocessors, sharedBytesPerBlock } = allocations.stream.context.attributes;
    this.allocations = allocations;
    this.matrix = matrix;
    this.blocks = Math.min(multiprocessors, MAX_BLOCKS);
    this.sharedBytes = sharedBytesPerBlock - STATIC_SHARED_BYTES;
  }

  kernel(family: string, name: string): Kernel {
    const { context } = this.allocations.stream;
    const kernel = context.kernel(family, this.matrix.dtype, name, MAX_THREADS);
    context
      .enter()
      .cuFuncSetAttribute(kernel.handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, this.sharedBytes);
    return kernel;
  }
}
