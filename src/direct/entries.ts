/** Copies A's values, and the powers of two that scale them, to where the kernels read them. */

import { isComplex, partsOf, type Values } from '../matrix/dtype.js';
import { recycled } from '../matrix/recycling.js';
import { inRanges, rangesOf, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WasmArray } from '../runtime/arena.js';
import type { EntryLists, Scaling } from './analysis/types.js';
import type { Indefinite } from './factorization.js';
import type { Tree } from './tree.js';

/** How many rows, or other lists, hold about a step's entries. */
export function rowsPerStep(ptr: Int32Array): number {
  const rows = ptr.length - 1;
  return Math.ceil((STEP_ELEMENTS * rows) / 2 / (rows + ptr[rows]));
}

function isZeroRow({ rowPtr, values, dtype }: CsrMatrix, i: number): boolean {
  for (let k = rowPtr[i] * partsOf(dtype); k < rowPtr[i + 1] * partsOf(dtype); k++) if (values[k] !== 0) return false;
  return true;
}

/** Returns a row that shows A not to be semidefinite, or −1. */
function scaleRows(A: CsrMatrix, scales: Float64Array, from: number, to: number): number {
  const { rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  // Neighbouring rows are mostly of a size, so the search starts from the last row's scale.
  for (let i = from, scale = 1; i < to; i++) {
    let k = rowPtr[i];
    const end = rowPtr[i + 1];
    while (k < end && colIdx[k] < i) k++;
    const entry = k < end && colIdx[k] === i ? values[k * parts] : 0;
    if (entry > 0) {
      while (entry * scale * scale >= 2) scale /= 2;
      while (entry * scale * scale < 0.5) scale *= 2;
    } else if (!isZeroRow(A, i)) return i;
    scales[i] = scale;
  }
  return -1;
}

/** Brings the diagonal between 1/2 and 2, unless it shows that A is not semidefinite. */
export function* scaleByDiagonal(A: CsrMatrix): Steps<Scaling | Indefinite> {
  const scales = recycled(Float64Array, A.rows);
  for (const [from, to] of rangesOf(A.rows, rowsPerStep(A.rowPtr))) {
    const indefiniteRow = scaleRows(A, scales, from, to);
    if (indefiniteRow >= 0) return { indefiniteRow };
    yield;
  }
  return { rowScale: scales, columnScale: scales };
}

function gatherReal(target: Values, values: Values, source: Int32Array, from: number, to: number): void {
  for (let t = from; t < to; t++) target[t] = values[source[t]];
}

function gatherComplex(
  target: Values,
  values: Values,
  source: Int32Array,
  from: number,
  to: number,
  sign: number,
): void {
  for (let t = from; t < to; t++) {
    target[2 * t] = values[2 * source[t]];
    target[2 * t + 1] = sign * values[2 * source[t] + 1];
  }
}

/** A Hermitian matrix's rows become the columns of its lower triangle, so they are conjugated. */
function gather({ dtype, isHermitian }: Tree, values: Values, source: Int32Array, target: WasmArray<Values>): Steps {
  const work = isComplex(dtype) ? gatherComplex : gatherReal;
  return inRanges(target.length / partsOf(dtype), STEP_ELEMENTS, (from, to) =>
    work(target.view(), values, source, from, to, isHermitian ? -1 : 1),
  );
}

/** Puts scales in the order of the slots. */
function* spreadScales(
  { copied }: Tree,
  scale: Float64Array,
  order: Int32Array,
  target: WasmArray<Float64Array>,
): Steps {
  const n = order.length;
  yield* inRanges(n, STEP_ELEMENTS, (from, to) => gatherReal(target.view(), scale, order, from, to));
  yield* inRanges(copied.length, STEP_ELEMENTS, (from, to) => {
    const scales = target.view();
    gatherReal(scales.subarray(n), scales, copied.view(), from, to);
  });
}

/** Scales the entries that no front takes. The last in a singleton's row is its pivot. */
function* scaleOutside(tree: Tree, { ptr, index }: EntryLists, entries: WasmArray<Values>): Steps {
  const { n, fronts } = tree.analysis;
  const parts = partsOf(tree.dtype);
  yield* inRanges(n, rowsPerStep(ptr), (from, to) => {
    const [values, pivots, partner] = [entries.view(), tree.diagonal.view(), tree.partner.view()];
    const [rowScales, columnScales] = [tree.rowScales.view(), tree.columnScales.view()];
    for (let k = from; k < to; k++) {
      for (let t = ptr[k]; t < ptr[k + 1]; t++) {
        for (let at = t * parts; at < (t + 1) * parts; at++)
          values[at] = values[at] * rowScales[k] * columnScales[index[t]];
      }
      if (k >= fronts.pivotPtr[0] && k < fronts.pivotPtr[fronts.count]) continue;
      partner[k] = k;
      for (let part = 0; part < parts; part++) pivots[k * parts + part] = values[(ptr[k + 1] - 1) * parts + part];
    }
  });
}

/** The kernels scale the fronts' entries as they assemble them. */
export function* loadEntries(tree: Tree, A: CsrMatrix, { rowScale, columnScale }: Scaling): Steps {
  const { outside, rowOrder, columnOrder } = tree.analysis;
  yield* spreadScales(tree, rowScale, rowOrder, tree.rowScales);
  if (tree.columnScales !== tree.rowScales) yield* spreadScales(tree, columnScale, columnOrder, tree.columnScales);
  for (const [lists, target] of tree.values) {
    yield* gather(tree, A.values, lists.source, target);
    if (lists === outside) yield* scaleOutside(tree, lists, target);
  }
}
