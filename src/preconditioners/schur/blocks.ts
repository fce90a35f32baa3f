/** The blocks of a saddle point [K G; D −C], in units that keep every later product in range. */
import { ROUNDINGS } from '../../device/survey.js';
import { type DType, epsilonOf } from '../../matrix/dtype.js';
import type { Steps } from '../../matrix/steps.js';
import { selecting } from '../../matrix/submatrix.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { normOf, productOf } from '../../system/products.js';
import { mapping, normalizing } from './entries.js';
import type { Partition } from './partition.js';

/** K, G and D have their largest entries near 1, and K has a positive diagonal. None stores a zero. */
export interface Blocks {
  readonly K: CsrMatrix;
  readonly G: CsrMatrix;
  readonly D: CsrMatrix;
  readonly C: CsrMatrix;
  /** What the constraint rows and columns of A were multiplied by, beside the others. */
  readonly rowScale: number;
  readonly columnScale: number;
}

export function* blocksOf(A: CsrMatrix, { primal, constraints, sign }: Partition): Steps<Blocks> {
  const [u, p] = [primal.rows, constraints.rows];
  const [K, ofK] = yield* normalizing(yield* selecting(A, u, u), sign);
  const [G, ofG] = yield* normalizing(yield* selecting(A, u, p), sign);
  const [D, ofD] = yield* normalizing(yield* selecting(A, p, u), sign);
  const [rowScale, columnScale] = [ofD / ofK, ofG / ofK];
  const C = yield* mapping(yield* selecting(A, p, p), (value) => -value * ofD * columnScale);
  return { K, G, D, C, rowScale, columnScale };
}

/** Whether nothing feels a constant in the constraints' unknowns, as with the pressure of an enclosed flow. A had the given type. */
export function* isFloating({ G, C }: Blocks, dtype: DType): Steps<boolean> {
  const ones = new Float64Array(G.cols).fill(1);
  const norm = (vector: Float64Array): number => normOf(vector.length, (k) => Math.abs(vector[k]));
  for (const block of [G, C]) {
    const { values, terms } = yield* productOf(block, ones);
    if (norm(values) > ROUNDINGS * epsilonOf(dtype) * norm(terms)) return false;
  }
  return G.colIdx.length > 0;
}
