/** The pivots of a factorization, from the records of kernels/fronts.cuh. Few callers ever read them. */

import type { FrontalFactors, Pivots, Scales } from '../../../device/factors.js';
import type { Block } from '../../../device/storage.js';
import { partsOf, zeros } from '../../../matrix/dtype.js';
import { Allocations } from '../matrices/base.js';
import type { Stream } from '../stream.js';
import type { Shape } from './substitution.js';

/** The blocks hold the `PivotRow`s, the `Choice`s, and the scales of the rows and of the columns. */
function readPivots(stream: Stream, { dtype, n, symmetry }: Shape, blocks: readonly Block[]): Pivots & Scales {
  const parts = partsOf(dtype);
  const rows = stream.readNow(blocks[0].address, zeros(dtype, 2 * n));
  const choices = stream.readNow(blocks[1].address, new Int32Array(2 * n));
  const [rowScale, columnScale] = blocks.slice(2).map(({ address }) => stream.readNow(address, new Float64Array(n)));
  const [diagonal, offDiagonal, partner] = [zeros(dtype, n), zeros(dtype, n), new Int32Array(n)];
  for (let k = 0; k < n; k++) {
    for (let part = 0; part < parts; part++) {
      diagonal[k * parts + part] = rows[2 * k * parts + part];
      offDiagonal[k * parts + part] = rows[(2 * k + 1) * parts + part];
    }
    if (symmetry) partner[k] = k + choices[2 * k + 1];
    else partner[k + choices[2 * k]] = k;
  }
  return { diagonal, offDiagonal, partner, rowScale, columnScale };
}

export function keepPivots(
  stream: Stream,
  shape: Shape,
  blocks: readonly Block[],
): ReturnType<FrontalFactors['keepPivots']> {
  using taken = new Allocations(stream);
  const copies = blocks.map(({ bytes }) => taken.allocate(bytes));
  for (const [k, block] of blocks.entries()) stream.copy(copies[k], block, block.bytes);
  const kept = taken.transfer(...copies);
  return { read: () => readPivots(stream, shape, copies), dispose: () => kept.dispose() };
}
