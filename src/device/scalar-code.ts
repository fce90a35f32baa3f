/** The numbering of scalar operations, which the kernels of every back end follow. */
import type { ScalarOp } from './commands.js';
import type { Slot } from './storage.js';

const OPCODES: readonly ScalarOp['op'][] = [
  'set',
  'copy',
  'negate',
  'sqrt',
  'increment',
  'add',
  'multiply',
  'divide',
  'max',
  'unitScale',
  'log',
  'stopAtMost',
  'stopUnlessPositive',
  'stopUnlessFinite',
  'subtract',
  'conjugate',
  'store',
];

/** An operation with the same fields whatever its kind. An operand that it lacks has address 0. */
export interface Instruction {
  readonly opcode: number;
  /** The operation's `limit`, `capacity` or `code`. */
  readonly immediate: number;
  readonly into: number;
  readonly a: number;
  readonly b: number;
}

export function addressOf(slot: Slot | undefined): number {
  return slot ? slot.block.address + slot.offset : 0;
}

export function toInstruction(op: ScalarOp): Instruction {
  const fields: { op: string; limit?: number; capacity?: number; code?: number; a?: Slot; b?: Slot } = op;
  return {
    opcode: OPCODES.indexOf(op.op),
    immediate: fields.limit ?? fields.capacity ?? fields.code ?? 0,
    into: addressOf(op.into),
    a: addressOf(fields.a),
    b: addressOf(fields.b),
  };
}
