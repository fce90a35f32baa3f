/** Calls of `kernels/product.ts`. */
import { SparsolveError } from '../../matrix/errors.js';
import type { Steps } from '../../matrix/steps.js';
import type { HostCsr, ScratchPool } from './scratch.js';

/** A·B, unless it has more than `limit` entries. The rows of A and B may be unsorted. */
export function* multiply(
  scratch: ScratchPool,
  A: HostCsr,
  B: HostCsr,
  limit: number,
  sorts: boolean,
): Steps<HostCsr | undefined> {
  const [rowPtr, header] = [scratch.ints(A.rows + 1), scratch.ints(3)];
  rowPtr.view()[0] = 0;
  header.view()[0] = rowPtr.address;
  // Enough for a stencil's products, of which only A·P is not sorted. Pages that are never written cost nothing.
  const room = Math.min(limit, sorts ? A.entries : A.entries + 2 * B.entries);
  const meanRowOfB = B.entries / Math.max(1, B.rows);
  const run = (threads: number): Steps<boolean> =>
    scratch.run(
      scratch.call('productTask', A, B, header, A.rows, B.cols, meanRowOfB, room, limit, sorts),
      A.entries * meanRowOfB,
      threads,
    );
  let fits: boolean;
  try {
    fits = yield* run(scratch.threads);
  } catch (error) {
    // Each thread has an accumulator and buffers of its own, so one thread needs less memory.
    if (scratch.threads === 1 || !(error instanceof SparsolveError) || error.code !== 'out-of-memory') throw error;
    fits = yield* run(1);
  }
  if (fits) return scratch.adoptMatrix(A.rows, B.cols, rowPtr, header);
  scratch.free(rowPtr, header);
  return undefined;
}
