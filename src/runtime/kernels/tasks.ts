/**
 * Trees of tasks, by work stealing (Blumofe and Leiserson, 1999). A task is a record and a step, which works for a few
 * milliseconds at most. A thread runs its newest tasks first, and an idle one takes another's oldest. Whoever ends a
 * task's last child goes on with that task, so no thread ever waits inside one, and a tree may have any depth.
 */
import { JobState } from '../abi';
import { allocate, allocateZeroed, free, refresh, setOwner } from './heap';
import { now, sleep, wake } from './pool';
import { hasTasks, type Job, push, stateOf, type Task, take, takenChunk, taskAt, threadStateOf } from './queues';

export { Task } from './queues';

/** What follows a step, once the children and chunks that it started have ended. */
export enum Next {
  Done,
  Again,
}

/** How long an idle thread looks for work before it sleeps: about twice what waking it takes. */
const SPIN_MS: f64 = 0.1;

// Every thread has its own instance, and so its own globals.
let job = changetype<Job>(0);
let thread = 0;
let running: usize = 0;
/** The task that this thread goes on with. It is in no queue, so it stays in this thread's cache. */
let kept: usize = 0;
/** The chain of the running step's children. */
let firstChild: usize = 0;
let lastChild: usize = 0;

/** A record of zeros, which is freed when the task ends. */
export function newTask<T>(step: (task: T) => Next): T {
  const address = allocateZeroed(offsetof<T>());
  taskAt(address)._step = step.index;
  return changetype<T>(address);
}

/** Children start once the step returns, in the order given. */
export function spawn(child: Task): void {
  const address = changetype<usize>(child);
  child._parent = running;
  child._previous = lastChild;
  if (lastChild) taskAt(lastChild)._next = address;
  else firstChild = address;
  lastChild = address;
  taskAt(running)._pending++;
}

/** Once the step returns, threads take the chunks in ascending order. A step has one loop at most, and chunks do not spawn. */
export function parallelFor<T>(count: i32, chunk: (task: T, index: i32) => void): void {
  taskAt(running)._chunk = chunk.index;
  taskAt(running)._chunks = max(0, count);
}

// @inline
export function threadIndex(): i32 {
  return thread;
}

// @inline
export function threadCount(): i32 {
  return job.threads;
}

/** This thread's buffer, for one step or chunk. Its contents are undefined. */
export function threadScratch(bytes: u64): usize {
  const own = threadStateOf(job, thread);
  if (bytes > own.scratchBytes) {
    free(own.scratch);
    own.scratch = allocate(bytes);
    own.scratchBytes = bytes;
  }
  return own.scratch;
}

/** Adds to the job's progress. */
export function advance(amount: f64): void {
  threadStateOf(job, thread).progress += amount;
}

/** Steps that are under way still end, and no other starts. */
export function stopJob(): void {
  endJob(job, JobState.Stopped);
}

/** The first cause to end a job is the one that counts. */
export function endJob(ending: Job, state: JobState): void {
  atomic.cmpxchg<i32>(changetype<usize>(ending), JobState.Running, state, offsetof<Job>('state'));
  if (thread !== 0) wake(0);
}

// @inline
function sleepersAt(): usize {
  return changetype<usize>(job) + offsetof<Job>('sleepers');
}

function wakeSleepers(count: i32): void {
  for (let sleepers = atomic.load<u64>(sleepersAt()); sleepers && count > 0; sleepers &= sleepers - 1) {
    const bit = sleepers & -sleepers;
    if (!(atomic.and<u64>(sleepersAt(), ~bit) & bit)) continue;
    wake(ctz(bit) as i32);
    count--;
  }
}

/** One child or chunk of the task has ended. */
// @inline
function report(address: usize): void {
  if (atomic.sub<i32>(address, 1, offsetof<Task>('_pending')) === 1) kept = address;
}

/** Queues what the step of a task has started: its loop first, then its children. */
function fork(address: usize): void {
  const task = taskAt(address);
  const count = task._pending + task._chunks;
  task._pending = count;
  if (task._chunks > 0) {
    task._next = firstChild;
    if (firstChild) taskAt(firstChild)._previous = address;
    else lastChild = address;
    firstChild = address;
  }
  push(threadStateOf(job, thread), firstChild, lastChild);
  if (count === 1) return;
  if (!job.hasForked) job.hasForked = true;
  wakeSleepers(count - 1);
}

function runStep(address: usize): void {
  const task = taskAt(address);
  if (task._step) {
    running = address;
    firstChild = lastChild = 0;
    task._chunks = task._nextChunk = 0;
    if (call_indirect<Next>(task._step, address) === Next.Done) task._step = 0;
    if (firstChild || task._chunks > 0) fork(address);
    else if (task._step) kept = address;
    else endTask(address);
  } else endTask(address);
}

function endTask(address: usize): void {
  const parent = taskAt(address)._parent;
  if (!parent) {
    endJob(job, JobState.Finished);
    return;
  }
  free(address);
  report(parent);
}

/** Runs one step or chunk. Returns false if there was none. */
function runNext(): bool {
  let address = kept;
  let chunk = -1;
  kept = 0;
  for (let k = 0; !address && k < job.threads; k++) {
    const queue = threadStateOf(job, (thread + k) % job.threads);
    if (!hasTasks(queue)) continue;
    address = take(queue, k === 0);
    chunk = takenChunk;
  }
  if (!address) return false;
  refresh();
  if (chunk < 0) runStep(address);
  else {
    call_indirect<void>(taskAt(address)._chunk, address, chunk);
    report(address);
  }
  return true;
}

/** Asks to be woken. Returns false if work came meanwhile. */
function maySleep(): bool {
  atomic.or<u64>(sleepersAt(), (1 as u64) << thread);
  for (let k = 0; k < job.threads; k++) if (hasTasks(threadStateOf(job, k))) return false;
  return stateOf(job) === JobState.Running;
}

// @inline
function markAwake(): void {
  atomic.and<u64>(sleepersAt(), ~((1 as u64) << thread));
}

/** Works on a job for about `ms`. A worker leaves as soon as it would sleep. Returns whether it ran anything. */
export function work(given: Job, index: i32, ms: f64): bool {
  job = given;
  thread = index;
  kept = 0;
  setOwner(changetype<usize>(job));
  markAwake();
  const deadline = now() + ms;
  let spinUntil: f64 = 0;
  let hasWorked = false;
  while (stateOf(job) === JobState.Running) {
    const hasRun = runNext();
    const time = now();
    if (hasRun) {
      hasWorked = true;
      spinUntil = time + SPIN_MS;
    } else if (time >= spinUntil) {
      if (maySleep()) {
        if (thread !== 0) break;
        sleep();
      }
      markAwake();
    }
    // A worker that has found nothing yet must go on until it has asked to be woken.
    if (time >= deadline && (hasWorked || thread === 0)) break;
  }
  if (kept) {
    taskAt(kept)._chunks = taskAt(kept)._nextChunk = 0;
    push(threadStateOf(job, thread), kept, kept);
    wakeSleepers(1);
  }
  return hasWorked;
}
