/// <reference lib="esnext.disposable" preserve="true" />
/** Blocks of a WebAssembly memory that are freed together: the scratch of a set-up, or the factors of a solver. */
import { SparsolveError } from '../matrix/errors.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import { forgotten } from './collector.js';
import { Lease, leaseFor } from './leases.js';
import type { WasmMemory } from './memory.js';
import type { WasmModule } from './modules.js';

type NumberArray = Int8Array | Uint8Array | Int32Array | Uint32Array | Float32Array | Float64Array;

interface ArrayType<View> {
  new (buffer: ArrayBuffer, byteOffset: number, length: number): View;
  readonly BYTES_PER_ELEMENT: number;
}

export interface WasmArray<View = NumberArray> {
  readonly address: number;
  readonly length: number;
  /** Valid until the next allocation or pause. */
  view(): View;
}

/** What `kernels/exports.ts` adds to a module for its allocations. */
interface Allocating {
  setOwner(owner: number): void;
  takeShortage(): number;
}

/** What an arena holds. Nothing here leads back to the arena, so the collector can tell when that is forgotten. */
export class ArenaState {
  readonly lease: Lease;
  /** The block whose ring holds all the others. */
  readonly owner: number;
  /** What closes each job that is under way. */
  readonly jobs = new Set<() => void>();

  constructor(lease: Lease, owner: number) {
    this.lease = lease;
    this.owner = owner;
    lease.acquire();
  }

  readonly free = (): void => {
    for (const close of this.jobs) close();
    this.lease.memory.heap.freeOwner(this.owner, 0);
    this.lease.release();
  };
}

export class Arena implements Disposable {
  readonly #purpose: string;
  readonly #bound = new Map<WasmModule<unknown>, unknown>();
  #state: ArenaState | undefined;

  /** `purpose` goes into messages, as in "the limit for the factors". The size only chooses the memory. */
  constructor(purpose: string, expectedBytes: number | Lease) {
    this.#purpose = purpose;
    const lease = expectedBytes instanceof Lease ? expectedBytes : leaseFor(purpose, expectedBytes);
    const owner = lease.memory.allocate(0);
    if (!owner) throw lease.memory.shortage(purpose, 0);
    this.#state = new ArenaState(lease, owner);
    forgotten.register(this, this.#state.free, this);
  }

  get state(): ArenaState {
    if (!this.#state) throw new SparsolveError('disposed', `the memory for ${this.#purpose} has been disposed`);
    return this.#state;
  }

  get #memory(): WasmMemory {
    return this.state.lease.memory;
  }

  /** Another arena in the same memory, which is disposed by itself. */
  scope(): Arena {
    return new Arena(this.#purpose, this.state.lease);
  }

  /** Returns an address that 64 divides. The contents are undefined. */
  allocate(bytes: number): number {
    const address = this.#memory.allocate(bytes, this.state.owner);
    if (!address) throw this.shortage(bytes);
    this.state.lease.noteUse();
    return address;
  }

  /** Each block may be freed once. After `dispose`, this does nothing. */
  free(...blocks: (number | { readonly address: number } | undefined)[]): void {
    const heap = this.#state?.lease.memory.heap;
    for (const block of blocks) heap?.freeBlock(typeof block === 'object' ? block.address : (block ?? 0));
  }

  view<View>(Type: ArrayType<View>, address: number, length: number): View {
    return new Type(this.#memory.bufferUpTo(address + length * Type.BYTES_PER_ELEMENT), address, length);
  }

  /** An array that has been allocated already, as by a kernel. */
  arrayAt<View>(Type: ArrayType<View>, address: number, length: number): WasmArray<View> {
    return { address, length, view: (): View => this.view(Type, address, length) };
  }

  /** Without a value, the contents are undefined. */
  array<View extends NumberArray>(Type: ArrayType<View>, length: number, value?: number): WasmArray<View> {
    const array = this.arrayAt(Type, this.allocate(length * Type.BYTES_PER_ELEMENT), length);
    if (value !== undefined) array.view().fill(value);
    return array;
  }

  ints(length: number, value?: number): WasmArray<Int32Array> {
    return this.array(Int32Array, length, value);
  }

  reals(length: number, value?: number): WasmArray<Float64Array> {
    return this.array(Float64Array, length, value);
  }

  *copyOf<View extends NumberArray>(source: View): Steps<WasmArray<View>> {
    const copy = this.array(source.constructor as ArrayType<View>, source.length);
    yield* inRanges(source.length, STEP_ELEMENTS, (from, to) => copy.view().set(source.subarray(from, to), from));
    return copy;
  }

  /** The module's exports, on the caller's thread. What they allocate belongs to this arena. */
  kernels<Kernels>(module: WasmModule<Kernels>): Kernels {
    if (!this.#bound.has(module)) this.#bound.set(module, this.#bind(module));
    return this.#bound.get(module) as Kernels;
  }

  /** The bytes in use in the whole memory, and the most since it was last empty. */
  usage(): { used: number; peak: number } {
    const { heap } = this.#memory;
    return { used: heap.usedBytes(), peak: heap.peakBytes() };
  }

  shortage(bytes: number): SparsolveError {
    return this.#memory.shortage(this.#purpose, bytes);
  }

  dispose(): void {
    const state = this.#state;
    this.#state = undefined;
    this.#bound.clear();
    forgotten.unregister(this);
    state?.free();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #bind(module: WasmModule<unknown>): unknown {
    const bound: Record<string, (...values: number[]) => number> = {};
    for (const name of Object.keys(this.#memory.exportsOf(module) as object)) {
      bound[name] = (...values): number => {
        const exports = this.#memory.exportsOf(module) as Allocating & typeof bound;
        exports.setOwner(this.state.owner);
        try {
          return exports[name](...values);
        } catch (error) {
          const bytes = exports.takeShortage();
          throw bytes > 0 ? this.shortage(bytes) : error;
        }
      };
    }
    return bound;
  }
}
