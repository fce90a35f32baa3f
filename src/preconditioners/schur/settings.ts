import { distinctIndices } from '../../matrix/check.js';
import { checkedCsr } from '../../matrix/convert.js';
import { isComplex } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { CsrMatrix, Matrix, Numbers } from '../../matrix/types.js';
import type { Shape } from '../../system/shape.js';

export interface SchurSettings {
  readonly constraints?: Int32Array;
  /** Its size and its values are checked once the constraints are known. */
  readonly approximation?: CsrMatrix;
  /** For `auto`: the diagonal need have no zero, if it has both signs. */
  readonly bySigns?: boolean;
}

export function checkSchurSettings(
  { constraints, approximation }: { readonly constraints?: Numbers; readonly approximation?: Matrix },
  { dtype, rows }: Shape,
): SchurSettings {
  if (isComplex(dtype)) throw new SparsolveError('not-implemented', `schur needs a real matrix, but A is ${dtype}`);
  const given = approximation == null ? undefined : checkedCsr('approximation', approximation);
  return {
    constraints: constraints == null ? undefined : distinctIndices('constraints', constraints, rows),
    approximation: given && {
      ...given,
      rowPtr: given.rowPtr.slice(),
      colIdx: given.colIdx.slice(),
      values: given.values.slice(),
    },
  };
}
