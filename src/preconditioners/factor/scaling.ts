import { partsOf } from '../../matrix/dtype.js';
import { recycled } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { Scaling } from '../../ordering/matching.js';
import { modulus } from './arithmetic.js';
import { eachRow, fill } from './loops.js';

/** Keeps a scale and its inverse in range. */
const SCALE_LIMIT = 1e290;

function inverseOf(largest: number): number {
  return largest > 0 ? Math.max(1 / SCALE_LIMIT, Math.min(1 / largest, SCALE_LIMIT)) : 1;
}

/** Scales the rows and then the columns, so that the largest entry of each is 1. */
export function* equilibrate(A: CsrMatrix): Steps<Scaling> {
  const { colIdx, values } = A;
  const parts = partsOf(A.dtype);
  const rowScale = recycled(Float64Array, A.rows);
  const columnSize = recycled(Float64Array, A.rows);
  yield* eachRow(A.rowPtr, (i, start, end) => {
    let largest = 0;
    for (let k = start; k < end; k++) largest = Math.max(largest, modulus(parts, values, k));
    rowScale[i] = inverseOf(largest);
    for (let k = start; k < end; k++) {
      columnSize[colIdx[k]] = Math.max(columnSize[colIdx[k]], modulus(parts, values, k) * rowScale[i]);
    }
  });
  return { rowScale, columnScale: yield* fill(columnSize, (j) => inverseOf(columnSize[j])) };
}
