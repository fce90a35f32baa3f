/**
 * The condition number in the 1-norm, with ‖A⁻¹‖₁ estimated from below by a few solves (Hager, 1984; Higham, 1988).
 * It is most often exact, and seldom low by more than a factor of 3.
 */
import type { Scales } from '../device/factors.js';
import { partsOf } from '../matrix/dtype.js';
import { inRanges, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { rowsPerStep } from './entries.js';
import type { Factorization } from './factorization.js';
import { modulusAt } from './pivot-errors.js';

const MOST_COLUMNS_TRIED = 4;

/** Adds some rows to the sums of the columns. */
function sumColumns(
  A: CsrMatrix,
  rowScale: Float64Array | undefined,
  sums: Float64Array,
  from: number,
  to: number,
): void {
  const { rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  for (let i = from; i < to; i++) {
    const scale = rowScale ? rowScale[i] : 1;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      sums[colIdx[k]] += scale * (parts === 1 ? Math.abs(values[k]) : modulusAt(values, parts, k));
    }
  }
}

function* oneNorm(A: CsrMatrix, scales?: Scales): Steps<number> {
  const sums = new Float64Array(A.rows);
  yield* inRanges(A.rows, rowsPerStep(A.rowPtr), (from, to) => sumColumns(A, scales?.rowScale, sums, from, to));
  if (scales) multiplyRows(sums, 1, scales.columnScale);
  return sizeOf(sums, 1).largest;
}

/** Multiplies a vector in place by a square matrix, or by its adjoint. */
type Apply = (x: Float64Array, adjoint: boolean) => Steps;

function multiplyRows(x: Float64Array, parts: number, scales: Float64Array): void {
  for (let k = 0; k < x.length; k++) x[k] *= scales[k >> (parts - 1)];
}

/** Multiplies each row by `factor`, over its scale. */
function divideRows(x: Float64Array, parts: number, factor: number, scales: Float64Array | undefined): void {
  for (let k = 0; k < x.length; k++) x[k] *= scales ? factor / scales[k >> (parts - 1)] : factor;
}

/** The 1-norm of a vector, and its largest entry with the index of that. */
function sizeOf(x: Float64Array, parts: number): { sum: number; peak: number; largest: number } {
  let sum = 0;
  let peak = 0;
  let largest = 0;
  for (let i = 0; i * parts < x.length; i++) {
    const size = parts === 1 ? Math.abs(x[i]) : modulusAt(x, parts, i);
    sum += size;
    if (!(size > largest)) continue;
    peak = i;
    largest = size;
  }
  return { sum, peak, largest };
}

function keepSigns(x: Float64Array, parts: number): void {
  for (let i = 0; i * parts < x.length; i++) {
    const size = parts === 1 ? Math.abs(x[i]) : modulusAt(x, parts, i);
    if (!(size > 1e-300)) x[i * parts] = 1;
    else for (let k = i * parts; k < (i + 1) * parts; k++) x[k] /= size;
  }
}

/** The 1-norm of the inverse that `apply` multiplies by, for a matrix of n > 0 rows whose values have 1 or 2 parts. */
function* estimateNorm1(n: number, parts: number, apply: Apply, harmless: number): Steps<number> {
  const x = new Float64Array(n * parts);
  function* multiply(adjoint: boolean): Steps<ReturnType<typeof sizeOf>> {
    yield* apply(x, adjoint);
    const result = sizeOf(x, parts);
    yield;
    // A solve gives zeros where it overflowed.
    return result.sum > 0 ? result : { sum: Number.POSITIVE_INFINITY, peak: 0, largest: Number.POSITIVE_INFINITY };
  }
  function* tryVector(first: number, end: number, entry: (i: number) => number): Steps<number> {
    x.fill(0);
    for (let i = first; i < end; i++) x[i * parts] = entry(i);
    return (yield* multiply(false)).sum;
  }

  let estimate = yield* tryVector(0, n, () => 1 / n);
  if (n === 1) return estimate;
  for (let tried = 0, last = -1; tried < MOST_COLUMNS_TRIED; tried++) {
    yield keepSigns(x, parts);
    const { peak, largest } = yield* multiply(true);
    if (tried === 0 && Math.max(estimate, largest) < harmless) return Math.max(estimate, largest);
    if (peak === last) break;
    last = peak;
    const column = yield* tryVector(peak, peak + 1, () => 1);
    if (column <= estimate && tried > 0) break;
    estimate = Math.max(estimate, column);
  }
  // A vector of alternating signs catches the matrices that mislead the search.
  return Math.max(estimate, yield* tryVector(0, n, (i) => ((i % 2 ? -2 : 2) * (1 + i / (n - 1))) / (3 * n)));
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
    yield divideRows(x, parts, norm, before);
    yield* factors.solve(x, x, { transpose: adjoint ? 'conjugate' : undefined });
    if (after) yield divideRows(x, parts, 1, after);
  }
  return yield* estimateNorm1(n, parts, applyInverse, harmless);
}
