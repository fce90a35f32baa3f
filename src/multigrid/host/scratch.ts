/**
 * The arrays and matrices of a set-up on the host, in double precision whatever the matrix's type, and the calls of its
 * kernels.
 */
import type { WorkMatrix } from '../../device/sparse.js';
import { atOnce, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { Arena, type WasmArray } from '../../runtime/arena.js';
import { runTasks } from '../../runtime/jobs.js';
import { LEAST_OWN_BYTES, Lease } from '../../runtime/leases.js';
import type { WasmModule } from '../../runtime/modules.js';

export type Reals = WasmArray<Float64Array>;
export type Ints = WasmArray<Int32Array>;
export type HostArray = Reals | Ints;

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

/** The exports of `kernels/index.ts`. */
export type Kernels = Record<string, (...values: number[]) => number>;

export type Argument = number | boolean | { readonly address: number } | undefined;

/** A range of items in chunks, each with a number that a kernel is given and replaces. */
export interface Loop {
  readonly count: number;
  readonly perChunk: number;
  readonly tallies: Ints;
  /** About the rows plus entries that it visits. By default, those of full chunks. */
  readonly size?: number;
}

/** The rows plus entries in a chunk of a shared loop: some 50 µs, beside which handing it out costs under 1%. */
const CHUNK_SIZE = 2 ** 14;
/** A loop of this many chunks repays waking the workers. */
const LONG_LOOP = 8;

const MOST_ARGUMENTS = 16;

function sumOf(tallies: Int32Array): number {
  let sum = 0;
  for (let chunk = 0; chunk < tallies.length; chunk++) sum += tallies[chunk];
  return sum;
}

function toNumber(value: Argument): number {
  return typeof value === 'object' ? value.address : Number(value ?? 0);
}

export class ScratchPool {
  readonly threads: number;
  readonly #arena: Arena;
  readonly #module: WasmModule<Kernels>;
  /** The arrays that have not been freed. */
  readonly #live = new Set<HostArray>();
  /** Those of the loop that is running. */
  #arguments: Reals | undefined;

  /** Given a size, it takes a memory of its own. */
  constructor(module: WasmModule<Kernels>, memory: Lease | number, threads: number) {
    // An upload holds views across its pauses. In a memory that is not shared, another arena's growth would detach them.
    const place = memory instanceof Lease ? memory : Math.max(LEAST_OWN_BYTES, memory);
    this.#arena = new Arena("multigrid's set-up on the host", place);
    this.#module = module;
    this.threads = threads;
  }

  dispose(): void {
    this.#arena.dispose();
  }

  #keep<Kept extends HostArray>(array: Kept): Kept {
    this.#live.add(array);
    return array;
  }

  /** Without a value, the contents are undefined. */
  reals(length: number, value?: number): Reals {
    return this.#keep(this.#arena.reals(length, value));
  }

  ints(length: number, value?: number): Ints {
    return this.#keep(this.#arena.ints(length, value));
  }

  /** The matrix where it is, if that is this memory and it has double precision. */
  borrow({ rows, cols, rowPtr, colIdx, values }: CsrMatrix): HostCsr | undefined {
    const arena = this.#arena;
    if (!(values instanceof Float64Array) || !arena.state.lease.memory.holds(values)) return undefined;
    const indices = ({ byteOffset, length }: Int32Array): Ints => arena.arrayAt(Int32Array, byteOffset, length);
    const numbers = arena.arrayAt(Float64Array, values.byteOffset, values.length);
    const arrays = { rowPtr: indices(rowPtr), colIdx: indices(colIdx), values: numbers };
    return this.matrix({ rows, cols, entries: values.length, ...arrays }, []);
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
  allocateMatrix(rows: number, cols: number, entries: number, values = entries): HostCsr {
    const rowPtr = this.ints(rows + 1);
    rowPtr.view()[0] = 0;
    return this.matrix({ rows, cols, entries, rowPtr, colIdx: this.ints(entries), values: this.reals(values) });
  }

  /** The same without values. */
  allocatePattern(rows: number, cols: number, entries: number): HostCsr {
    return this.allocateMatrix(rows, cols, entries, 0);
  }

  /** Takes over the entries that a kernel has allocated, and whose addresses it has left in a header. */
  adoptMatrix(rows: number, cols: number, rowPtr: Ints, header: Ints): HostCsr {
    const [entries, [, colIdxAt, valuesAt]] = [rowPtr.view()[rows], header.view()];
    const colIdx = this.#keep(this.#arena.arrayAt(Int32Array, colIdxAt >>> 0, entries));
    const values = this.#keep(this.#arena.arrayAt(Float64Array, valuesAt >>> 0, entries));
    const owned = [header, rowPtr, colIdx, values];
    return { rows, cols, entries, rowPtr, colIdx, values, address: header.address, owned };
  }

  /** Freeing an array again does nothing. */
  free(...unused: (HostCsr | HostArray | undefined)[]): void {
    for (const array of unused.flatMap((thing) => (thing && 'owned' in thing ? thing.owned : (thing ?? [])))) {
      if (this.#live.delete(array)) this.#arena.free(array);
    }
  }

  /** Calls an export of `kernels/index.ts`. */
  call(name: string, ...given: Argument[]): number {
    return this.#arena.kernels(this.#module)[name](...given.map(toNumber));
  }

  /** Runs a task that `call` has returned, over about that many rows plus entries. False if it stopped early. */
  run(task: number, size: number, threads = this.threads): Steps<boolean> {
    return runTasks(this.#arena, this.#module, task, { threads, isLong: size >= LONG_LOOP * CHUNK_SIZE });
  }

  /** A loop over `count` items that have `entries` between them. Its tallies start as zeros. */
  loop(count: number, entries: number): Loop {
    const perChunk = Math.ceil(CHUNK_SIZE / (1 + entries / Math.max(1, count)));
    return { count, perChunk, tallies: this.ints(Math.ceil(count / perChunk), 0) };
  }

  /** Runs a kernel of `kernels/loops.ts` on all threads. Returns the sum of the tallies. */
  *inParallel(name: string, { count, perChunk, tallies, size }: Loop, ...given: Argument[]): Steps<number> {
    this.#arguments ??= this.reals(2 * MOST_ARGUMENTS);
    const list = this.#arguments;
    const numbers = list.view();
    const words = new Int32Array(numbers.buffer, numbers.byteOffset, 4 * given.length);
    for (const [k, value] of given.entries()) numbers[2 * k] = words[4 * k + 2] = toNumber(value);
    const task = this.call('loopTask', this.call(`${name}Body`), count, perChunk, tallies, list);
    yield* this.run(task, size ?? tallies.length * CHUNK_SIZE);
    return sumOf(tallies.view());
  }

  /** Copies a view of this memory to an address in it, on all threads and without a pause. */
  copy(to: number, { byteOffset, byteLength }: ArrayBufferView): void {
    const loop = this.loop(byteLength / 4, 0);
    atOnce(this.inParallel('copyWords', { ...loop, size: byteLength / 16 }, to, byteOffset));
    this.free(loop.tallies);
  }

  /** As `inParallel`, over the rows of A, which is the kernel's first argument. */
  *overRows(name: string, A: HostCsr, ...given: Argument[]): Steps<number> {
    const loop = this.loop(A.rows, A.entries);
    const sum = yield* this.inParallel(name, loop, A, ...given);
    this.free(loop.tallies);
    return sum;
  }
}

/** Replaces each tally by the sum of those before it. */
export function accumulate({ tallies }: Loop): void {
  const view = tallies.view();
  for (let chunk = 0, sum = 0; chunk < view.length; chunk++) {
    sum += view[chunk];
    view[chunk] = sum - view[chunk];
  }
}
