import { indicesBelow } from './check.js';
import { assignPlaces, moveToPlaces } from './compress.js';
import { checkedCsr } from './convert.js';
import { partsOf, type Values } from './dtype.js';
import { allocateCsr } from './operands.js';
import { recycled, recycledCopy, recycledMap } from './recycling.js';
import { sortRows } from './sort.js';
import { atOnce, inRanges, rowsOfAStep, type Steps } from './steps.js';
import type { CsrMatrix, Matrix, Numbers } from './types.js';

function upTo(count: number): Int32Array {
  return recycledMap(recycled(Int32Array, count), (_, k) => k);
}

/** @internal `submatrix` of a checked matrix and indices in range, in steps. */
export function* selecting(A: CsrMatrix, rows: Int32Array, cols: Int32Array): Steps<CsrMatrix> {
  const { rowPtr, colIdx, values } = A;
  // Column j of A goes to the columns in `targets` from first[j] up to first[j + 1].
  const places = recycledCopy(cols);
  const first = assignPlaces(places, recycled(Int32Array, A.cols + 1));
  const targets = moveToPlaces(upTo(cols.length), recycledCopy(cols), places, 1);
  const [lengths, step] = [recycled(Int32Array, A.rows), rowsOfAStep(A.rows, colIdx.length) || 1];
  let entries = 0;
  yield* inRanges(rows.length, step, (from, to) => {
    for (const i of rows.subarray(from, to)) {
      // A row that is listed many times is counted once.
      if (lengths[i] === 0)
        for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) lengths[i] += first[colIdx[k] + 1] - first[colIdx[k]];
      entries += lengths[i];
    }
  });
  const [S, parts] = [allocateCsr(A.dtype, rows.length, cols.length, entries), partsOf(A.dtype)];
  yield* inRanges(rows.length, step, (from, to) => {
    for (let p = from, at = S.rowPtr[p]; p < to; p++) {
      for (let k = rowPtr[rows[p]]; k < rowPtr[rows[p] + 1]; k++) {
        for (let t = first[colIdx[k]]; t < first[colIdx[k] + 1]; t++, at++) {
          S.colIdx[at] = targets[t];
          for (let part = 0; part < parts; part++) S.values[at * parts + part] = values[k * parts + part];
        }
      }
      S.rowPtr[p + 1] = at;
    }
  });
  return places.every((place, q) => place === q) ? S : sortRows(S);
}

/**
 * The rows and columns listed, from 0, as CSR: entry (p, q) is A's (rows[p], cols[q]). The lists may have any order, and
 * repeats. With `null` for `rows`, or without `cols`, all are taken.
 */
export function submatrix<V extends Values>(A: Matrix<V>, rows: Numbers | null, cols?: Numbers | null): CsrMatrix<V>;
export function submatrix(matrix: Matrix, rows: Numbers | null, cols: Numbers | null = null): CsrMatrix {
  const A = checkedCsr('A', matrix);
  const taken = (side: 'rows' | 'cols', given: Numbers | null): Int32Array =>
    given === null ? upTo(A[side]) : indicesBelow(side, given, A[side], 0, `; A is ${A.rows} by ${A.cols}`);
  return atOnce(selecting(A, taken('rows', rows), taken('cols', cols)));
}
