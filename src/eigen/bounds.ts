/** Bounds on the spectrum and on the sizes of the rows, which place the first shift. */
import { rowRangesOf } from '../device/bands.js';
import { partsOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { sizeAt } from '../system/rows.js';
import type { Entries } from './shifted.js';

/** Of the rows of A that have mass, each over its entry on the diagonal of M. */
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

function realDiagonal({ rowPtr, colIdx, values }: CsrMatrix, parts: number, i: number): number {
  for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) if (colIdx[k] === i) return values[parts * k];
  return 0;
}

function widenBounds(found: Bounds, { A, M }: Entries, first: number, end: number): void {
  const { rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  for (let i = first; i < end; i++) {
    const mass = realDiagonal(M, parts, i);
    if (mass === 0) continue;
    let centre = 0;
    let radius = 0;
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
      if (colIdx[k] === i) centre = values[parts * k] / mass;
      else radius += parts === 1 ? Math.abs(values[k]) : sizeAt(values, parts, k);
    }
    radius /= mass;
    found.lowest = Math.min(found.lowest, centre - radius);
    found.highest = Math.max(found.highest, centre + radius);
    found.least = Math.min(found.least, Math.abs(centre) + radius || Infinity);
    found.most = Math.max(found.most, Math.abs(centre) + radius);
    found.lowestDiagonal = Math.min(found.lowestDiagonal, centre);
    found.highestDiagonal = Math.max(found.highestDiagonal, centre);
  }
}

export function* boundsOf(entries: Entries): Steps<Bounds> {
  const found: Bounds = {
    lowest: Infinity,
    highest: -Infinity,
    least: Infinity,
    most: 0,
    lowestDiagonal: Infinity,
    highestDiagonal: -Infinity,
  };
  const { rowPtr, dtype } = entries.A;
  for (const [first, end] of rowRangesOf(rowPtr, partsOf(dtype))) yield widenBounds(found, entries, first, end);
  return found.most > 0 ? found : { ...found, least: 1, most: 1 };
}
