/**
 * Incomplete LU with no fill (Meijerink and van der Vorst, 1977): LU equals A wherever A stores an entry, except on
 * the diagonal of a row whose pivot vanished and was replaced.
 */

import { partsOf } from '../../matrix/dtype.js';
import { recycled } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { WorkContext } from '../../runtime/context.js';
import { inTurns } from '../../runtime/event-loop.js';
import { modulus, setReal, setScaled } from './arithmetic.js';
import { type Factors, HUGE_ENTRY, substitution, TINY_PIVOT } from './factors.js';
import { eachRow } from './loops.js';
import { eliminateOnPattern, findDiagonal, scaledTriangle } from './no-fill.js';
import { equilibrate } from './scaling.js';

/** Refuses a zero on the diagonal of A. */
export function ilu0(A: CsrMatrix, context: WorkContext): Promise<Factors> {
  return inTurns(factor(A), context);
}

function* factor(A: CsrMatrix): Steps<Factors> {
  const parts = partsOf(A.dtype);
  const diagonal = yield* findDiagonal('ilu0', A);
  const scaling = yield* equilibrate(A);
  const triangles = {
    parts,
    lower: yield* scaledTriangle(A, 'lower', diagonal, scaling),
    upper: yield* scaledTriangle(A, 'upper', diagonal, scaling),
    inversePivots: recycled(Float64Array, parts * A.rows),
  };
  yield* eachRow(A.rowPtr, (i) => {
    setScaled(parts, triangles.inversePivots, i, A.values, diagonal[i], scaling.rowScale[i], scaling.columnScale[i]);
  });

  function repair(row: Float64Array, length: number, pivot: number): boolean {
    let largest = 0;
    for (let k = 0; k < parts * length; k++) largest = Math.max(largest, Math.abs(row[k]));
    if (!(largest < HUGE_ENTRY)) row.fill(0, 0, parts * length);
    if (modulus(parts, row, pivot) < TINY_PIVOT) setReal(parts, row, pivot, 1);
    return true;
  }

  yield* eliminateOnPattern(triangles, repair);
  return { ...substitution(triangles, scaling), refactor: ilu0 };
}
