/**
 * The blocks of a saddle point [K G; D −C], in units that keep every later product in range. One pass over A counts and
 * measures all four, and a second writes them.
 */

import { rowRangesOf } from '../../device/bands.js';
import { ROUNDINGS } from '../../device/survey.js';
import { type DType, epsilonOf, unitScale } from '../../matrix/dtype.js';
import { allocateCsr } from '../../matrix/operands.js';
import { recycled, recycledAs } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { applying, squaresOf } from './entries.js';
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

/** For each unknown, its place among the primal ones plus one, or minus that among the constraints; 0 if it is left out. */
function codesOf(count: number, { primal, constraints }: Partition): Int32Array {
  const codes = recycled(Int32Array, count);
  for (let k = 0; k < primal.rows.length; k++) codes[primal.rows[k]] = k + 1;
  for (let k = 0; k < constraints.rows.length; k++) codes[constraints.rows[k]] = -k - 1;
  return codes;
}

/** Blocks are numbered by rows: K, G, D, C. */
function measure(
  A: CsrMatrix,
  codes: Int32Array,
  counts: Int32Array,
  largest: Float64Array,
  first: number,
  end: number,
): void {
  const { rowPtr, colIdx, values } = A;
  for (let i = first; i < end; i++) {
    if (codes[i] === 0) continue;
    for (let k = rowPtr[i], last = rowPtr[i + 1], left = codes[i] > 0 ? 0 : 2; k < last; k++) {
      const code = codes[colIdx[k]];
      const size = Math.abs(values[k]);
      if (code === 0 || size === 0) continue;
      const block = left + (code >>> 31);
      counts[block]++;
      if (size > largest[block]) largest[block] = size;
    }
  }
}

function distribute(
  A: CsrMatrix,
  codes: Int32Array,
  blocks: readonly CsrMatrix[],
  scales: Float64Array,
  first: number,
  end: number,
): void {
  const { rowPtr, colIdx, values } = A;
  for (let i = first; i < end; i++) {
    if (codes[i] === 0) continue;
    const block = codes[i] > 0 ? 0 : 2;
    const row = Math.abs(codes[i]);
    const left = blocks[block];
    const right = blocks[block + 1];
    let inLeft = left.rowPtr[row - 1];
    let inRight = right.rowPtr[row - 1];
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
      const code = values[k] === 0 ? 0 : codes[colIdx[k]];
      if (code > 0) {
        left.colIdx[inLeft] = code - 1;
        left.values[inLeft++] = scales[block] * values[k];
      } else if (code < 0) {
        right.colIdx[inRight] = -code - 1;
        right.values[inRight++] = scales[block + 1] * values[k];
      }
    }
    left.rowPtr[row] = inLeft;
    right.rowPtr[row] = inRight;
  }
}

export function* blocksOf(A: CsrMatrix, partition: Partition): Steps<Blocks> {
  const [codes, counts, largest] = [codesOf(A.rows, partition), recycled(Int32Array, 4), recycled(Float64Array, 4)];
  for (const [first, end] of rowRangesOf(A.rowPtr, 1)) yield measure(A, codes, counts, largest, first, end);
  const [ofK, ofG, ofD] = Array.from(largest, (size) => partition.sign * unitScale(size, 'f64'));
  const [rowScale, columnScale] = [ofD / ofK, ofG / ofK];
  const scales = recycledAs(Float64Array, [ofK, ofG, ofD, -ofD * columnScale]);
  const sizes = [partition.primal.rows.length, partition.constraints.rows.length];
  const blocks = Array.from(counts, (entries, block) =>
    allocateCsr('f64', sizes[block >> 1], sizes[block & 1], entries),
  );
  for (const [first, end] of rowRangesOf(A.rowPtr, 1)) yield distribute(A, codes, blocks, scales, first, end);
  const [K, G, D, C] = blocks;
  return { K, G, D, C, rowScale, columnScale };
}

/** Whether nothing feels a constant in the constraints' unknowns, as with the pressure of an enclosed flow. A had the given type. */
export function* isFloating({ G, C }: Blocks, dtype: DType): Steps<boolean> {
  const ones = recycled(Float64Array, G.cols).fill(1);
  for (const block of [G, C]) {
    const felt = squaresOf(yield* applying(block, ones));
    yield;
    if (felt > (ROUNDINGS * epsilonOf(dtype)) ** 2 * squaresOf(block.values)) return false;
  }
  return G.colIdx.length > 0;
}
