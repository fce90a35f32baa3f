/**
 * What a back end provides. Calls take effect in the order made, and only `read`, `finish` and `upload` wait.
 * The same calls on the same device give the same bits.
 */

import type { DType } from '../matrix/dtype.js';
import type { Matrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import type { Lease } from '../runtime/leases.js';
import type { BlockOperations } from './blocks.js';
import type { Command, Weight } from './commands.js';
import type { Factorizations } from './factors.js';
import type { SparseOperations } from './sparse.js';
import type { Block, Resident, Slot, Span } from './storage.js';
import type { BackendTraits } from './traits.js';
import type { WebGpuBuffer, WebGpuDevice } from './webgpu.js';

/** A command of a guarded program does nothing unless the slot's real part, when its turn comes, is as stated. */
export interface Guard {
  readonly slot: Slot;
  readonly runWhile: 'zero' | 'nonzero';
}

/** Commands that were prepared once, to be run many times. */
export interface Program {
  /** Enqueues `times` runs. */
  run(times: number): void;
  dispose(): void;
}

/** A loop's `run` may round `times` up to a multiple of this, which its guard makes harmless. */
export const LOOP_GRAIN = 8;

export interface RecordOptions {
  readonly guard?: Guard;
  /** The commands are an iteration that ends by its own guard, so a back end may unroll it (see `LOOP_GRAIN`). */
  readonly loop?: boolean;
}

/** The codes that stop a loop. Zero means that it is running. */
export const Stop = {
  converged: 1,
  maxIterations: 2,
  breakdown: 3,
  indefinite: 4,
  diverged: 5,
  restart: 6,
  leastSquares: 7,
} as const;

/** The slots through which an iteration and its driver talk. */
export interface LoopState {
  /** A code of `Stop`. */
  readonly stop: Slot;
  readonly iterations: Slot;
  readonly maxIterations: Slot;
  /** The iteration ends when the norm of its updated residual is at most this. */
  readonly target: Slot;
  /** The first of `historyCapacity` doubles. Iteration k, from 0, leaves that norm at k mod the capacity. */
  readonly history: Slot;
  /** A power of two. */
  readonly historyCapacity: number;
}

/** Conjugate gradients between two iterations, with a diagonal preconditioner. */
export interface CgState extends LoopState {
  readonly matrix: Resident;
  readonly weight: Weight;
  readonly x: Span;
  readonly r: Span;
  readonly p: Span;
  /** The kernel's own from now on, between runs too. */
  readonly q: Span;
}

/** A back end's own form of a method's loop. Each run is an iteration. */
export interface WholeLoop extends Program {
  /** One kernel runs all the iterations, and ends at the stop. Otherwise each has a launch, also after the stop. */
  readonly isOnChip: boolean;
}

export interface UploadOptions {
  /** Only untransposed products with one column will name it, so a back end may drop what `values` and `download` need. */
  readonly productsOnly?: boolean;
  /** With `productsOnly`: they may use values that are rounded to single precision, as a preconditioner can. */
  readonly mayRound?: boolean;
  /** It is for residuals, so a layout that speeds up products would cost more than it saves. */
  readonly fewProducts?: boolean;
  /** Is called after each pause. If it throws, the upload ends and leaves nothing allocated. */
  readonly context?: WorkContext;
}

/** The state of a device's pool of memory. */
export interface MemoryUse {
  /** Bytes in live vectors, scalars, matrices and solvers. */
  readonly used: number;
  /** Bytes that the pool holds, in use or not. */
  readonly reserved: number;
  /** @internal How many blocks have been taken from the pool since the device was opened. */
  readonly allocations: number;
}

/** @internal */
export interface Backend {
  readonly traits: BackendTraits;
  /** The hardware, in words. */
  readonly description: string;
  /** A first guess at the bytes that kernels move in a millisecond. It sizes batches, and never affects a result. */
  readonly bytesPerMs: number;
  /** How long a read is known to take with no work before it. It too only sizes batches. */
  readonly readMs?: number;
  /** The most threads of the host that work for this device may use. By default, as many as the host offers. */
  readonly threads?: number;
  /** A GPU that is only emulated on the CPU. */
  readonly isSoftware?: boolean;
  /** It is known to have failed for good, though perhaps no call has said so yet. */
  readonly isLost?: boolean;
  /** The WebAssembly memory that it computes in. Tasks there can read its matrices, and it theirs, without a copy. */
  readonly lease?: Lease;
  /** WebGPU's own objects, for an application to use beside the library. */
  readonly gpuDevice?: WebGpuDevice;
  bufferOf?(block: Block): WebGpuBuffer;

  /** The contents are undefined. Zero bytes are allowed. */
  allocate(bytes: number): Block;
  /** Work that was enqueued before may still use the block. */
  release(block: Block): void;
  /** The data is copied before the call returns. */
  write(block: Block, offset: number, data: ArrayBufferView): void;
  /** Fills `into` with what the block holds after all work enqueued so far, and before any that follows. */
  read(block: Block, offset: number, into: ArrayBufferView): Promise<void>;
  /** Takes a checked matrix, and keeps no reference to it. */
  upload(matrix: Matrix, options?: UploadOptions): Promise<Resident>;

  submit(commands: readonly Command[]): void;
  record(commands: readonly Command[], options?: RecordOptions): Program;
  /** Kernels that run whole iterations of CG, with the stop tests of `solvers/cg.ts`, if the matrix allows. */
  wholeCg?(state: CgState): Promise<WholeLoop | undefined>;
  /** Sparse primitives that work on the device. Without them, multigrid is set up on the host. */
  sparseOperations?(dtype: DType, context: WorkContext): Promise<SparseOperations>;
  /** Factorizations and triangular solves on the device. Without them, factors stay on the host. */
  factorizations?(): Promise<Factorizations>;
  /** Dense products with blocks of vectors. Without them, eigensolvers use the commands on a basis. */
  blockOperations?(context: WorkContext): Promise<BlockOperations>;
  finish(): Promise<void>;

  memory(): MemoryUse;
  /** Gives unused memory back to the system, where that is possible. */
  trim(): void;
  /** Frees everything, including what was not released. Releasing or disposing of that later does nothing. */
  dispose(): void;
}

export interface BackendOptions {
  /** Which GPU. */
  readonly index?: number;
  /** How many CPU threads, the caller's included. */
  readonly threads?: number;
}
