import type { CpuBackend } from '../../dist/backends/cpu/backend.js';
import { openCpu } from '../../dist/backends/cpu/index.js';
import type { DType } from '../../dist/matrix/dtype.js';
import { platform } from '../../dist/runtime/node-platform.js';
import { pattern, range } from '../conformance/matrices.js';
import { Rig } from '../conformance/rig.js';

// The threads that a test asks for are to run on any machine.
Object.assign(platform, { cores: 8 });

/** Two pieces that are sorted by column, the second ending at the last row. */
export const SCATTERED = pattern(101_000, 2_000_003, (row) =>
  range(row % 5, (k) => 500_000 * k + ((Math.imul(row + k, 0x9e3779b1) >>> 8) % 500_000)),
);

export type CpuRig = Rig & Disposable & { backend: CpuBackend };

/** A rig on a device of its own. */
export async function openRig(dtype: DType, threads: number): Promise<CpuRig> {
  const backend = await openCpu({ threads });
  return Object.assign(new Rig('cpu', dtype), { backend, [Symbol.dispose]: () => backend.dispose() });
}

/** Keeps the device busy until every worker has run a chunk. */
export async function startWorkers(rig: CpuRig): Promise<void> {
  const out = rig.poisoned(1 << 18);
  const program = rig.backend.record([{ kind: 'fill', out, value: 1 }]);
  while (rig.backend.chunksByThread().includes(0)) {
    program.run(20);
    await rig.backend.finish();
  }
  program.dispose();
}
