/** `device/sparse-editing.ts` on the host. Runs of rows that stay as they are move as one copy. */
import type { Addition, HostRows, SparseEditing } from '../../device/sparse-editing.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../matrix/steps.js';
import type { HostArray, HostCsr, ScratchPool } from './scratch.js';

const ROWS_PER_STEP = 2 ** 13;

const NOTHING: Addition = {
  at: new Int32Array(0),
  rowPtr: new Int32Array(1),
  colIdx: new Int32Array(0),
  values: new Float64Array(0),
};

function viewOf({ rowPtr, colIdx, values }: HostCsr): HostRows {
  return { rowPtr: rowPtr.view(), colIdx: colIdx.view(), values: values.view() };
}

/** Below this many entries, a loop is quicker than making two views. */
const SHORT_RUN = 64;

function copyEntries(from: HostRows, start: number, end: number, to: HostRows, place: number): void {
  if (end - start >= SHORT_RUN) {
    to.colIdx.set(from.colIdx.subarray(start, end), place);
    to.values.set(from.values.subarray(start, end), place);
    return;
  }
  for (let k = start, at = place; k < end; k++, at++) {
    to.colIdx[at] = from.colIdx[k];
    to.values[at] = from.values[k];
  }
}

/** Fills in C, which has room enough, from the first `kept` rows of A and their columns below `cols`. */
function* fill(C: HostCsr, A: HostCsr | undefined, kept: number, cols: number, addition: Addition): Steps {
  const isCut = A !== undefined && cols < A.cols;
  let next = 0;
  yield* inRanges(C.rows, ROWS_PER_STEP, (from, to) => {
    const [source, target] = [A ? viewOf(A) : NOTHING, viewOf(C)];
    const [{ rowPtr, colIdx }, pointers] = [source, target.rowPtr];
    let run = rowPtr[Math.min(from, kept)];
    let [end, place] = [run, pointers[from]];
    for (let i = from; i < to; i++) {
      const start = end;
      if (i < kept) end = rowPtr[i + 1];
      let last = end;
      while (isCut && last > start && colIdx[last - 1] >= cols) last--;
      const isAdded = next < addition.at.length && addition.at[next] === i;
      if (last < end || isAdded || i === to - 1) {
        copyEntries(source, run, last, target, place);
        place += last - run;
        run = end;
      }
      if (isAdded) {
        copyEntries(addition, addition.rowPtr[next], addition.rowPtr[next + 1], target, place);
        place += addition.rowPtr[next + 1] - addition.rowPtr[next++];
      }
      pointers[i + 1] = place + end - run;
    }
  });
}

export class HostEditing implements SparseEditing<HostCsr, HostArray> {
  readonly #scratch: ScratchPool;
  readonly #run: <T>(steps: Steps<T>) => Promise<T>;

  constructor(scratch: ScratchPool, run: <T>(steps: Steps<T>) => Promise<T>) {
    this.#scratch = scratch;
    this.#run = run;
  }

  async pick(array: HostArray, places: Int32Array): Promise<Float64Array> {
    const [view, picked] = [array.view(), new Float64Array(places.length)];
    for (let k = 0; k < places.length; k++) picked[k] = view[places[k]];
    return picked;
  }

  put(array: HostArray, places: Int32Array, values: Float64Array): void {
    const view = array.view();
    for (let k = 0; k < places.length; k++) view[places[k]] = values[k];
  }

  async placesOf(indices: HostArray, length: number, least: number): Promise<Int32Array> {
    const found: number[] = [];
    const search = (from: number, to: number): void => {
      const view = indices.view();
      for (let i = from; i < to; i++) if (view[i] >= least) found.push(i);
    };
    await this.#run(inRanges(length, STEP_ELEMENTS, search));
    return new Int32Array(found);
  }

  extended(array: HostArray, kept: number, tail: Float64Array): HostArray {
    const longer = this.#scratch[array.view() instanceof Int32Array ? 'ints' : 'reals'](kept + tail.length);
    longer.view().set(array.view().subarray(0, kept));
    longer.view().set(tail, kept);
    return longer;
  }

  async rowsReaching(A: HostCsr, first: number): Promise<Int32Array> {
    const found: number[] = [];
    const search = (from: number, to: number): void => {
      const { rowPtr, colIdx } = viewOf(A);
      for (let i = from; i < to; i++)
        if (rowPtr[i + 1] > rowPtr[i] && colIdx[rowPtr[i + 1] - 1] >= first) found.push(i);
    };
    if (first < A.cols) await this.#run(inRanges(A.rows, STEP_ELEMENTS, search));
    return new Int32Array(found);
  }

  async pickRows(A: HostCsr, rows: Int32Array): Promise<HostRows> {
    const [pointers, rowPtr] = [A.rowPtr.view(), new Int32Array(rows.length + 1)];
    for (let k = 0; k < rows.length; k++) rowPtr[k + 1] = rowPtr[k] + pointers[rows[k] + 1] - pointers[rows[k]];
    const entries = rowPtr[rows.length];
    const picked = { rowPtr, colIdx: new Int32Array(entries), values: new Float64Array(entries) };
    const copy = (from: number, to: number): void => {
      const source = viewOf(A);
      for (let k = from; k < to; k++) {
        copyEntries(source, source.rowPtr[rows[k]], source.rowPtr[rows[k] + 1], picked, rowPtr[k]);
      }
    };
    await this.#run(inRanges(rows.length, ROWS_PER_STEP, copy));
    return picked;
  }

  async reshaped(A: HostCsr | undefined, rows: number, cols: number, addition = NOTHING): Promise<HostCsr> {
    const kept = Math.min(rows, A?.rows ?? 0);
    const C = this.#scratch.allocateMatrix(rows, cols, (A?.rowPtr.view()[kept] ?? 0) + addition.colIdx.length);
    await this.#run(fill(C, A, kept, cols, addition));
    return { ...C, entries: C.rowPtr.view()[rows] };
  }
}
