/** The CPU back end: WebAssembly SIMD kernels on one memory, shared by the caller's thread and workers. */

import type { BackendOptions } from '../../device/contract.js';
import { IN_NODE } from '../../matrix/platform.js';
import { Backlog } from '../../runtime/backlog.js';
import { MAX_THREADS } from './abi.js';
import { Arena } from './arena.js';
import { CpuBackend } from './backend.js';
import { browserHost } from './browser-host.js';
import { moduleFor, SHARED } from './modules.js';
import { instantiate } from './wasm.js';

/** The kernels are bound by memory, which more threads than this seldom read any faster. */
const MAX_DEFAULT_THREADS = 16;

export async function openCpu(options: BackendOptions = {}): Promise<CpuBackend> {
  const host = IN_NODE ? (await import('./node-host.js')).nodeHost : browserHost();
  // More threads than cores could only take turns, and each barrier would wait for one that had lost its core.
  const threads = host && SHARED ? Math.min(options.threads ?? MAX_DEFAULT_THREADS, host.cores, MAX_THREADS) : 1;
  const [module, own] = await Promise.all([moduleFor(true), moduleFor(threads === 1 || Boolean(host?.mayWait))]);
  const backlog = new Backlog();
  const arena = new Arena(threads, SHARED, backlog);
  const linkage = { module, memory: arena.memory };
  const kernels = await instantiate({ ...linkage, module: own });
  return new CpuBackend({ kernels, linkage, threads, host }, arena, backlog);
}
