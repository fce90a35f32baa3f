/** Makes the block K of a saddle point into a matrix that is close to it, and that multigrid with one constant suits. */
import { sampleOf } from '../../matrix/rows.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { entryOf, mapping, visiting } from './entries.js';
import type { Part } from './partition.js';

/** The rows that are looked at, and the share of them that must show a vector field. Boundaries spoil some. */
const SAMPLE = { rows: 400, share: 0.5 };

/** Couplings cancel if their sum is at most this share of their sizes. */
const CANCELLED = 0.01;

/** An entry that differs from its mirror image by this share of the diagonal is no rounding error. */
const LOPSIDED = 1e-5;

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
  const components = new Uint8Array(K.rows).map((_, i) => componentOf(i));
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

/** Adds diffusion between two unknowns until it matches their convection, as upwinding does. Jacobi smooths no less. */
export function* upwinding(K: CsrMatrix): Steps<CsrMatrix> {
  const diffusion = (value: number, i: number, j: number): number => {
    const mirror = entryOf(K, j, i);
    return Math.max(0, Math.abs(value - mirror) - Math.abs(value + mirror)) / 2;
  };
  const added = new Float64Array(K.rows);
  yield* visiting(K, (value, i, j) => {
    added[i] += diffusion(value, i, j);
  });
  return yield* mapping(K, (value, i, j) => value + (i === j ? added[i] : -diffusion(value, i, j)));
}
