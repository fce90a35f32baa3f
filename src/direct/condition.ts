/**
 * The condition number in the 1-norm, with ‖A⁻¹‖₁ estimated from below by a few solves (Hager, 1984; Higham, 1988).
 * It is most often exact, and seldom low by more than a factor of 3.
 */
import { partsOf } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { rowsPerStep } from './entries.js';
import type { Factorization } from './factorization.js';
import { modulusAt } from './pivot-errors.js';

/** Positive scales, by A's own indices. */
interface Scales {
  readonly rowScale: ArrayLike<number>;
  readonly columnScale: ArrayLike<number>;
}

const MOST_COLUMNS_TRIED = 4;

/** Adds some rows to the sums of the columns, and returns the largest of those that it changed. */
function sumColumns(A: CsrMatrix, scales: Scales | undefined, sums: Float64Array, from: number, to: number): number {
  const { rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  let largest = 0;
  for (let i = from; i < to; i++) {
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      const j = colIdx[k];
      const size = modulusAt(values, parts, k);
      sums[j] += scales ? size * scales.rowScale[i] * scales.columnScale[j] : size;
      if (sums[j] > largest) largest = sums[j];
    }
  }
  return largest;
}

function* oneNorm(A: CsrMatrix, scales?: Scales): Steps<number> {
  const sums = new Float64Array(A.rows);
  let norm = 0;
  yield* inRanges(A.rows, rowsPerStep(A.rowPtr), (from, to) => {
    norm = Math.max(norm, sumColumns(A, scales, sums, from, to));
  });
  return norm;
}

/** Multiplies a vector in place by a square matrix, or by its adjoint. */
type Apply = (x: Float64Array, adjoint: boolean) => Steps;

function forEachRow(n: number, visit: (i: number) => void): Steps {
  return inRanges(n, STEP_ELEMENTS / 4, (from, to) => {
    for (let i = from; i < to; i++) visit(i);
  });
}

function scaleRow(x: Float64Array, parts: number, i: number, factor: number): void {
  for (let k = i * parts; k < (i + 1) * parts; k++) x[k] *= factor;
}

/** The 1-norm of the inverse that `apply` multiplies by, for a matrix of n > 0 rows whose values have 1 or 2 parts. */
function* estimateNorm1(n: number, parts: number, apply: Apply, harmless: number): Steps<number> {
  const x = new Float64Array(n * parts);
  /** Returns the 1-norm of the product, and the index of its largest entry. */
  function* multiply(adjoint: boolean): Steps<{ sum: number; peak: number; largest: number }> {
    yield* apply(x, adjoint);
    const result = { sum: 0, peak: 0, largest: 0 };
    yield* forEachRow(n, (i) => {
      const size = modulusAt(x, parts, i);
      result.sum += size;
      if (size > result.largest) [result.peak, result.largest] = [i, size];
    });
    // A solve gives zeros where it overflowed.
    return result.sum > 0 ? result : { sum: Number.POSITIVE_INFINITY, peak: 0, largest: Number.POSITIVE_INFINITY };
  }
  function* tryVector(entry: (i: number) => number): Steps<number> {
    yield* forEachRow(n, (i) => {
      x[(i + 1) * parts - 1] = 0;
      x[i * parts] = entry(i);
    });
    return (yield* multiply(false)).sum;
  }

  let estimate = yield* tryVector(() => 1 / n);
  if (n === 1) return estimate;
  for (let tried = 0, last = -1; tried < MOST_COLUMNS_TRIED; tried++) {
    yield* forEachRow(n, (i) => {
      const size = modulusAt(x, parts, i);
      if (size > 1e-300) scaleRow(x, parts, i, 1 / size);
      else x[i * parts] = 1;
    });
    const { peak, largest } = yield* multiply(true);
    if (tried === 0 && Math.max(estimate, largest) < harmless) return Math.max(estimate, largest);
    if (peak === last) break;
    last = peak;
    const column = yield* tryVector((i) => (i === peak ? 1 : 0));
    if (column <= estimate && tried > 0) break;
    estimate = Math.max(estimate, column);
  }
  // A vector of alternating signs catches the matrices that mislead the search.
  return Math.max(estimate, yield* tryVector((i) => ((i % 2 ? -2 : 2) * (1 + i / (n - 1))) / (3 * n)));
}

/**
 * Of A, or with scales of diag(rowScale)·A·diag(columnScale). It is infinite if the factors have null pivots. If the
 * first two solves give less than `harmless`, it stops there, with a rougher estimate.
 */
export function* estimateCondition(
  A: CsrMatrix,
  factors: Pick<Factorization, 'nullPivots' | 'solve'>,
  scales?: Scales,
  harmless = 0,
): Steps<number> {
  const n = A.rows;
  if (factors.nullPivots.rows.length > 0) return Number.POSITIVE_INFINITY;
  if (n <= 1) return 1;
  const parts = partsOf(A.dtype);
  const norm = yield* oneNorm(A, scales);
  // The vectors are scaled by the norm first, so that the units of A cannot make them overflow.
  function* applyInverse(x: Float64Array, adjoint: boolean): Steps {
    const [before, after] = adjoint ? [scales?.columnScale, scales?.rowScale] : [scales?.rowScale, scales?.columnScale];
    yield* forEachRow(n, (i) => scaleRow(x, parts, i, norm / (before?.[i] ?? 1)));
    yield* factors.solve(x, x, { transpose: adjoint ? 'conjugate' : undefined });
    if (after) yield* forEachRow(n, (i) => scaleRow(x, parts, i, 1 / after[i]));
  }
  return yield* estimateNorm1(n, parts, applyInverse, harmless);
}
