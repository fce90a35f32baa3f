/** A WebAssembly memory, with its heap and the instances of modules on it. It holds 4 GiB at most, and never shrinks. */
import { AddressShortage, SparsolveError } from '../matrix/errors.js';
import { askForHugePages, LEAST_HUGE_BYTES } from '../matrix/fresh.js';
import { MAX_PAGES, PAGE_BYTES, STATIC_END } from './abi.js';
import { BINARY } from './binary.js';
import { noteGarbage } from './collector.js';
import { compileNow, type WasmModule } from './modules.js';
import { addressSpace, attachWorkers, callerImports, detachWorkers } from './pool.js';
import { freeAddresses, reserveMemory } from './reservation.js';
import type { Attachment } from './worker.js';

/** The exports of `kernels/index.ts`. */
interface HeapKernels {
  startHeap(start: number): void;
  /** With no owner, the block can own others. */
  allocateBlock(bytes: number, owner: number): number;
  shrinkBlock(address: number, bytes: number): void;
  freeBlock(address: number): void;
  freeOwner(owner: number, heir: number): void;
  refresh(): void;
  usedBytes(): number;
  peakBytes(): number;
  resetPeak(): void;
  reservedBytes(): number;
}

let heapModule: WebAssembly.Module | undefined;
let attachments = 0;

function inMebibytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export class WasmMemory {
  readonly heap: HeapKernels;
  /** What it can grow to. */
  readonly mostBytes: number;
  readonly #memory: WebAssembly.Memory;
  readonly #instances = new Map<WasmModule<unknown>, { exports: unknown; attachment: Attachment }>();
  #buffer: ArrayBuffer;
  /** Each growth makes another. */
  readonly #buffers = new WeakSet<ArrayBufferLike>();
  #hasAskedForHugePages = false;

  /** `purpose` goes into messages. The addresses below `heapStart` are the owner's to lay out, from `STATIC_END`. */
  constructor(purpose: string, { heapStart = STATIC_END, expectedBytes = 0 } = {}) {
    heapModule ??= compileNow(BINARY);
    const { memory, mostBytes } = reserveMemory(purpose, Math.ceil(heapStart / PAGE_BYTES) + 1, expectedBytes);
    this.#memory = memory;
    this.mostBytes = mostBytes;
    this.#buffer = this.#memory.buffer;
    this.#buffers.add(this.#buffer);
    this.heap = new WebAssembly.Instance(heapModule, callerImports(this.#memory)).exports as unknown as HeapKernels;
    this.heap.startHeap(heapStart);
    this.#expect(expectedBytes);
  }

  /** Returns 0 if the bytes do not fit. */
  allocate(bytes: number, owner = 0): number {
    this.#expect(bytes);
    return this.heap.allocateBlock(bytes, owner) >>> 0;
  }

  /** The error for bytes that do not fit beside those that are used. */
  shortage(purpose: string, bytes: number, used = this.heap.usedBytes()): SparsolveError {
    const state = `cannot allocate ${inMebibytes(bytes)}: ${inMebibytes(used)} are in use, and the limit for ${purpose} is`;
    if (this.mostBytes === MAX_PAGES * PAGE_BYTES) return new SparsolveError('out-of-memory', `${state} 4 GiB`);
    return new AddressShortage(
      `${state} the ${inMebibytes(this.mostBytes)} that the host grants`,
      addressSpace()?.advice(),
    );
  }

  /** A buffer that reaches past an address. If the memory is not shared, it is valid only until that next grows. */
  bufferUpTo(end: number): ArrayBuffer {
    if (end >= this.#buffer.byteLength) {
      this.heap.refresh();
      this.#buffer = this.#memory.buffer;
      this.#buffers.add(this.#buffer);
    }
    return this.#buffer;
  }

  /** Whether it is a view of this memory, so that its offset is its address. */
  holds(view: ArrayBufferView): boolean {
    return this.#buffers.has(view.buffer);
  }

  /** The module's instance on the caller's thread. */
  exportsOf<Kernels>(module: WasmModule<Kernels>): Kernels {
    return this.#instanceOf(module).exports as Kernels;
  }

  /** Makes the running workers among the first `threads` serve the module here. Returns how many threads now do. */
  share(module: WasmModule<unknown>, threads: number): number {
    return attachWorkers(this.#instanceOf(module).attachment, threads);
  }

  /** Makes the workers let go of the memory, so that the collector can free it. */
  dispose(): void {
    const ids = Array.from(this.#instances.values(), ({ attachment }) => attachment.id);
    const areAddressesScarce = this.mostBytes < MAX_PAGES * PAGE_BYTES || freeAddresses() < Infinity;
    detachWorkers(ids, areAddressesScarce ? this.mostBytes : this.heap.reservedBytes());
    noteGarbage(STATIC_END + this.heap.reservedBytes());
  }

  /** One request covers all that the memory can grow to. Fewer page faults take up to a fifth off a set-up. */
  #expect(moreBytes: number): void {
    if (this.#hasAskedForHugePages || !askForHugePages) return;
    const bytes = this.heap.reservedBytes() + moreBytes;
    if (bytes < LEAST_HUGE_BYTES) return;
    this.#hasAskedForHugePages = askForHugePages(new Uint8Array(this.bufferUpTo(0), 0, 1), this.mostBytes, bytes);
  }

  #instanceOf(module: WasmModule<unknown>): { exports: unknown; attachment: Attachment } {
    let instance = this.#instances.get(module);
    if (!instance) {
      const [memory, { compiled, host }] = [this.#memory, module];
      const { exports } = new WebAssembly.Instance(compiled, callerImports(memory, module.hostFunctions));
      instance = { exports, attachment: { id: ++attachments, memory, compiled, moduleId: module.id, host } };
      this.#instances.set(module, instance);
    }
    return instance;
  }
}
