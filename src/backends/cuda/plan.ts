/** A list of launches in the making. Commands are planned once, and launched or captured afterwards. */
import type { ScalarOp } from '../../device/commands.js';
import type { Guard } from '../../device/contract.js';
import { type Block, SLOT_BYTES, type Slot } from '../../device/storage.js';
import type { DType } from '../../matrix/dtype.js';
import { Arguments } from './arguments.js';
import { type Kernel, WARP } from './context.js';
import { type Script, toScripts } from './script.js';
import type { Launch, Stream } from './stream.js';

/** The most blocks that a kernel with sums may have, and the doubles that all of them may leave: three or four
 * each, or two for each vector of a group of basis.cu, which runs three blocks to a multiprocessor. */
const MAX_BLOCKS = 1920;
const PARTIALS = 2 ** 17;

/** What the kernels of one stream share. They run one after another, so one copy is enough. */
export class Scratch {
  readonly partials: Block;
  readonly arrivals: Block;
  /** Holds a guard's value while a long list of scalar operations, which may change it, runs in pieces. */
  readonly latch: Slot;

  constructor(stream: Stream) {
    this.partials = stream.pool.allocate(PARTIALS * 8);
    this.arrivals = stream.pool.allocate(4);
    this.latch = { block: stream.pool.allocate(SLOT_BYTES), offset: 0 };
    stream.clear(this.arrivals);
  }
}

/** A grid for a kernel that strides over `tiles` tiles: no more blocks than run at once. */
export function persistentGrid(kernel: Kernel, tiles: number): number {
  return Math.max(1, Math.min(Math.ceil(tiles), kernel.residentBlocks, MAX_BLOCKS));
}

export class Plan {
  readonly stream: Stream;
  readonly guard: Guard | undefined;
  readonly #scratch: Scratch;
  readonly #steps: (() => void)[] = [];
  readonly #alternates: boolean;
  #passes = 0;
  /** Scalar operations that follow the command being planned. Its last kernel may take them on. */
  #following: Script[] = [];

  /** With `alternates`, every other pass over the vectors runs backwards. */
  constructor(stream: Stream, scratch: Scratch, guard?: Guard, alternates = false) {
    this.stream = stream;
    this.guard = guard;
    this.#scratch = scratch;
    this.#alternates = alternates;
  }

  get length(): number {
    return this.#steps.length;
  }

  kernel(family: string, dtype: DType, name: string, threads?: number): Kernel {
    return this.stream.context.kernel(family, dtype, name, threads);
  }

  add(kernel: Kernel, blocks: number, args: Arguments): void {
    const launch: Launch = { kernel, blocks: Math.ceil(blocks), args: args.bytes() };
    if (blocks > 0) this.#steps.push(() => this.stream.launch(launch));
  }

  addCopy(to: Block, from: Block, bytes: number): void {
    this.#steps.push(() => this.stream.copy(to, from, bytes));
  }

  /** Runs what `plan` adds that many times. */
  repeat(times: number, plan: () => void): void {
    const first = this.#steps.length;
    plan();
    const body = this.#steps.splice(first);
    this.#steps.push(() =>
      this.stream.repeat(times, () => {
        for (const step of body) step();
      }),
    );
  }

  /** Whether the next pass over the vectors runs backwards. */
  nextDirection(): boolean {
    return this.#alternates && this.#passes++ % 2 === 1;
  }

  /** Writes the `Ending` of a kernel. Only a command's last takes on the scalar operations that follow. */
  ending(args: Arguments, isLast = true): Arguments {
    const script = isLast && this.#following.length === 1 ? this.#following.pop() : undefined;
    return args.pointers(this.#scratch.partials, this.#scratch.arrivals).script(script);
  }

  /** Plans a command and then the scalar operations after it, unless its kernel has taken those on. */
  followedBy(ops: readonly ScalarOp[], plan: () => void): void {
    this.#following = toScripts(ops);
    plan();
    this.#addScripts(this.#following.splice(0));
  }

  scalars(ops: readonly ScalarOp[]): void {
    this.#addScripts(toScripts(ops));
  }

  #addScripts(scripts: readonly Script[]): void {
    let { guard } = this;
    const add = (script: Script, scriptGuard?: Guard): void =>
      this.add(this.kernel('vector', 'f64', 'scalars', WARP), 1, new Arguments().guard(scriptGuard).script(script));
    if (guard && scripts.length > 1) {
      add(toScripts([{ op: 'copy', into: this.#scratch.latch, a: guard.slot }])[0]);
      guard = { ...guard, slot: this.#scratch.latch };
    }
    for (const script of scripts) add(script, guard);
  }

  enqueue(): void {
    for (const step of this.#steps) step();
  }
}
