/** Recorded steps. A step that runs on the host splits a recording into segments that the back end replays. */
import { recycled } from '../matrix/recycling.js';
import type { WorkContext } from '../runtime/context.js';
import type { Command } from './commands.js';
import type { Backend, Guard, Program, RecordOptions } from './contract.js';

export interface HostStep {
  readonly kind: 'host';
  /**
   * Whether it waits for the device anyway. Only then is the guard read first. A step that does not wait also runs
   * after the guard has closed, so it must write scratch vectors only.
   */
  readonly waits: boolean;
  /**
   * `context` throws if, after a wait, the step must not go on. A step that has itself found the guard closed may
   * resolve to `true`, which ends the run.
   */
  run(context: WorkContext): Promise<unknown>;
}

export type Step = Command | HostStep;

/** Waits for the device, and reads the guard into `flag`. */
export async function isOpen(
  backend: Backend,
  guard: Guard | undefined,
  context: WorkContext,
  flag: Float64Array = new Float64Array(1),
): Promise<boolean> {
  if (!guard) return true;
  await backend.read(guard.slot.block, guard.slot.offset, flag);
  context.check();
  return (flag[0] === 0) === (guard.runWhile === 'zero');
}

export class Recording {
  readonly #backend: Backend;
  readonly #guard: Guard | undefined;
  readonly #parts: (Program | HostStep)[] = [];
  readonly #isLoop: boolean;
  readonly #flag: Float64Array | undefined;
  readonly hasHostSteps: boolean;

  constructor(backend: Backend, steps: readonly Step[], options: RecordOptions = {}) {
    this.#backend = backend;
    this.#guard = options.guard;
    this.#isLoop = options.loop ?? false;
    this.hasHostSteps = steps.some((step) => step.kind === 'host');
    if (this.hasHostSteps && options.guard) this.#flag = recycled(Float64Array, 1);
    const segments: (Command[] | HostStep)[] = [];
    for (const step of steps) {
      const last = segments.at(-1);
      if (step.kind === 'host') segments.push(step);
      else if (Array.isArray(last)) last.push(step);
      else segments.push([step]);
    }
    const each = { guard: options.guard, loop: options.loop && !this.hasHostSteps };
    try {
      for (const segment of segments)
        this.#parts.push(Array.isArray(segment) ? backend.record(segment, each) : segment);
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  get programs(): Program[] {
    return this.#parts.filter((part): part is Program => !('kind' in part));
  }

  /**
   * Enqueues `times` runs. `context` throws if the memory that the steps use has been freed meanwhile.
   * Only a loop's runs come in batches that are sized to be short, so any others wait for each other.
   */
  async run(times: number, context: WorkContext): Promise<void> {
    context.check();
    if (!this.hasHostSteps && (this.#isLoop || times === 1)) return (this.#parts[0] as Program | undefined)?.run(times);
    for (let time = 0; time < times; time++) {
      if (time > 0 && !this.#isLoop) await this.#backend.finish();
      for (const part of this.#parts) {
        context.check();
        if (!('kind' in part)) part.run(1);
        else if (part.waits && !(await isOpen(this.#backend, this.#guard, context, this.#flag))) return;
        else if ((await part.run(context)) === true) return;
      }
      if (!this.#isLoop) context.report();
    }
  }

  dispose(): void {
    for (const program of this.programs) program.dispose();
  }
}
