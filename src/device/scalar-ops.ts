/** Scalar operations and coefficients, spelled so that a solver reads like its formulas. The result comes first. */
import type { Ratio, ScalarOp, Scalars } from './commands.js';
import type { Slot } from './storage.js';

type Unary = (into: Slot, a: Slot) => ScalarOp;
type Binary = (into: Slot, a: Slot, b: Slot) => ScalarOp;

export const set = (into: Slot, value: number): ScalarOp => ({ op: 'set', into, value: [value, 0] });
export const copy: Unary = (into, a) => ({ op: 'copy', into, a });
export const negate: Unary = (into, a) => ({ op: 'negate', into, a });
export const conjugate: Unary = (into, a) => ({ op: 'conjugate', into, a });
export const increment: Unary = (into, a) => ({ op: 'increment', into, a });
export const sqrt: Unary = (into, a) => ({ op: 'sqrt', into, a });
/** `max` looks at real parts only. */
export const realPart: Unary = (into, a) => ({ op: 'max', into, a, b: a });
export const add: Binary = (into, a, b) => ({ op: 'add', into, a, b });
export const subtract: Binary = (into, a, b) => ({ op: 'subtract', into, a, b });
export const multiply: Binary = (into, a, b) => ({ op: 'multiply', into, a, b });
export const divide: Binary = (into, a, b) => ({ op: 'divide', into, a, b });
export const max: Binary = (into, a, b) => ({ op: 'max', into, a, b });

export function scalars(...ops: (ScalarOp | readonly ScalarOp[])[]): Scalars {
  return { kind: 'scalars', ops: ([] as ScalarOp[]).concat(...ops) };
}

export function ratio(numerator: Slot, denominator?: Slot): Ratio {
  return { sign: 1, numerator, denominator };
}

export function minus(numerator: Slot, denominator?: Slot): Ratio {
  return { sign: -1, numerator, denominator };
}
