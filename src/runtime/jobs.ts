/** The caller's side of a tree of tasks. `kernels/tasks.ts` has the rest. */
import { SparsolveError } from '../matrix/errors.js';
import type { Steps } from '../matrix/steps.js';
import { JobState } from './abi.js';
import type { Arena, ArenaState } from './arena.js';
import type { WasmModule } from './modules.js';
import { expectWork, threadsFor } from './pool.js';

/** The exports of `kernels/jobs.ts`. */
interface JobKernels {
  openJob(root: number, moduleId: number, threads: number): number;
  offerJob(job: number): number;
  workOnJob(job: number, ms: number): JobState;
  progressOfJob(job: number): number;
  shortageOfJob(job: number): number;
  closeJob(job: number, heir: number): void;
}

interface JobOptions {
  /** The most threads, the caller's included. */
  readonly threads?: number;
  /** What the tasks' calls of `advance` will add up to. */
  readonly total?: number;
  /** It is known to repay waking the workers, so they are asked after its first step. */
  readonly isLong?: boolean;
}

/** A job runs alone for this long at first. One that ends sooner would not repay waking a worker. */
const SOLO_MS = 0.1;
const TURN_MS = 2;

/** The function refers to no arena, so that it can close the job of one that was forgotten. */
function closerOf(state: ArenaState, module: WasmModule<JobKernels>, job: number): () => void {
  const close = (): void => {
    if (!state.jobs.delete(close)) return;
    state.lease.memory.exportsOf(module).closeJob(job, state.owner);
    state.lease.noteUse();
  };
  state.jobs.add(close);
  return close;
}

/**
 * Runs a task that a kernel has made, and all that it spawns. Returns false if one of them stopped the job. What they
 * allocate stays in the arena only if the job finishes. However the steps end, no worker is in the job afterwards.
 */
export function* runTasks(
  arena: Arena,
  given: WasmModule<unknown>,
  root: number,
  options: JobOptions = {},
): Steps<boolean> {
  const module = given as WasmModule<JobKernels>;
  const [kernels, threads] = [arena.kernels(module), threadsFor(options.threads)];
  const job = kernels.openJob(root, module.id, threads);
  const close = closerOf(arena.state, module, job);
  try {
    let state = kernels.workOnJob(job, options.isLong ? 0 : SOLO_MS);
    for (let ms = SOLO_MS; state === JobState.Running; ms = TURN_MS) {
      if (threads > 1 && kernels.offerJob(job)) {
        expectWork(ms, threads);
        arena.state.lease.memory.share(module, threads);
      }
      yield options.total ? Math.min(1, kernels.progressOfJob(job) / options.total) : undefined;
      state = kernels.workOnJob(job, TURN_MS);
    }
    if (state === JobState.OutOfMemory) throw arena.shortage(kernels.shortageOfJob(job));
    if (state === JobState.Trapped) throw new SparsolveError('device-lost', 'a kernel trapped on a worker thread');
    return state === JobState.Finished;
  } finally {
    close();
  }
}
