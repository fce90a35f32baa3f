/** The entries of A that one process sees on the host. */
import type { Values } from '../matrix/dtype.js';
import type { CsrMatrix } from '../matrix/types.js';

/**
 * In one process, `block` is all of A. Where ranks share A, it is this rank's block on the diagonal. The indices of
 * other ranks that it is coupled to, its ghosts, are then numbered after its own, and `border`, which is square over
 * both, holds the rest of its rows and the rest of its columns.
 */
export interface LocalRows {
  readonly block: CsrMatrix;
  readonly border?: CsrMatrix;
}

/** The matrices whose sum the rows are. */
export function piecesOfRows({ block, border }: LocalRows): CsrMatrix[] {
  return border ? [block, border] : [block];
}

/** Squares of sizes between these two neither overflow nor underflow. */
const [SMALL, LARGE] = [1e-150, 1e150];

/** |re + i·im|. `Math.hypot` takes ten times as long, so it gets only the rare sizes that need it. */
export function modulus(re: number, im: number): number {
  if (im === 0) return Math.abs(re);
  const size = Math.sqrt(re * re + im * im);
  return size > SMALL && size < LARGE ? size : Math.hypot(re, im);
}

/** The modulus of value k of an array whose values have that many parts. */
export function sizeAt(values: Values, parts: number, k: number): number {
  return parts === 1 ? Math.abs(values[k]) : modulus(values[2 * k], values[2 * k + 1]);
}
