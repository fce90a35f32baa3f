/**
 * What a back end provides. Calls take effect in the order made, and only `read`, `finish` and `upload` wait.
 * The same calls on the same device give the same bits.
 */

import type { DType } from '../matrix/dtype.js';
import type { Matrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import type { Command, Weight } from './commands.js';
import type { SparseOperations } from './sparse.js';
import type { RowSizes, Survey } from './survey.js';
import type { BackendTraits } from './traits.js';
import type { WebGpuBuffer, WebGpuDevice } from './webgpu.js';

/** Memory from a back end's pool, aligned to 16 bytes at least. Only that back end can interpret the address. */
export interface Block {
  readonly address: number;
  readonly bytes: number;
}

/** A vector that starts at the beginning of a block. Its length counts values, so a complex one counts once. */
export interface Span {
  readonly block: Block;
  readonly dtype: DType;
  readonly length: number;
}

/** A scalar on the device: two doubles, real and imaginary part, at a byte offset that 16 divides. */
export interface Slot {
  readonly block: Block;
  readonly offset: number;
}

export const SLOT_BYTES = 16;

/** A matrix on the device. */
export interface Resident {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  /** The stored values, in any order, so that a reduction can tell whether they are finite. Padding is zero. */
  readonly values: Span;
  /** The name of the layout that products use. */
  readonly layout: string;
  /** The device memory that holds the matrix in all its forms, a transpose included once one has been needed. */
  readonly bytes: number;
  /** The device memory that products with it use for partial results. */
  readonly workspaceBytes: number;
  /** A new host matrix with the same entries, in any format. */
  download(context?: WorkContext): Promise<Matrix>;
  /** The same without a copy, if the device's own arrays can be read until the matrix is disposed. */
  peek?(): Matrix | undefined;
  /** A device that has these three spares the host a pass over the entries, and a download. */
  survey?(): Promise<Survey>;
  sizes?(context: WorkContext): Promise<RowSizes>;
  /** For a square matrix: the test of `system/symmetry.ts`. */
  isHermitian?(): Promise<boolean>;
  dispose(): void;
}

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

export interface UploadOptions {
  /** Only untransposed products with one column will name it, so a back end may drop what `values` and `download` need. */
  readonly productsOnly?: boolean;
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
  /** The most threads of the host that work for this device may use. By default, as many as the host offers. */
  readonly threads?: number;
  /** A GPU that is only emulated on the CPU. */
  readonly isSoftware?: boolean;
  /** It is known to have failed for good, though perhaps no call has said so yet. */
  readonly isLost?: boolean;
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
  /** A kernel that runs many iterations of CG, with the stop tests of `solvers/cg.ts`, if the matrix allows. */
  wholeCg?(state: CgState): Promise<Program | undefined>;
  /** Sparse primitives that work on the device. Without them, multigrid is set up on the host. */
  sparseOperations?(dtype: DType, context: WorkContext): Promise<SparseOperations>;
  finish(): Promise<void>;

  memory(): MemoryUse;
  /** Gives unused memory back to the system, where that is possible. */
  trim(): void;
  /** Frees everything, including what was not released. */
  dispose(): void;
}

export interface BackendOptions {
  /** Which GPU. */
  readonly index?: number;
  /** How many CPU threads, the caller's included. */
  readonly threads?: number;
}
