/** A rank's rows on the host, split into the block on the diagonal and the entries that couple it to other ranks. */
import { type DType, partsOf, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { RowRange } from '../matrix/rows.js';
import { sortRows } from '../matrix/sort.js';
import type { CsrMatrix } from '../matrix/types.js';
import { distinct, placesIn, shifted, startsOf } from './indices.js';
import type { Team } from './team.js';

/** Checked rows, whose arrays nobody else holds. Their columns may come in any order, and repeat. */
export interface OwnRows {
  readonly dtype: DType;
  /** The columns of the whole matrix. */
  readonly cols: number;
  readonly rowPtr: Int32Array;
  readonly colIdx: Int32Array | Float64Array;
  /** The column that an index of 0 stands for. */
  readonly origin: number;
  readonly values: Values;
  /** The columns of each row are known to ascend. */
  readonly isSorted?: boolean;
}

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

function countOutside(colIdx: OwnRows['colIdx'], first: number, end: number): number {
  let count = 0;
  for (let k = 0; k < colIdx.length; k++) if (colIdx[k] < first || colIdx[k] >= end) count++;
  return count;
}

/** Where the entries outside the block go, with the place that each had. */
interface Outside {
  readonly places: Int32Array;
  readonly columns: Float64Array;
  readonly boundary: Int32Array;
  readonly rowPtr: Int32Array;
}

/** Parts the indices, and counts those of the block from 0. Returns how many rows have any outside it. */
function partIndices({ rowPtr, colIdx }: OwnRows, first: number, blockIdx: Int32Array, outside: Outside): number {
  const rows = rowPtr.length - 1;
  let [count, near, far] = [0, 0, 0];
  for (let i = 0, k = 0; i < rows; i++) {
    const before = far;
    for (const end = rowPtr[i + 1]; k < end; k++) {
      const j = colIdx[k] - first;
      if (j >= 0 && j < rows) {
        blockIdx[near++] = j;
      } else {
        outside.places[far] = k;
        outside.columns[far++] = j;
      }
    }
    rowPtr[i + 1] = near;
    if (far === before) continue;
    outside.boundary[count++] = i;
    outside.rowPtr[count] = far;
  }
  return count;
}

/** Takes the values at those places out, and closes the gaps. */
function takeValues(values: Values, dtype: DType, places: Int32Array): Values {
  const [taken, parts] = [zeros(dtype, places.length), partsOf(dtype)];
  for (let k = 0; k < places.length; k++) {
    const [at, end] = [places[k] * parts, k + 1 < places.length ? places[k + 1] * parts : values.length];
    for (let part = 0; part < parts; part++) taken[k * parts + part] = values[at + part];
    if (at + parts < end) values.copyWithin(at - k * parts, at + parts, end);
  }
  return taken;
}

/** Leaves the block in the arrays that it came in, so that the rows are never held twice. */
function split(own: OwnRows, start: number): Parts {
  const { dtype, rowPtr, colIdx, origin, values } = own;
  const [rows, parts, first] = [rowPtr.length - 1, partsOf(dtype), start - origin];
  const outside = countOutside(colIdx, first, first + rows);
  const inside = colIdx.length - outside;
  const blockIdx = colIdx instanceof Int32Array ? colIdx.subarray(0, inside) : new Int32Array(inside);
  const [places, columns] = [new Int32Array(outside), new Float64Array(outside)];
  const [boundary, farPtr] = [new Int32Array(Math.min(rows, outside)), new Int32Array(Math.min(rows, outside) + 1)];
  const count = partIndices(own, first, blockIdx, { places, columns, boundary, rowPtr: farPtr });
  const [farColumns, farValues] = [shifted(columns, start), takeValues(values, dtype, places)];
  const ghosts = distinct(farColumns);
  const common = { format: 'csr', dtype } as const;
  const block = { rows, cols: rows, rowPtr, colIdx: blockIdx, values: values.subarray(0, inside * parts) };
  const coupling = {
    rows: count,
    cols: ghosts.length,
    rowPtr: farPtr.slice(0, count + 1),
    colIdx: placesIn(ghosts, farColumns),
    values: farValues,
  };
  return {
    block: own.isSorted ? { ...common, ...block } : sortRows({ ...common, ...block }),
    ghosts,
    boundary: boundary.slice(0, count),
    coupling: sortRows({ ...common, ...coupling }),
  };
}

/** Puts the ranks' rows one below the other, and uses the arrays up. */
export async function assemble(team: Team, own: OwnRows): Promise<DistributedMatrix> {
  const { rank } = team.wire;
  await team.checkSame({ dtype: own.dtype, cols: own.cols });
  const starts = startsOf(await team.gather(own.rowPtr.length - 1));
  const rows = starts[starts.length - 1];
  if (rows !== own.cols) {
    const shape = `the ranks hold ${rows} rows of ${own.cols} columns`;
    throw new SparsolveError('invalid-size', `a matrix that is split among ranks must be square, but ${shape}`);
  }
  const parts = split(own, starts[rank]);
  const counts = await team.gather(parts.block.colIdx.length + parts.coupling.colIdx.length);
  return new DistributedMatrix(parts, starts, rank, startsOf(counts)[counts.length], team.callNumber);
}
