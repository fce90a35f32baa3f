/**
 * A least-squares problem on the host: how its rows and columns are scaled, and the matrices through which it is solved.
 * Scaling the rows would change the problem, so their sizes only serve the test in `verify-fit.ts`.
 */

import { rowRangesOf } from '../device/bands.js';
import { partsOf } from '../matrix/dtype.js';
import { recycled, recycledMap, recycledZeros } from '../matrix/recycling.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import { transposing } from '../matrix/transpose.js';
import type { CsrMatrix } from '../matrix/types.js';
import { nearestPower } from './equilibrate.js';
import { largestOf, normOf } from './products.js';
import { sizeAt } from './rows.js';
import { surveyRows } from './survey.js';
import { ALIKE } from './transformation.js';

interface FitScales {
  /** The size of each row as it is given. */
  readonly rowSizes: Float64Array;
  /** Powers of two for the columns. Absent if those are alike. */
  readonly columns?: Float64Array;
  /** The size of each row once the columns are scaled. */
  readonly weights: Float64Array;
}

export interface Fit extends FitScales {
  readonly A: CsrMatrix;
  readonly damp: number;
}

/** The largest over the least of the sizes that are not zero. */
export function spreadOf(sizes: Float64Array): number {
  let least = Infinity;
  let most = 0;
  for (let i = 0; i < sizes.length; i++) {
    if (sizes[i] > 0 && sizes[i] < least) least = sizes[i];
    if (sizes[i] > most) most = sizes[i];
  }
  return Math.max(1, most / least);
}

/** A number for each row, from the sizes of its entries times their columns' factors. */
function* perRow(
  A: CsrMatrix,
  factors: Float64Array | undefined,
  summary: (sizes: Float64Array) => number,
): Steps<Float64Array> {
  const [{ rowPtr, colIdx, values }, parts] = [A, partsOf(A.dtype)];
  const numbers = recycled(Float64Array, A.rows);
  const sizes = recycled(
    Float64Array,
    largestOf(A.rows, (i) => rowPtr[i + 1] - rowPtr[i]),
  );
  yield* inRanges(A.rows, Math.ceil((STEP_ELEMENTS * A.rows) / 16 / (A.rows + colIdx.length)), (first, end) => {
    for (let i = first; i < end; i++) {
      let count = 0;
      for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
        sizes[count] = sizeAt(values, parts, k) * (factors?.[colIdx[k]] ?? 1);
        if (sizes[count] > 0) count++;
      }
      numbers[i] = count > 0 ? summary(sizes.subarray(0, count)) : 0;
    }
  });
  return numbers;
}

export const largest = (sizes: Float64Array): number => largestOf(sizes.length, (k) => sizes[k]);
const median = (sizes: Float64Array): number => sizes.sort()[(sizes.length - 1) >> 1];

function withoutZeros(sizes: Float64Array): Float64Array {
  const kept = recycled(Float64Array, sizes.length);
  let count = 0;
  for (const size of sizes) if (size > 0) kept[count++] = size;
  return kept.subarray(0, count);
}

/** Raises the sizes of some rows, and of all columns, to those rows' largest entries. */
function raiseSizes(A: CsrMatrix, rows: Float64Array, columns: Float64Array, first: number, end: number): void {
  const { rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  for (let i = first; i < end; i++) {
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
      const size = sizeAt(values, parts, k);
      if (size > rows[i]) rows[i] = size;
      if (size > columns[colIdx[k]]) columns[colIdx[k]] = size;
    }
  }
}

/** A few heavy rows must not set the units of their columns. So medians find those rows, and they are scaled down first. */
export function* scalesOfFit(A: CsrMatrix): Steps<FitScales> {
  const [rowSizes, columnSizes] = [recycled(Float64Array, A.rows), recycled(Float64Array, A.cols)];
  for (const [first, end] of rowRangesOf(A.rowPtr, partsOf(A.dtype)))
    yield raiseSizes(A, rowSizes, columnSizes, first, end);
  const isAlike = spreadOf(rowSizes) <= ALIKE && spreadOf(columnSizes) <= ALIKE;
  if (isAlike) return { rowSizes, weights: rowSizes };
  const byColumns = (yield* transposing(A, false)) as CsrMatrix;
  const invert = (size: number): number => (size > 0 ? nearestPower(1 / size, A.dtype) : 0);
  const rough = yield* perRow(A, recycledMap(yield* perRow(byColumns, undefined, median), invert), largest);
  const usual = Math.sqrt(ALIKE) * median(withoutZeros(rough));
  const cuts = recycledMap(rough, (size) => Math.min(1, usual / size));
  const columns = recycledMap(yield* perRow(byColumns, cuts, (sizes) => normOf(sizes.length, (k) => sizes[k])), invert);
  if (spreadOf(columns) <= ALIKE) return { rowSizes, weights: rowSizes };
  return { rowSizes, columns, weights: yield* perRow(A, columns, largest) };
}

/**
 * The α of [[αI, A], [Aᴴ, 0]] for a tall A: the size of the lightest of its heaviest rows that are as many as its columns. A
 * far larger one loses rows that x needs, as the normal equations do, and a far smaller one hides a lack of rank.
 */
export function* augmentingSize(A: CsrMatrix): Steps<number> {
  const [rows, counts] = [recycled(Float64Array, A.rows), new Map<number, number>()];
  yield* surveyRows({ block: A }, { rows });
  yield* inRanges(A.rows, STEP_ELEMENTS / 4, (first, end) => {
    for (let i = first; i < end; i++) {
      const power = rows[i] && nearestPower(rows[i], A.dtype);
      if (power > 0) counts.set(power, (counts.get(power) ?? 0) + 1);
    }
  });
  let [size, heavier] = [1, 0];
  for (const [power, count] of [...counts].sort(([a], [b]) => b - a)) {
    if (heavier < A.cols) size = power;
    heavier += count;
  }
  return size;
}

/** [[upper·I, A], [Aᴴ, −lower·I]], or only the last rows [A; lower·I] if there is no `upper`. A zero is not stored. */
export function* augmented(A: CsrMatrix, upper: number | undefined, lower: number): Steps<CsrMatrix> {
  const [{ dtype, rows, cols }, parts] = [A, partsOf(A.dtype)];
  const adjoint = upper === undefined ? undefined : ((yield* transposing(A, true)) as CsrMatrix);
  const shift = adjoint ? rows : 0;
  const entries = (adjoint ? 2 : 1) * A.colIdx.length + shift + (lower === 0 ? 0 : cols);
  const [rowPtr, colIdx, values] = [
    recycled(Int32Array, rows + cols + 1),
    recycled(Int32Array, entries),
    recycledZeros(dtype, entries),
  ];
  let next = 0;
  const put = (column: number, value: number): void => {
    values[parts * next] = value;
    colIdx[next++] = column;
  };
  const putRow = (from: CsrMatrix, i: number, firstColumn: number): void => {
    for (let k = from.rowPtr[i]; k < from.rowPtr[i + 1]; k++) {
      if (parts === 2) values[2 * next + 1] = from.values[2 * k + 1];
      put(firstColumn + from.colIdx[k], from.values[parts * k]);
    }
  };
  yield* inRanges(rows + cols, Math.ceil((STEP_ELEMENTS * (rows + cols)) / (rows + cols + entries)), (first, end) => {
    for (let i = first; i < end; rowPtr[++i] = next) {
      if (i < rows && upper !== undefined) put(i, upper);
      if (i < rows) putRow(A, i, shift);
      else if (adjoint) putRow(adjoint, i - rows, 0);
      if (i >= rows && lower !== 0) put(shift + i - rows, adjoint ? -lower : lower);
    }
  });
  return { format: 'csr', dtype, rows: rows + cols, cols: shift + cols, rowPtr, colIdx, values };
}
