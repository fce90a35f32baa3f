/**
 * y += α·A·x in plain JavaScript, straight from a host matrix's arrays. One product takes less time so than its upload to
 * any device would. Rows are summed in double precision, in the order stored.
 */
import { stridesOf } from './convert.js';
import { type Complex, isComplex, type Values } from './dtype.js';
import { entriesOf } from './pattern.js';
import { inRanges, rowsOfAStep, type Steps } from './steps.js';
import type { BsrMatrix, CsrMatrix, Matrix } from './types.js';

export interface HostProduct {
  readonly alpha: Complex;
  readonly transpose?: 'transpose' | 'conjugate';
  readonly xs: readonly Values[];
  readonly ys: readonly Values[];
}

/** Returns the sum of the rows' sums, which is NaN if a pointer or an index is out of range. */
function addRealRows(
  { rowPtr, colIdx, values }: CsrMatrix,
  alpha: number,
  x: Values,
  y: Values,
  from: number,
  to: number,
): number {
  // V8 checks the class of an array where it first meets it, which is better here than in every row.
  const entries = Math.min(colIdx.length, values.length);
  if (rowPtr[from] < 0 || (x.length === 0 && entries > 0) || y.length < to) return Number.NaN;
  let total = 0;
  for (let i = from, k = rowPtr[from]; i < to; i++) {
    const end = rowPtr[i + 1];
    if (end < k || end > entries) return Number.NaN;
    let sum = 0;
    for (; k < end - 3; k += 4) {
      sum += values[k] * x[colIdx[k]];
      sum += values[k + 1] * x[colIdx[k + 1]];
      sum += values[k + 2] * x[colIdx[k + 2]];
      sum += values[k + 3] * x[colIdx[k + 3]];
    }
    for (; k < end; k++) sum += values[k] * x[colIdx[k]];
    y[i] += alpha * sum;
    total += sum;
  }
  return total;
}

/** A row is runs of consecutive columns: one for each entry or block, or one in all for a dense matrix that is stored by rows. */
function addRows(
  A: Matrix,
  [a, b]: Complex,
  isFlipped: boolean,
  sign: number,
  x: Values,
  y: Values,
  from: number,
  to: number,
): void {
  const { values } = A;
  const [hasTwoParts, sparse] = [isComplex(A.dtype), A.format === 'dense' ? undefined : A];
  const { blockSize: d = 1, indexBase: base = 0, direction = 'row', ld = 0 } = A as Partial<BsrMatrix & { ld: number }>;
  const [[down, across], width] = [stridesOf(direction, d), sparse ? d : A.cols];
  for (let i = from; i < to; i++) {
    const line = Math.floor(i / d);
    // Transposed, these are the row's factor α·xᵢ. Otherwise they are its sum.
    let re = !isFlipped ? 0 : hasTwoParts ? a * x[2 * i] - b * x[2 * i + 1] : a * x[i];
    let im = isFlipped && hasTwoParts ? a * x[2 * i + 1] + b * x[2 * i] : 0;
    for (
      let run = sparse ? sparse.rowPtr[line] - base : 0, end = sparse ? sparse.rowPtr[line + 1] - base : 1;
      run < end;
      run++
    ) {
      let k = sparse ? run * d * d + (i - line * d) * down : i * ld;
      for (let j = sparse ? (sparse.colIdx[run] - base) * d : 0, last = j + width; j < last; j++, k += across) {
        if (!hasTwoParts) {
          if (isFlipped) y[j] += values[k] * re;
          else re += values[k] * x[j];
        } else if (isFlipped) {
          y[2 * j] += values[2 * k] * re - sign * values[2 * k + 1] * im;
          y[2 * j + 1] += values[2 * k] * im + sign * values[2 * k + 1] * re;
        } else {
          re += values[2 * k] * x[2 * j] - sign * values[2 * k + 1] * x[2 * j + 1];
          im += values[2 * k] * x[2 * j + 1] + sign * values[2 * k + 1] * x[2 * j];
        }
      }
    }
    if (isFlipped) continue;
    if (hasTwoParts) {
      y[2 * i] += a * re - b * im;
      y[2 * i + 1] += a * im + b * re;
    } else y[i] += a * re;
  }
}

/** Whether the product finds pointers and indices that are out of range by itself. Checking them first would take as long again. */
export function findsBadIndices(A: Matrix, { transpose }: Pick<HostProduct, 'transpose'>): A is CsrMatrix {
  return A.format === 'csr' && !isComplex(A.dtype) && !transpose;
}

/** Each band of rows serves all the vectors while it is in cache. Returns whether it may have met a bad index. */
export function* addingProduct(given: Matrix, product: HostProduct): Steps<boolean> {
  const { alpha, transpose, xs, ys } = product;
  const isByColumn = given.format === 'dense' && given.order === 'column';
  const A = isByColumn ? { ...given, rows: given.cols, cols: given.rows } : given;
  let total = 0;
  yield* inRanges(A.rows, rowsOfAStep(A.rows, entriesOf(A) * xs.length), (from, to) => {
    for (const [c, x] of xs.entries()) {
      if (findsBadIndices(A, product)) total += addRealRows(A, alpha[0], x, ys[c], from, to);
      else addRows(A, alpha, isByColumn === !transpose, transpose === 'conjugate' ? -1 : 1, x, ys[c], from, to);
    }
  });
  return Number.isNaN(total);
}

/** y = βy, where β = 0 does not read y. */
export function scaleVector(y: Values, [re, im]: Complex): void {
  if (im !== 0) {
    for (let k = 0; k < y.length; k += 2) {
      const real = y[k];
      y[k] = re * real - im * y[k + 1];
      y[k + 1] = re * y[k + 1] + im * real;
    }
  } else if (re === 0) y.fill(0);
  else if (re !== 1) for (let k = 0; k < y.length; k++) y[k] *= re;
}
