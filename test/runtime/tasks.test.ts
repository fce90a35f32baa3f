import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { atOnce } from '../../dist/matrix/steps.js';
import { Arena } from '../../dist/runtime/arena.js';
import { inTurns } from '../../dist/runtime/event-loop.js';
import { runTasks } from '../../dist/runtime/jobs.js';
import { loadKernels, MODULE, ownArena, sumBelow, sumJob } from './support.js';

/** So many leaves that the job lasts until a test ends it. */
const ENDLESS = 2 ** 30;

function visitOrder(count: number, width: number, threads: number): number[] {
  using arena = ownArena();
  const order = arena.ints(count + 1, 0);
  atOnce(runTasks(arena, MODULE, arena.kernels(MODULE).visit(0, count, width, order.address), { threads }));
  return [...order.view().subarray(1)];
}

test('a small job starts no worker', async () => {
  const started: unknown[] = [];
  process.once('worker', (worker) => started.push(worker));
  using arena = new Arena('a test', 0);
  const job = sumJob(arena, 10, 4);
  expect([atOnce(job.steps), job.sum()]).toEqual([true, 45]);
  await delay(1);
  expect(started).toEqual([]);
});

test('one thread takes the tasks depth first, and children in the order given', () => {
  expect(visitOrder(10, 3, 1)).toEqual([0, 1, 4, 5, 6, 2, 7, 8, 9, 3]);
});

test.each([1, 2, 5])('a tree gives its result on %d threads, and leaves nothing allocated', async (threads) => {
  using arena = ownArena();
  for (let round = 0, helped = false; round < 3 || (threads > 1 && !helped); round++) {
    using scope = arena.scope();
    const { used } = arena.usage();
    const job = sumJob(scope, 300_000, threads);
    expect(round % 2 ? atOnce(job.steps) : await inTurns(job.steps)).toBe(true);
    expect(job.sum()).toBe(sumBelow(300_000));
    expect(job.leaves().reduce((a, b) => a + b)).toBe(300_000);
    expect(job.leaves().slice(threads)).toEqual(Array(8 - threads).fill(0));
    // Only the job's two arrays of results remain.
    expect(arena.usage().used - used).toBe(128);
    helped ||= job.leaves()[1] > 0;
  }
  expect(arena.usage().peak).toBeLessThan(threads * 50_000);
});

test.each([
  ['a chain', 1],
  ['a star', 300_000],
])('every task of %s runs once', (_, width) => {
  const order = visitOrder(300_001, width, 3).sort((a, b) => a - b);
  expect(order.findIndex((node, k) => node !== k)).toBe(-1);
});

test.each([
  [5000, 16, 4],
  [12, 256, 65_536],
])('each of %d loops ends before the next begins, also while the memory grows', (count, rows, width) => {
  using arena = ownArena();
  const into = arena.array(Uint32Array, 1);
  atOnce(runTasks(arena, MODULE, arena.kernels(MODULE).rounds(count, rows, width, into.address), { threads: 4 }));
  const last = arena.view(Int32Array, into.view()[0], rows * width);
  expect(Array.from({ length: rows }, (_, row) => last[(row + 1) * width - 1])).toEqual(Array(rows).fill(count));
});

test('the steps yield a fraction that rises', () => {
  using arena = ownArena();
  const fractions = [...sumJob(arena, 500_000, 2).steps] as number[];
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
  expect(fractions.at(-1)).toBeGreaterThan(0);
  expect(fractions.at(-1)).toBeLessThanOrEqual(1);
});

test('a job that is closed early is left by the workers, and frees what its tasks allocated', async () => {
  using arena = ownArena();
  const { used } = arena.usage();
  const job = sumJob(arena, ENDLESS, 3);
  while (job.leaves()[1] === 0) job.steps.next();
  job.steps.return(false);
  const leaves = job.leaves();
  await delay(30);
  expect([job.leaves(), arena.usage().used - used]).toEqual([leaves, 128]);
});

test('disposing an arena ends its job', async () => {
  using arena = ownArena();
  const [{ used }, scope] = [arena.usage(), arena.scope()];
  const job = sumJob(scope, ENDLESS, 3);
  while (job.leaves()[1] === 0) job.steps.next();
  scope.dispose();
  expect(() => job.steps.next()).toThrow(expect.objectContaining({ code: 'disposed' }));
  expect(arena.usage().used).toBe(used);
});

test('a task can stop its job', () => {
  using arena = ownArena();
  expect(atOnce(sumJob(arena, ENDLESS, 2, 'stop').steps)).toBe(false);
});

test.each([
  ['exhaust', 1, 'out-of-memory', /cannot allocate 1024.0 MiB.* a test is 4 GiB/],
  ['exhaust on a worker', 2, 'out-of-memory', /cannot allocate 1024.0 MiB/],
  ['trap on a worker', 2, 'device-lost', /trapped/],
])('a job whose leaves %s fails, and the next one works', (leaf, threads, code, message) => {
  using arena = ownArena();
  const failure = expect.objectContaining({ code, message: expect.stringMatching(message) });
  expect(() => atOnce(sumJob(arena, ENDLESS, threads, leaf).steps)).toThrow(failure);
  expect(arena.usage().used).toBeLessThan(1000);
  const job = sumJob(arena, 100_000, threads);
  expect([atOnce(job.steps), job.sum()]).toEqual([true, sumBelow(100_000)]);
});

test('many jobs, of two modules in several memories, all end while an endless one is under way', async () => {
  using arena = new Arena('a test', 0);
  const endless = sumJob(arena, ENDLESS, 3);
  while (endless.leaves()[1] === 0) endless.steps.next();
  const other = await loadKernels();
  const sums = Array.from({ length: 30 }, async (_, k) => {
    using own = k % 10 === 0 ? ownArena() : new Arena('a test', 0);
    const job = sumJob(own, 40_000 + k, 3, 'plain', k % 2 ? other : MODULE);
    await inTurns(job.steps);
    return job.sum() - sumBelow(40_000 + k);
  });
  expect(await Promise.all(sums)).toEqual(Array(30).fill(0));
});

test('each thread supplies its own host functions', async () => {
  using arena = ownArena();
  const job = sumJob(arena, ENDLESS, 2, 'call host', await loadKernels({}));
  while (job.leaves()[1] === 0) job.steps.next();
  expect(job.leaves()[0]).toBeGreaterThan(0);
});

test('a worker that cannot load the host functions leaves the work to the caller', async () => {
  using arena = ownArena();
  const job = sumJob(arena, 500_000, 2, 'call host', await loadKernels({ failsInWorkers: true }));
  await inTurns(job.steps);
  expect(job.leaves().slice(0, 2)).toEqual([2 * 500_000, 0]);
});
