import { expect, test } from 'vitest';
import { PASS_SWEEPS } from '../../dist/backends/cpu/abi.js';
import type { Command } from '../../dist/device/commands.js';
import type { Span } from '../../dist/device/storage.js';
import { gallery } from '../../dist/gallery/index.js';
import { randomDense, range } from '../conformance/matrices.js';
import { describeOnly } from '../support/backends.js';
import { type CpuRig, openRig } from './support.js';

/** How many turns the event loop takes during some work. */
async function turnsDuring(work: () => Promise<unknown>): Promise<number> {
  let turns = 0;
  let handle = setImmediate(function count() {
    turns++;
    handle = setImmediate(count);
  });
  await work();
  clearImmediate(handle);
  return turns;
}

async function sameBits(rig: CpuRig, x: Span, y: Span): Promise<boolean> {
  return Buffer.from((await rig.read(x)).buffer).equals(Buffer.from((await rig.read(y)).buffer));
}

/** Some billions of operations, in one command. */
function longRelax(rig: CpuRig, sweeps = 3001) {
  const [x, rhs, scratch] = range(3).map(() => rig.random(400 * 400));
  return {
    kind: 'relax',
    x,
    rhs,
    scratch,
    rows: 400,
    cols: 400,
    ld: 400,
    omega: 0.8,
    sweeps,
    kernel: 'fused',
  } as const;
}

describeOnly('cpu', 'long work on the CPU', () => {
  test('lets the event loop turn within one command, and gives the bits of short ones', async () => {
    using rig = await openRig('f32', 1);
    const long = longRelax(rig);
    const short = { ...long, x: rig.vector(await rig.read(long.x)), sweeps: 1 };
    rig.backend.submit([long]);
    expect(await turnsDuring(() => rig.backend.finish())).toBeGreaterThan(1);
    for (let sweep = 0; sweep < long.sweeps; sweep++) rig.backend.submit([short]);
    expect(await sameBits(rig, long.x, short.x)).toBe(true);
  });

  test.each(['f32', 'f64'] as const)(
    'gives the same bits in %s for passes of any depth over several tiles',
    async (dtype) => {
      using rig = await openRig(dtype, 3);
      const [rows, cols] = [4200, 70];
      const start = rig.randomValues(rows * cols);
      const grid = { rhs: rig.random(rows * cols), scratch: rig.poisoned(rows * cols), rows, cols, ld: rows };
      const [simple, fused] = [rig.vector(start), rig.vector(start)];
      for (let sweeps = 1; sweeps <= 2 * PASS_SWEEPS + 1; sweeps++) {
        const relax = { kind: 'relax', ...grid, omega: 0.8, sweeps } as const;
        rig.backend.submit([
          { ...relax, x: simple, kernel: 'simple' },
          { ...relax, x: fused, kernel: 'fused' },
        ]);
      }
      expect(await sameBits(rig, simple, fused)).toBe(true);
    },
  );

  test('lets the event loop turn during a large upload', async () => {
    using rig = await openRig('f64', 1);
    const A = gallery('diffusion2d:1200');
    expect(await turnsDuring(() => rig.backend.upload(A))).toBeGreaterThan(1);
  });

  test('keeps later calls in their order, with the data that they were given', async () => {
    using rig = await openRig('f32', 1);
    const { backend } = rig;
    const [x, y] = [rig.poisoned(3), rig.poisoned(3)];
    const data = Float32Array.of(1, 2, 3);
    backend.submit([longRelax(rig)]);
    backend.write(x.block, 0, data);
    data.fill(7);
    backend.submit([{ kind: 'combine', out: y, alpha: 2, x, beta: 0, y }]);
    const doubled = rig.read(y);
    backend.submit([{ kind: 'combine', out: y, alpha: 10, x, beta: 1, y }]);
    backend.release(x.block);
    const next = await rig.upload(randomDense('f32', 2, 2, 'row'));
    expect(next.values.block.address).not.toBe(x.block.address);
    expect([...(await doubled), ...(await rig.read(y))]).toEqual([2, 4, 6, 12, 24, 36]);
  });

  test('is rejected when the device is disposed', async () => {
    using rig = await openRig('f32', 1);
    rig.backend.submit([longRelax(rig, 2 ** 31 - 1)]);
    const waiting = rig.backend.finish();
    rig.backend.dispose();
    await expect(waiting).rejects.toMatchObject({ code: 'disposed' });
  });

  test('may be one list of thousands of commands', async () => {
    using rig = await openRig('f64', 1);
    const count = rig.slot(0);
    const { used } = rig.backend.memory();
    const increment: Command = { kind: 'scalars', ops: [{ op: 'increment', into: count, a: count }] };
    rig.backend.submit(range(3000).map(() => increment));
    expect(await rig.readSlot(count)).toEqual([3000, 0]);
    expect(rig.backend.memory().used).toBe(used);
  });
});
