/** The null spaces of A and Aᴴ, from the null pivots of the reduced matrix's factors. */
import type { Factorization } from '../direct/factorization.js';
import { nullVectorsOf } from '../direct/null-vectors.js';
import { partsOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { basisOf, denseOf, sparseOf } from '../system/basis.js';
import { meetFixingRows } from '../system/products.js';
import type { Basis, Elimination, NullSpace, SparseVector } from '../system/transformation.js';

/** A null space is projected out only if its vectors take no more entries than this, nor more work than the next. */
const MOST_NULL_ENTRIES = 2e7;
const MOST_NULL_WORK = 2e9;

/** Undefined if they are too large. */
export function* nullSpaceFrom(
  A: CsrMatrix,
  factorization: Factorization,
  isHermitian: boolean,
  elimination?: Elimination,
): Steps<NullSpace | undefined> {
  const [count, inverses, parts] = [factorization.nullPivots.rows.length, elimination?.inverses, partsOf(A.dtype)];
  if (count * A.colIdx.length > MOST_NULL_WORK) return undefined;
  const mostEntries = Math.min(MOST_NULL_ENTRIES, MOST_NULL_WORK / count);
  function* basisFor(adjoint: boolean): Steps<Basis | undefined> {
    const vectors: SparseVector[] = [];
    for (let entries = 0; vectors.length < count; ) {
      for (let vector of yield* nullVectorsOf(factorization.nullSource, vectors.length, adjoint)) {
        if (inverses) {
          const whole = denseOf(vector, parts, A.rows);
          yield* meetFixingRows(A, inverses, undefined, whole, adjoint);
          vector = sparseOf(whole, parts);
        }
        vectors.push(vector);
        entries += vector.indices.length;
      }
      if (entries > mostEntries) return undefined;
    }
    return yield* basisOf(vectors, A.dtype, A.rows, mostEntries);
  }
  const right = yield* basisFor(false);
  const left = right && (isHermitian && !inverses ? right : yield* basisFor(true));
  return right && left && { right, left, isFound: true };
}
