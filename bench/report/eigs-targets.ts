/** The targets of the eigensolvers. */
import { CPU_COUNTS, CPU_PENCILS, CUPY_PEERS } from '../suites/eigs.js';
import { against, cases, type Target } from './verdicts.js';

export const EIGS_TARGETS: readonly Target[] = [
  [
    ['CPU eigenpairs', CPU_PENCILS.length * CPU_COUNTS.length, cases('cpu', ['eigs'])],
    against(['SciPy']),
    ['geometric mean', 1.5],
  ],
  [['CUDA eigenpairs', 1, cases('cuda', ['eigs'])], against(CUPY_PEERS), ['least', 5]],
];
