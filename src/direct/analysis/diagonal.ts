/**
 * Where the matching's pivots need not be followed. A row with a weak diagonal entry gets a strong one once a neighbour
 * is eliminated, and orderings take a neighbour with fewer entries first, as they take velocities before a pressure.
 * Tying the two together would double the fill of such a system.
 */
import { partsOf } from '../../matrix/dtype.js';
import { findEntry } from '../../matrix/pattern.js';
import { inRanges, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { Scaling } from '../../ordering/matching.js';
import type { Peeled } from '../../ordering/singletons.js';
import { HOST_STEP } from '../../ordering/workspace.js';

/** An entry of the scaled matrix that is at least this large makes a safe pivot. */
const STRONG = 2 ** -4;

/** About the modulus of a scaled entry, which is 0 if it is not stored. */
export function scaledSize(A: CsrMatrix, { rowScale, columnScale }: Scaling, i: number, j: number): number {
  const k = findEntry(A, i, j);
  if (k < 0) return 0;
  const parts = partsOf(A.dtype);
  const size = Math.max(Math.abs(A.values[parts * k]), Math.abs(A.values[parts * k + parts - 1]));
  return size * rowScale[i] * columnScale[j];
}

/** Whether row i will have a pivot on its diagonal, with or without the help of row j. */
function hasDiagonalPivot(A: CsrMatrix, scaling: Scaling, i: number, j: number): boolean {
  if (scaledSize(A, scaling, i, i) >= STRONG) return true;
  const { rowPtr } = A;
  if (rowPtr[j + 1] - rowPtr[j] >= rowPtr[i + 1] - rowPtr[i]) return false;
  const own = scaledSize(A, scaling, j, j);
  return own >= STRONG && scaledSize(A, scaling, i, j) * scaledSize(A, scaling, j, i) >= STRONG * own;
}

/** Removes the pairs whose rows can be eliminated one by one. */
export function separatePairs(A: CsrMatrix, scaling: Scaling, partnerOf: Int32Array): Steps {
  return inRanges(A.rows, HOST_STEP, (from, to) => {
    for (let i = from; i < to; i++) {
      const j = partnerOf[i];
      if (j > i && hasDiagonalPivot(A, scaling, i, j) && hasDiagonalPivot(A, scaling, j, i))
        partnerOf[i] = partnerOf[j] = -1;
    }
  });
}

/**
 * Puts back on the diagonal each cycle of a complete matching whose rows are not peeled and can all stay there.
 * Returns the count of their rows.
 */
export function* keepDiagonal(A: CsrMatrix, scaling: Scaling, columnOf: Int32Array, peeled: Peeled): Steps<number> {
  let moved = 0;
  const isOpen = new Uint8Array(A.rows);
  for (let k = peeled.start; k < peeled.end; k++) isOpen[peeled.rows[k]] = 1;
  for (let start = 0, visited = 0; start < A.rows; start++) {
    if (!isOpen[start] || columnOf[start] === start) continue;
    let stays = true;
    let i = start;
    do {
      if (++visited % HOST_STEP === 0) yield;
      stays &&= isOpen[i] === 1 && hasDiagonalPivot(A, scaling, i, columnOf[i]);
      isOpen[i] = 0;
      i = columnOf[i];
    } while (i !== start);
    while (stays && columnOf[i] !== i) {
      const next = columnOf[i];
      columnOf[i] = i;
      i = next;
      moved++;
    }
  }
  return moved;
}
