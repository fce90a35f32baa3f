/** `device/sparse-editing.ts` on the host. Passes over whole matrices are those of `kernels/editing.ts`. */
import type { Addition, HostRows, SparseEditing } from '../../device/sparse-editing.js';
import type { Steps } from '../../matrix/steps.js';
import { MAX_INDEX } from '../../matrix/types.js';
import { accumulate, type HostArray, type HostCsr, type ScratchPool } from './scratch.js';

const NOTHING: Addition = {
  at: new Int32Array(0),
  rowPtr: new Int32Array(1),
  colIdx: new Int32Array(0),
  values: new Float64Array(0),
};

function picked(array: Int32Array | Float64Array, places: Int32Array): Float64Array {
  const values = new Float64Array(places.length);
  for (let k = 0; k < places.length; k++) values[k] = array[places[k]];
  return values;
}

function putInto(array: Int32Array | Float64Array, places: Int32Array, values: Float64Array): void {
  for (let k = 0; k < places.length; k++) array[places[k]] = values[k];
}

/** The rows whose last entry is in column `first` or beyond. Without pointers, each row has one entry. */
function reaching(rowPtr: Int32Array | undefined, colIdx: Int32Array, rows: number, first: number): Int32Array {
  const found: number[] = [];
  for (let i = 0, start = 0; i < rows; i++) {
    const end = rowPtr ? rowPtr[i + 1] : i + 1;
    if (end > start && colIdx[end - 1] >= first) found.push(i);
    start = end;
  }
  return new Int32Array(found);
}

function copyRows({ rowPtr, colIdx, values }: HostRows, rows: Int32Array): HostRows {
  const pointers = new Int32Array(rows.length + 1);
  for (let row = 0; row < rows.length; row++)
    pointers[row + 1] = pointers[row] + rowPtr[rows[row] + 1] - rowPtr[rows[row]];
  const columns = new Int32Array(pointers[rows.length]);
  const numbers = new Float64Array(columns.length);
  for (let row = 0, at = 0; row < rows.length; row++) {
    for (let k = rowPtr[rows[row]], end = pointers[row + 1]; at < end; k++, at++) {
      columns[at] = colIdx[k];
      numbers[at] = values[k];
    }
  }
  return { rowPtr: pointers, colIdx: columns, values: numbers };
}

function* reshaped(
  scratch: ScratchPool,
  given: HostCsr | undefined,
  rows: number,
  cols: number,
  addition: Addition,
): Steps<HostCsr> {
  const count = addition.at.length;
  const [added, at] = [scratch.allocateMatrix(count, cols, addition.colIdx.length), scratch.ints(count + 1, MAX_INDEX)];
  for (const name of ['rowPtr', 'colIdx', 'values'] as const) added[name].view().set(addition[name]);
  at.view().set(addition.at);
  const [A, kept, job] = [given ?? added, Math.min(rows, given?.rows ?? 0), scratch.ints(6)];
  job.view().set([A.address, kept, cols < A.cols ? cols : -1, added.address, at.address, count]);
  const loop = scratch.loop(rows, A.entries + added.entries);
  const C = scratch.allocateMatrix(rows, cols, yield* scratch.inParallel('countKept', loop, job));
  accumulate(loop);
  yield* scratch.inParallel('copyKept', loop, job, C);
  scratch.free(added, at, job, loop.tallies);
  return C;
}

export class HostEditing implements SparseEditing<HostCsr, HostArray> {
  readonly #scratch: ScratchPool;
  readonly #run: <T>(steps: Steps<T>) => Promise<T>;

  constructor(scratch: ScratchPool, run: <T>(steps: Steps<T>) => Promise<T>) {
    this.#scratch = scratch;
    this.#run = run;
  }

  async pick(array: HostArray, places: Int32Array): Promise<Float64Array> {
    return picked(array.view(), places);
  }

  put(array: HostArray, places: Int32Array, values: Float64Array): void {
    putInto(array.view(), places, values);
  }

  async placesOf(indices: HostArray, length: number, least: number): Promise<Int32Array> {
    return reaching(undefined, indices.view() as Int32Array, length, least);
  }

  extended(array: HostArray, kept: number, tail: Float64Array): HostArray {
    const longer = this.#scratch[array.view() instanceof Int32Array ? 'ints' : 'reals'](kept + tail.length);
    longer.view().set(array.view().subarray(0, kept));
    longer.view().set(tail, kept);
    return longer;
  }

  async rowsReaching(A: HostCsr, first: number): Promise<Int32Array> {
    return reaching(A.rowPtr.view(), A.colIdx.view(), first < A.cols ? A.rows : 0, first);
  }

  async pickRows(A: HostCsr, rows: Int32Array): Promise<HostRows> {
    return copyRows({ rowPtr: A.rowPtr.view(), colIdx: A.colIdx.view(), values: A.values.view() }, rows);
  }

  reshaped(A: HostCsr | undefined, rows: number, cols: number, addition = NOTHING): Promise<HostCsr> {
    return this.#run(reshaped(this.#scratch, A, rows, cols, addition));
  }
}
