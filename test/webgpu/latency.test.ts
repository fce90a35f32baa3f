/** A host that completes reads on a timer, as Firefox does. The clock is simulated, so no test here waits for it. */
import { afterEach, expect, test, vi } from 'vitest';
import { openWebGpu } from '../../dist/backends/webgpu/index.js';
import { Latency } from '../../dist/backends/webgpu/latency.js';
import { Device } from '../../dist/device/device.js';
import { createSolver, gallery } from '../../dist/index.js';
import { describeOnly } from '../support/backends.js';
import { randomVector } from '../support/random.js';
import { plainDevice } from './support.js';

const PERIOD = 100;

afterEach(() => vi.restoreAllMocks());

/** Time passes only as a test says. */
function simulatedClock(start = 0) {
  const clock = {
    now: start,
    ticks: 0,
    tick() {
      clock.now = PERIOD * (Math.floor(clock.now / PERIOD) + 1);
      clock.ticks++;
    },
  };
  vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
  return clock;
}

function readsOn(clock: { now: number }) {
  const latency = new Latency();
  const read = async (...durations: number[]) => {
    const map = async () => {
      clock.now += durations.shift() as number;
    };
    await latency.time(map, () => {});
    expect(durations).toEqual([]);
    return latency.ms;
  };
  return read;
}

test('long work is not taken for the latency of a read', async () => {
  const read = readsOn(simulatedClock());
  expect([await read(5), await read(300, 0.25), await read(300)]).toEqual([0, 0.25, 0.25]);
});

test('a read that comes just before the timer does not lower the latency, and one that follows another does', async () => {
  const clock = simulatedClock();
  const read = readsOn(clock);
  expect(await read(60, 250)).toBe(250);
  expect(await read(100)).toBe(100);
  clock.now += 97;
  expect(await read(3)).toBe(100);
});

describeOnly('webgpu', 'where reads complete on a timer', () => {
  test.each([{ method: 'cg', onChip: true }, { method: 'cg', onChip: false }, { method: 'minres' }] as const)(
    '48 iterations of %o take a few reads',
    async (choice) => {
      const gpu = await plainDevice();
      const clock = simulatedClock(70);
      const createBuffer = gpu.createBuffer.bind(gpu);
      gpu.createBuffer = (descriptor) => {
        const buffer = createBuffer(descriptor);
        const mapAsync = buffer.mapAsync.bind(buffer);
        return Object.assign(buffer, { mapAsync: (...range) => mapAsync(...range).finally(clock.tick) });
      };
      using device = new Device(await openWebGpu({ device: gpu }));
      const A = gallery('laplacian2d:20', { dtype: 'f32' });
      using matrix = await device.matrix(A);
      using solver = await createSolver(matrix, { ...choice, preconditioner: 'jacobi', stopOnUpdatedResidual: true });
      // The first slow read is made twice, to measure the latency.
      using first = device.vector(1, 'f32');
      await first.read();
      const before = clock.ticks;
      const { iterations } = await solver.solve(randomVector('f32', A.rows, 1), { rtol: 0, maxIterations: 48 });
      expect(iterations).toBe(48);
      expect(clock.ticks - before).toBeLessThanOrEqual(5);
    },
  );
});
