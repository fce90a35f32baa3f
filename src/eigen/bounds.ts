/** Bounds on the spectrum and on the sizes of the rows, which place the first shift. */
import { rowRangesOf } from '../device/bands.js';
import { partsOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { sizeAt } from '../system/rows.js';
import type { Entries } from './shifted.js';

/** Of the rows that have mass, in A scaled by the diagonal D of M. */
export interface Bounds {
  /** Gershgorin's bounds, which hold if M is diagonal. */
  lowest: number;
  highest: number;
  /** The least and the largest size of a row that is not empty. */
  least: number;
  most: number;
  lowestDiagonal: number;
  highestDiagonal: number;
}

/**
 * D⁻¹A and D^−½·A·D^−½ have the same eigenvalues. The first gives a Laplacian its bound of 0 whatever the masses. The
 * second does not depend on the units of the unknowns.
 */
interface Scalings {
  readonly byRows: Pick<Bounds, 'lowest' | 'highest'>;
  readonly symmetric: Bounds;
}

function realDiagonal({ rowPtr, colIdx, values }: CsrMatrix, parts: number, i: number): number {
  for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) if (colIdx[k] === i) return values[parts * k];
  return 0;
}

/** D^−½, and 0 for a row without mass. */
function fillScales(scales: Float64Array, M: CsrMatrix, first: number, end: number): void {
  const parts = partsOf(M.dtype);
  for (let i = first; i < end; i++) {
    const mass = realDiagonal(M, parts, i);
    scales[i] = mass && 1 / Math.sqrt(mass);
  }
}

function widenBounds(
  { byRows, symmetric }: Scalings,
  { A, M }: Entries,
  scales: Float64Array,
  first: number,
  end: number,
): void {
  const { rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  for (let i = first; i < end; i++) {
    const scale = scales[i];
    if (scale === 0) continue;
    const mass = realDiagonal(M, parts, i);
    let centre = 0;
    let sum = 0;
    let radius = 0;
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
      if (colIdx[k] === i) centre = values[parts * k] / mass;
      else {
        const size = parts === 1 ? Math.abs(values[k]) : sizeAt(values, parts, k);
        sum += size;
        radius += size * (scales[colIdx[k]] || scale);
      }
    }
    radius *= scale;
    byRows.lowest = Math.min(byRows.lowest, centre - sum / mass);
    byRows.highest = Math.max(byRows.highest, centre + sum / mass);
    symmetric.lowest = Math.min(symmetric.lowest, centre - radius);
    symmetric.highest = Math.max(symmetric.highest, centre + radius);
    symmetric.least = Math.min(symmetric.least, Math.abs(centre) + radius || Infinity);
    symmetric.most = Math.max(symmetric.most, Math.abs(centre) + radius);
    symmetric.lowestDiagonal = Math.min(symmetric.lowestDiagonal, centre);
    symmetric.highestDiagonal = Math.max(symmetric.highestDiagonal, centre);
  }
}

export function* boundsOf(entries: Entries): Steps<Bounds> {
  const byRows = { lowest: Infinity, highest: -Infinity };
  const symmetric: Bounds = {
    lowest: Infinity,
    highest: -Infinity,
    least: Infinity,
    most: 0,
    lowestDiagonal: Infinity,
    highestDiagonal: -Infinity,
  };
  const { A, M } = entries;
  const [parts, scales] = [partsOf(A.dtype), new Float64Array(A.rows)];
  for (const [first, end] of rowRangesOf(M.rowPtr, parts)) yield fillScales(scales, M, first, end);
  for (const [first, end] of rowRangesOf(A.rowPtr, parts)) {
    yield widenBounds({ byRows, symmetric }, entries, scales, first, end);
  }
  return {
    ...symmetric,
    lowest: Math.max(byRows.lowest, symmetric.lowest),
    highest: Math.min(byRows.highest, symmetric.highest),
    ...(symmetric.most === 0 && { least: 1, most: 1 }),
  };
}
