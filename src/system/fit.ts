/**
 * A least-squares problem on the host: how its rows and columns are scaled, the matrices through which it is solved,
 * and the test of its solution. Scaling the rows would change the problem, so their sizes only serve the test.
 */

import { rowRangesOf } from '../device/bands.js';
import { ROUNDINGS } from '../device/survey.js';
import { epsilonOf, partsOf, type Values } from '../matrix/dtype.js';
import { recycled, recycledMap, recycledZeros } from '../matrix/recycling.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import { transposing } from '../matrix/transpose.js';
import type { CsrMatrix } from '../matrix/types.js';
import { nearestPower } from './equilibrate.js';
import { largestOf, normOf, productOf, sizesIn } from './products.js';
import { sizeAt } from './rows.js';
import { ALIKE } from './transformation.js';

export interface FitScales {
  /** The size of each row as it is given. */
  readonly rowSizes: Float64Array;
  /** Powers of two for the columns. Absent if those are alike. */
  readonly columns?: Float64Array;
  /** The size of each row once the columns are scaled. */
  readonly weights: Float64Array;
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

const largest = (sizes: Float64Array): number => largestOf(sizes.length, (k) => sizes[k]);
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

/** A few heavy rows must not set the units of their columns. So medians find those rows, and they are cut to size first. */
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

export interface FitVerdict {
  /** b − Ax */
  readonly r: Float64Array;
  readonly residual: number;
  readonly backwardError: number;
  /** The factor by which the residual, or else the gradient, must still fall. */
  readonly shortfall: number;
  readonly status?: 'converged' | 'least-squares';
}

export interface Fit extends FitScales {
  readonly A: CsrMatrix;
  readonly damp: number;
}

/**
 * How far each row of Aᴴr = damp²·x is from holding to `rtol` of the sizes of its terms. Where all of those are noise,
 * what counts is the largest entry of r, with every row cut to the size of the lightest.
 */
function* gradientShortfall({ A, damp, weights }: Fit, x: Values, r: Float64Array, rtol: number): Steps<number> {
  const parts = partsOf(A.dtype);
  const lightest = largest(weights) / spreadOf(weights);
  const cuts = recycledMap(weights, (size) => (size > 0 ? lightest / size : 0));
  const noise = largestOf(A.rows, (i) => cuts[i] * sizeAt(r, parts, i));
  const { terms: floors } = yield* productOf(
    A,
    recycledMap(r, (_, k) => (k % parts ? 0 : noise * cuts[k / parts])),
    true,
  );
  const { values, terms } = yield* productOf(A, r, true);
  for (let k = 0; k < values.length; k++) values[k] -= damp * damp * x[k];
  return largestOf(A.cols, (j) => {
    const size = sizeAt(values, parts, j);
    return size && size / (rtol * (terms[j] + floors[j] + damp * damp * sizeAt(x, parts, j)));
  });
}

/**
 * x has converged if its residual passes as given, and with each row over its size, before and after the columns are
 * scaled. It is the best fit if, with the method's own r, each row of r + Ax = b and of Aᴴr = damp²·x holds.
 */
export function* verifyFit(
  fit: Fit,
  b: Values,
  x: Values,
  own: Float64Array | undefined,
  { rtol, atol }: Readonly<Record<'rtol' | 'atol', number>>,
): Steps<FitVerdict> {
  const [{ A, damp, rowSizes, weights }, parts] = [fit, partsOf(fit.A.dtype)];
  const { values, terms } = yield* productOf(A, x);
  const r = recycledMap(values, (product, k) => b[k] - product);
  const [ofR, ofB] = [sizesIn(r, parts), sizesIn(b, parts)];
  const share = (a: number, whole: number): number => a && a / whole;
  const [norm, bNorm] = [normOf(A.rows, ofR), normOf(A.rows, ofB)];
  const excess = (i: number): number => Math.max(0, ofR(i) - ROUNDINGS * epsilonOf(A.dtype) * (terms[i] + ofB(i)));
  const weighed = (sizes: Float64Array): number => {
    const over = (size: (i: number) => number): number =>
      normOf(A.rows, (i) => (sizes[i] > 0 ? size(i) / sizes[i] : 0));
    return spreadOf(sizes) <= ALIKE ? 0 : share(over(excess), rtol * over(ofB));
  };
  const ofResidual = norm <= atol ? 0 : Math.max(share(norm, rtol * bNorm), weighed(rowSizes), weighed(weights));

  const gaps = own && recycledMap(own, (part, k) => part - r[k]);
  const ofOwn = gaps ? largestOf(A.rows, (i) => share(sizeAt(gaps, parts, i), rtol * (ofR(i) + terms[i] + ofB(i)))) : 0;
  const isMet = ofResidual <= 1 && damp === 0;
  const ofFit = isMet ? 0 : Math.max(ofOwn, yield* gradientShortfall(fit, x, own ?? r, rtol));
  const { terms: norms } = yield* productOf(
    A,
    recycledMap(x, (_, k) => Number(k % parts === 0)),
  );
  const xLargest = largestOf(A.cols, sizesIn(x, parts));
  return {
    r,
    residual: share(norm, bNorm),
    backwardError: largestOf(A.rows, (i) => share(ofR(i), norms[i] * xLargest + ofB(i))),
    shortfall: damp === 0 ? Math.min(ofResidual, ofFit) : ofFit,
    status: !(ofFit <= 1) ? undefined : ofResidual <= 1 ? 'converged' : 'least-squares',
  };
}
