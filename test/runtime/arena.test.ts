import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { atOnce } from '../../dist/matrix/steps.js';
import { Arena } from '../../dist/runtime/arena.js';
import { collectUntil } from '../stress/support.js';
import { forAll } from '../support/random.js';
import { BINARY, MODULE, ownArena } from './support.js';

const GIB = 2 ** 30;
const OUT_OF_MEMORY = expect.objectContaining({ code: 'out-of-memory' });

test('in any order of calls blocks are aligned and apart, and their gaps join up again', async () => {
  const call = fc.record({ bytes: fc.nat(40_000), frees: fc.option(fc.nat(), { freq: 2 }), shrinks: fc.boolean() });
  await forAll(200, fc.array(call, { minLength: 20, maxLength: 80 }), async (calls) => {
    using arena = ownArena();
    const [start, { used }] = [arena.allocate(0), arena.usage()];
    const live: [address: number, bytes: number][] = [];
    for (const { bytes, frees, shrinks } of calls) {
      if (frees !== null && live.length > 0) arena.free(live.splice(frees % live.length, 1)[0][0]);
      const address = arena.allocate(shrinks ? 2 * bytes : bytes);
      if (shrinks) arena.state.lease.memory.heap.shrinkBlock(address, bytes);
      arena.view(Uint8Array, address, bytes).fill(255);
      expect(address % 64).toBe(0);
      expect(live.filter(([other, size]) => other < address + bytes && address < other + size)).toEqual([]);
      live.push([address, bytes]);
    }
    arena.free(...live.map(([address]) => address));
    expect([arena.usage().used, arena.allocate(2 ** 23)]).toEqual([used, start + 64]);
  });
});

test('the smallest gap that fits is used', () => {
  using arena = ownArena();
  const [large, , small] = [50_000, 64, 3000, 64].map((bytes) => arena.allocate(bytes));
  arena.free(large, small);
  expect([arena.allocate(2000), arena.allocate(50_000)]).toEqual([small, large]);
});

test('large neighbours start at different offsets in a page', () => {
  using arena = ownArena();
  expect(new Set(Array.from({ length: 8 }, () => arena.allocate(1 << 20) % 4096)).size).toBe(8);
});

test('a request that does not fit changes nothing, and free room at the end counts towards the next', () => {
  using arena = ownArena();
  const [first, before] = [arena.allocate(3 * GIB), arena.usage()];
  expect(() => arena.allocate(GIB)).toThrow(/cannot allocate 1024.0 MiB: 3072.0 MiB are in use/);
  expect(() => arena.allocate(2 ** 40)).toThrow(OUT_OF_MEMORY);
  expect(() => arena.kernels(MODULE).take(2 ** 32 + 8)).toThrow(OUT_OF_MEMORY);
  expect(arena.usage()).toEqual(before);
  arena.free(first);
  expect(arena.allocate(3.99 * GIB)).toBe(first);
  expect([...atOnce(arena.copyOf(Float32Array.of(1, 2))).view()]).toEqual([1, 2]);
});

test('30,000 small arenas can be alive at once, and come back when they are forgotten', async () => {
  using witness = new Arena('a test', 0);
  const { used } = witness.usage();
  (() => {
    const arrays = Array.from({ length: 30_000 }, (_, k) => new Arena('a test', 128).ints(32, k));
    expect(arrays.findIndex((array, k) => array.view()[31] !== k)).toBe(-1);
  })();
  await collectUntil(() => witness.usage().used === used);
  expect(witness.usage().used).toBe(used);
});

test.each([
  ['with workers that do not keep the process alive', '', 'true'],
  ['on one thread where SharedArrayBuffer is missing', 'delete globalThis.SharedArrayBuffer;', 'false'],
])('a job runs %s', async (_, prelude, isHelped) => {
  const script = `${prelude}
    const load = (name) => import(new URL(name + '.js', ${JSON.stringify(new URL('../../dist/runtime/', import.meta.url))}));
    (await load('node-platform')).platform.cores = 2;
    const [{ Arena }, { runTasks }, { lazyModule }] = await Promise.all(['arena', 'jobs', 'modules'].map(load));
    const module = await lazyModule(async () => ({ BINARY: ${JSON.stringify(BINARY)} }))();
    const arena = new Arena('a test', 0);
    const [sum, leaves] = [arena.reals(1), arena.ints(2, 0)];
    arena.allocate(1 << 24);
    do [...runTasks(arena, module, arena.kernels(module).sum(0, 100001, sum.address, leaves.address, 0))];
    while (${isHelped} && leaves.view()[1] === 0);
    console.log(sum.view()[0], leaves.view()[1] > 0);`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script]);
  expect(stdout).toBe(`5000050000 ${isHelped}\n`);
});
