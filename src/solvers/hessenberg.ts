/** The small least-squares problem that ends a cycle of GMRES, by Givens rotations. Numbers are complex pairs. */

interface Rotation {
  readonly c: number;
  readonly sRe: number;
  readonly sIm: number;
}

/** The length of a column from `at` on. The device has summed squares of this size without overflow. */
function lengthFrom(column: Float64Array, at: number): number {
  let squares = 0;
  for (let k = at; k < column.length; k++) squares += column[k] * column[k];
  return Math.sqrt(squares);
}

/** Rotates the pairs at `at` and `at + 2` by (c, s), with c real: (a, b) becomes (c·a + s·b, c·b − conj(s)·a). */
function rotate(column: Float64Array, at: number, { c, sRe, sIm }: Rotation): void {
  const [aRe, aIm, bRe, bIm] = [column[at], column[at + 1], column[at + 2], column[at + 3]];
  column[at] = c * aRe + sRe * bRe - sIm * bIm;
  column[at + 1] = c * aIm + sRe * bIm + sIm * bRe;
  column[at + 2] = c * bRe - sRe * aRe - sIm * aIm;
  column[at + 3] = c * bIm - sRe * aIm + sIm * aRe;
}

/** The rotation that clears the real entry below the one at `at`. */
function rotationFor(column: Float64Array, at: number): Rotation {
  const [size, below] = [Math.hypot(column[at], column[at + 1]), column[at + 2]];
  if (size === 0) return { c: 0, sRe: 1, sIm: 0 };
  const length = Math.hypot(size, below);
  const sine = below / length;
  return { c: size / length, sRe: (column[at] / size) * sine, sIm: (column[at + 1] / size) * sine };
}

/**
 * The y that minimises ‖β·e₁ − Hy‖. Column k of H has k + 2 entries, the last one real, and is overwritten.
 * A column that adds nothing to those before it, to within `epsilon` of its length, is left out with all after it.
 * y is made in `room`, which holds a pair more than there are columns.
 */
export function solveHessenberg(
  columns: readonly Float64Array[],
  beta: number,
  epsilon: number,
  room: Float64Array,
): Float64Array {
  const y = room.fill(0);
  const rotations: Rotation[] = [];
  y[0] = beta;
  for (const [k, column] of columns.entries()) {
    const length = lengthFrom(column, 0);
    for (let j = 0; j < k; j++) rotate(column, 2 * j, rotations[j]);
    if (!(lengthFrom(column, 2 * k) > epsilon * length)) break;
    rotations.push(rotationFor(column, 2 * k));
    rotate(column, 2 * k, rotations[k]);
    rotate(y, 2 * k, rotations[k]);
  }
  y.fill(0, 2 * rotations.length);
  for (let k = rotations.length - 1; k >= 0; k--) {
    const column = columns[k];
    const size = Math.hypot(column[2 * k], column[2 * k + 1]);
    const [unitRe, unitIm] = [column[2 * k] / size, column[2 * k + 1] / size];
    const re = (y[2 * k] * unitRe + y[2 * k + 1] * unitIm) / size;
    const im = (y[2 * k + 1] * unitRe - y[2 * k] * unitIm) / size;
    [y[2 * k], y[2 * k + 1]] = [re, im];
    for (let j = 0; j < k; j++) {
      y[2 * j] -= column[2 * j] * re - column[2 * j + 1] * im;
      y[2 * j + 1] -= column[2 * j] * im + column[2 * j + 1] * re;
    }
  }
  return y.subarray(0, 2 * columns.length);
}
