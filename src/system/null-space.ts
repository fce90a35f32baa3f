/** The null space that a graph shows: the constants of components that nothing holds. */

import { rowRangesOf } from '../device/bands.js';
import { ROUNDINGS } from '../device/survey.js';
import { epsilonOf, partsOf } from '../matrix/dtype.js';
import { recycled, recycledCopy, recycledZeros } from '../matrix/recycling.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { modulus, sizeAt } from './rows.js';
import { type Elimination, Role } from './transformation.js';

/**
 * Rounding errors of both signs cancel in the sum over a component, so that is held to this many ε of its terms. A
 * small shift of the diagonal does not cancel.
 */
const COMPONENT_ROUNDINGS = 2;

/** Joins the trees of some rows to those of their earlier neighbours. Each tree's root is its first row. */
function joinRows({ rowPtr, colIdx, values, dtype }: CsrMatrix, roots: Int32Array, first: number, end: number): void {
  const parts = partsOf(dtype);
  for (let i = first; i < end; i++) {
    roots[i] = i;
    for (let k = rowPtr[i], last = rowPtr[i + 1], root = i; k < last && colIdx[k] < i; k++) {
      let other = colIdx[k];
      if (roots[other] === root || (values[parts * k] === 0 && values[parts * (k + 1) - 1] === 0)) continue;
      for (; roots[other] !== other; other = roots[other]) roots[other] = roots[roots[other]];
      roots[Math.max(root, other)] = Math.min(root, other);
      root = Math.min(root, other);
    }
  }
}

/** The first row of each row's connected component. Stored zeros connect nothing. */
function* rootsOf(A: CsrMatrix): Steps<Int32Array> {
  const [{ rows }, roots] = [A, recycled(Int32Array, A.rows)];
  for (const [first, end] of rowRangesOf(A.rowPtr, partsOf(A.dtype))) yield joinRows(A, roots, first, end);
  for (let i = 0; i < rows; i++) roots[i] = roots[roots[i]];
  return roots;
}

/** Adds, at each row's root, its entries and their sizes. A sum is NaN once a row has shown its component to be held. */
function sumRows(
  A: CsrMatrix,
  roots: Int32Array,
  sums: Float64Array,
  terms: Float64Array,
  first: number,
  end: number,
): void {
  const { rowPtr, values, dtype } = A;
  const parts = partsOf(dtype);
  const rounding = ROUNDINGS * epsilonOf(dtype);
  for (let i = first; i < end; i++) {
    if (Number.isNaN(sums[roots[i]])) continue;
    let re = 0;
    let im = 0;
    let size = 0;
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
      re += values[parts * k];
      if (parts === 2) im += values[2 * k + 1];
      size += sizeAt(values, parts, k);
    }
    sums[roots[i]] += modulus(re, im) <= rounding * size ? re : Number.NaN;
    terms[roots[i]] += size;
  }
}

/** For a Hermitian A: a normalized constant for each connected component whose rows sum to zero, to rounding. */
export function* floatingComponents(A: CsrMatrix): Steps<CsrMatrix | undefined> {
  const { rows, rowPtr, dtype } = A;
  const [parts, epsilon] = [partsOf(dtype), epsilonOf(dtype)];
  const roots = yield* rootsOf(A);
  const [sums, terms] = [recycled(Float64Array, rows), recycled(Float64Array, rows)];
  for (const [first, end] of rowRangesOf(rowPtr, parts)) yield sumRows(A, roots, sums, terms, first, end);

  const [numbers, counts] = [recycled(Int32Array, rows).fill(-1), [] as number[]];
  for (let i = 0; i < rows; i++) {
    if (roots[i] === i && Math.abs(sums[i]) <= COMPONENT_ROUNDINGS * epsilon * terms[i])
      numbers[i] = counts.push(0) - 1;
    if (numbers[roots[i]] >= 0) counts[numbers[roots[i]]]++;
  }
  if (counts.length === 0) return undefined;
  const starts = recycled(Int32Array, counts.length + 1);
  for (const [c, count] of counts.entries()) starts[c + 1] = starts[c] + count;
  const [next, colIdx, constants] = [
    recycledCopy(starts),
    recycled(Int32Array, starts[counts.length]),
    recycledZeros(dtype, starts[counts.length]),
  ];
  for (let i = 0; i < rows; i++) {
    const c = numbers[roots[i]];
    if (c < 0) continue;
    constants[parts * next[c]] = 1 / Math.sqrt(counts[c]);
    colIdx[next[c]++] = i;
  }
  return { format: 'csr', dtype, rows: counts.length, cols: rows, rowPtr: starts, colIdx, values: constants };
}

/** Whether a row of those components has an entry in a fixing row's column. Their constants are then no null vectors of Aᴴ. */
export function* readsFixingColumn(A: CsrMatrix, constants: CsrMatrix, { roles }: Elimination): Steps<boolean> {
  const { rowPtr, colIdx, values, dtype } = A;
  let reads = false;
  yield* inRanges(
    constants.colIdx.length,
    Math.ceil((STEP_ELEMENTS * A.rows) / (A.rows + colIdx.length)),
    (first, end) => {
      for (const i of constants.colIdx.subarray(first, end)) {
        for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++)
          reads ||= roles[colIdx[k]] === Role.Fixing && sizeAt(values, partsOf(dtype), k) > 0;
      }
    },
  );
  return reads;
}
