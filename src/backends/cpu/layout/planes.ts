/**
 * The values of a BSR matrix, in planes. The columns of each block are dealt in turn into four planes, or one each
 * if there are fewer, and those that are left over go into a fifth. A product then reads several streams at once,
 * which a core fetches from memory half again as fast as one, and both directions of block have the same kernel.
 */
import { partsOf, type Values } from '../../../matrix/dtype.js';
import type { BsrMatrix } from '../../../matrix/types.js';

const PLANES = 4;

/** A BSR matrix, or one whose values are yet to come. */
type Shape = Pick<BsrMatrix, 'dtype' | 'blockSize' | 'direction' | 'colIdx'>;

/** How many columns of a block go into each full plane. */
function shareOf(blockSize: number): number {
  return Math.max(1, Math.floor(blockSize / PLANES));
}

/** The number of values in a full plane. */
export function planeLength({ blockSize, colIdx }: Shape): number {
  return colIdx.length * shareOf(blockSize) * blockSize;
}

/** Copies the blocks `from` to `to` between the order of A's direction and planes, one way or the other. */
export function moveBlocks(A: Shape, blocks: Values, planes: Values, from: number, to: number, back = false): void {
  const size = A.blockSize;
  const parts = partsOf(A.dtype);
  const share = shareOf(size);
  const dealt = Math.min(size, share * PLANES);
  const [rowStep, columnStep] = A.direction === 'row' ? [size * parts, parts] : [parts, size * parts];
  for (let column = 0; column < size; column++) {
    const [plane, width, place] =
      column < dealt ? [column % PLANES, share, Math.floor(column / PLANES)] : [PLANES, size - dealt, column - dealt];
    const start = (plane * planeLength(A) + place * size) * parts;
    for (let block = from; block < to; block++) {
      let at = start + block * width * size * parts;
      for (let row = 0, k = block * size * size * parts + column * columnStep; row < size; row++, k += rowStep) {
        for (let part = 0; part < parts; part++, at++) {
          if (back) blocks[k + part] = planes[at];
          else planes[at] = blocks[k + part];
        }
      }
    }
  }
}
