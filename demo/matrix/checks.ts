/** Holds what was read to the page's limits, and brings it to double precision. */
import { type CsrMatrix, type Matrix, toCsr } from 'sparsolve';
import type { Vectors } from 'sparsolve/io';
import { entryFactsOf } from '#built/cli/statistics.js';
import { type DType, isComplex, partsOf } from '#built/matrix/dtype.js';
import { count, counted, ordinal } from '../common/numbers.js';
import { MOST_ROWS } from './problems.js';

function doubleOf(dtype: DType): DType {
  return isComplex(dtype) ? 'c128' : 'f64';
}

/** Throws if the page cannot solve with the matrix. */
export function checkedMatrix(name: string, given: Matrix): CsrMatrix {
  const shape = `${name}: the matrix is ${count(given.rows)} × ${count(given.cols)}`;
  if (Math.max(given.rows, given.cols) > MOST_ROWS) {
    throw new Error(`${shape}; this page takes ${count(MOST_ROWS)} each way at most`);
  }
  const A = toCsr(given, { dtype: doubleOf(given.dtype) });
  const { nonFinite, storedZeros } = entryFactsOf(A);
  if (nonFinite > 0)
    throw new Error(`${name}: the matrix has ${counted(nonFinite, 'entry', 'entries')} of NaN or infinity`);
  if (storedZeros === A.colIdx.length) throw new Error(`${shape} with no entry but zero, so there is nothing to solve`);
  return A;
}

/** Throws if it is no right-hand side for any matrix. A single row serves as a column, unless A has a single row too. */
export function checkedRhs(name: string, given: Vectors, rowsOfA: number): Vectors {
  const isRow = given.rows === 1 && rowsOfA > 1;
  const [rows, cols] = isRow ? [given.cols, 1] : [given.rows, given.cols];
  if (rows * cols === 0) throw new Error(`${name}: the right-hand side has no values`);
  const bad = Math.floor(given.values.findIndex((value) => !Number.isFinite(value)) / partsOf(given.dtype));
  if (bad >= 0) {
    const place = `row ${ordinal(bad % rows)}${cols > 1 ? `, column ${ordinal(Math.floor(bad / rows))}` : ''}`;
    throw new Error(`${name}: the right-hand side has NaN or infinity in ${place}`);
  }
  return { dtype: doubleOf(given.dtype), rows, cols, values: Float64Array.from(given.values) };
}
