import { Arena } from '../../dist/runtime/arena.js';
import { runTasks } from '../../dist/runtime/jobs.js';
import { lazyModule } from '../../dist/runtime/modules.js';
import { platform } from '../../dist/runtime/node-platform.js';
import { binaryOf, LAST_PLACE } from '../../scripts/compile-wasm.js';

// The threads that a test asks for are to run on any machine.
Object.assign(platform, { cores: 8 });

export const BINARY = await binaryOf('test/runtime/kernels/index.ts', { place: LAST_PLACE });

export function loadKernels(hostData?: object) {
  const host = hostData && { url: new URL('host.js', import.meta.url).href, data: hostData };
  return lazyModule<Record<string, (...values: number[]) => number>>(async () => ({ BINARY }), host)();
}

export const MODULE = await loadKernels();

const LEAVES = ['plain', 'stop', 'exhaust', 'exhaust on a worker', 'trap on a worker', 'call host'] as const;

/** A job that sums the numbers below `count`, with what it writes. */
export function sumJob(arena: Arena, count: number, threads: number, leaf = 'plain', module = MODULE) {
  const [result, leaves] = [arena.reals(1, -1), arena.ints(8, 0)];
  const root = arena.kernels(module).sum(0, count, result.address, leaves.address, LEAVES.indexOf(leaf as never));
  return {
    steps: runTasks(arena, module, root, { threads, total: count }),
    sum: () => result.view()[0],
    leaves: () => [...leaves.view()],
  };
}

export const sumBelow = (count: number) => (count * (count - 1)) / 2;

export const ownArena = () => new Arena('a test', 2 ** 24);
