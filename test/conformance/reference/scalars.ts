import type { ScalarOp, Scalars } from '../../../dist/device/commands.js';
import type { Slot } from '../../../dist/device/storage.js';
import type { Complex } from '../../../dist/matrix/dtype.js';
import { Numbers, type Output, quotient, type Snapshot, slotAfter, slotIn, slotOutput } from './sums.js';

function exponentOf(value: number): number {
  const view = new DataView(new ArrayBuffer(8));
  view.setFloat64(0, value);
  return ((view.getUint16(0) >> 4) & 0x7ff) - 1023;
}

function evaluate(op: Exclude<ScalarOp, { op: 'log' }>, read: (slot: Slot) => Complex): Complex {
  if (op.op === 'set') return op.value;
  const [a, b] = read(op.a);
  const [c, d] = 'b' in op ? read(op.b) : [0, 0];
  const stopIf = (met: boolean, code: number): Complex => (met && read(op.into)[0] === 0 ? [code, 0] : read(op.into));
  switch (op.op) {
    case 'copy':
    case 'store':
      return [a, b];
    case 'negate':
      return [-a, -b];
    case 'conjugate':
      return [a, -b];
    case 'sqrt':
      return [Math.sqrt(a), 0];
    case 'increment':
      return [a + 1, 0];
    case 'add':
      return [a + c, b + d];
    case 'subtract':
      return [a - c, b - d];
    case 'multiply':
      return b === 0 && d === 0 ? [a * c, 0] : [a * c - b * d, a * d + b * c];
    case 'divide':
      return quotient([a, b], [c, d]);
    case 'max':
      return [Math.max(a, c), 0];
    case 'unitScale':
      return [2 ** -Math.max(-op.limit, Math.min(op.limit, exponentOf(a))), 0];
    case 'stopAtMost':
      return stopIf(a <= c, op.code);
    case 'stopUnlessPositive':
      return stopIf(!(a > 0), op.code);
    case 'stopUnlessFinite':
      return stopIf(!Number.isFinite(a), op.code);
  }
}

/** Real arithmetic is exact, as IEEE 754 defines it. Only the last operation on a slot may be complex and inexact. */
export function scalars({ ops }: Scalars, before: Snapshot): Output[] {
  const outputs = new Map<number, Output>();
  const read = (slot: Slot): Complex => {
    const written = outputs.get(slot.block.address + slot.offset)?.expected;
    return written ? [written.re(0), written.im(0)] : slotIn(before, slot);
  };
  for (const op of ops) {
    let output: Output;
    if (op.op === 'log') {
      const offset = op.into.offset + 8 * (read(op.b)[0] % op.capacity);
      output = {
        ...op.into,
        offset,
        dtype: 'f64',
        length: 1,
        expected: new Numbers(read(op.a), false),
        bound: () => 0,
      };
    } else {
      const value = evaluate(op, read);
      const inexact = (op.op === 'multiply' || op.op === 'divide') && (read(op.a)[1] !== 0 || read(op.b)[1] !== 0);
      const into = op.op === 'store' ? slotAfter(op.into, read(op.b)[0]) : op.into;
      output = slotOutput(into, value, inexact ? 4 * Number.EPSILON * Math.hypot(...value) : 0);
    }
    outputs.set(output.block.address + output.offset, output);
  }
  return [...outputs.values()];
}
