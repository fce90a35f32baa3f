/** What Linux allows this process, of which Node tells nothing or too little. Elsewhere there are no such files. */
import { nodeModule } from './node-modules.js';

/** Empty if there is no such file, or if reading it is not permitted. Deno would stop to ask. */
function textOf(path: string): string {
  try {
    return 'Deno' in globalThis ? '' : nodeModule('node:fs').readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

/** The cores' worth of time of one control group. No limit is `max` in version 2, and -1 in version 1. */
function quotaIn(folder: string, isVersion1: boolean): number {
  const [quota, period] = isVersion1
    ? [textOf(`${folder}/cpu.cfs_quota_us`), textOf(`${folder}/cpu.cfs_period_us`)]
    : textOf(`${folder}/cpu.max`).split(' ');
  const cores = Number(quota) / Number(period);
  return cores > 0 ? cores : Infinity;
}

/**
 * How many threads can run all the time, under the CPU quotas of this process's control group and of those above it.
 * A container may see its own group at the root of the mount, while its path is still the host's.
 */
export function threadsWithinQuota(): number {
  const { posix } = nodeModule('node:path');
  let cores = Infinity;
  for (const [, controllers, group] of textOf('/proc/self/cgroup').matchAll(/^\d+:([^:]*):(\/.*)$/gm)) {
    const isVersion1 = /\bcpu\b/.test(controllers);
    if (controllers && !isVersion1) continue;
    const mount = posix.join('/sys/fs/cgroup', controllers);
    for (let path = group, last = ''; path !== last; last = path, path = posix.dirname(path)) {
      cores = Math.min(cores, quotaIn(mount + path.replace(/\/$/, ''), isVersion1));
    }
  }
  return Math.max(1, Math.floor(cores));
}

/** The bytes of `ulimit -v`. */
const ADDRESS_LIMIT = Number(/^Max address space +(\d+)/m.exec(textOf('/proc/self/limits'))?.[1] ?? Infinity);

/** The bytes of addresses that the process may still reserve. */
export function freeAddresses(): number {
  if (ADDRESS_LIMIT === Infinity) return Infinity;
  return ADDRESS_LIMIT - 1024 * Number(/^VmSize:\s+(\d+)/m.exec(textOf('/proc/self/status'))?.[1] ?? 0);
}

const WITHOUT_GUARDS = '--disable-wasm-trap-handler';

/** What to do when the addresses for a WebAssembly memory are refused. */
export function addressAdvice(): string {
  const limit = ADDRESS_LIMIT < Infinity ? `ulimit -v is ${(ADDRESS_LIMIT / 2 ** 30).toFixed(1)} GiB` : undefined;
  if (limit && [...process.execArgv, process.env.NODE_OPTIONS].join().includes(WITHOUT_GUARDS)) return limit;
  const cause = `${limit ?? 'ulimit -v may be set'}, and V8 reserves up to 10 GiB for each WebAssembly memory`;
  return `${cause} unless Node has the flag ${WITHOUT_GUARDS}, as in NODE_OPTIONS`;
}
