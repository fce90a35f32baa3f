/** The targets of the eigensolvers. */
import { CPU_COUNTS, CPU_PENCILS, CUPY_PEERS } from '../suites/eigs.js';
import { against, type Cases, cases, type Target } from './verdicts.js';

function onCpu(words: string): Cases {
  return [words, CPU_PENCILS.length * CPU_COUNTS.length, cases('cpu', ['eigs'])];
}

export const EIGS_TARGETS: readonly Target[] = [
  [onCpu('CPU eigenpairs'), against(['SciPy']), ['geometric mean', 1.5]],
  [onCpu('CPU eigenpairs with OpenBLAS'), against(['SciPy'], 'sparsolve-blas'), ['geometric mean', 1.5]],
  [['CUDA eigenpairs', 1, cases('cuda', ['eigs'])], against(CUPY_PEERS), ['least', 5]],
];
