/** The life of a job: the caller opens it, offers it to workers, takes turns at it and closes it. */
import { JOB_SLOTS_AT, JobState } from '../abi';
import { allocateOwner, free, freeOwner, refresh, takeShortage } from './heap';
import { now, sleep, wake } from './pool';
import { type Job, push, RECORD_BYTES, stateOf, threadStateOf } from './queues';
import { endJob, work } from './tasks';

/** A slot holds the address of a job, then the number of workers that may be reading it. */
const SLOT_BYTES: usize = 64;
const READERS: usize = 4;
/** Any further jobs in one memory run on the caller's thread until a slot is free. */
const SLOTS_END: usize = JOB_SLOTS_AT + 16 * SLOT_BYTES;

/** After this long, a worker sees to the other jobs and to its messages. */
const WORKER_TURN_MS: f64 = 4;

/** A job is often followed at once by another, for which a worker waits this long. Waking 15 workers takes longer. */
const LINGER_MS: f64 = 0.15;

/** A worker that is between two steps leaves a job within this many looks. */
const LEAVING_SPINS = 20_000;

/** The slot that this worker is reading, and the job that it found there. */
let entered: usize = 0;
let joined = changetype<Job>(0);

export function openJob(root: usize, module: i32, threads: i32): Job {
  const bytes = RECORD_BYTES * (threads + 1);
  const job = changetype<Job>(allocateOwner(bytes));
  memory.fill(changetype<usize>(job), 0, bytes);
  job.root = root;
  job.module = module;
  job.threads = threads;
  push(threadStateOf(job, 0), root, root);
  return job;
}

/** Lets workers join, if the job has had work for them. Returns whether they may. */
export function offerJob(job: Job): bool {
  for (let slot: usize = JOB_SLOTS_AT; job.hasForked && !job.slot && slot < SLOTS_END; slot += SLOT_BYTES) {
    if (atomic.load<usize>(slot)) continue;
    job.slot = slot;
    atomic.store<usize>(slot, changetype<usize>(job));
    for (let thread = 1; thread < job.threads; thread++) wake(thread);
  }
  return job.slot !== 0;
}

export function workOnJob(job: Job, ms: f64): JobState {
  work(job, 0, ms);
  return stateOf(job);
}

export function progressOfJob(job: Job): f64 {
  let sum: f64 = 0;
  for (let thread = 0; thread < job.threads; thread++) sum += threadStateOf(job, thread).progress;
  return sum;
}

export function shortageOfJob(job: Job): f64 {
  return job.shortage;
}

/** Waits for the steps that are under way. The blocks of a job that finished pass to `heir`, and others are freed. */
export function closeJob(job: Job, heir: usize): void {
  endJob(job, JobState.Stopped);
  if (job.slot) {
    atomic.store<usize>(job.slot, 0);
    for (let spin = 0; atomic.load<i32>(job.slot, READERS); spin++) if (spin >= LEAVING_SPINS) sleep();
  }
  const hasFinished = stateOf(job) === JobState.Finished;
  for (let thread = 0; hasFinished && thread < job.threads; thread++) free(threadStateOf(job, thread).scratch);
  free(job.root);
  freeOwner(changetype<usize>(job), hasFinished ? heir : 0);
}

function leaveSlot(): void {
  atomic.sub<i32>(entered, 1, READERS);
  if (!atomic.load<usize>(entered)) wake(0);
}

/** Waits briefly for the slot to hold a job other than the one that has ended. */
function linger(slot: usize, ended: usize): void {
  const deadline = now() + LINGER_MS;
  while (atomic.load<usize>(slot) === ended && now() < deadline);
  while (!atomic.load<usize>(slot) && now() < deadline);
}

/** A worker's turn at each job of its module. Returns whether it ran anything. If not, new work will wake it. */
export function serve(thread: i32, module: i32): bool {
  let hasWorked = false;
  for (entered = JOB_SLOTS_AT; entered < SLOTS_END; entered += SLOT_BYTES) {
    if (!atomic.load<usize>(entered)) continue;
    atomic.add<i32>(entered, 1, READERS);
    const address = atomic.load<usize>(entered);
    refresh();
    joined = changetype<Job>(address);
    const takesPart = address !== 0 && joined.module === module && thread < joined.threads;
    const hasHelped = takesPart && work(joined, thread, WORKER_TURN_MS);
    const hasEnded = hasHelped && stateOf(joined) !== JobState.Running;
    leaveSlot();
    if (hasEnded) linger(entered, address);
    if (hasHelped) hasWorked = true;
  }
  return hasWorked;
}

/** What a worker does after a trap in `serve`. */
export function abandon(): void {
  const shortage = takeShortage();
  if (shortage > 0) joined.shortage = shortage;
  endJob(joined, shortage > 0 ? JobState.OutOfMemory : JobState.Trapped);
  leaveSlot();
}
