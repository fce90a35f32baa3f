/** The transpose, by a counting sort on one thread. */
import { type Ints, ints, reals } from '../../../runtime/kernels/arrays';
import type { Csr } from './csr';

/** Column j's count goes to place j + 2, which starts as zero. Summing makes place j + 1 its start. */
export function countColumns(from: i32, to: i32, A: Csr, pointers: Ints): void {
  const colIdx = ints(A.colIdx);
  for (let k = ints(A.rowPtr)[from], end = ints(A.rowPtr)[to]; k < end; k++) pointers[colIdx[k] + 2]++;
}

/** Moves each start on to the next row's. */
export function scatterColumns(from: i32, to: i32, A: Csr, C: Csr): void {
  const pointers = ints(C.rowPtr);
  for (let i = from; i < to; i++) {
    for (let k = ints(A.rowPtr)[i], end = ints(A.rowPtr)[i + 1]; k < end; k++) {
      const j = ints(A.colIdx)[k];
      const at = pointers[j + 1];
      pointers[j + 1] = at + 1;
      ints(C.colIdx)[at] = i;
      reals(C.values)[at] = reals(A.values)[k];
    }
  }
}
