/** Block operations for a device that has none of its own: the vectors of X are copied to a basis, a few at a time. */
import type { BlockOperations } from '../device/blocks.js';
import type { Command } from '../device/commands.js';
import { type Block, SLOT_BYTES, type Slot, type Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { partsOf } from '../matrix/dtype.js';
import { rangesOf } from '../matrix/steps.js';

const BASIS_SIZE = 16;

export function blocksByBasis(workspace: Workspace): BlockOperations {
  const [{ backend }, parts, basis] = [workspace, partsOf(workspace.dtype), workspace.basis(BASIS_SIZE)];
  const slotOf = (block: Block, k: number): Slot => ({ block, offset: k * SLOT_BYTES });
  const numbers = workspace.block((BASIS_SIZE + 1) * SLOT_BYTES);
  backend.write(
    numbers,
    0,
    Float64Array.from({ length: 2 * (BASIS_SIZE + 1) }, (_, k) => (k % 2 === 0 ? k / 2 : 0)),
  );

  /** Projects each vector of Y on X, or subtracts multiples of X from it. The table has a coefficient for each pair. */
  function forAllPairs(X: readonly Span[], Y: readonly Span[], table: Block, use: 'project' | 'subtract'): void {
    for (const [from, to] of rangesOf(X.length, BASIS_SIZE)) {
      const count = slotOf(numbers, to - from);
      backend.submit([
        ...X.slice(from, to).map(
          (x, j): Command => ({ kind: 'append', basis, index: slotOf(numbers, j), alpha: 1, x }),
        ),
        ...Y.map(
          (w, k): Command => ({
            kind: 'orthogonalize',
            basis,
            count,
            w,
            [use]: { table: slotOf(table, k * X.length + from) },
          }),
        ),
      ]);
    }
  }

  return {
    async innerProducts(X, Y): Promise<Float64Array> {
      const slots = new Float64Array(2 * X.length * Y.length);
      const table = backend.allocate(slots.byteLength + BASIS_SIZE * SLOT_BYTES);
      try {
        forAllPairs(X, Y, table, 'project');
        await backend.read(table, 0, slots);
      } finally {
        backend.release(table);
      }
      return slots.filter((_, k) => k % 2 < parts);
    },
    async combine(Y, X, C): Promise<void> {
      const slots = new Float64Array(2 * X.length * Y.length);
      for (const [k, part] of C.entries()) slots[(2 * k) / parts] = -part;
      const table = backend.allocate(slots.byteLength + BASIS_SIZE * SLOT_BYTES);
      try {
        backend.write(table, 0, slots);
        backend.submit(Y.map((out) => ({ kind: 'fill', out, value: 0 })));
        forAllPairs(X, Y, table, 'subtract');
      } finally {
        backend.release(table);
      }
    },
  };
}
