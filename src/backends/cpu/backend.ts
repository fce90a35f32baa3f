import type { BlockOperations } from '../../device/blocks.js';
import type { Command } from '../../device/commands.js';
import type { Backend, MemoryUse, Program, RecordOptions, UploadOptions } from '../../device/contract.js';
import type { Block, Resident } from '../../device/storage.js';
import { bytesIn } from '../../matrix/bytes.js';
import { bytesOf, isComplex } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import { entriesOf } from '../../matrix/pattern.js';
import type { Steps } from '../../matrix/steps.js';
import type { Matrix } from '../../matrix/types.js';
import { Backlog } from '../../runtime/backlog.js';
import { isBlocking } from '../../runtime/blocking.js';
import type { WorkContext } from '../../runtime/context.js';
import type { Lease } from '../../runtime/leases.js';
import type { WasmModule } from '../../runtime/modules.js';
import { STAGE_AT, STAGE_BYTES } from './abi.js';
import { Encoder } from './encode.js';
import { loadSlicer } from './layout/slices.js';
import { DeviceMemory } from './memory.js';
import { CpuMatrix } from './resident.js';
import { BYTES_PER_MS_PER_THREAD, type Job, type Kernels, Scheduler } from './scheduler.js';
import { CPU } from './traits.js';

export class CpuBackend implements Backend {
  readonly traits = CPU;
  readonly bytesPerMs: number;
  readonly threads: number;
  private readonly backlog = new Backlog();
  private readonly encoder: Encoder;
  private readonly processorName: () => string;
  /** Dropped at the end, so that the memory can be collected while the caller still holds the device. */
  private open: { readonly memory: DeviceMemory; readonly scheduler: Scheduler } | undefined;
  private failure: SparsolveError | undefined;

  constructor(module: WasmModule<Kernels>, threads: number, processorName = (): string => 'CPU') {
    this.processorName = processorName;
    this.bytesPerMs = BYTES_PER_MS_PER_THREAD * threads;
    this.threads = threads;
    this.encoder = new Encoder(threads);
    const memory = new DeviceMemory(threads, this.backlog);
    this.open = { memory, scheduler: new Scheduler(memory.wasm, module, threads) };
  }

  /** Asking the system for the name takes as long as a small solve. */
  get description(): string {
    return `${this.processorName()}, ${this.threads} ${this.threads === 1 ? 'thread' : 'threads'}`;
  }

  get isLost(): boolean {
    return this.failure?.code === 'device-lost';
  }

  get lease(): Lease | undefined {
    return this.open?.memory.lease;
  }

  allocate(bytes: number): Block {
    return this.alive().memory.allocate(bytes);
  }

  release(block: Block): void {
    this.open?.memory.release(block);
  }

  write(block: Block, offset: number, data: ArrayBufferView): void {
    const { memory } = this.alive();
    const bytes = this.backlog.idle ? bytesIn(data) : bytesIn(data).slice();
    this.backlog.add(() => {
      memory.bytesAt(block.address + offset, bytes.length).set(bytes);
      return true;
    });
  }

  read(block: Block, offset: number, into: ArrayBufferView): Promise<void> {
    return this.afterBacklog((memory: DeviceMemory) =>
      bytesIn(into).set(memory.bytesAt(block.address + offset, into.byteLength)),
    );
  }

  finish(): Promise<void> {
    return this.afterBacklog();
  }

  async upload(matrix: Matrix, { context, fewProducts, ...use }: UploadOptions = {}): Promise<Resident> {
    const { memory } = this.alive();
    memory.checkRoom(entriesOf(matrix) * bytesOf(matrix.dtype) + ('colIdx' in matrix ? matrix.colIdx.byteLength : 0));
    const slicer = matrix.format === 'csr' && !isComplex(matrix.dtype) && !fewProducts ? await loadSlicer() : undefined;
    return this.inTurns(CpuMatrix.upload(this, memory, matrix, { ...use, slicer }), context);
  }

  /** Runs steps that work in the device's memory. They throw once the device is disposed or lost, or the call is aborted. */
  async inTurns<T>(steps: Steps<T>, context?: WorkContext): Promise<T> {
    this.alive();
    for (let step = steps.next(); ; step = steps.next()) {
      if (step.done) return step.value;
      await this.backlog.turnIfDue();
      try {
        this.alive();
        context?.check();
      } catch (error) {
        steps.throw(error);
      }
    }
  }

  submit(commands: readonly Command[]): void {
    const { memory } = this.alive();
    const { words, sharedCost } = this.encoder.encode(commands);
    if (words.byteLength > STAGE_BYTES) {
      const program = this.record(commands);
      program.run(1);
      program.dispose();
      return;
    }
    const code = this.backlog.idle ? words : words.slice();
    this.enqueue({ address: STAGE_AT, bytes: code.byteLength, sharedCost, times: 1 }, () =>
      memory.words.set(code, STAGE_AT / 4),
    );
  }

  record(commands: readonly Command[], { guard }: RecordOptions = {}): Program {
    const { memory } = this.alive();
    const { words, sharedCost } = this.encoder.encode(commands);
    let block: Block | undefined = memory.allocate(words.byteLength);
    const { address, bytes } = block;
    memory.words.set(words, address / 4);
    return {
      run: (times: number): void => this.enqueue({ address, bytes, sharedCost, guard, times }),
      dispose: (): void => {
        if (block) this.release(block);
        block = undefined;
      },
    };
  }

  async blockOperations(context: WorkContext): Promise<BlockOperations> {
    return (await import('./blocks/index.js')).blocksOn(this, this.alive().memory, context);
  }

  memory(): MemoryUse {
    return this.open?.memory.use() ?? { used: 0, reserved: 0, allocations: 0 };
  }

  /** WebAssembly memory cannot shrink. */
  trim(): void {}

  dispose(): void {
    this.close(new SparsolveError('disposed', 'the CPU device has been disposed'));
  }

  /** How many chunks of shared commands each thread has run, the caller's first. */
  chunksByThread(): number[] {
    return this.alive().scheduler.chunksByThread();
  }

  private alive(): NonNullable<CpuBackend['open']> {
    if (!this.open) throw this.failure;
    return this.open;
  }

  private enqueue(job: Job, stage?: () => void): void {
    const { scheduler } = this.alive();
    if (job.bytes === 0) return;
    let begun = false;
    this.backlog.add(() => {
      try {
        if (!begun) {
          stage?.();
          scheduler.begin(job);
          begun = true;
        }
        return scheduler.takeTurn();
      } catch (cause) {
        this.lose(cause);
        return true;
      }
    });
  }

  /** A caller that only ever awaits results that are ready would starve the event loop, so this also gives that its turns. */
  private async afterBacklog(action?: (memory: DeviceMemory) => void): Promise<void> {
    if (isBlocking()) this.backlog.flush();
    const { memory } = this.alive();
    if (this.backlog.idle) action?.(memory);
    else
      await new Promise<void>((resolve, reject) => {
        this.backlog.add(() => {
          try {
            resolve(action?.(memory));
          } catch (error) {
            reject(error);
          }
          return true;
        }, reject);
      });
    await this.backlog.turnIfDue();
  }

  private lose(cause: unknown): void {
    const reason = cause instanceof Error ? cause.message : String(cause);
    this.close(new SparsolveError('device-lost', `a thread of the CPU device failed: ${reason}`, { cause }));
  }

  private close(failure: SparsolveError): void {
    if (!this.open) return;
    this.open.memory.wasm.dispose();
    this.open = undefined;
    this.failure = failure;
    this.backlog.drop(failure);
  }
}
