/**
 * The arrays and matrices of a set-up on the host, in double precision whatever the matrix's type, and the calls of its
 * kernels. They have a memory of their own, which can go back to the system as a device's could not.
 */
import type { WorkMatrix } from '../../device/sparse.js';
import { inRanges, type Steps } from '../../matrix/steps.js';
import { Arena, type WasmArray } from '../../runtime/arena.js';
import { runTasks } from '../../runtime/jobs.js';
import { LEAST_OWN_BYTES } from '../../runtime/leases.js';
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

type Argument = number | boolean | { readonly address: number } | undefined;

/** Enough rows that a call costs nothing beside them, and few enough that the longest take a few milliseconds. */
const ROWS_PER_STEP = 256;
/** The rows plus entries in a chunk of a shared loop: some 50 µs, beside which handing it out costs under 1%. */
const CHUNK_SIZE = 2 ** 14;

function toNumber(value: Argument): number {
  return typeof value === 'object' ? value.address : Number(value ?? 0);
}

export class ScratchPool {
  readonly threads: number;
  readonly #arena: Arena;
  readonly #module: WasmModule<Kernels>;
  /** The arrays that have not been freed. */
  readonly #live = new Set<HostArray>();

  constructor(module: WasmModule<Kernels>, expectedBytes: number, threads: number) {
    // An upload holds views across its pauses. In a memory that is not shared, another arena's growth would void them.
    this.#arena = new Arena("multigrid's set-up on the host", Math.max(LEAST_OWN_BYTES, expectedBytes));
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

  /** Runs a task that `call` has returned. False if it stopped early. */
  run(task: number, threads = this.threads): Steps<boolean> {
    return runTasks(this.#arena, this.#module, task, { threads });
  }

  /** Runs a kernel over `count` rows, in their order. */
  inOrder(name: string, count: number, ...given: Argument[]): Steps {
    const [kernel, values] = [this.#arena.kernels(this.#module)[name], given.map(toNumber)];
    return inRanges(count, ROWS_PER_STEP, (from, to) => kernel(from, to, ...values));
  }

  /** Runs a kernel of `kernels/loops.ts` over the rows of A, on all threads. */
  *inParallel(name: string, A: HostCsr, ...given: Argument[]): Steps {
    const values = this.reals(given.length);
    values.view().set(given.map(toNumber));
    const rowsPerChunk = Math.ceil(CHUNK_SIZE / (1 + A.entries / Math.max(1, A.rows)));
    yield* this.run(this.call('rowLoopTask', this.call(`${name}Body`), A, A.rows, rowsPerChunk, values));
    this.free(values);
  }
}
