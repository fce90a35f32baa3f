/** The vectors that A, or Aᴴ, takes to zero, one for each null pivot. They are read from a block as sparse vectors. */
import { partsOf, type Values } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { SparseVector } from '../system/transformation.js';
import { BLOCK_COLUMNS, Block } from './block.js';
import type { NullSource } from './factorization.js';

/**
 * Shares of a vector's largest entry. Those below `noise` are what rounding left of zeros, unless the vector decays, and
 * so has entries between the two. On a grid, seven entries in eight were such noise.
 */
const SHARES = { noise: 2 ** -40, signal: 2 ** -24 };

function markUsedRows(values: Values, stride: number, isUsed: Uint8Array, from: number, to: number): void {
  for (let row = from; row < to; row++) {
    let sum = 0;
    for (let k = row * stride, end = k + stride; k < end; k += 2) sum += Math.abs(values[k]) + Math.abs(values[k + 1]);
    if (sum !== 0) isUsed[row] = 1;
  }
}

/** Copies some rows of a block, given by their positions, into columns that lie one after another. */
function copyToColumns(
  values: Values,
  stride: number,
  parts: number,
  rows: Int32Array,
  columns: Float64Array,
  from: number,
  to: number,
): void {
  const length = parts * rows.length;
  for (let t = from; t < to; t++) {
    for (let k = rows[t] * stride, at = parts * t; at < columns.length; k += parts, at += length) {
      columns[at] = values[k];
      if (parts === 2) columns[at + 1] = values[k + 1];
    }
  }
}

function oneNormAt(column: Float64Array, parts: number, t: number): number {
  return parts === 1 ? Math.abs(column[t]) : Math.abs(column[2 * t]) + Math.abs(column[2 * t + 1]);
}

/**
 * Lists in `kept` the entries that count, and returns how many. Noise is small both in the scaled matrix's units and
 * in A's. What has overflowed is left out too, which the residual will show.
 */
function listEntries(column: Float64Array, parts: number, scales: Float64Array, kept: Int32Array): number {
  let largestScaled = 0;
  let largest = 0;
  let count = 0;
  for (let t = 0; t < scales.length; t++) {
    const size = oneNormAt(column, parts, t);
    if (!(size > 0 && size * scales[t] < Infinity)) continue;
    if (size > largestScaled) largestScaled = size;
    if (size * scales[t] > largest) largest = size * scales[t];
    kept[count++] = t;
  }
  let signals = 0;
  for (let k = 0; k < count; k++) {
    const size = oneNormAt(column, parts, kept[k]);
    if (size > SHARES.noise * largestScaled && size < SHARES.signal * largestScaled) return count;
  }
  for (let k = 0; k < count; k++) {
    const t = kept[k];
    const size = oneNormAt(column, parts, t);
    if (size > SHARES.noise * largestScaled || size * scales[t] > SHARES.noise * largest) kept[signals++] = t;
  }
  return signals;
}

/** The rows that are not zero, in A's order: their indices, their positions in the block, and their scales. */
interface UsedRows {
  readonly indices: Int32Array;
  readonly positions: Int32Array;
  readonly scales: Float64Array;
}

function usedRowsOf(isUsed: Uint8Array, positionOf: Int32Array, scaleAt: Float64Array): UsedRows {
  let count = 0;
  for (let row = 0; row < isUsed.length; row++) count += isUsed[row];
  const [indices, positions, scales] = [new Int32Array(count), new Int32Array(count), new Float64Array(count)];
  for (let i = 0, t = 0; t < count; i++) {
    if (!isUsed[positionOf[i]]) continue;
    indices[t] = i;
    positions[t] = positionOf[i];
    scales[t++] = scaleAt[positionOf[i]];
  }
  return { indices, positions, scales };
}

function vectorOf(column: Float64Array, parts: number, sign: number, used: UsedRows, kept: Int32Array): SparseVector {
  const count = listEntries(column, parts, used.scales, kept);
  const [indices, values] = [new Int32Array(count), new Float64Array(parts * count)];
  for (let k = 0; k < count; k++) {
    const t = kept[k];
    indices[k] = used.indices[t];
    values[parts * k] = column[parts * t] * used.scales[t];
    if (parts === 2) values[2 * k + 1] = sign * column[2 * t + 1] * used.scales[t];
  }
  return { indices, values };
}

/**
 * Those of the null pivots from number `first` on, as many as a block holds. All of them together are a basis, but not
 * an orthogonal one.
 */
export function* nullVectorsOf(
  { tree, pivots: all }: NullSource,
  first: number,
  adjoint: boolean,
): Steps<SparseVector[]> {
  const pivots = all.slice(first, first + BLOCK_COLUMNS);
  // A row of one element would not be read in pairs.
  using block = new Block(tree, Math.max(2, pivots.length), adjoint ? 'conjugate' : undefined);
  yield* block.solveForPivots(pivots);
  const [{ n }, parts, { solution, stride, output }] = [tree.analysis, partsOf(tree.dtype), block];
  const [isUsed, step] = [new Uint8Array(n), Math.ceil(STEP_ELEMENTS / stride)];
  yield* inRanges(n, step, (from, to) => markUsedRows(solution.view(), stride, isUsed, from, to));
  const used = usedRowsOf(isUsed, output.positions.view(), output.scales.view());
  const count = used.indices.length;
  const [columns, kept] = [new Float64Array(pivots.length * parts * count), new Int32Array(count)];
  yield* inRanges(count, step, (from, to) =>
    copyToColumns(solution.view(), stride, parts, used.positions, columns, from, to),
  );
  const vectors: SparseVector[] = [];
  for (const c of pivots.keys()) {
    vectors.push(vectorOf(columns.subarray(c * parts * count), parts, output.sign, used, kept));
    yield;
  }
  return vectors;
}
