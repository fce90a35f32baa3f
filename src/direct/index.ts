/** Cholesky, LDLᵀ and LU on the host, over an analysis from `analysis/`. */

import type { DType } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { MAX_PAGES, PAGE_BYTES } from '../runtime/abi.js';
import { Arena } from '../runtime/arena.js';
import type { FactorCounts } from './analysis/types.js';
import type { Factorizer } from './factorization.js';
import { loadModule } from './module.js';
import { Multifrontal } from './multifrontal.js';
import { buildTree } from './tree.js';

export { estimateCondition } from './condition.js';
export { describeDenseProduct } from './module.js';

const LIMIT_BYTES = MAX_PAGES * PAGE_BYTES;
/** D, the scales, the permutations, the lists of the fronts and the vectors of a solve. */
const BYTES_PER_ROW = 64;

/** What any number of threads add to the stack of updates, in units of one thread's. */
const MOST_STACKS = 2;

type Counts = FactorCounts & { readonly n: number };

function stackBytes({ stackEntries, storedEntries, bytes }: Counts): number {
  return Math.round((stackEntries * bytes) / Math.max(1, storedEntries));
}

/** On up to two threads. The gaps that updates leave between the factors came to about a second stack. */
function bytesNeeded(counts: Counts): number {
  return counts.peakBytes + stackBytes(counts) + BYTES_PER_ROW * counts.n;
}

/** Refuses factors that no WebAssembly memory can hold. */
export function checkFits(counts: Counts): void {
  const bytes = bytesNeeded(counts);
  if (bytes <= LIMIT_BYTES) return;
  const need = `${(bytes / 2 ** 30).toFixed(1)} GiB (${bytes} bytes) for ${counts.entries} entries`;
  const reorder = counts.ordering === 'nested-dissection' ? '' : "ordering: 'nested-dissection', or ";
  const advice = `Try ${reorder}an iterative method with the preconditioner 'amg' or an incomplete 'lu'`;
  throw new SparsolveError('out-of-memory', `the factors need ${need}, and the limit on the CPU is 4 GiB. ${advice}`);
}

/** Loads the kernels for a factorization in this type, of so many operations. All that follows is synchronous. */
export async function loadFactorizer(dtype: DType, flops: number): Promise<Factorizer> {
  const module = await loadModule(dtype, flops);
  return function* prepare(A, analysis, options = {}) {
    checkFits(analysis);
    // Each further thread holds updates of its own, so factors that barely fit get few.
    const isTight = bytesNeeded(analysis) + MOST_STACKS * stackBytes(analysis) > LIMIT_BYTES;
    const threads = isTight ? Math.min(2, options.threads ?? 2) : options.threads;
    const arena = new Arena('the factors', analysis.peakBytes);
    let factorization: Multifrontal | undefined;
    try {
      factorization = new Multifrontal(yield* buildTree(arena, module, analysis, A.dtype, { ...options, threads }));
      return factorization;
    } finally {
      if (!factorization) arena.dispose();
    }
  };
}
