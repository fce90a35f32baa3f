/** Gauss-Jordan elimination in place, which passes over the pivots that are noise. */
import type { HostCsr, Reals, ScratchPool } from './scratch.js';

export function invert(scratch: ScratchPool, A: HostCsr, noise: number, rowSizes: Reals): HostCsr {
  const n = A.rows;
  const inverse = scratch.allocateMatrix(n, n, n * n);
  const [M, sizes] = [inverse.values.view().fill(0), rowSizes.view()];
  const [rowPtr, colIdx, values] = [A.rowPtr.view(), A.colIdx.view(), A.values.view()];
  for (let i = 0; i < n; i++) for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) M[i * n + colIdx[k]] = values[k];
  for (let p = 0; p < n; p++) {
    // Above the pivot stand the other entries of its vector v.
    let size = sizes[p];
    for (let i = 0; i < p; i++) size += M[i * n + p] ** 2 * sizes[i];
    const pivot = M[p * n + p];
    const reciprocal = Math.abs(pivot) > noise * size ? 1 / pivot : 0;
    M[p * n + p] = 1;
    for (let j = 0; j < n; j++) M[p * n + j] *= reciprocal;
    for (let i = 0; i < n; i++) {
      const factor = M[i * n + p];
      if (i === p || factor === 0) continue;
      M[i * n + p] = 0;
      for (let j = 0; j < n; j++) M[i * n + j] -= factor * M[p * n + j];
    }
  }
  inverse.rowPtr.view().set(Array.from({ length: n + 1 }, (_, i) => i * n));
  inverse.colIdx.view().set(Array.from({ length: n * n }, (_, k) => k % n));
  return inverse;
}
