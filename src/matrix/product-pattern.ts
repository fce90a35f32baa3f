/**
 * The columns of each row of AB. The rows of B are first packed, 32 columns to a word, so that one operation takes all
 * those that lie close together (Deveci, Trott and Rajamanickam, 2018, "Multithreaded sparse matrix-matrix multiplication
 * for many-core and GPU architectures").
 */

import { recycled } from './recycling.js';
import { sortIndices } from './sort.js';
import { inRanges, rowsOfAStep, type Steps } from './steps.js';
import type { CsrMatrix } from './types.js';

/** The words of B that one step reads. Each may stand for 32 terms of the product. */
const STEP_WORDS = 2 ** 16;

/** Row i has the columns 32·places[q] + b, for each bit b of masks[q], and for q from starts[i] up to starts[i + 1]. */
interface PackedRows {
  readonly starts: Int32Array;
  readonly places: Int32Array;
  readonly masks: Int32Array;
}

function packRows({ rowPtr, colIdx }: CsrMatrix, packed: PackedRows, from: number, to: number): void {
  const { starts, places, masks } = packed;
  for (let i = from, k = rowPtr[from], last = starts[from] - 1; i < to; starts[++i] = last + 1) {
    for (let place = -1, mask = 0, end = rowPtr[i + 1]; k < end; k++) {
      // Without a branch, which would be mispredicted.
      const isNew = +(colIdx[k] >> 5 !== place);
      last += isNew;
      place = colIdx[k] >> 5;
      mask = (mask & (isNew - 1)) | (1 << colIdx[k]);
      places[last] = place;
      masks[last] = mask;
    }
  }
}

export class ProductPattern {
  /** Of the product, as far as its rows have been listed. */
  readonly rowPtr: Int32Array;
  readonly #A: CsrMatrix;
  readonly #packed: PackedRows;
  /** A bit for each column that a row has. It is cleared as it is read. */
  readonly #bits: Int32Array;
  /** The places in `#bits` that are not zero. Sorting these takes a fraction of the time of sorting the columns. */
  readonly #used: Int32Array;
  #columns: Int32Array = recycled(Int32Array, 0);

  private constructor(A: CsrMatrix, packed: PackedRows, cols: number) {
    this.rowPtr = recycled(Int32Array, A.rows + 1);
    this.#A = A;
    this.#packed = packed;
    this.#bits = recycled(Int32Array, (cols >> 5) + 1);
    this.#used = recycled(Int32Array, (cols >> 5) + 2);
  }

  static *of(A: CsrMatrix, B: CsrMatrix): Steps<ProductPattern> {
    const entries = B.colIdx.length;
    const [starts, places, masks] = [B.rows + 1, entries, entries].map((length) => recycled(Int32Array, length));
    const packed = { starts, places, masks };
    yield* inRanges(B.rows, rowsOfAStep(B.rows, entries), (from, to) => packRows(B, packed, from, to));
    return new ProductPattern(A, packed, B.cols);
  }

  /** The columns of one step's rows, ascending in each, until the next call. The rows before must have been listed. */
  listFrom(from: number): { to: number; columns: Int32Array } {
    const { rows, rowPtr: startsOfA, colIdx: columnsOfA } = this.#A;
    const { starts, places, masks } = this.#packed;
    const [bits, used, rowPtr] = [this.#bits, this.#used, this.rowPtr];
    let columns = this.#columns;
    let at = 0;
    let i = from;
    for (let k = startsOfA[from], work = 0; i < rows && work + i - from < STEP_WORDS; rowPtr[++i] = rowPtr[from] + at) {
      let count = 0;
      for (const endOfRow = startsOfA[i + 1]; k < endOfRow; k++) {
        let q = starts[columnsOfA[k]];
        const end = starts[columnsOfA[k] + 1];
        for (work += 1 + end - q; q < end; q++) {
          const place = places[q];
          const word = bits[place];
          used[count] = place;
          count += +(word === 0);
          bits[place] = word | masks[q];
        }
      }
      sortIndices(used, count);
      for (let w = 0; w < count; w++) {
        if (at + 32 > columns.length) columns = this.#grow();
        const place = used[w];
        for (let word = bits[place]; word !== 0; at++) {
          const lowest = word & ((0 - word) | 0);
          columns[at] = (place << 5) | (31 ^ Math.clz32(lowest));
          word ^= lowest;
        }
        bits[place] = 0;
      }
    }
    return { to: i, columns: columns.subarray(0, at) };
  }

  #grow(): Int32Array {
    const longer = recycled(Int32Array, 2 * this.#columns.length + 256);
    longer.set(this.#columns);
    this.#columns = longer;
    return longer;
  }
}
