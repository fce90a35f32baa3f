/** Scalar operations as kernels/script.cuh runs them: each slot and constant has a lane of one warp. */
import type { ScalarOp } from '../../device/commands.js';
import { toInstruction } from '../../device/scalar-code.js';
import type { Complex } from '../../matrix/dtype.js';
import { WARP } from './context.js';

/** An instruction may need a lane for its result and for each of two operands. */
const MOST_NEW_LANES = 3;

export interface Script {
  /** A slot's address, or a constant. */
  readonly lanes: (number | Complex)[];
  /** The opcode and three lanes, a byte each, and the immediate. */
  readonly instructions: [fields: number, immediate: number][];
}

/** The operations in their order. A script ends when the next might not fit. */
export function toScripts(ops: readonly ScalarOp[]): Script[] {
  const scripts: Script[] = [];
  for (const op of ops) {
    let script = scripts.at(-1);
    if (!script || script.instructions.length === WARP || script.lanes.length + MOST_NEW_LANES > WARP) {
      script = { lanes: [], instructions: [] };
      scripts.push(script);
    }
    const { lanes } = script;
    const laneOf = (value: number | Complex): number => {
      if (value === 0) return 0; // An operand that the operation lacks may read any lane.
      return lanes.includes(value) ? lanes.indexOf(value) : lanes.push(value) - 1;
    };
    const { opcode, immediate, into, a, b } = toInstruction(op);
    const fields = opcode | (laneOf(into) << 8) | (laneOf(op.op === 'set' ? op.value : a) << 16) | (laneOf(b) << 24);
    script.instructions.push([fields, immediate]);
  }
  return scripts;
}
