/**
 * Incomplete Cholesky with no fill (Meijerink and van der Vorst, 1977), of A + shift·diag(A) if A itself breaks down
 * (Manteuffel, 1980). It reads the lower triangle and the real part of the diagonal. M is Hermitian positive definite.
 */

import { partsOf } from '../../matrix/dtype.js';
import { RowError } from '../../matrix/errors.js';
import { recycled, recycledCopy } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { WorkContext } from '../../runtime/context.js';
import { inTurns } from '../../runtime/event-loop.js';
import { setReal, setScaled } from './arithmetic.js';
import { type Factors, substitution, type Triangle, type Triangles } from './factors.js';
import { eachRow } from './loops.js';
import { eliminateOnPattern, emptyTriangle, findDiagonal, scaledTriangle } from './no-fill.js';

/** The first shift that is tried. Each breakdown doubles it. */
const FIRST_SHIFT = 1e-3;
/** A pivot under this share of its diagonal entry has too few correct digits to be called positive. */
const LEAST_PIVOT = 1e-13;
/** Scaled, a positive definite matrix has no entry above 1, so a shift of n makes it diagonally dominant. */
const LAST_SHIFT = 2 ** 32;

/** The row pointers of the transpose. */
function* transposedPointers({ rowPtr, colIdx }: Triangle): Steps<Int32Array> {
  const pointers = recycled(Int32Array, rowPtr.length);
  yield* eachRow(rowPtr, (_, start, end) => {
    for (let k = start; k < end; k++) pointers[colIdx[k] + 1]++;
  });
  for (let i = 1; i < pointers.length; i++) pointers[i] += pointers[i - 1];
  return pointers;
}

/** upper = D·lowerᴴ, for the real diagonal matrix D that `weight` gives. */
function mirror({ parts, lower, upper }: Triangles, weight: (j: number) => number): Steps {
  const next = recycledCopy(upper.rowPtr);
  return eachRow(lower.rowPtr, (i, start, end) => {
    for (let k = start; k < end; k++) {
      const at = next[lower.colIdx[k]]++;
      upper.colIdx[at] = i;
      setScaled(parts, upper.values, at, lower.values, k, weight(lower.colIdx[k]));
      if (parts === 2) upper.values[2 * at + 1] *= -1;
    }
  });
}

/** Refuses a diagonal that is not positive. */
export function ic0(A: CsrMatrix, context: WorkContext): Promise<Factors> {
  return inTurns(factor(A), context);
}

function* factor(A: CsrMatrix): Steps<Factors> {
  const parts = partsOf(A.dtype);
  const diagonal = yield* findDiagonal('ic0', A);
  const scale = recycled(Float64Array, A.rows);
  yield* eachRow(A.rowPtr, (i) => {
    const value = A.values[parts * diagonal[i]];
    if (value <= 0) {
      throw new RowError('negative-diagonal', `ic0 needs a positive diagonal, but A has ${value} on it in`, i);
    }
    scale[i] = 1 / Math.sqrt(value);
  });
  const scaling = { rowScale: scale, columnScale: scale };
  const inversePivots = recycled(Float64Array, parts * A.rows);
  let upper: Triangle | undefined;
  let rowsDone = 0;

  for (let shift = 0; shift <= LAST_SHIFT; shift = Math.max(2 * shift, FIRST_SHIFT)) {
    const lower = yield* scaledTriangle(A, 'lower', diagonal, scaling);
    upper ??= emptyTriangle(parts, yield* transposedPointers(lower));
    const triangles = { parts, lower, upper, inversePivots };
    yield* mirror(triangles, () => 1);
    for (let i = 0; i < A.rows; i++) setReal(parts, inversePivots, i, 1 + shift);
    rowsDone = 0;
    const isPositive = (row: Float64Array, _: number, pivot: number): boolean => {
      const value = row[parts * pivot];
      if (!(value > LEAST_PIVOT * (1 + shift))) return false;
      setReal(parts, row, pivot, value);
      rowsDone++;
      return true;
    };
    if (!(yield* eliminateOnPattern(triangles, isPositive))) continue;
    // The two triangles were rounded apart. One of them now gives both, so that M is Hermitian.
    yield* mirror(triangles, (j) => inversePivots[parts * j]);
    return { ...substitution(triangles, scaling), shift, refactor: ic0 };
  }
  const fault = ' of A has entries far larger than its diagonal';
  throw new RowError('weak-diagonal', 'ic0 needs a positive definite matrix, but', rowsDone, fault);
}
