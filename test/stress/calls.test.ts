/** Every kind of call, ended in every way at points all through it. */
import { getEventListeners } from 'node:events';
import { beforeAll, describe, expect, test } from 'vitest';
import { createSolver, multiplySync, openDevice, type Solver } from '../../dist/index.js';
import { range } from '../conformance/matrices.js';
import { describeAll } from '../solve/precision.js';
import { describeOnly } from '../support/backends.js';
import { REAL_GPU } from '../support/targets.js';
import { bytesHeld, leaveOnly, refuseAfter, withoutCollections } from './allocations.js';
import { callsOn, prepare, summaryOf, THREADED_CALLS } from './calls.js';
import { systemOn } from './jobs.js';
import { hurryClock, interrupt, isEmulated, scribble, turnsOf } from './support.js';

const REASON = new Error('enough');
/** A clock that is this fast makes work report and pause wherever it can. */
const HURRY_MS = 101;

// As on a host that grants little, so that a memory can be filled.
WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
  construct: (Type, [limits]) => {
    if (limits.maximum > 1024) throw new RangeError('too large');
    return new Type(limits);
  },
});

/** How many points of each call are tried. */
const POINTS = Number(process.env.SPARSOLVE_TEST_POINTS ?? (REAL_GPU ? 6 : 2));
/** What differs most on a GPU. Unless more points are asked for, an emulated one gets only these. */
const EMULATED = {
  cuda: ['a new pattern for factors', 'a factored last level', 'eigs by LOBPCG'],
  webgpu: ['a new pattern for multigrid', 'eigs by LOBPCG'],
};

/** Points spread over the counts below `total`. */
const pointsBelow = (total: number) => new Set(range(total && POINTS, (k) => Math.floor(((k + 0.4) * total) / POINTS)));

describeAll('a call', (backend) => {
  const calls = { ...callsOn(backend), ...(backend === 'cpu' && THREADED_CALLS) };
  const names = isEmulated(backend) && !process.env.SPARSOLVE_TEST_POINTS ? EMULATED[backend] : Object.keys(calls);

  describe.each(names)('of %s', (name) => {
    let call: Awaited<ReturnType<typeof prepare>>;
    let expected: string;
    let held: number;
    const total = { turns: 0, reports: 0, allocations: 0 };

    beforeAll(async () => {
      call = await prepare(calls[name], backend);
      expected = summaryOf(await call.run());
      using _ = hurryClock(HURRY_MS);
      using counter = refuseAfter(Infinity);
      const running = call.run({ onProgress: () => total.reports++ });
      total.turns = await turnsOf(running);
      total.allocations = counter.requests;
      expect(summaryOf(await running)).toBe(expected);
      held = await bytesHeld();
      return call.dispose;
    });

    /** A solver may have been left with another matrix or with no set-up, so it has its run first. */
    async function expectNoTrace(place: string): Promise<void> {
      if (call.solver) expect(summaryOf(await call.run()), place).toBe(expected);
      expect(await bytesHeld(held), place).toBeLessThanOrEqual(held);
    }

    test('is aborted with its reason, and leaves no trace', async () => {
      using _ = hurryClock(HURRY_MS);
      for (const turns of [0, ...pointsBelow(total.turns)]) {
        const controller = new AbortController();
        const { signal } = controller;
        const outcome = await interrupt(call.run({ signal }), turns, () => controller.abort(REASON));
        const place = `after ${turns} turns`;
        if (outcome.status === 'fulfilled' && turns > 0) expect(summaryOf(outcome.value), place).toBe(expected);
        else expect(outcome.reason, place).toBe(REASON);
        await expectNoTrace(place);
        expect(getEventListeners(signal, 'abort'), place).toEqual([]);
      }
    });

    test('passes on what onProgress throws or rejects with, and leaves no trace', async () => {
      using _ = hurryClock(HURRY_MS);
      const failures = [() => AbortSignal.abort(REASON).throwIfAborted(), () => Promise.reject(REASON)];
      for (const [k, count] of [...pointsBelow(total.reports)].entries()) {
        let reports = 0;
        const onProgress = () => reports++ === count && failures[k % 2]();
        const [outcome] = await Promise.allSettled([call.run({ onProgress })]);
        const place = `at report ${count}`;
        // With workers, the number of reports varies.
        if (reports > count) expect(outcome, place).toEqual({ status: 'rejected', reason: REASON });
        else expect(summaryOf(outcome.value), place).toBe(expected);
        await expectNoTrace(place);
      }
    });

    /** Whether the shortage made no difference. A call that has a choice may also succeed in another way. */
    async function runShort(shortage: Disposable, place: string): Promise<boolean> {
      using _ = withoutCollections();
      const [outcome] = await Promise.allSettled([call.run()]);
      shortage[Symbol.dispose]();
      if (outcome.status === 'rejected') expect(outcome.reason, place).toMatchObject({ code: 'out-of-memory' });
      await expectNoTrace(place);
      return outcome.status === 'fulfilled' && summaryOf(outcome.value) === expected;
    }

    test('says when one allocation fails, or all from there on, and leaves no trace', async () => {
      for (const [k, count] of [...pointsBelow(total.allocations)].entries()) {
        await runShort(refuseAfter(count, k % 2 ? 1 : Infinity), `after ${count} allocations`);
      }
      expect(summaryOf(await call.run())).toBe(expected);
    });

    test('says when the memory of its kernels is full, and leaves no trace', async () => {
      let bytes = 2000;
      while (!(await runShort(leaveOnly(bytes), `with ${bytes} bytes`))) bytes = Math.ceil(bytes * (1 + 12 / POINTS));
    });

    test.each([calls[name].solver ? 'solver' : 'matrix', 'device'])('ends when its %s is disposed', async (victim) => {
      using _ = hurryClock(HURRY_MS);
      // Each has a point of its own, unless there are more.
      for (const turns of [...pointsBelow(total.turns)].filter((_, k) => k % 2 === Number(victim === 'device'))) {
        const device = await openDevice(backend, { threads: calls[name].threads });
        const own = await prepare(calls[name], backend, device);
        const outcome = await interrupt(own.run(), turns, () => {
          ({ ...own, device })[victim].dispose();
          if (victim !== 'device') scribble(device);
        });
        const place = `after ${turns} turns`;
        if (outcome.status === 'rejected') expect(outcome.reason, place).toMatchObject({ code: 'disposed' });
        own.dispose();
        if (victim !== 'device') await device.finish().then(() => expect(device.memory().used, place).toBe(0));
        device.dispose();
        expect(await bytesHeld(held), place).toBeLessThanOrEqual(held);
      }
    });
  });

  test("frees a preconditioner's factors when its solver outlasts its device", async () => {
    const { A } = systemOn(backend);
    const held = await bytesHeld();
    const device = await openDevice(backend);
    const solver = await createSolver(await device.matrix(A), { method: 'gmres', preconditioner: 'lu' });
    device.dispose();
    solver.dispose();
    expect(await bytesHeld(held)).toBeLessThanOrEqual(held);
  });

  test('gives the bits that it gives alone while all the others run', async () => {
    const all = await Promise.all(names.map((name) => prepare(calls[name], backend)));
    const alone = [];
    for (const { run } of all) alone.push(summaryOf(await run()));
    using _ = hurryClock();
    expect((await Promise.all(all.map(({ run }) => run()))).map(summaryOf)).toEqual(alone);
    for (const call of all) call.dispose();
  });
});

describeOnly('cpu', 'a synchronous frame', () => {
  const { A, b } = systemOn('cpu', 11);
  const choices = [{ preconditioner: 'amg' }, { method: 'direct' }, { method: 'lu', fixed: [3] }] as const;
  const frame = (solver: Solver) => {
    solver.updateSync(A);
    const result = solver.solveSync(b);
    return summaryOf([result, multiplySync(A, result.x)]);
  };

  test.each(choices)('with %o says when an allocation fails, and leaves no trace', async (choice) => {
    using solver = await createSolver(A, { ...choice, backend: 'cpu' });
    const expected = frame(solver);
    using _collections = withoutCollections();
    using counter = refuseAfter(Infinity);
    frame(solver);
    const [{ requests }, held] = [counter, await bytesHeld()];
    for (const count of pointsBelow(requests)) {
      expect(() => {
        using _ = refuseAfter(count);
        frame(solver);
      }).toThrow(expect.objectContaining({ code: 'out-of-memory' }));
      expect(frame(solver), `after ${count} allocations`).toBe(expected);
      expect(await bytesHeld(held), `after ${count} allocations`).toBeLessThanOrEqual(held);
    }
  });

  test('changes no bit of the calls that it interrupts, and they none of its own', async () => {
    using solver = await createSolver(A, { ...choices[1], backend: 'cpu' });
    const expected = frame(solver);
    for (const name of ['schur', 'eigs by Lanczos', 'multigrid on threads']) {
      using call = await prepare({ ...callsOn('cpu'), ...THREADED_CALLS }[name], 'cpu');
      const alone = summaryOf(await call.run());
      using _ = hurryClock(HURRY_MS);
      const running = call.run();
      await turnsOf(
        running,
        (turn) => turn % Math.ceil(40 / POINTS) === 0 && expect(frame(solver), name).toBe(expected),
      );
      expect(summaryOf(await running), name).toBe(alone);
    }
  });
});
