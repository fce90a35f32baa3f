/** Cholesky, LDLᵀ and LU on the host, over an analysis from `analysis/`. */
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

/** Refuses factors that no WebAssembly memory can hold. */
export function checkFits({ peakBytes, entries, ordering }: FactorCounts): void {
  if (peakBytes <= MAX_PAGES * PAGE_BYTES) return;
  const need = `${(peakBytes / 2 ** 30).toFixed(1)} GiB (${peakBytes} bytes) for ${entries} entries`;
  const reorder = ordering === 'nested-dissection' ? '' : "ordering: 'nested-dissection', ";
  const advice = `Try ${reorder}an iterative method with the preconditioner 'amg' or an incomplete 'lu'`;
  throw new SparsolveError('out-of-memory', `the factors need ${need}, and the limit on the CPU is 4 GiB. ${advice}`);
}

/** Loads the kernels for a factorization of so many operations. All that follows is synchronous. */
export async function loadFactorizer(flops: number): Promise<Factorizer> {
  const module = await loadModule(flops);
  return function* prepare(A, analysis, options = {}) {
    checkFits(analysis);
    const arena = new Arena('the factors', analysis.peakBytes);
    let factorization: Multifrontal | undefined;
    try {
      factorization = new Multifrontal(yield* buildTree(arena, module, analysis, A.dtype, options));
      return factorization;
    } finally {
      if (!factorization) arena.dispose();
    }
  };
}
