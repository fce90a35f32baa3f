/**
 * The condition number in the 1-norm, with ‖A⁻¹‖₁ estimated from below by a few solves (Hager, 1984; Higham, 1988).
 * It is most often exact, and seldom low by more than a factor of 3.
 */
import { partsOf } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { Factorization } from './factorization.js';
import { modulusAt } from './null-pivots.js';

/** Positive scales, by A's own indices. */
interface Scales {
  readonly rowScale: ArrayLike<number>;
  readonly columnScale: ArrayLike<number>;
}

const MOST_COLUMNS_TRIED = 4;

function* oneNorm(A: CsrMatrix, scales: Scales | undefined): Steps<number> {
  const { rows, rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  const sums = new Float64Array(rows);
  let norm = 0;
  yield* inRanges(rows, Math.ceil((STEP_ELEMENTS * rows) / 4 / (rows + rowPtr[rows])), (from, to) => {
    let largest = norm;
    for (let i = from; i < to; i++) {
      for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
        const [j, size] = [colIdx[k], modulusAt(values, parts, k)];
        sums[j] += scales ? size * scales.rowScale[i] * scales.columnScale[j] : size;
        largest = Math.max(largest, sums[j]);
      }
    }
    norm = largest;
  });
  return norm;
}

/** Of A, or with scales of diag(rowScale)·A·diag(columnScale). It is infinite if the factors have null pivots. */
export function* estimateCondition(A: CsrMatrix, factors: Factorization, scales?: Scales): Steps<number> {
  const n = A.rows;
  if (factors.nullPivots.rows.length > 0) return Number.POSITIVE_INFINITY;
  if (n <= 1) return 1;
  const parts = partsOf(A.dtype);
  const norm = yield* oneNorm(A, scales);
  const x = new Float64Array(n * parts);

  const each = (visit: (i: number) => void): Steps =>
    inRanges(n, STEP_ELEMENTS / 4, (from, to) => {
      for (let i = from; i < to; i++) visit(i);
    });
  const scale = (i: number, factor: number): void => {
    for (let k = i * parts; k < (i + 1) * parts; k++) x[k] *= factor;
  };
  /** x becomes ‖A‖₁·A⁻¹x, or the same with the adjoint. Returns its 1-norm, and the index of its largest entry. */
  function* applyInverse(adjoint: boolean): Steps<{ sum: number; peak: number }> {
    const [before, after] = adjoint ? [scales?.columnScale, scales?.rowScale] : [scales?.rowScale, scales?.columnScale];
    yield* each((i) => scale(i, norm / (before?.[i] ?? 1)));
    yield* factors.solve(x, x, { transpose: adjoint ? 'conjugate' : undefined });
    const result = { sum: 0, peak: 0 };
    yield* each((i) => {
      if (after) scale(i, 1 / after[i]);
      result.sum += modulusAt(x, parts, i);
      if (modulusAt(x, parts, i) > modulusAt(x, parts, result.peak)) result.peak = i;
    });
    // The solve gives zeros where it overflowed.
    return result.sum > 0 ? result : { sum: Number.POSITIVE_INFINITY, peak: 0 };
  }
  function* tryVector(entry: (i: number) => number): Steps<number> {
    yield* each((i) => {
      x[(i + 1) * parts - 1] = 0;
      x[i * parts] = entry(i);
    });
    return (yield* applyInverse(false)).sum;
  }

  let estimate = yield* tryVector(() => 1 / n);
  for (let tried = 0, last = -1; tried < MOST_COLUMNS_TRIED; tried++) {
    yield* each((i) => {
      const size = modulusAt(x, parts, i);
      if (size > 1e-300) scale(i, 1 / size);
      else x[i * parts] = 1;
    });
    const { peak } = yield* applyInverse(true);
    if (peak === last) break;
    last = peak;
    const column = yield* tryVector((i) => (i === peak ? 1 : 0));
    if (column <= estimate && tried > 0) break;
    estimate = Math.max(estimate, column);
  }
  // A vector of alternating signs catches the matrices that mislead the search.
  return Math.max(estimate, yield* tryVector((i) => ((i % 2 ? -2 : 2) * (1 + i / (n - 1))) / (3 * n)));
}
