/**
 * Runs a list of commands on any number of threads. The thread that leads posts a share of a command's chunks in each
 * thread's mailbox. A thread takes its own from the front, then those of others from the back, and whoever completes
 * the last chunk leads next. So a barrier waits for chunks, never for a thread that is starting, asleep or preempted.
 */
import { refresh } from '../../../runtime/kernels/heap';
import { sleep, wake } from '../../../runtime/kernels/pool';
import { JOB_AT, MAILBOXES_AT, Outcome, PARTIALS_AT, Word } from '../abi';
import { beginPass, finishPass, runChunk } from './dispatch';
import { job, setThread, shareStart, thread, word } from './job';
import { writeMasks } from './masks';

/** The kibibytes that each thread moves in a turn: a millisecond when they stream, and ten when they are gathered. */
const TURN_COST: u32 = 16384;
/**
 * The most kibibytes that a thread claims at a time: about 15 µs. Always claiming single chunks was 5% slower, since
 * threads then take over what another has in its cache.
 */
const CLAIM_COST: u32 = 768;
/** About 50 µs. Waking a thread takes as long, and longer spins starve others when threads outnumber cores. */
const SPINS = 100_000;
/** After this many posts, a worker sees to other memories and to its messages. */
const POSTS_PER_TURN = 64;

/** How many posted chunks have not been reported. The first partial sums travel in the same cache line. */
const UNFINISHED_AT: usize = PARTIALS_AT - 4;
const LOST_AT: usize = JOB_AT + 256;

// A mailbox holds a range of chunks (first in the low half, end in the high), a flag, and a count for statistics.
const ASLEEP: usize = 4;
const CHUNKS_RUN: usize = 64;
/** An empty range, which tells the caller's thread that the turn is over. */
const OVER: u32 = 0xffffffff;

// @inline
function mailbox(owner: u32): usize {
  return MAILBOXES_AT + 128 * owner;
}

// @inline
function rangeOf(first: u32, end: u32): u32 {
  return first | (end << 16);
}

// @inline
function holdsChunks(range: u32): bool {
  return (range & 0xffff) < range >> 16;
}

function post(owner: u32, range: u32): void {
  const box = mailbox(owner);
  atomic.store<u32>(box, range);
  if (!atomic.load<u32>(box + ASLEEP)) return;
  atomic.store<u32>(box + ASLEEP, 0);
  wake(owner);
}

// @inline
function hasMail(box: usize): bool {
  const range = atomic.load<u32>(box);
  return holdsChunks(range) || range === OVER;
}

/** Returns whether mail came within a short spin. Others may still take the chunks first. */
function awaitMail(): bool {
  const box = mailbox(thread);
  for (let spin = 0; spin < SPINS; spin++) if (hasMail(box)) return true;
  return false;
}

/** Asks to be woken by the next post. Returns false if there is mail already. */
function maySleep(): bool {
  const box = mailbox(thread);
  atomic.store<u32>(box + ASLEEP, 1);
  if (!hasMail(box)) return true;
  atomic.store<u32>(box + ASLEEP, 0);
  return false;
}

/** Takes a range of chunks from a mailbox, or returns 0. The command cannot end before they are reported. */
// @inline
function claim(owner: u32): u32 {
  const box = mailbox(owner);
  for (let range = atomic.load<u32>(box); holdsChunks(range); range = atomic.load<u32>(box)) {
    const first = range & 0xffff;
    const end = range >> 16;
    // Half is left, so that a faster core can take some of even a short share. That gained 3% on two threads.
    const count = min<u32>((end - first + 1) >> 1, job().grain);
    const fromFront = (owner === thread) !== job().backwards;
    const cut = fromFront ? first + count : end - count;
    const front = rangeOf(first, cut);
    const back = rangeOf(cut, end);
    if (atomic.cmpxchg<u32>(box, range, fromFront ? back : front) === range) return fromFront ? front : back;
  }
  return 0;
}

/** Returns how many chunks that were. */
function runRange(range: u32): u32 {
  const command = job().command;
  const backwards = job().backwards;
  const first = range & 0xffff;
  const end = range >> 16;
  for (let k = first; k < end; k++) runChunk(command, backwards ? first + end - 1 - k : k);
  return end - first;
}

function moveOn(): void {
  const state = job();
  state.nextChunk = 0;
  if (++state.pass < word(state.command, Word.Passes)) return;
  state.pass = 0;
  state.command += word(state.command, Word.Bytes);
  if (state.command < state.end) return;
  state.command = state.first;
  state.times--;
}

/** Works alone up to the next chunks that are worth sharing, and posts them. Returns false when the turn is over. */
function lead(): bool {
  const state = job();
  while (state.times > 0) {
    const command = state.command;
    const first = state.nextChunk;
    const chunks = word(command, Word.Chunks);
    if (first === 0) {
      // Only a command can change the guard, so once it fails, it fails for all that are left.
      if (state.guard && (load<f64>(state.guard) === 0) !== state.runWhileZero) state.times = 0;
      if (state.times === 0 || state.credit <= 0) return false;
      if (chunks > 0) beginPass(command);
      if (chunks > 1 && state.threads > 1) state.backwards = !state.backwards;
    }
    if (first === chunks) {
      finishPass(command);
      moveOn();
      state.credit--;
      continue;
    }
    if (state.credit <= 0) return false;
    const cost = word(command, Word.Cost);
    const count = min(chunks - first, state.threads * max<u32>(2, TURN_COST / cost));
    const team = min(state.threads, count);
    state.nextChunk += count;
    state.credit -= count * cost;
    const lowest = state.backwards ? chunks - first - count : first;
    if (team > 1) {
      state.team = team as u16;
      state.grain = max<u32>(1, CLAIM_COST / cost) as u16;
      store<u32>(UNFINISHED_AT, count);
      for (let owner: u32 = 0; owner < team; owner++) {
        post(owner, rangeOf(lowest + shareStart(count, owner, team), lowest + shareStart(count, owner + 1, team)));
      }
      return true;
    }
    runRange(rangeOf(lowest, lowest + count));
  }
  return false;
}

/** Runs every chunk that it can claim, and reports after each mailbox. Returns whether they were the last. */
function runClaimed(): bool {
  const team: u32 = job().team;
  for (let k: u32 = 0; k < team; k++) {
    const owner = (thread + k) % team;
    let done: u32 = 0;
    for (let range = claim(owner); range !== 0; range = claim(owner)) {
      refresh();
      done += runRange(range);
    }
    if (done === 0) continue;
    store<f64>(mailbox(thread) + CHUNKS_RUN, chunksRun(thread) + done);
    if (atomic.sub<u32>(UNFINISHED_AT, done) === done) return true;
  }
  return false;
}

function work(): void {
  while (runClaimed()) {
    if (lead()) continue;
    post(0, OVER);
    return;
  }
}

/** Prepares a new memory. The thread that calls it is thread 0. */
export function initialise(): void {
  writeMasks();
}

/** Sets the job: `times` runs of the commands from `first` to `end`, under a guard unless that is 0. */
export function begin(first: usize, end: usize, times: u32, guard: usize, runWhileZero: bool): void {
  const state = job();
  state.first = first;
  state.end = end;
  state.times = times;
  state.guard = guard;
  state.runWhileZero = runWhileZero;
  state.command = first;
  state.pass = 0;
  state.nextChunk = 0;
}

/** Thread 0 works on the job for a few milliseconds at most, with the help of threads up to `threads`. */
export function takeTurn(threads: u32): Outcome {
  job().threads = threads;
  job().credit = threads * TURN_COST;
  if (lead()) {
    for (work(); atomic.load<u32>(mailbox(0)) !== OVER; work()) if (!awaitMail() && maySleep()) sleep();
    atomic.store<u32>(mailbox(0), 0);
  }
  if (atomic.load<u32>(LOST_AT)) return Outcome.Lost;
  return job().times > 0 ? Outcome.Paused : Outcome.Finished;
}

/** A worker's turn. Returns whether it had mail. If not, the next post will wake it. */
export function serve(index: u32): bool {
  setThread(index);
  if (maySleep()) return false;
  work();
  for (let posts = 1; posts < POSTS_PER_TURN && awaitMail(); posts++) work();
  return true;
}

/** What a worker does after a trap: the chunks that it holds will never be reported. */
export function abandon(): void {
  atomic.store<u32>(LOST_AT, 1);
  post(0, OVER);
}

/** How many chunks of shared commands a thread has run. */
export function chunksRun(owner: u32): f64 {
  return load<f64>(mailbox(owner) + CHUNKS_RUN);
}
