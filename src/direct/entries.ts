/** Scales A's values by powers of two, and copies them to where the kernels read them. */
import { partsOf, type Values } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { EntryLists, Scaling } from './analysis/types.js';
import type { Indefinite } from './factorization.js';
import type { Tree } from './tree.js';

/** The real part of a diagonal entry. */
function diagonalEntry({ rowPtr, colIdx, values, dtype }: CsrMatrix, i: number): number {
  let low = rowPtr[i];
  for (let high = rowPtr[i + 1]; low < high; ) {
    const middle = (low + high) >>> 1;
    if (colIdx[middle] < i) low = middle + 1;
    else high = middle;
  }
  return low < rowPtr[i + 1] && colIdx[low] === i ? values[low * partsOf(dtype)] : 0;
}

function isZeroRow({ rowPtr, values, dtype }: CsrMatrix, i: number): boolean {
  for (let k = rowPtr[i] * partsOf(dtype); k < rowPtr[i + 1] * partsOf(dtype); k++) if (values[k] !== 0) return false;
  return true;
}

/** Brings the diagonal between 1/2 and 2, unless it shows that A is not semidefinite. */
export function* scaleByDiagonal(A: CsrMatrix): Steps<Scaling | Indefinite> {
  const scales = new Float64Array(A.rows);
  let indefiniteRow = -1;
  yield* inRanges(A.rows, STEP_ELEMENTS / 8, (from, to) => {
    // Neighbouring rows are mostly of a size, so the search starts from the last row's scale.
    for (let i = from, scale = 1; i < to && indefiniteRow < 0; i++) {
      const entry = diagonalEntry(A, i);
      if (entry > 0) {
        while (entry * scale * scale >= 2) scale /= 2;
        while (entry * scale * scale < 0.5) scale *= 2;
      } else if (!isZeroRow(A, i)) indefiniteRow = i;
      scales[i] = scale;
    }
  });
  return indefiniteRow < 0 ? { rowScale: scales, columnScale: scales } : { indefiniteRow };
}

interface Gathering {
  readonly A: CsrMatrix;
  readonly lists: EntryLists;
  /** The row or column that each list belongs to, and their scales. */
  readonly order: Int32Array;
  readonly scales: Float64Array;
  /** For each of A's entries, its other index, and their scales. */
  readonly others: Int32Array;
  readonly otherScales: Float64Array;
  readonly isConjugated: boolean;
}

/** Copies whole lists from `from` on, until it has done a step's work. Returns where it stopped. */
function gatherLists(gathering: Gathering, target: Values, from: number): number {
  const { A, lists, order, scales, others, otherScales } = gathering;
  const { ptr, source } = lists;
  const { values } = A;
  const isReal = partsOf(A.dtype) === 1;
  const sign = gathering.isConjugated ? -1 : 1;
  let k = from;
  for (const limit = ptr[from] + from + STEP_ELEMENTS; k < order.length && ptr[k] + k < limit; k++) {
    const scale = scales[order[k]];
    for (let t = ptr[k], end = ptr[k + 1]; t < end; t++) {
      const entry = source[t];
      const other = otherScales[others[entry]];
      if (isReal) target[t] = values[entry] * scale * other;
      else {
        target[2 * t] = values[2 * entry] * scale * other;
        target[2 * t + 1] = sign * values[2 * entry + 1] * scale * other;
      }
    }
  }
  return k;
}

/** The row of each entry. */
function* rowsOfEntries({ rows, rowPtr }: CsrMatrix): Steps<Int32Array> {
  const rowIdx = new Int32Array(rowPtr[rows]);
  yield* inRanges(rows, Math.ceil((STEP_ELEMENTS * rows) / (rows + rowIdx.length + 1)), (from, to) => {
    for (let i = from; i < to; i++) for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) rowIdx[k] = i;
  });
  return rowIdx;
}

/** Singletons are pivots as they stand. */
function* copySingletons({ analysis, dtype, values, diagonal, partner }: Tree): Steps {
  const { n, outside, fronts } = analysis;
  const entries = outside && values.get(outside);
  if (!entries) return;
  const parts = partsOf(dtype);
  yield* inRanges(n, STEP_ELEMENTS, (from, to) => {
    const [source, pivots, columns] = [entries.view(), diagonal.view(), partner.view()];
    for (let k = from; k < to; k++) {
      if (k >= fronts.pivotPtr[0] && k < fronts.pivotPtr[fronts.count]) continue;
      columns[k] = k;
      for (let part = 0; part < parts; part++)
        pivots[k * parts + part] = source[(outside.ptr[k + 1] - 1) * parts + part];
    }
  });
}

export function* loadEntries(tree: Tree, A: CsrMatrix, { rowScale, columnScale }: Scaling): Steps {
  const { n, lower, rowOrder, columnOrder } = tree.analysis;
  for (const [lists, target] of tree.values) {
    const indices =
      lists === lower
        ? { order: columnOrder, scales: columnScale, others: yield* rowsOfEntries(A), otherScales: rowScale }
        : { order: rowOrder, scales: rowScale, others: A.colIdx, otherScales: columnScale };
    // A Hermitian matrix's rows become the columns of its lower triangle.
    const gathering = { A, lists, ...indices, isConjugated: tree.isHermitian };
    for (let k = 0; k < n; k = gatherLists(gathering, target.view(), k)) yield;
  }
  yield* copySingletons(tree);
}
