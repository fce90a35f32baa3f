/** The module that works on a device's CSR arrays: it writes their layouts, and surveys them. */
import { bytesOf } from '../../../matrix/dtype.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import { lazyModule } from '../../../runtime/modules.js';
import type { Addresses } from '../forms.js';

/** The exports of `kernels/index.ts`. */
export type Kernels = Record<
  'newSource' | 'scatteredRows' | 'scatteredBytes' | 'slicingTask' | 'passTask',
  (...values: number[]) => number
>;

export const loadKernels = lazyModule<Kernels>(() => import('./binary.js'));

/** The record by which kernels know A. */
export function sourceOf(kernels: Kernels, A: CsrMatrix, { rowPtr, colIdx, values }: Addresses): number {
  return kernels.newSource(rowPtr, colIdx, values, bytesOf(A.dtype), A.rows, A.cols);
}
