/** The CPU back end: WebAssembly SIMD kernels on one memory, shared by the caller's thread and the pool's workers. */

import type { BackendOptions } from '../../device/contract.js';
import { lazyModule } from '../../runtime/modules.js';
import { loadPlatform, threadsFor } from '../../runtime/pool.js';
import { CpuBackend } from './backend.js';
import { BINARY } from './binary.js';
import type { Kernels } from './scheduler.js';

const loadKernels = lazyModule<Kernels>(async () => ({ BINARY }));

export async function openCpu(options: BackendOptions = {}): Promise<CpuBackend> {
  const [module, platform] = await Promise.all([loadKernels(), loadPlatform()]);
  return new CpuBackend(module, threadsFor(options.threads), platform?.processorName);
}
