/** The WebGPU back end, in f32. Its kernels are WGSL that is written for each layout and command as it is needed. */

import type { Command } from '../../device/commands.js';
import {
  type Backend,
  type BackendOptions,
  type CgState,
  type Guard,
  LOOP_GRAIN,
  type MemoryUse,
  type Program,
  type RecordOptions,
  type UploadOptions,
  type WholeLoop,
} from '../../device/contract.js';
import type { Block, Resident } from '../../device/storage.js';
import { roundUp } from '../../matrix/bytes.js';
import type { DType } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { Matrix } from '../../matrix/types.js';
import { Context } from './context.js';
import { appendKernel, planOrthogonalize } from './kernels/basis.js';
import { entriesKernel } from './kernels/entries.js';
import { defectKernel, planRelax } from './kernels/relax.js';
import { vectorKernel } from './kernels/vectors.js';
import { Storage } from './matrices/form.js';
import { GpuMatrix } from './matrices/resident.js';
import { Plan } from './plan.js';
import { bufferOf, noteReplaced, Pool } from './pool.js';
import { Queue } from './queue.js';
import { Routines } from './routines.js';
import { WEBGPU } from './traits.js';

export interface WebGpuBackend extends Backend {
  /** The adapter runs on the CPU. */
  readonly isSoftware: boolean;
  readonly gpuDevice: GPUDevice;
  /** Submits the work so far, and returns the buffer that the block fills. It can be storage, vertices, or copied. */
  bufferOf(block: Block): GPUBuffer;
}

/** WebGPU tells nothing of a device's speed, so these are a modest GPU and a software adapter. */
const BYTES_PER_MS = { hardware: 5e7, software: 1e5 };

/** SwiftShader takes a millisecond to start a workgroup with barriers, so one does the work of this many. */
const SOFTWARE_THINNING = 16;

/** Unrolling a loop saves a dispatch in each turn, which a loop of more commands than this would not notice. */
const LONGEST_UNROLLED = 16;

function checkType(dtype: DType): void {
  if (dtype !== 'f32') throw new SparsolveError('not-implemented', `webgpu computes in f32 only, not in ${dtype}`);
}

function planCommand(plan: Plan, command: Command): void {
  const { partials } = plan;
  if (command.kind === 'scalars') {
    plan.scalars(command.ops);
    return;
  }
  if (command.kind === 'substitute') throw new RangeError('WebGPU has no factors');
  checkType(('x' in command ? command.x : 'out' in command ? command.out : command.w).dtype);
  if (command.kind === 'product') (command.matrix as GpuMatrix).planProduct(plan, command);
  else if ('matrix' in command) plan.add(entriesKernel((command.matrix as GpuMatrix).form.walk, command));
  else if (command.kind === 'orthogonalize') planOrthogonalize(plan, command);
  else if (command.kind === 'append') plan.add(appendKernel(command));
  else if (command.kind === 'relax') planRelax(plan, command);
  else if (command.kind === 'defect') plan.add(defectKernel(command));
  else plan.add(vectorKernel(command, partials));
}

class WebGpu implements WebGpuBackend {
  readonly traits = WEBGPU;
  readonly description: string;
  readonly bytesPerMs: number;
  readonly isSoftware: boolean;
  readonly gpuDevice: GPUDevice;
  readonly #queue: Queue;
  readonly #pool: Pool;
  /** The back end's own memory, which `memory` does not count. */
  readonly #scratch: Pool;
  readonly #routines: Routines;

  constructor(context: Context) {
    this.description = context.description;
    this.bytesPerMs = BYTES_PER_MS[context.isSoftware ? 'software' : 'hardware'];
    this.isSoftware = context.isSoftware;
    this.gpuDevice = context.device;
    this.#queue = new Queue(context, (since, error) => this.#pool.invalidate(since, error));
    this.#pool = new Pool(this.#queue);
    this.#scratch = new Pool(this.#queue);
    this.#routines = new Routines(this.#queue, this.#scratch);
  }

  get isLost(): boolean {
    return this.#queue.isLost;
  }

  get readMs(): number {
    return this.#queue.context.latency.ms;
  }

  allocate(bytes: number): Block {
    return this.#pool.allocate(bytes, true);
  }

  release(block: Block): void {
    this.#pool.release(block);
  }

  write(block: Block, offset: number, data: ArrayBufferView): void {
    if (roundUp(data.byteLength, 16) === block.bytes) noteReplaced(block);
    this.#queue.write(bufferOf(block), offset, data);
  }

  async read(block: Block, offset: number, into: ArrayBufferView): Promise<void> {
    await this.#queue.read(bufferOf(block), offset, into);
    // The wait may have shown that earlier work on it was dropped.
    bufferOf(block);
  }

  bufferOf(block: Block): GPUBuffer {
    this.#queue.flush();
    return bufferOf(block);
  }

  async upload(A: Matrix, options: UploadOptions = {}): Promise<Resident> {
    checkType(A.dtype);
    this.#pool.checkSize(4 * Math.max(A.rows, A.cols));
    return GpuMatrix.upload(A, new Storage(this.#pool, this.#queue), options);
  }

  #plan(commands: readonly Command[], guard?: Guard, copies = 1): Plan {
    const plan = new Plan(this.#routines.partials, this.isSoftware ? SOFTWARE_THINNING : 1, guard);
    for (let copy = 0; copy < copies; copy++) for (const command of commands) planCommand(plan, command);
    return plan;
  }

  submit(commands: readonly Command[]): void {
    this.#routines.submit(commands, () => this.#plan(commands));
  }

  record(commands: readonly Command[], { guard, loop }: RecordOptions = {}): Program {
    const copies = loop && commands.length <= LONGEST_UNROLLED ? LOOP_GRAIN : 1;
    const { run, dispose } = this.#routines.record(this.#plan(commands, guard, copies));
    return { run: (times) => run(Math.ceil(times / copies)), dispose };
  }

  async wholeCg(state: CgState): Promise<WholeLoop | undefined> {
    const { wholeCg } = await import('./whole-cg.js');
    const plan = (guard?: Guard): Plan => this.#plan([], guard);
    return wholeCg(state, { plan, routines: this.#routines, pool: this.#pool, limits: this.gpuDevice.limits });
  }

  finish(): Promise<void> {
    return this.#queue.finish();
  }

  memory(): MemoryUse {
    return this.#pool.memory();
  }

  trim(): void {
    this.#pool.trim();
  }

  dispose(): void {
    for (const part of [this.#routines, this.#pool, this.#scratch, this.#queue]) part.dispose();
  }
}

/** On an application's device, which is never destroyed, or else on the library's own. */
export async function openWebGpu(
  options: BackendOptions & { device?: GPUDevice; isOptional?: boolean } = {},
): Promise<WebGpuBackend> {
  const { index = 0, device, isOptional } = options;
  if (index > 0) {
    const message = `there is no WebGPU device ${index}: for another adapter, pass a GPUDevice of it`;
    throw new SparsolveError('unavailable', message);
  }
  return new WebGpu(await Context.of(device, isOptional));
}
