import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { describeStandIn } from '../support/backends.js';
import { buildStandIn, LIBRARY } from './build.js';

const planted = (file: string) => fileURLToPath(new URL(`planted/${file}`, import.meta.url));

function host(...args: string[]) {
  const env = { ...process.env, SPARSOLVE_STAND_IN_MEMORY: String(1 << 20) };
  return spawnSync(process.execPath, [planted('host.js'), LIBRARY, ...args], { encoding: 'utf8', env });
}

function outcome(...args: string[]) {
  const { status, stdout, stderr } = host(...args);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

describeStandIn('the stand-in driver', () => {
  beforeAll(async () => {
    await buildStandIn([{ name: 'planted.f32', source: planted('planted.cu'), defines: ['-DSCALAR=f32'] }]);
  });

  test('shuffles, votes and counting barriers give what CUDA defines', () => {
    const [thread17, thread47] = [
      [17, 17, 20, 20, 7, 2, 16, 1],
      [41, 44, 47, 42, 7, 1, 16, 1],
    ];
    expect(outcome('run', 'collectives')).toEqual([...thread17, ...thread47]);
  });

  test('a cooperative launch runs its blocks at once, and is refused if they cannot all be resident', () => {
    const [codes, words] = outcome('cooperative');
    expect(codes).toEqual([0, 720]);
    expect(words).toEqual([4, 5, 6, 7]);
  });

  test('work waits for the second query, while arguments and pageable data are copied at once', () => {
    expect(outcome('deferred')).toEqual([600, false, 0, 7]);
  });

  test('captured work runs once for each launch of its graph', () => {
    expect(outcome('graph')).toEqual([3]);
  });

  test('allocating or waiting during a capture is refused and spoils the capture', () => {
    expect(outcome('duringCapture')).toEqual(Array(2).fill([0, 900, 901]));
  });

  test('launches, copies and allocations past a limit, and calls without a context, are refused', () => {
    expect(outcome('limits')).toEqual({
      threads: 1,
      emptyGrid: 1,
      shared: 1,
      optedIn: 0,
      copy: 1,
      memory: 2,
      context: 201,
    });
  });

  test('fresh device and shared memory hold NaN', () => {
    expect(outcome('freshMemory')).toEqual([true, true]);
    expect(outcome('run', 'freshShared')[0]).toBe(2);
  });

  test('a missing barrier changes the result', () => {
    expect(outcome('run', 'missingBarrier')).not.toContain(1);
  });

  test.each([
    ['pastAllocation', 'outside any allocation'],
    ['pastDynamicShared', 'outside any allocation'],
    ['pastStaticShared', 'beyond the bounds'],
    ['misalignedLoad', 'misaligned'],
    ['misalignedStore', 'misaligned'],
    ['exitedLanes', 'exited lanes'],
    ['deadlock', 'can never complete'],
  ])('the kernel %s aborts the process with a message that says "%s"', (kernel, cause) => {
    const { signal, stderr } = host('run', kernel);
    expect(stderr).toMatch(new RegExp(`kernel ${kernel},.*${cause}`));
    expect(signal).toBe('SIGABRT');
  });
});
