/**
 * The Krylov space of one shift is a Krylov space of any other, with another last block (Ruhe, 1998; Meerbergen, 2001).
 * Let S = (A − σM)⁻¹M, and let T be the same for σ + δ. If S·V = [V Q]·H, then T·[V Q]·(I − δH) = [V Q]·H.
 */
import { eachOf, type Steps } from '../../matrix/steps.js';
import { addMultiple, range, SmallMatrix } from './matrix.js';

/** In the basis [V Q], T takes the columns of `known` to those of `images`. [known unknown] is unitary. */
export interface NewShift {
  readonly known: SmallMatrix;
  readonly images: SmallMatrix;
  readonly unknown: SmallMatrix;
}

/** H has more rows than columns. Returns nothing if σ + δ is an eigenvalue, to rounding. */
export function* withNewShift(H: SmallMatrix, delta: number): Steps<NewShift | undefined> {
  const { parts, rows, cols } = H;
  const L = SmallMatrix.identity(parts, cols).enlarged(rows).add(H, -delta);
  const completed = L.enlarged(rows, rows).add(SmallMatrix.scrambled(parts, rows, rows - cols), 1, 0, cols);
  const unitary = yield* completed.orthonormalColumns();
  if (unitary.cols < rows) return undefined;
  const known = unitary.columns(range(0, cols));
  // L = known·R, so the images are H·R⁻¹.
  const [R, images] = [yield* known.adjoint().times(L), H.slice(0, rows)];
  const { values } = images;
  yield* eachOf(range(0, cols), (j) => {
    for (let k = 0; k < j; k++) addMultiple(parts, values, j * rows, -R.re(k, j), -R.im(k, j), values, k * rows, rows);
    for (let at = parts * j * rows; at < parts * (j + 1) * rows; at++) values[at] /= R.re(j, j);
  });
  return { known, images, unknown: unitary.columns(range(cols, rows)) };
}
