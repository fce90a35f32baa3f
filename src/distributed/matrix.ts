/** A rank's rows on the host, split into the block on the diagonal and the entries that couple it to other ranks. */
import type { DType } from '../matrix/dtype.js';
import type { RowRange } from '../matrix/rows.js';
import type { CsrMatrix } from '../matrix/types.js';

/** @internal What a rank's rows have outside its block. */
export interface Coupled {
  /** The columns of other ranks that have entries here, ascending. */
  readonly ghosts: Float64Array;
  /** The rows that have such entries, ascending, and counted from this rank's first. */
  readonly boundary: Int32Array;
  /** Those entries: a row for each of `boundary`, and a column for each of `ghosts`. */
  readonly coupling: CsrMatrix;
}

/** @internal */
export interface Parts extends Coupled {
  readonly block: CsrMatrix;
}

/** A square matrix of which each rank holds some consecutive rows. `start` and `end` are this rank's. */
export class DistributedMatrix implements RowRange {
  readonly dtype: DType;
  /** Of the whole matrix, as are `cols` and `nnz`. */
  readonly rows: number;
  readonly cols: number;
  readonly nnz: number;
  readonly start: number;
  readonly end: number;
  /** @internal The first row of each rank, and then the number of rows. */
  readonly starts: readonly number[];
  /** @internal */
  readonly parts: Parts;
  /** @internal The same on all ranks for one matrix, and for no other. */
  readonly identity: number;
  readonly #rank: number;

  /** @internal */
  constructor(parts: Parts, starts: readonly number[], rank: number, nnz: number, identity: number) {
    this.identity = identity;
    this.dtype = parts.block.dtype;
    this.rows = starts[starts.length - 1];
    this.cols = this.rows;
    this.nnz = nnz;
    this.start = starts[rank];
    this.end = starts[rank + 1];
    this.starts = starts;
    this.parts = parts;
    this.#rank = rank;
  }

  /** @internal The same rows in another type. */
  converted(convert: (part: CsrMatrix) => CsrMatrix): DistributedMatrix {
    const parts = { ...this.parts, block: convert(this.parts.block), coupling: convert(this.parts.coupling) };
    return new DistributedMatrix(parts, this.starts, this.#rank, this.nnz, this.identity);
  }
}
