/** The caller's side of `kernels/schedule.ts`: it runs lists of commands, with workers once there is enough to share. */
import type { Guard } from '../../device/contract.js';
import { addressOf } from '../../device/scalar-code.js';
import type { WasmMemory } from '../../runtime/memory.js';
import type { WasmModule } from '../../runtime/modules.js';
import { expectWork, MS_BEFORE_WORKERS } from '../../runtime/pool.js';
import { Outcome } from './abi.js';

/** What one core streams from memory. */
export const BYTES_PER_MS_PER_THREAD = 1e7;

/** The exports of `kernels/index.ts` that the caller uses. */
export interface Kernels {
  initialise(): void;
  begin(first: number, end: number, times: number, guard: number, runWhileZero: boolean): void;
  takeTurn(threads: number): Outcome;
  chunksRun(thread: number): number;
}

export interface Job {
  readonly address: number;
  readonly bytes: number;
  /** The kibibytes that one run moves in commands that threads can share. */
  readonly sharedCost: number;
  readonly times: number;
  readonly guard?: Guard;
}

export class Scheduler {
  private readonly memory: WasmMemory;
  private readonly module: WasmModule<Kernels>;
  private readonly kernels: Kernels;
  private readonly threads: number;
  /** How long one thread takes over all the work so far that several could share. */
  private sharedMs = 0;
  /** The threads that serve this device now. */
  private serving = 1;

  constructor(memory: WasmMemory, module: WasmModule<Kernels>, threads: number) {
    this.memory = memory;
    this.module = module;
    this.kernels = memory.exportsOf(module);
    this.threads = threads;
    this.kernels.initialise();
  }

  begin({ address, bytes, sharedCost, times, guard }: Job): void {
    this.sharedMs += (1024 * sharedCost * times) / BYTES_PER_MS_PER_THREAD;
    if (sharedCost > 0 && this.sharedMs >= MS_BEFORE_WORKERS) {
      expectWork(this.sharedMs, this.threads);
      this.serving = this.memory.share(this.module, this.threads);
    }
    this.kernels.begin(address, address + bytes, times, addressOf(guard?.slot), guard?.runWhile === 'zero');
  }

  /** Works on the job for a few milliseconds. Returns whether it is finished. */
  takeTurn(): boolean {
    const outcome = this.kernels.takeTurn(this.serving);
    if (outcome === Outcome.Lost) throw new Error('a kernel trapped');
    return outcome === Outcome.Finished;
  }

  chunksByThread(): number[] {
    return Array.from({ length: this.threads }, (_, thread) => this.kernels.chunksRun(thread));
  }
}
