/**
 * Where the host's primitives work: a WebAssembly memory of their own, in double precision whatever the matrix's type.
 * It can go back to the system, which a device's memory could not.
 */

import type { WorkArray, WorkMatrix } from '../../device/sparse.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { WorkContext } from '../../runtime/context.js';
import { Heap } from '../../runtime/heap.js';
import { Pacer, STOP } from '../../runtime/pacer.js';
import { borrowInstance, returnInstance } from './instances.js';

export interface HostArray<View extends Float64Array | Int32Array = Float64Array | Int32Array> extends WorkArray {
  readonly address: number;
  /** Good until the next allocation. */
  view(): View;
}

export type Reals = HostArray<Float64Array>;
export type Ints = HostArray<Int32Array>;

/** Its arrays may have room to spare. */
export interface HostCsr extends WorkMatrix {
  /** Of the three addresses below, for kernels. */
  readonly address: number;
  readonly rowPtr: Ints;
  readonly colIdx: Ints;
  readonly values: Reals;
  /** The arrays that are its own to free. */
  readonly owned: readonly HostArray[];
}

type Argument = number | boolean | { readonly address: number } | undefined;

const PAGE_BYTES = 65_536;

/** Address 0 means "none". */
const HEAP_AT = 1024;

/** Enough rows that a call costs nothing beside them, and few enough that the longest take a few milliseconds. */
const BATCH_ROWS = 256;

export class ScratchPool {
  readonly #instance: WebAssembly.Instance;
  readonly #memory: WebAssembly.Memory;
  readonly #kernels: Record<string, (...values: number[]) => number>;
  readonly #pacer: Pacer;
  readonly #heap = new Heap(HEAP_AT, (end) => this.#grow(end));
  /** The bytes at each address that is in use. */
  readonly #taken = new Map<HostArray, number>();

  static async open(context: WorkContext): Promise<ScratchPool> {
    return new ScratchPool(await borrowInstance(), context);
  }

  private constructor(instance: WebAssembly.Instance, context: WorkContext) {
    this.#instance = instance;
    this.#memory = instance.exports.memory as WebAssembly.Memory;
    this.#kernels = instance.exports as Record<string, (...values: number[]) => number>;
    this.#pacer = new Pacer(context);
  }

  /** No work may be under way. */
  close(): void {
    returnInstance(this.#instance);
  }

  #grow(end: number): number | undefined {
    const pages = Math.ceil(end / PAGE_BYTES);
    try {
      this.#memory.grow(Math.max(0, pages - this.#memory.buffer.byteLength / PAGE_BYTES));
      return pages * PAGE_BYTES;
    } catch {
      return undefined;
    }
  }

  #array<View extends Float64Array | Int32Array>(
    Type: { new (buffer: ArrayBuffer, at: number, length: number): View; BYTES_PER_ELEMENT: number },
    length: number,
    value: number | undefined,
  ): HostArray<View> {
    const bytes = length * Type.BYTES_PER_ELEMENT;
    const address = this.#heap.take(bytes);
    if (address === undefined)
      throw new SparsolveError('out-of-memory', "multigrid's set-up on the host has 4 GiB at most, and needs more");
    const array = { address, length, view: (): View => new Type(this.#memory.buffer, address, length) };
    this.#taken.set(array, bytes);
    if (value !== undefined) array.view().fill(value);
    return array;
  }

  /** Without a value, the contents are undefined. */
  reals(length: number, value?: number): Reals {
    return this.#array(Float64Array, length, value);
  }

  ints(length: number, value?: number): Ints {
    return this.#array(Int32Array, length, value);
  }

  /** `owned` defaults to all three arrays. */
  matrix(
    { rows, cols, entries, rowPtr, colIdx, values }: Omit<HostCsr, 'address' | 'owned'>,
    owned: readonly HostArray[] = [rowPtr, colIdx, values],
  ): HostCsr {
    const header = this.ints(3);
    header.view().set([rowPtr.address, colIdx.address, values.address]);
    return { rows, cols, entries, rowPtr, colIdx, values, address: header.address, owned: [header, ...owned] };
  }

  /** A matrix with room for its entries, and a first pointer of zero. */
  allocateMatrix(rows: number, cols: number, entries: number): HostCsr {
    const rowPtr = this.ints(rows + 1);
    rowPtr.view()[0] = 0;
    return this.matrix({ rows, cols, entries, rowPtr, colIdx: this.ints(entries), values: this.reals(entries) });
  }

  free(...unused: (HostCsr | HostArray | undefined)[]): void {
    for (const array of unused.flatMap((thing) => (thing && 'owned' in thing ? thing.owned : (thing ?? [])))) {
      const bytes = this.#taken.get(array);
      if (bytes !== undefined) this.#heap.give(array.address, bytes);
      this.#taken.delete(array);
    }
  }

  /** Calls an export of `kernels/index.ts`. */
  call(name: string, ...given: Argument[]): number {
    return this.#kernels[name](
      ...given.map((value) => (typeof value === 'object' ? value.address : Number(value ?? 0))),
    );
  }

  /** Calls `work` on consecutive ranges of `count` rows while the event loop runs, until it returns false. False if it did. */
  inBatches(count: number, work: (from: number, to: number) => unknown): Promise<boolean> {
    return this.#pacer.each(Math.ceil(count / BATCH_ROWS), (batch) =>
      work(batch * BATCH_ROWS, Math.min(count, (batch + 1) * BATCH_ROWS)) === false ? STOP : 32 * BATCH_ROWS,
    );
  }

  /** Runs a kernel over `count` rows. */
  async overRows(name: string, count: number, ...given: Argument[]): Promise<void> {
    await this.inBatches(count, (from, to) => this.call(name, from, to, ...given));
  }

  /** Copies from one array into another, of any types, while the event loop runs. */
  async copy(from: Float32Array | Float64Array | Int32Array, to: typeof from): Promise<void> {
    const width = 256;
    await this.inBatches(Math.ceil(from.length / width), (first, end) =>
      to.set(from.subarray(first * width, end * width), first * width),
    );
  }
}
