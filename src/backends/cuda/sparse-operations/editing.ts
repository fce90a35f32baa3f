/** Launches of kernels/editing.cu. */
import { lanesFor } from '../../../device/lanes.js';
import type { Addition, HostRows, SparseEditing } from '../../../device/sparse-editing.js';
import type { Block } from '../../../device/storage.js';
import { arrayTypeOf, bytesOf, zeros } from '../../../matrix/dtype.js';
import { Arguments } from '../arguments.js';
import { canonical } from './multiply.js';
import type { DeviceArray, DeviceCsr, ScratchPool } from './scratch.js';

/** A lane copies about this many entries of an average row. */
const ENTRIES_PER_LANE = 2;

/** Rows of A that go into a result, as the `CopyArgs` of editing.cu name them. `A.rows` counts those. */
interface Source {
  readonly A: DeviceCsr;
  readonly from?: Block;
  readonly to?: Block;
  readonly atEnd?: boolean;
}

function longestOf(rowPtr: Int32Array): number {
  let longest = 0;
  for (let i = 1; i < rowPtr.length; i++) longest = Math.max(longest, rowPtr[i] - rowPtr[i - 1]);
  return longest;
}

export class CudaEditing implements SparseEditing<DeviceCsr, DeviceArray> {
  readonly #scratch: ScratchPool;

  constructor(scratch: ScratchPool) {
    this.#scratch = scratch;
  }

  async pick(array: DeviceArray, places: Int32Array): Promise<Float64Array> {
    const picked = new Float64Array(places.length);
    if (places.length === 0) return picked;
    const values = this.#scratch.allocations.allocate(picked.byteLength);
    this.#moveElements('editing.pickElements', array, places, values);
    await this.#scratch.read(values, picked);
    this.#scratch.free(values);
    return picked;
  }

  put(array: DeviceArray, places: Int32Array, values: Float64Array): void {
    if (places.length === 0) return;
    const block = this.#scratch.allocations.write(values);
    this.#moveElements('editing.putElements', array, places, block);
    this.#scratch.free(block);
  }

  #moveElements(kernel: string, { block, isIndices = false }: DeviceArray, places: Int32Array, values: Block): void {
    const list = this.#scratch.allocations.write(places);
    const args = new Arguments().pointers(list).ints(places.length, isIndices).pointers(block, values);
    this.#scratch.launch(kernel, places.length, args);
    this.#scratch.free(list);
  }

  extended({ block, isIndices }: DeviceArray, kept: number, tail: Float64Array): DeviceArray {
    const { allocations, dtype } = this.#scratch;
    const longer = this.#scratch[isIndices ? 'indices' : 'numbers'](kept + tail.length);
    const bytes = kept * (isIndices ? 4 : bytesOf(dtype));
    if (kept > 0) allocations.stream.copy(longer.block, block, bytes);
    allocations.stream.write(longer.block.address + bytes, new (isIndices ? Int32Array : arrayTypeOf(dtype))(tail));
    return longer;
  }

  placesOf(indices: DeviceArray, length: number, least: number): Promise<Int32Array> {
    return this.#reaching(undefined, indices.block, length, least);
  }

  async rowsReaching(A: DeviceCsr, first: number): Promise<Int32Array> {
    return first < A.cols ? this.#reaching(A.rowPtr, A.colIdx, A.rows, first) : new Int32Array(0);
  }

  async #reaching(
    rowPtr: Block | undefined,
    colIdx: Block | undefined,
    rows: number,
    first: number,
  ): Promise<Int32Array> {
    const scratch = this.#scratch;
    const places = scratch.indices(rows + 1).block;
    const into = (list?: Block): Arguments =>
      new Arguments().pointers(rowPtr, colIdx, undefined).ints(rows, 1, first).pointers(places, list);
    scratch.launch('editing.markReaching', rows, into());
    const { sum: count } = await scratch.scan(places, rows);
    const list = scratch.indices(count).block;
    scratch.launch('editing.listReaching', rows, into(list));
    const found = await scratch.read(list, new Int32Array(count));
    scratch.free(places, list);
    return found;
  }

  async pickRows(A: DeviceCsr, rows: Int32Array): Promise<HostRows> {
    if (rows.length === 0) return { rowPtr: new Int32Array(1), colIdx: rows, values: new Float64Array(0) };
    const scratch = this.#scratch;
    const from = scratch.allocations.write(rows);
    const entries = (A.entries * rows.length) / A.rows;
    const C = await this.#assemble(rows.length, A.cols, [{ A: { ...A, rows: rows.length, entries }, from }]);
    const [rowPtr, colIdx, values] = await Promise.all([
      scratch.read(C.rowPtr, new Int32Array(rows.length + 1)),
      scratch.read(C.colIdx as Block, new Int32Array(C.entries)),
      scratch.read(C.values as Block, zeros(scratch.dtype, C.entries)),
    ]);
    scratch.free(C, from);
    return { rowPtr, colIdx, values: values instanceof Float64Array ? values : new Float64Array(values) };
  }

  async reshaped(A: DeviceCsr | undefined, rows: number, cols: number, addition?: Addition): Promise<DeviceCsr> {
    const kept = A ? [{ A: { ...A, rows: Math.min(rows, A.rows) } }] : [];
    if (!addition?.at.length) return this.#assemble(rows, cols, kept);
    const { allocations, dtype } = this.#scratch;
    const numbers = dtype === 'f64' ? addition.values : new Float32Array(addition.values);
    const arrays = [addition.at, addition.rowPtr, addition.colIdx, numbers];
    const [to, rowPtr, colIdx, values] = arrays.map((array) => allocations.write(array));
    const shape = { rows: addition.at.length, cols, entries: numbers.length, longestRow: longestOf(addition.rowPtr) };
    const added = await canonical(this.#scratch, { ...shape, rowPtr, colIdx, values });
    const C = await this.#assemble(rows, cols, [...kept, { A: added, to, atEnd: true }]);
    this.#scratch.free(added, to);
    return C;
  }

  async #assemble(rows: number, cols: number, sources: readonly Source[]): Promise<DeviceCsr> {
    const scratch = this.#scratch;
    const rowPtr = scratch.allocations.zeroed(4 * (rows + 1));
    const launch = (kernel: string, C?: DeviceCsr): void => {
      for (const { A, from, to, atEnd = false } of sources) {
        const rest = (args: Arguments): Arguments =>
          args.pointers(from, to).ints(cols, atEnd).pointers(rowPtr, C?.colIdx, C?.values);
        scratch.overRows(kernel, A, rest, C ? lanesFor(A.entries / Math.max(1, A.rows) / ENTRIES_PER_LANE) : 1);
      }
    };
    launch('editing.measureKept');
    const { sum: entries, largest: longestRow } = await scratch.scan(rowPtr, rows);
    const C = scratch.allocateMatrix({ rows, cols, entries, longestRow, rowPtr });
    launch('editing.copyKept', C);
    return C;
  }
}
