/** Makes a distributed matrix of the ranks' rows. Each rank splits its own into the block and the coupling. */

import { grown } from '../io/arrays.js';
import { type DType, partsOf, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { sortRows } from '../matrix/sort.js';
import { distinct, placesIn, shifted, startsOf } from './indices.js';
import { DistributedMatrix, type Parts } from './matrix.js';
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

/** The places of the entries whose columns are not from `first` up to `end`. */
function placesOutside({ rowPtr, colIdx, isSorted }: OwnRows, first: number, end: number): Int32Array {
  let places: Int32Array = new Int32Array(1024);
  let count = 0;
  for (let i = 1, k = 0; i < rowPtr.length; i++) {
    const last = rowPtr[i] - 1;
    if (isSorted && k <= last && colIdx[k] >= first && colIdx[last] < end) k = last + 1;
    for (; k <= last; k++) {
      if (colIdx[k] >= first && colIdx[k] < end) continue;
      if (count === places.length) places = grown(places, 2 * count);
      places[count++] = k;
    }
  }
  return places.subarray(0, count);
}

/** Takes the columns at those places out, and leaves the others in `blockIdx`. All then count from `first`. */
function takeColumns(colIdx: OwnRows['colIdx'], places: Int32Array, first: number, blockIdx: Int32Array): Float64Array {
  const taken = new Float64Array(places.length);
  for (let gaps = 0, k = 0; gaps <= places.length; gaps++, k++) {
    for (const end = gaps < places.length ? places[gaps] : colIdx.length; k < end; k++)
      blockIdx[k - gaps] = colIdx[k] - first;
    if (gaps < places.length) taken[gaps] = colIdx[k] - first;
  }
  return taken;
}

/** Takes the entries at those places out of the pointers. Returns the rows that had any, and their own pointers. */
function takeRows(rowPtr: Int32Array, places: Int32Array): [boundary: Int32Array, rowPtr: Int32Array] {
  const most = Math.min(rowPtr.length - 1, places.length);
  const [boundary, pointers] = [new Int32Array(most), new Int32Array(most + 1)];
  let count = 0;
  for (let i = 1, gaps = 0; i < rowPtr.length; i++) {
    while (gaps < places.length && places[gaps] < rowPtr[i]) gaps++;
    rowPtr[i] -= gaps;
    if (gaps === pointers[count]) continue;
    boundary[count++] = i - 1;
    pointers[count] = gaps;
  }
  return [boundary.slice(0, count), pointers.slice(0, count + 1)];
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
  const { dtype, rowPtr, colIdx, origin, values, isSorted } = own;
  const [rows, parts, first] = [rowPtr.length - 1, partsOf(dtype), start - origin];
  const places = placesOutside(own, first, first + rows);
  const inside = colIdx.length - places.length;
  const blockIdx = colIdx instanceof Int32Array ? colIdx.subarray(0, inside) : new Int32Array(inside);
  const farColumns = shifted(takeColumns(colIdx, places, first, blockIdx), start);
  const [[boundary, farPtr], farValues] = [takeRows(rowPtr, places), takeValues(values, dtype, places)];
  const ghosts = distinct(farColumns);
  const common = { format: 'csr', dtype } as const;
  const block = { rows, cols: rows, rowPtr, colIdx: blockIdx, values: values.subarray(0, inside * parts) };
  const coupling = {
    rows: boundary.length,
    cols: ghosts.length,
    rowPtr: farPtr,
    colIdx: placesIn(ghosts, farColumns),
    values: farValues,
  };
  return {
    block: isSorted ? { ...common, ...block } : sortRows({ ...common, ...block }),
    ghosts,
    boundary,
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
