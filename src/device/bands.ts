/** Passes over a large host matrix, made a band of rows at a time so that the event loop and an abort get through. */

import { oneOf, size } from '../matrix/arguments.js';
import { checkMatrix } from '../matrix/check.js';
import { linesOf } from '../matrix/compress.js';
import { stridesOf, toCsr } from '../matrix/convert.js';
import { arrayTypeOf, DTYPES, partsOf } from '../matrix/dtype.js';
import { entriesOf, patternOf } from '../matrix/pattern.js';
import { IN_NODE } from '../matrix/platform.js';
import { recycled, recycledCopy, recycledZeros } from '../matrix/recycling.js';
import { placeIn } from '../matrix/rows.js';
import { rangesOf, STEP_ELEMENTS } from '../matrix/steps.js';
import type { BsrMatrix, CsrMatrix, DenseMatrix, Matrix } from '../matrix/types.js';
import { isBlocking } from '../runtime/blocking.js';
import type { WorkContext } from '../runtime/context.js';
import { eachInTurns } from '../runtime/event-loop.js';

/** A step's entries make this many bands whose indices stay in the cache between their copy and their check. */
const CACHED_BANDS = 4;

/** Consecutive ranges of rows that each make one step, when an entry has `width` array elements. */
export function* rowRangesOf(rowPtr: Int32Array, width: number): Generator<[first: number, end: number]> {
  for (let first = 0, end = 0; first < rowPtr.length - 1; first = end) {
    const ahead = rowPtr.subarray(first, first + STEP_ELEMENTS);
    end = first + Math.max(1, placeIn(ahead, ahead[0] + STEP_ELEMENTS / width));
    yield [first, end];
  }
}

/** A loop inside a generator is optimised late. */
function subtract(pointers: Int32Array, amount: number): void {
  for (let i = 0; i < pointers.length; i++) pointers[i] -= amount;
}

function* sparseBands(A: CsrMatrix | BsrMatrix): Generator<Matrix> {
  const { base, width } = linesOf(A);
  for (const [first, end] of rowRangesOf(A.rowPtr, width)) {
    const [lines, from, to] = [end - first, A.rowPtr[first] - base, A.rowPtr[end] - base];
    const rowPtr = recycledCopy(A.rowPtr.subarray(first, end + 1));
    subtract(rowPtr, from);
    const arrays = { rowPtr, colIdx: A.colIdx.subarray(from, to), values: A.values.subarray(from * width, to * width) };
    yield {
      ...A,
      ...arrays,
      ...(A.format === 'csr' ? { rows: lines } : { rows: lines * A.blockSize, blockRows: lines }),
    };
  }
}

function* denseBands(A: DenseMatrix): Generator<Matrix> {
  const [down, across] = stridesOf(A.order, A.ld);
  const parts = partsOf(A.dtype);
  for (const [first, end] of rangesOf(A.rows, Math.ceil(STEP_ELEMENTS / A.cols))) {
    const last = (end - 1) * down + (A.cols - 1) * across;
    yield { ...A, rows: end - first, values: A.values.subarray(first * down * parts, (last + 1) * parts) };
  }
}

/** Whether a pass over all of it would be more than one step. */
function isLarge(A: Matrix): boolean {
  return entriesOf(A) > STEP_ELEMENTS && A.rows > 0;
}

async function mapBands<T>(A: Matrix, context: WorkContext | undefined, map: (band: Matrix) => T): Promise<T[]> {
  const results: T[] = [];
  await eachInTurns(A.format === 'dense' ? denseBands(A) : sparseBands(A), context, (band) => results.push(map(band)));
  return results;
}

/** The bands, one below the other, in new arrays. */
async function stack(bands: readonly CsrMatrix[], context: WorkContext | undefined): Promise<CsrMatrix> {
  const [{ dtype, cols }] = bands;
  const rows = bands.reduce((sum, band) => sum + band.rows, 0);
  const entries = bands.reduce((sum, band) => sum + band.colIdx.length, 0);
  const [rowPtr, colIdx, values] = [
    recycled(Int32Array, rows + 1),
    recycled(Int32Array, entries),
    recycledZeros(dtype, entries),
  ];
  let row = 0;
  await eachInTurns(bands, context, (band) => {
    const start = rowPtr[row];
    colIdx.set(band.colIdx, start);
    values.set(band.values, start * partsOf(dtype));
    for (let i = 1; i <= band.rows; i++) rowPtr[++row] = start + band.rowPtr[i];
  });
  return { format: 'csr', dtype, rows, cols, rowPtr, colIdx, values };
}

/** Whether an unchecked value is a large sparse matrix whose bands, if they all pass, show that the whole does. */
function mayCheckInBands(A: Matrix): A is CsrMatrix | BsrMatrix {
  if (A?.format !== 'csr' && A?.format !== 'bsr') return false;
  const { rowPtr, colIdx, values } = A;
  const { count, base, width } = linesOf(A);
  return (
    rowPtr instanceof Int32Array &&
    colIdx instanceof Int32Array &&
    colIdx.length > STEP_ELEMENTS / CACHED_BANDS &&
    values instanceof arrayTypeOf(A.dtype) &&
    values.length === colIdx.length * width &&
    rowPtr.length - 1 === count &&
    rowPtr[0] === base &&
    rowPtr[count] === base + colIdx.length &&
    (A.format === 'csr' || (A.rows === count * A.blockSize && A.cols === A.blockCols * A.blockSize))
  );
}

/** Whether a quick check shows that the indices of a matrix that `mayCheckInBands` need neither sorting nor an error. */
async function isKnownInOrder(A: Matrix, context: WorkContext | undefined): Promise<boolean> {
  // It takes a WebAssembly memory, which a page may not have to spare.
  if (A.format !== 'csr' || !IN_NODE) return false;
  oneOf('dtype', A.dtype, DTYPES);
  size('cols', A.cols);
  return (await import('./indices/order.js')).isInOrder(A, rowRangesOf(A.rowPtr, CACHED_BANDS), context);
}

/** As `checkMatrix`. */
export async function checkInTurns(name: string, A: Matrix, context?: WorkContext): Promise<Matrix> {
  if (isBlocking() || !mayCheckInBands(A)) return checkMatrix(name, A);
  if (await isKnownInOrder(A, context)) return { ...A };
  let isSorted = true;
  const bands = await mapBands(A, context, (band) => {
    try {
      const checked = checkMatrix(name, band);
      isSorted &&= checked.values === band.values;
      return checked;
    } catch (error) {
      // Its message would count from the start of the band.
      checkMatrix(name, A);
      throw error;
    }
  });
  return isSorted ? { ...A } : stack(bands as CsrMatrix[], context);
}

/** As `toCsr`, for a checked matrix. */
export async function toCsrInTurns(A: Matrix, context?: WorkContext): Promise<CsrMatrix> {
  if (A.format === 'csr') return A;
  return isLarge(A) ? stack(await mapBands(A, context, toCsr), context) : toCsr(A);
}

/** A fingerprint of where a checked matrix stores its entries. */
export async function patternInTurns(A: Matrix, context?: WorkContext): Promise<string> {
  return A.format !== 'dense' && isLarge(A) ? (await mapBands(A, context, patternOf)).join() : patternOf(A);
}
