/** One device's queue of work, and the memory that this work uses. */

import { isMainThread } from 'node:worker_threads';
import type { Block } from '../../device/storage.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { WorkContext } from '../../runtime/context.js';
import { nextTurn, piecesOf } from '../../runtime/event-loop.js';
import { Arguments, MAX_ARGUMENT_BYTES } from './arguments.js';
import { type Context, type Kernel, THREADS } from './context.js';
import { type Driver, type Handle, handleFrom } from './driver.js';
import { Feeder } from './feeder.js';
import {
  allEnded,
  LEAST_THREADED_BYTES,
  type Pieces,
  PinnedMemory,
  type Staging,
  shareCopy,
  THREAD_PIECE_BYTES,
  type Transfer,
} from './pinned.js';
import { Pool } from './pool.js';

const CU_STREAM_NON_BLOCKING = 1;
const CU_EVENT_DISABLE_TIMING = 2;
const CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1;

/** A wait polls on every turn of the event loop for this long, which covers a solver's batch. Then it uses timers. */
const EAGER_MS = 40;

/** Its first polls, some 0.5 ms of them, come without a pause: a turn takes 10 to 40 µs, and many waits little more. */
const SPINS = 400;

/** A read of up to this many bytes is made by kernels/deliver.cu. */
const MOST_DELIVERED = 2 ** 15;

/** A large `write` is made in such pieces, each of which takes the host about 8 ms. */
const PIECE = 2 ** 25;

const open = new Set<Stream>();

// The driver frees a process's memory when that ends, but not a thread's.
if (!isMainThread) {
  process.once('exit', () => {
    for (const stream of open) stream.dispose();
  });
}

export interface Launch {
  readonly kernel: Kernel;
  readonly blocks: number;
  readonly args: Uint8Array;
  /** In place of the kernel's own block size. */
  readonly threads?: number;
  readonly sharedBytes?: number;
  /** All blocks must run at once. */
  readonly cooperative?: boolean;
}

/** After a fault the driver refuses every call. Freeing, which timers and finalizers do too, must not throw then. */
function unlessLost(free: () => void): void {
  try {
    free();
  } catch (error) {
    if (!(error instanceof SparsolveError) || error.code !== 'device-lost') throw error;
  }
}

export class Stream {
  readonly context: Context;
  readonly pool: Pool;
  readonly #pinned: PinnedMemory;
  readonly #handle: Handle;
  readonly #events: Handle[] = [];
  readonly #idleEvents: Handle[] = [];
  readonly #graphs = new Set<Handle>();
  /** The driver copies a kernel's one parameter from here at each launch. */
  readonly #arguments = new Uint8Array(new ArrayBuffer(MAX_ARGUMENT_BYTES));
  readonly #parameters: BigUint64Array;
  readonly #feeder: Feeder;
  readonly #deliver: Kernel;
  #isDestroyed = false;

  constructor(context: Context) {
    this.context = context;
    // Loading it shows at once whether the driver can compile PTX.
    this.#deliver = context.kernel('deliver', 'f32', 'deliver');
    const driver = context.enter();
    const handle = handleFrom((out) => driver.cuStreamCreate(out, CU_STREAM_NON_BLOCKING));
    const pool = (allocate: Driver['cuMemAlloc_v2'], free: Driver['cuMemFree_v2']): Pool =>
      new Pool({
        allocate: (bytes) => {
          this.#enter();
          return Number(handleFrom((out) => allocate(out, bytes)));
        },
        free: (addresses) => {
          this.#feeder.flush();
          const at = context.enter();
          // Pinned memory that a thread is still copying outlives the stream.
          if (!this.#isDestroyed) at.cuStreamSynchronize(handle);
          for (const address of addresses) free(address);
        },
      });
    this.#handle = handle;
    this.pool = pool(driver.cuMemAlloc_v2, driver.cuMemFree_v2);
    this.#pinned = new PinnedMemory(pool(driver.cuMemAllocHost_v2, driver.cuMemFreeHost));
    this.#parameters = BigUint64Array.of(driver.addressOf(this.#arguments));
    const marks: Handle[] = [];
    this.#feeder = new Feeder({
      set: (mark) => {
        marks[mark] ??= this.#newEvent(this.#enter());
        this.#enter().cuEventRecord(marks[mark], handle);
      },
      isReached: (mark) => this.#enter().cuEventQuery(marks[mark]),
    });
    open.add(this);
  }

  #enter(): Driver {
    if (this.#feeder.failure) throw this.#feeder.failure;
    return this.context.enter();
  }

  #enqueue(call: (driver: Driver) => void, reject?: (reason: unknown) => void): void {
    this.#feeder.inOrder(() => call(this.#enter()), reject);
  }

  launch({ kernel, blocks, args, threads = kernel.threads, sharedBytes = 0, cooperative }: Launch): void {
    const [handle, stream, parameters] = [kernel.handle, this.#handle, this.#parameters];
    this.#enqueue((driver) => {
      this.#arguments.set(args);
      if (cooperative)
        driver.cuLaunchCooperativeKernel(handle, blocks, 1, 1, threads, 1, 1, sharedBytes, stream, parameters);
      else driver.cuLaunchKernel(handle, blocks, 1, 1, threads, 1, 1, sharedBytes, stream, parameters, null);
    });
  }

  /** Enqueues what `run` does, that many times. */
  repeat(times: number, run: () => void): void {
    this.#feeder.repeat(times, run);
  }

  clear(block: Block): void {
    this.#enqueue((driver) => driver.cuMemsetD8Async(block.address, 0, block.bytes, this.#handle));
  }

  copy(to: Block, from: Block, bytes: number): void {
    this.#enqueue((driver) => driver.cuMemcpyDtoDAsync_v2(to.address, from.address, bytes, this.#handle));
  }

  /** The driver stages pageable memory before it returns, so the caller may change `data` at once. */
  write(address: number, data: ArrayBufferView): void {
    for (const [offset, piece] of piecesOf(data, PIECE)) {
      const bytes = this.#feeder.isOpen ? piece : piece.slice();
      this.#enqueue((driver) => driver.cuMemcpyHtoDAsync_v2(address + offset, bytes, bytes.length, this.#handle));
    }
  }

  /** `write`s, while the event loop runs. Other threads copy large arrays to pinned memory, which the GPU reads at full speed. */
  async upload(transfers: readonly Transfer[], context?: WorkContext): Promise<void> {
    const isLarge = ([, data]: Transfer): boolean => data.byteLength >= LEAST_THREADED_BYTES;
    const staged = async (pieces: Pieces): Promise<void> => {
      using staging = this.#stage(THREAD_PIECE_BYTES);
      for (const [address, piece] of pieces) {
        await staging.use(() => this.#enter().copyInBackground(staging.address, piece, piece.length));
        this.#enqueue((at) => at.cuMemcpyHtoDAsync_v2(address, staging.address, piece.length, this.#handle));
        await this.finish(0);
        context?.report();
        context?.check();
      }
    };
    const direct = async (): Promise<void> => {
      for (const transfer of transfers) if (!isLarge(transfer)) this.write(...transfer);
    };
    await allEnded([shareCopy(transfers.filter(isLarge), staged), direct()]);
  }

  /** Goes through pinned memory, because a copy into pageable memory would block until the queue is empty. */
  async read(address: number, into: ArrayBufferView): Promise<void> {
    const bytes = into.byteLength;
    if (bytes === 0) return this.finish();
    using staging = this.#stage(bytes);
    if (bytes <= MOST_DELIVERED && bytes % 4 === 0 && address % 4 === 0) {
      const args = new Arguments().ints(Number(staging.address), address, bytes / 4).bytes();
      this.launch({ kernel: this.#deliver, blocks: Math.ceil(bytes / 4 / THREADS), args });
    } else this.#enqueue((at) => at.cuMemcpyDtoHAsync_v2(staging.address, address, bytes, this.#handle));
    await this.finish();
    // Disposing frees the pinned memory, and then entering throws.
    if (bytes < LEAST_THREADED_BYTES) return this.#enter().copy(into, staging.address, bytes);
    await shareCopy([[Number(staging.address), into]], async (pieces) => {
      for (const [from, piece] of pieces) {
        await staging.use(() => this.#enter().copyInBackground(piece, BigInt(from), piece.length));
      }
    });
  }

  #stage(bytes: number): Staging {
    this.#enter();
    return this.#pinned.take(bytes);
  }

  /** `read`, for memory that no work changes: a piece at a time, since pinning all of it would take long. */
  async download(address: number, into: ArrayBufferView, context?: WorkContext): Promise<void> {
    for (const [offset, piece] of piecesOf(into, PIECE / 2)) {
      await this.read(address + offset, piece);
      await nextTurn();
      context?.check();
    }
  }

  /** Blocks until the queue is empty. For building layouts, which a product that is being enqueued may need. */
  readNow<A extends ArrayBufferView>(address: number, into: A): A {
    this.#feeder.flush();
    const driver = this.#enter();
    if (into.byteLength > 0) driver.cuMemcpyDtoHAsync_v2(into, address, into.byteLength, this.#handle);
    driver.cuStreamSynchronize(this.#handle);
    return into;
  }

  /** Waits for what is enqueued now, whatever others enqueue meanwhile. */
  async finish(spins = SPINS): Promise<void> {
    const driver = this.#enter();
    const event = this.#idleEvents.pop() ?? this.#newEvent(driver);
    await new Promise<void>((resolve, reject) =>
      this.#enqueue((at) => resolve(at.cuEventRecord(event, this.#handle)), reject),
    );
    await this.#feeder.turnIfDue();
    const began = performance.now();
    for (let polls = 0; !this.#enter().cuEventQuery(event); polls++) {
      if (polls < spins) continue;
      await (performance.now() - began < EAGER_MS ? nextTurn() : new Promise((resolve) => setTimeout(resolve, 1)));
    }
    this.#idleEvents.push(event);
  }

  #newEvent(driver: Driver): Handle {
    const event = handleFrom((out) => driver.cuEventCreate(out, CU_EVENT_DISABLE_TIMING));
    this.#events.push(event);
    return event;
  }

  /** An executable graph of what `enqueue` launches. */
  capture(enqueue: () => void): Handle {
    const driver = this.#enter();
    let graph: Handle;
    driver.cuStreamBeginCapture_v2(this.#handle, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    try {
      this.#feeder.directly(enqueue);
    } finally {
      graph = handleFrom((out) => driver.cuStreamEndCapture(this.#handle, out));
    }
    try {
      const executable = handleFrom((out) => driver.cuGraphInstantiateWithFlags(out, graph, 0));
      this.#graphs.add(executable);
      return executable;
    } finally {
      driver.cuGraphDestroy(graph);
    }
  }

  replay(graph: Handle): void {
    this.#enqueue((driver) => driver.cuGraphLaunch(graph, this.#handle));
  }

  /** Launches that are in flight still complete. */
  discard(graph: Handle): void {
    if (!this.#graphs.has(graph)) return;
    unlessLost(() => this.#enqueue((driver) => this.#graphs.delete(graph) && driver.cuGraphExecDestroy(graph)));
  }

  trim(): void {
    unlessLost(() => {
      this.pool.trim();
      this.#pinned.trim();
    });
  }

  dispose(): void {
    if (!open.delete(this)) return;
    this.#feeder.stop(new SparsolveError('disposed', 'the device has been disposed'));
    unlessLost(() => {
      const driver = this.context.enter();
      this.pool.dispose();
      this.#pinned.dispose();
      for (const graph of this.#graphs) driver.cuGraphExecDestroy(graph);
      for (const event of this.#events) driver.cuEventDestroy_v2(event);
      driver.cuStreamDestroy_v2(this.#handle);
      this.#isDestroyed = true;
    });
    this.#graphs.clear();
  }
}
