/** The device memory of one solver, and its view of the scalars in it. */

import { roundUp } from '../matrix/bytes.js';
import { bytesOf, type DType, partsOf, type Values } from '../matrix/dtype.js';
import { recycled, recycledZeros } from '../matrix/recycling.js';
import { forgotten } from '../runtime/collector.js';
import type { Basis } from './commands.js';
import type { Backend, RecordOptions } from './contract.js';
import { Recording, type Step } from './recording.js';
import { type Block, SLOT_BYTES, type Slot, type Span } from './storage.js';

const SLOTS = 64;

/** Each vector of a basis starts on a cache line. */
const BASIS_ALIGNMENT = 128;

/** Vectors that lie a multiple of this apart would compete for the same sets of a cache, so they are staggered. */
const ALIASING_BYTES = 2 ** 14;
const STAGGER_BYTES = 2 ** 13 + 2 ** 9;

/** The most iterations between two read-backs. At 2 µs an iteration that is 4 ms, and reading it takes 1 µs. */
export const HISTORY_CAPACITY = 2048;

type Owned = Set<Block | { dispose(): void }>;

function releasing(backend: Backend, owned: Owned): () => void {
  return () => {
    for (const item of [...owned].reverse()) {
      if ('dispose' in item) item.dispose();
      else backend.release(item);
    }
    owned.clear();
  };
}

/** Scalars and the residual history share one block, so that one read-back brings both. */
export class Workspace {
  readonly backend: Backend;
  readonly dtype: DType;
  /** The usual length of its vectors: the rows of A. */
  readonly length: number;
  readonly history: Slot;
  readonly #bank: Block;
  readonly #mirror = recycled(Float64Array, 2 * SLOTS + HISTORY_CAPACITY);
  readonly #owned: Owned = new Set();
  readonly #free: () => void;
  #slots = 0;

  constructor(backend: Backend, dtype: DType, length: number) {
    this.backend = backend;
    this.dtype = dtype;
    this.length = length;
    this.#bank = backend.allocate(this.#mirror.byteLength);
    this.#owned.add(this.#bank);
    this.#free = releasing(backend, this.#owned);
    forgotten.register(this, this.#free, this);
    backend.write(this.#bank, 0, this.#mirror);
    this.history = { block: this.#bank, offset: SLOTS * SLOT_BYTES };
  }

  block(bytes: number): Block {
    const block = this.backend.allocate(bytes);
    this.#owned.add(block);
    return block;
  }

  vector(length = this.length): Span {
    return { block: this.block(length * bytesOf(this.dtype)), dtype: this.dtype, length };
  }

  /** A copy of a host array of its type. */
  vectorOf(values: Values): Span {
    const vector = this.vector(values.byteLength / bytesOf(this.dtype));
    this.backend.write(vector.block, 0, values);
    return vector;
  }

  /** A copy of real numbers, in its type. */
  diagonal(numbers: Float64Array | Uint8Array): Span {
    const { dtype } = this;
    if (dtype === 'f64' && numbers instanceof Float64Array) return this.vectorOf(numbers);
    const [values, parts] = [recycledZeros(dtype, numbers.length), partsOf(dtype)];
    for (let i = 0; i < numbers.length; i++) values[parts * i] = numbers[i];
    return this.vectorOf(values);
  }

  vectors(count: number, length = this.length): Span[] {
    return Array.from({ length: count }, () => this.vector(length));
  }

  basis(size: number): Basis {
    const { dtype, length } = this;
    const bytes = roundUp(length * bytesOf(dtype), BASIS_ALIGNMENT);
    const strideBytes = bytes > 0 && bytes % ALIASING_BYTES === 0 ? bytes + STAGGER_BYTES : bytes;
    return { block: this.block(size * strideBytes), dtype, length, size, stride: strideBytes / bytesOf(dtype) };
  }

  /** Gives a vector back before the rest. */
  release(span: Span): void {
    if (this.#owned.delete(span.block)) this.backend.release(span.block);
  }

  /** New scalars, all zero, under the given names. */
  slots<const Name extends string>(...names: Name[]): Record<Name, Slot> {
    if (this.#slots + names.length > SLOTS) throw new RangeError('a workspace has run out of scalars');
    const slots = {} as Record<Name, Slot>;
    for (const name of names) slots[name] = { block: this.#bank, offset: this.#slots++ * SLOT_BYTES };
    return slots;
  }

  record(steps: readonly Step[], options?: RecordOptions): Recording {
    return this.adopt(new Recording(this.backend, steps, options));
  }

  /** Disposes of something together with the workspace. */
  adopt<T extends { dispose(): void }>(resource: T): T {
    // A recording's host steps lead to the user's functions.
    for (const part of resource instanceof Recording ? resource.programs : [resource]) this.#owned.add(part);
    return resource;
  }

  /** Waits for the device, and brings the host's copy of the scalars and the history up to date. */
  read(): Promise<void> {
    return this.backend.read(this.#bank, 0, this.#mirror);
  }

  /** The real part of a scalar at the last `read`. */
  value(slot: Slot): number {
    return this.#mirror[slot.offset / 8];
  }

  /** What iteration k, counted from 0, logged. */
  logged(k: number): number {
    return this.#mirror[2 * SLOTS + (k % HISTORY_CAPACITY)];
  }

  dispose(): void {
    forgotten.unregister(this);
    this.#free();
  }
}
