/** Makes the block K of a saddle point into a matrix that is close to it, and that multigrid with one constant suits. */

import { rowRangesOf } from '../../device/bands.js';
import { findEntry } from '../../matrix/pattern.js';
import { recycled, recycledMap } from '../../matrix/recycling.js';
import { sampleOf } from '../../matrix/rows.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { applying, diagonalOf, entryOf, mapping, mirroring } from './entries.js';
import type { Part } from './partition.js';

/** The rows that are looked at, and the share of them that must show a vector field. Boundaries spoil some. */
const SAMPLE = { rows: 400, share: 0.5 };

/** Couplings cancel if their sum is at most this share of their sizes. */
const CANCELLED = 0.01;

/** An entry that differs from its mirror image by this share of the diagonal is no rounding error. */
const LOPSIDED = 1e-5;

/**
 * K is like a mass matrix if, for each of these, no more than that share of its rows sum to less than that share of their
 * diagonal. The second keeps the coarse levels for a small region of free flow.
 */
const MASS = [
  { rows: 0.05, sum: 0.2 },
  { rows: 0.001, sum: 0.001 },
];

/** The component of each row of K. */
type Numbering = (i: number) => number;

/** How codes number a vector field: node by node, component by component, or node by node together with its pressure. */
function numberingsOf({ rows, places, listed }: Part): Numbering[] {
  return [3, 2].flatMap((d): Numbering[] => [
    (i) => places[i] % d,
    (i) => Math.floor((places[i] * d) / listed),
    (i) => rows[i] % (d + 1),
  ]);
}

/** Whether row i is coupled to other components, and yet a uniform motion in any of them puts no force on it. */
function isBalanced({ rowPtr, colIdx, values }: CsrMatrix, i: number, componentOf: Numbering): boolean {
  const sums = [0, 0, 0, 0];
  let size = 0;
  for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
    const component = componentOf(colIdx[k]);
    if (component === componentOf(i)) continue;
    sums[component] += values[k];
    size += Math.abs(values[k]);
  }
  return size > 0 && sums.every((sum) => Math.abs(sum) <= CANCELLED * size);
}

/**
 * K without the couplings between the components of a vector field, if it has one. Korn's inequality keeps the two close.
 * On Taylor-Hood elements with a symmetric gradient, that took a third fewer iterations than aggregating nodes, on half the entries.
 */
export function* separating(K: CsrMatrix, part: Part): Steps<CsrMatrix> {
  const sample = sampleOf(K.rows, SAMPLE.rows);
  const fits = (numbering: Numbering): boolean =>
    sample.filter((i) => isBalanced(K, i, numbering)).length >= SAMPLE.share * sample.length;
  const componentOf = numberingsOf(part).find(fits);
  if (!componentOf) return K;
  const components = recycledMap(recycled(Uint8Array, K.rows), (_, i) => componentOf(i));
  return yield* mapping(K, (value, i, j) => (components[i] === components[j] ? value : 0));
}

export function hasConvection(K: CsrMatrix): boolean {
  return sampleOf(K.rows, SAMPLE.rows).some((i) => {
    const limit = LOPSIDED * entryOf(K, i, i);
    for (let k = K.rowPtr[i]; k < K.rowPtr[i + 1]; k++)
      if (Math.abs(K.values[k] - entryOf(K, K.colIdx[k], i)) > limit) return true;
    return false;
  });
}

/** Overwrites the mirror images of the entries with their new values. */
function upwindRows(K: CsrMatrix, values: Float64Array, first: number, end: number): void {
  for (let i = first; i < end; i++) {
    let added = 0;
    for (let k = K.rowPtr[i]; k < K.rowPtr[i + 1]; k++) {
      const diffusion = Math.max(0, Math.abs(K.values[k] - values[k]) - Math.abs(K.values[k] + values[k])) / 2;
      values[k] = K.values[k] - diffusion;
      added += diffusion;
    }
    values[findEntry(K, i, i)] += added;
  }
}

/** Adds diffusion between two unknowns until it matches their convection, as upwinding does. Jacobi smooths no less. */
export function* upwinding(K: CsrMatrix): Steps<CsrMatrix> {
  const values = yield* mirroring(K, K);
  for (const [first, end] of rowRangesOf(K.rowPtr, 1)) yield upwindRows(K, values, first, end);
  return { ...K, values };
}

/** Whether K is nowhere near annihilating a constant, so that coarse levels would add nothing to the smoother. */
export function* isLikeMass(K: CsrMatrix): Steps<boolean> {
  const [sums, diagonal] = [yield* applying(K, recycled(Float64Array, K.rows).fill(1)), yield* diagonalOf(K)];
  return MASS.every(({ rows, sum }) => {
    let count = 0;
    for (let i = 0; i < K.rows; i++) if (Math.abs(sums[i]) < sum * diagonal[i]) count++;
    return count <= rows * K.rows;
  });
}
