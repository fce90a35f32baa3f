/** Plans as bind groups. Each has a tape: a buffer with the arguments of its kernels and its control programs. */
import type { Program } from '../../device/contract.js';
import type { Block } from '../../device/storage.js';
import { roundUp } from '../../matrix/bytes.js';
import type { Pipeline } from './context.js';
import { BANKS, CONTROL, PARTIALS } from './kernels/control.js';
import { GpuMatrix } from './matrices/resident.js';
import { Launch, type Plan, type Step } from './plan.js';
import { bufferOf, noteWritten, type Pool } from './pool.js';
import { type Dispatch, type Queue, Usage } from './queue.js';

/** A binding starts at a multiple of 256 bytes. */
const RECORD_WORDS = 64;

/** How many submissions keep their routines, for a caller that repeats them. */
const REMEMBERED = 128;

const CONTROL_TYPES = new Array<GPUBufferBindingType>(2 + BANKS).fill('storage');

/** A plan that can run. */
export interface Routine {
  readonly tape: GPUBuffer;
  /** There was no room for the tape. */
  isVoid: boolean;
  readonly blocks: readonly Block[];
  readonly written: readonly Block[];
  readonly passages: readonly { readonly dispatches: readonly Dispatch[]; readonly times: number }[];
}

/** Gives every step its place, and returns the words. */
function layOut(steps: readonly Step[]): Uint32Array {
  let end = 0;
  for (const step of steps) {
    step.start = end;
    end += roundUp(step.length, RECORD_WORDS);
  }
  const words = new Uint32Array(end);
  for (const step of steps) step.writeTo(words);
  return words;
}

function writtenBy(step: Step): Block[] {
  return step instanceof Launch
    ? step.bindings.flatMap(({ block, isWritten }) => (isWritten ? [block] : []))
    : step.banks;
}

/** Text that is the same only for the same commands on the same memory. */
function keyOf(value: unknown): string {
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : `${value}`;
  if ('address' in value) return `@${value.address}`;
  if (value instanceof GpuMatrix) return `#${value.id}`;
  let key = '{';
  for (const name in value) key += `${name}:${keyOf(value[name as keyof object])},`;
  return `${key}}`;
}

export class Routines {
  readonly partials: Block;
  readonly #queue: Queue;
  /** They fill the banks that a control program does not need. */
  readonly #idleBanks: Block[];
  readonly #live = new Set<Routine>();
  /** From the one that was used longest ago. */
  readonly #remembered = new Map<string, Routine>();

  constructor(queue: Queue, pool: Pool) {
    this.#queue = queue;
    this.partials = pool.allocate(16 * (PARTIALS + 1));
    this.#idleBanks = Array.from({ length: BANKS }, () => pool.allocate(16));
  }

  #pipeline(step: Step): Pipeline {
    const { context } = this.#queue;
    const isLaunch = step instanceof Launch;
    const code = isLaunch ? step.code : CONTROL;
    const arrays = isLaunch ? step.bindings.map(({ isWritten }) => (isWritten ? 'storage' : 'read-only-storage')) : [];
    return context.pipeline(code, isLaunch ? ['uniform', ...arrays] : CONTROL_TYPES);
  }

  #blocks(step: Step): Block[] {
    if (step instanceof Launch) return step.bindings.map(({ block }) => block);
    return [this.partials, ...step.banks, ...this.#idleBanks.slice(step.banks.length)];
  }

  #dispatch(step: Step, tape: GPUBuffer): Dispatch {
    const { pipeline, layout } = this.#pipeline(step);
    const launch = step instanceof Launch ? step : undefined;
    const record = { buffer: tape, offset: 4 * step.start, ...(launch && { size: roundUp(4 * step.length, 16) }) };
    const resources = [record, ...this.#blocks(step).map((block) => ({ buffer: bufferOf(block) }))];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const bindings = this.#queue.context.device.createBindGroup({ layout, entries });
    return { pipeline, bindings, groups: launch?.groups ?? 1 };
  }

  build({ passages }: Plan): Routine {
    const queue = this.#queue;
    const all = passages.flatMap(({ steps }) => steps);
    const words = layOut(all);
    const blocks = [...new Set(all.flatMap((step) => this.#blocks(step)))];
    const written = [...new Set(all.flatMap(writtenBy))];
    for (const block of blocks) bufferOf(block);
    const tape = queue.createBuffer(words.byteLength, Usage.UNIFORM | Usage.STORAGE | Usage.COPY_DST, () => {
      routine.isVoid = true;
      this.discard(routine);
    });
    queue.initialize(tape, 0, words);
    const routine: Routine = queue.watch(() => ({
      tape,
      isVoid: false,
      blocks,
      written,
      passages: passages.map(({ steps, times }) => ({
        dispatches: steps.map((step) => this.#dispatch(step, tape)),
        times,
      })),
    }));
    this.#live.add(routine);
    return routine;
  }

  run({ passages, blocks, written }: Routine): void {
    this.#queue.check();
    for (const block of blocks) bufferOf(block);
    for (const { dispatches, times } of passages) {
      for (let time = 0; time < times; time++) for (const dispatch of dispatches) this.#queue.dispatch(dispatch);
    }
    for (const block of written) noteWritten(block, this.#queue.moment);
  }

  /** Compiling waits for the first run, because a solver that runs whole never needs its recorded step. */
  record(plan: Plan): Program {
    let routine: Routine | undefined;
    return {
      run: (times) => {
        for (let time = 0; time < times; time++) {
          if (!routine || routine.isVoid) routine = this.build(plan);
          this.run(routine);
        }
      },
      dispose: () => routine && this.discard(routine),
    };
  }

  /** Runs the plan for some work. Planning takes longer than most kernels, so that of recent work is used again. */
  submit(work: object, plan: () => Plan): void {
    const key = keyOf(work);
    const known = this.#remembered.get(key);
    const routine = known && !known.isVoid ? known : this.build(plan());
    this.#remembered.delete(key);
    this.#remembered.set(key, routine);
    this.run(routine);
    if (this.#remembered.size <= REMEMBERED) return;
    const [[oldestKey, oldest]] = this.#remembered;
    this.#remembered.delete(oldestKey);
    this.discard(oldest);
  }

  discard(routine: Routine): void {
    if (this.#live.delete(routine)) this.#queue.discard(routine.tape);
  }

  dispose(): void {
    for (const routine of this.#live) this.discard(routine);
    this.#remembered.clear();
  }
}
