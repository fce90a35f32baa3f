import { partsOf, zeros } from '../../../matrix/dtype.js';
import type { CsrMatrix } from '../../../matrix/types.js';

/** The CSR arrays of a matrix with all rows emptied but those that are kept. */
export class Remainder {
  private readonly A: CsrMatrix;
  /** Pairs of a first row and a count. */
  private readonly runs: number[] = [];
  private entries = 0;

  constructor(A: CsrMatrix) {
    this.A = A;
  }

  /** Rows must come in order. Returns where the first one's entries will start. */
  keep(first: number, count: number): number {
    const start = this.entries;
    this.runs.push(first, count);
    this.entries += this.A.rowPtr[first + count] - this.A.rowPtr[first];
    return start;
  }

  arrays(): Pick<CsrMatrix, 'rowPtr' | 'colIdx' | 'values'> {
    const { A, runs } = this;
    if (this.entries === A.colIdx.length) return A;
    const parts = partsOf(A.dtype);
    const [rowPtr, colIdx] = [new Int32Array(A.rows + 1), new Int32Array(this.entries)];
    const values = zeros(A.dtype, this.entries);
    for (let run = 0; run < runs.length; run += 2) {
      for (let row = runs[run]; row < runs[run] + runs[run + 1]; row++)
        rowPtr[row + 1] = A.rowPtr[row + 1] - A.rowPtr[row];
    }
    for (let row = 0; row < A.rows; row++) rowPtr[row + 1] += rowPtr[row];
    for (let run = 0; run < runs.length; run += 2) {
      const [start, end, at] = [A.rowPtr[runs[run]], A.rowPtr[runs[run] + runs[run + 1]], rowPtr[runs[run]]];
      colIdx.set(A.colIdx.subarray(start, end), at);
      values.set(A.values.subarray(start * parts, end * parts), at * parts);
    }
    return { rowPtr, colIdx, values };
  }
}
