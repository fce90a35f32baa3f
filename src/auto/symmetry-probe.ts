/** The test of symmetry for a function. `system/symmetry.ts` has the one for entries. */

import { randomValues } from '../gallery/random.js';
import { epsilonOf } from '../matrix/dtype.js';
import { alsoChecking, type WorkContext } from '../runtime/context.js';
import type { LinearSystem } from '../system/linear-system.js';

/** Two inner products that should agree may differ by this many roundings of their typical size. */
const PROBE_ROUNDINGS = 300;

/** A probe's random values repeat after this many, a prime, so that a huge one is quick to make. */
const PROBE_PERIOD = 100_003;

/** A function shows no entries, so this asks whether uᴴ(Av) = (Au)ᴴv for two seeded random vectors. */
export async function actsHermitian(system: LinearSystem, context: WorkContext): Promise<boolean> {
  const workspace = system.workspace();
  try {
    const { backend, dtype, length } = workspace;
    const [u, v, product] = workspace.vectors(3);
    for (const [k, { block }] of [u, v].entries()) {
      const values = randomValues(dtype, Math.min(length, PROBE_PERIOD), 1 + k);
      const total = (values.length * length) / Math.min(length, PROBE_PERIOD);
      for (let at = 0; at < total; at += values.length) {
        backend.write(block, at * values.BYTES_PER_ELEMENT, values.subarray(0, total - at));
      }
    }
    const { left, right, size } = workspace.slots('left', 'right', 'size');
    const A = system.linear(workspace);
    const probe = workspace.record([
      ...A.apply(u, product),
      { kind: 'dot', x: product, y: v, into: left },
      ...A.apply(v, product),
      { kind: 'dot', x: u, y: product, into: right },
      { kind: 'reduce', reduction: 'norm2', x: product, into: size },
    ]);
    await probe.run(1, alsoChecking(context, system.checkAlive));
    await workspace.read();
    const gap = Math.abs(workspace.value(left) - workspace.value(right));
    return gap <= PROBE_ROUNDINGS * epsilonOf(dtype) * workspace.value(size);
  } finally {
    workspace.dispose();
  }
}
