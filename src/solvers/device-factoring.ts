/** Factors of the reduced matrix on a device that makes its own. */
import type { Connection } from '../device/resource.js';
import { type BackendTraits, msOf } from '../device/traits.js';
import type { Analysis, CountedAnalysis } from '../direct/analysis/types.js';
import { DeviceFactorization, type DeviceFailure } from '../direct/on-device.js';
import type { WorkContext } from '../runtime/context.js';
import type { Problem } from '../system/problem.js';

export { DeviceFactorization };

/** What a device cannot overlap, in ms: a level of the tree, and the adding of one child to its parent. */
const SERIAL_MS = { level: 0.04, child: 0.003 };

/** Up to this much, they do not matter. */
const NEGLIGIBLE_MS = 20;

/** Whether the tree is like a chain or a star, so that a device would take longer than the host, which has room. */
export function isTooSerial(
  { fronts, storedEntries, flops, peakBytes }: CountedAnalysis,
  host: BackendTraits,
): boolean {
  const { count, parent } = fronts;
  const { factors } = host.costs;
  if (!factors || peakBytes > factors.mostBytes) return false;
  const [children, longest] = [new Int32Array(count), new Float64Array(count)];
  let serialMs = 0;
  for (let f = 0; f < count; f++) {
    const ms = longest[f] + SERIAL_MS.level + children[f] * SERIAL_MS.child;
    serialMs = Math.max(serialMs, ms);
    if (parent[f] < 0) continue;
    children[parent[f]]++;
    longest[parent[f]] = Math.max(longest[parent[f]], ms);
  }
  return serialMs > NEGLIGIBLE_MS + msOf(factors.storage, storedEntries) + flops / factors.flopsPerMs;
}

/** Values that are on the device in CSR stay there. `isStale` says that the analysis was made for other values. */
export async function factorOnDevice(
  factorization: DeviceFactorization,
  device: Connection,
  { reduced }: Problem,
  { scaling }: Analysis,
  context: WorkContext,
  isStale?: boolean,
): Promise<DeviceFailure | undefined> {
  const system = await reduced.on(device, context);
  system.checkAlive();
  using _ = system.pin();
  const { format, resident } = system.matrix;
  if (format === 'csr') return await factorization.factor(resident, scaling, context, isStale);
  const copy = await device.backend.upload((await reduced.localRows(context)).block, { context });
  try {
    return await factorization.factor(copy, scaling, context, isStale);
  } finally {
    copy.dispose();
  }
}
