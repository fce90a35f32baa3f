/** What a diagonal of weights on the device is like. */

import { minus, ratio } from '../device/scalar-ops.js';
import type { Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { firstNotFinite, partsOf, zeros } from '../matrix/dtype.js';
import type { Communicator } from './communicator.js';

type Signs = 'positive' | 'negative' | 'mixed';

/** The first row whose weight is not finite, or else what the weights have in common. */
export type Examined =
  | { readonly singularRow: number }
  | {
      /** For a real type. Zeros, and entries within rounding of zero beside the largest, count as either sign. */
      readonly signs: Signs;
      /** The real value that all rows have, if they do. */
      readonly constant: number | undefined;
    };

async function singularRowOf(workspace: Workspace, { block, dtype, length }: Span): Promise<number> {
  const values = zeros(dtype, length);
  await workspace.backend.read(block, 0, values);
  return firstNotFinite(values, partsOf(dtype));
}

/** Finds the first weight that is not finite, or else how far the weights lie from plus and minus the largest. */
async function examinePart(weights: Span, workspace: Workspace): Promise<Examined> {
  const other = workspace.vector(weights.length);
  const { largest, below, above } = workspace.slots('largest', 'below', 'above');
  workspace.backend.submit([
    { kind: 'reduce', reduction: 'normInf', x: weights, into: largest },
    { kind: 'fill', out: other, value: 0.5 },
    { kind: 'combine', out: other, alpha: 0.5, x: weights, beta: minus(largest), y: other },
    { kind: 'reduce', reduction: 'normInf', x: other, into: below },
    { kind: 'fill', out: other, value: 0.5 },
    { kind: 'combine', out: other, alpha: 0.5, x: weights, beta: ratio(largest), y: other },
    { kind: 'reduce', reduction: 'normInf', x: other, into: above },
  ]);
  workspace.release(other);
  await workspace.read();
  const size = workspace.value(largest);
  if (!Number.isFinite(size)) return { singularRow: await singularRowOf(workspace, weights) };
  const [fromTop, fromBottom] = [workspace.value(below), workspace.value(above)];
  return {
    signs: fromTop <= size / 2 ? 'positive' : fromBottom <= size / 2 ? 'negative' : 'mixed',
    constant: fromTop === 0 ? size : fromBottom === 0 ? -size : undefined,
  };
}

/** Where processes share the weights, all of them call it, and learn of the whole. */
export async function examine(weights: Span, workspace: Workspace, communicator?: Communicator): Promise<Examined> {
  const own = await examinePart(weights, workspace);
  if (!communicator) return own;
  const placed = 'singularRow' in own ? { singularRow: communicator.firstRow + own.singularRow } : own;
  const parts = (await communicator.gather(weights.length > 0 ? [placed] : [])).flat();
  const [signs, constants] = [new Set<Signs>(), new Set<number | undefined>()];
  for (const part of parts) {
    if ('singularRow' in part) return part;
    if (part.constant !== 0) signs.add(part.signs);
    constants.add(part.constant);
  }
  const [[sign = 'positive'], [constant]] = [signs, constants];
  return { signs: signs.size > 1 ? 'mixed' : sign, constant: constants.size > 1 ? undefined : constant };
}
