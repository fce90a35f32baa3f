import { partsOf } from '../../matrix/dtype.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { Pacer } from '../../runtime/pacer.js';
import { modulus } from './arithmetic.js';

/** The scaled matrix has the entries a(i, j)·rowScale[i]·columnScale[j]. */
export interface Scaling {
  readonly rowScale: Float64Array;
  readonly columnScale: Float64Array;
}

/** Keeps a scale and its inverse in range, with room for the matching's correction. */
const SCALE_LIMIT = 1e290;

function inverseOf(largest: number): number {
  return largest > 0 ? Math.max(1 / SCALE_LIMIT, Math.min(1 / largest, SCALE_LIMIT)) : 1;
}

/** Scales the rows and then the columns, so that the largest entry of each is 1. */
export async function equilibrate(A: CsrMatrix, pacer: Pacer): Promise<Scaling> {
  const { colIdx, values } = A;
  const parts = partsOf(A.dtype);
  const rowScale = new Float64Array(A.rows);
  const columnSize = new Float64Array(A.rows);
  await pacer.eachRow(A.rowPtr, (i, start, end) => {
    let largest = 0;
    for (let k = start; k < end; k++) largest = Math.max(largest, modulus(parts, values, k));
    rowScale[i] = inverseOf(largest);
    for (let k = start; k < end; k++) {
      columnSize[colIdx[k]] = Math.max(columnSize[colIdx[k]], modulus(parts, values, k) * rowScale[i]);
    }
  });
  return { rowScale, columnScale: await pacer.fill(columnSize, (j) => inverseOf(columnSize[j])) };
}
