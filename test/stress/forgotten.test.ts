import { expect, test } from 'vitest';
import { Workspace } from '../../dist/device/workspace.js';
import { openDevice } from '../../dist/index.js';
import { retryAfterCollecting } from '../../dist/runtime/collector.js';
import { describeBackends, describeOnly } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { runScript } from './support.js';

const GIB = 2 ** 30;

describeBackends('vectors that are dropped without dispose', (backend) => {
  test('do not fill the device, though the program never asks for a collection', async () => {
    // They take 1.5 GiB in all.
    expect(await runScript('forgotten.js', 'vectors', backend, 192)).toBeLessThan(GIB);
  });
});

describeOnly('cpu', 'what is dropped without dispose on the CPU', () => {
  test.each([
    // Each takes 33 MiB, so 122 fill the device.
    ['solvers', 60],
    // Each takes 16 MiB, as the factors of a solver might.
    ['arenas', 100],
  ])('does not pile up: %s', async (kind, count) => {
    expect(await runScript('forgotten.js', kind, 'cpu', count)).toBeLessThan(GIB);
  });

  test('is collected for work that finds no room, which still fails if the room is in use', async () => {
    using device = await openDevice('cpu');
    const takeMost = async () => {
      const workspace = new Workspace(device.connection.backend, 'f64', 0);
      try {
        workspace.block(3 * GIB);
      } catch (error) {
        workspace.dispose();
        throw error;
      }
      return workspace;
    };
    await takeMost().then(() => {});
    const kept = await retryAfterCollecting(takeMost);
    await expectError(() => retryAfterCollecting(takeMost), 'out-of-memory', /cannot allocate 3072.0 MiB/);
    kept.dispose();
  });
});
