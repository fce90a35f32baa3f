import { SparsolveError } from '../../matrix/errors.js';
import { recycled } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import { type Parts, setScaled } from './arithmetic.js';
import type { Triangle } from './factors.js';
import { fill } from './loops.js';

/** A triangle that is written row after row, with no knowledge of its final size. */
export class GrowingTriangle {
  readonly rowPtr: Int32Array;
  colIdx!: Int32Array;
  values!: Float64Array;
  entries = 0;
  private readonly parts: Parts;

  constructor(parts: Parts, rows: number, capacity: number) {
    this.parts = parts;
    this.rowPtr = recycled(Int32Array, rows + 1);
    this.allocate(Math.floor(capacity) + rows);
  }

  /** Whether one more row fits, however long it is. */
  get hasRoom(): boolean {
    return this.entries + this.rowPtr.length - 1 <= this.colIdx.length;
  }

  /** Doubles the room. */
  *grow(): Steps {
    const { colIdx, values, parts } = this;
    this.allocate(2 * colIdx.length);
    yield* fill(this.colIdx.subarray(0, this.entries), (k) => colIdx[k]);
    yield* fill(this.values.subarray(0, parts * this.entries), (k) => values[k]);
  }

  /** Appends x[i] to the row that is being written. */
  push(column: number, x: Float64Array, i: number): void {
    this.colIdx[this.entries] = column;
    setScaled(this.parts, this.values, this.entries++, x, i);
  }

  endRow(i: number): void {
    this.rowPtr[i + 1] = this.entries;
  }

  /** Whether the row before row i holds the columns of row i, in their order, and then `column`. */
  isNested(i: number, column: number): boolean {
    const { rowPtr, colIdx } = this;
    const length = rowPtr[i + 1] - rowPtr[i];
    if (i === 0 || rowPtr[i] - rowPtr[i - 1] !== length + 1 || colIdx[rowPtr[i] - 1] !== column) return false;
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) if (colIdx[k] !== colIdx[k - length - 1]) return false;
    return true;
  }

  finish(): Triangle {
    return { rowPtr: this.rowPtr, colIdx: this.colIdx, values: this.values };
  }

  private allocate(capacity: number): void {
    try {
      this.colIdx = recycled(Int32Array, capacity);
      this.values = recycled(Float64Array, this.parts * capacity);
    } catch (cause) {
      const advice = 'lower maxFill or raise dropTolerance';
      throw new SparsolveError('out-of-memory', `lu has no room for ${capacity} entries: ${advice}`, { cause });
    }
  }
}
