/** Splits the cycles of a symmetric matrix's matching into pairs, as candidates for 2×2 pivots (Duff and Pralet, 2005). */
import type { Steps } from '../matrix/steps.js';
import { HOST_STEP } from './workspace.js';

/**
 * Returns each row's partner, or −1. A cycle of odd length leaves out the row for which `diagonalSize` is largest.
 * The rows that a singular matrix leaves over end paths, which are split from their other ends.
 */
export function* pairsOf(columnOf: Int32Array, diagonalSize: (row: number) => number): Steps<Int32Array> {
  const n = columnOf.length;
  const partnerOf = new Int32Array(n).fill(-1);
  const isSeen = new Uint8Array(n);
  for (let start = 0; start < n; start++) {
    if (start % HOST_STEP === 0) yield;
    if (isSeen[start] || columnOf[start] === start) continue;
    let length = 0;
    let end = start;
    for (; end >= 0 && !isSeen[end]; end = columnOf[end], length++) isSeen[end] = 1;
    let i = start;
    if (length % 2 === 1 && end === start) {
      let single = start;
      for (let j = columnOf[start], largest = diagonalSize(start); j !== start; j = columnOf[j]) {
        const size = diagonalSize(j);
        if (size > largest) [single, largest] = [j, size];
      }
      i = columnOf[single];
    }
    for (; length > 1; length -= 2, i = columnOf[columnOf[i]]) {
      partnerOf[i] = columnOf[i];
      partnerOf[columnOf[i]] = i;
    }
  }
  return partnerOf;
}
