/**
 * Unstructured rows, sorted by length within their piece and stored as column-major slices. A slice is as wide as
 * its shortest row and the few entries beyond that are listed, so there is no padding.
 */

import { roundUp } from '../../../matrix/bytes.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import type { LayoutBuffer } from './buffer.js';
import { Ell, ELL_SLICE_ROWS as LANES, PIECE_ROWS, PieceKind } from './format.js';

/** A width is a byte. Longer rows are fast enough in CSR. */
const MAX_WIDTH = 255;
/** How much longer than its width, beyond a quarter, a row of a slice may be. */
const SLACK = 4;

export interface EllPiece {
  readonly kind: PieceKind;
  readonly firstColumn: number;
  /** The rows, counted within the piece, that are read from the CSR arrays. Good until the next piece. */
  readonly unsliced: Uint8Array;
}

export class EllWriter {
  private readonly A: CsrMatrix;
  private readonly output: LayoutBuffer;
  private readonly buckets = new Int32Array(MAX_WIDTH + 3);
  private readonly lengths = new Int32Array(PIECE_ROWS);
  private readonly sorted = new Uint8Array(PIECE_ROWS);
  /** The rows of the slices, and then the others. */
  private readonly order = new Uint8Array(PIECE_ROWS);

  constructor(A: CsrMatrix, output: LayoutBuffer) {
    this.A = A;
    this.output = output;
  }

  /** Appends the rows from `first`, unless they form no slice or would pass the offset `limit`. */
  write(first: number, count: number, limit: number): EllPiece | undefined {
    const { A, output, order, lengths } = this;
    this.sortByLength(first, count);
    const slices = this.formSlices(count);
    let entries = 0;
    let leftovers = 0;
    let firstColumn = A.cols;
    let lastColumn = 0;
    for (let at = 0; at < slices * LANES; at++) {
      const length = lengths[order[at]];
      if (length === 0) continue;
      const k = A.rowPtr[first + order[at]];
      entries += length;
      leftovers += length - lengths[order[at - (at % LANES)]];
      firstColumn = Math.min(firstColumn, A.colIdx[k]);
      lastColumn = Math.max(lastColumn, A.colIdx[k + length - 1]);
    }
    const narrow = lastColumn - firstColumn <= 0xffff;
    const widths = output.end + 4 * Ell.Words;
    const columns = roundUp(widths + slices + count + leftovers, 4);
    const values = roundUp(columns + entries * (narrow ? 2 : 4), 16);
    const end = roundUp(values + entries * A.values.BYTES_PER_ELEMENT, 16);
    if (slices === 0 || end > limit) return undefined;

    output.append([slices, leftovers, columns, values]);
    for (let slice = 0; slice < slices; slice++) output.bytes[widths + slice] = lengths[order[slice * LANES]];
    output.bytes.set(order.subarray(0, count), widths + slices);
    this.copyEntries(first, slices, firstColumn, {
      columns: narrow ? output.halves.subarray(columns / 2) : output.words.subarray(columns / 4),
      values: output.values.subarray(values / A.values.BYTES_PER_ELEMENT),
      leftoverRows: output.bytes.subarray(widths + slices + count),
      firstLeftover: entries - leftovers,
    });
    output.end = end;
    return {
      kind: narrow ? PieceKind.NarrowEll : PieceKind.WideEll,
      firstColumn,
      unsliced: order.subarray(slices * LANES, count),
    };
  }

  private sortByLength(first: number, count: number): void {
    const { buckets, lengths, sorted } = this;
    const { rowPtr } = this.A;
    buckets.fill(0);
    for (let i = 0; i < count; i++) {
      lengths[i] = Math.min(rowPtr[first + i + 1] - rowPtr[first + i], MAX_WIDTH + 1);
      buckets[lengths[i] + 1]++;
    }
    for (let length = 0; length <= MAX_WIDTH; length++) buckets[length + 1] += buckets[length];
    for (let i = 0; i < count; i++) sorted[buckets[lengths[i]]++] = i;
  }

  /** Groups rows of like length. Returns the number of slices. */
  private formSlices(count: number): number {
    const { lengths, sorted, order } = this;
    let front = 0;
    let back = count;
    for (let at = 0; at < count; ) {
      const width = lengths[sorted[at]];
      const alike = at + LANES <= count && lengths[sorted[at + LANES - 1]] <= Math.min(1.25 * width + SLACK, MAX_WIDTH);
      if (alike) for (let lane = 0; lane < LANES; lane++) order[front++] = sorted[at++];
      else order[--back] = sorted[at++];
    }
    return front / LANES;
  }

  private copyEntries(first: number, slices: number, firstColumn: number, target: Target): void {
    const { order, lengths } = this;
    const { rowPtr, colIdx, values: source } = this.A;
    const { columns, values, leftoverRows, firstLeftover } = target;
    let leftover = 0;
    for (let slice = 0, start = 0; slice < slices; slice++) {
      const width = lengths[order[slice * LANES]];
      for (let lane = 0; lane < LANES; lane++) {
        const row = order[slice * LANES + lane];
        let k = rowPtr[first + row];
        for (let at = start + lane, end = k + width; k < end; k++, at += LANES) {
          columns[at] = colIdx[k] - firstColumn;
          values[at] = source[k];
        }
        for (const end = rowPtr[first + row + 1]; k < end; k++, leftover++) {
          leftoverRows[leftover] = row;
          columns[firstLeftover + leftover] = colIdx[k] - firstColumn;
          values[firstLeftover + leftover] = source[k];
        }
      }
      start += width * LANES;
    }
  }
}

interface Target {
  readonly columns: Uint16Array | Int32Array;
  readonly values: CsrMatrix['values'];
  readonly leftoverRows: Uint8Array;
  readonly firstLeftover: number;
}
