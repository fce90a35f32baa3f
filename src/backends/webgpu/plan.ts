/**
 * Commands as dispatches. A kernel finds its guard and coefficients in its arguments, where the latest control program
 * has left them. So scalar commands can join that program too, ahead of the kernel, until a kernel has sums to add up.
 */
import type { Coefficient, ScalarOp } from '../../device/commands.js';
import type { Guard } from '../../device/contract.js';
import { addressOf, toInstruction } from '../../device/scalar-code.js';
import type { Block, Slot } from '../../device/storage.js';
import { SparsolveError } from '../../matrix/errors.js';
import { Control, type Instruction, type Target } from './control.js';
import { assemble, type Binding, type Kernel, present } from './kernel.js';

/** A kernel, with the words of its arguments. */
export class Launch {
  /** Where its record begins on the tape, in words. */
  start = 0;
  readonly code: string;
  readonly bindings: readonly Binding[];
  readonly groups: number;
  readonly words: number[];

  constructor(kernel: Kernel, groups: number) {
    ({ code: this.code, bindings: this.bindings } = assemble(kernel));
    this.groups = groups;
    this.words = [0, groups];
  }

  get length(): number {
    return this.words.length;
  }

  writeTo(tape: Uint32Array): void {
    tape.set(this.words, this.start);
  }
}

/** One dispatch. */
export type Step = Launch | Control;

/** Steps that run several times over. */
export interface Passage {
  readonly steps: Step[];
  readonly times: number;
}

const SIGN_BIT = 2 ** 31;
const single = new Float32Array(1);
const double = new Float64Array(1);
const [singleBits, doubleBits] = [new Uint32Array(single.buffer), new Uint32Array(double.buffer)];

function bitsOf(value: number): [low: number, high: number] {
  double[0] = value;
  return [doubleBits[0], doubleBits[1]];
}

function instructionOf(op: ScalarOp): Instruction {
  if (op.op !== 'set') return { ...op, given: 'code' in op ? bitsOf(op.code) : [toInstruction(op).immediate] };
  if (op.value[1] !== 0) throw new SparsolveError('not-implemented', 'webgpu has no complex scalars');
  return { ...op, given: bitsOf(op.value[0]) };
}

/** Dispatches in the making. */
export class Plan {
  readonly passages: Passage[] = [{ steps: [], times: 1 }];
  /** Where kernels leave their partial sums, 16 bytes each. */
  readonly partials: Block;
  readonly #thinning: number;
  readonly #guard: Guard | undefined;
  /** The program that further instructions can join. */
  #control: Control | undefined;
  /** Whether the gate, as the instructions so far leave it, is what the guard says. */
  #isGateCurrent = false;

  /** Kernels get fewer workgroups than they could use, by the factor `thinning`. */
  constructor(partials: Block, thinning: number, guard?: Guard) {
    this.partials = partials;
    this.#thinning = thinning;
    this.#guard = guard;
  }

  #push<S extends Step>(step: S): S {
    this.passages[this.passages.length - 1].steps.push(step);
    return step;
  }

  /** The instructions stay together, so they may share the register. */
  #emit(...instructions: Instruction[]): void {
    if (!this.#control?.append(instructions)) {
      this.#control = this.#push(new Control());
      this.#control.append(instructions);
    }
    const guarded = this.#guard?.slot;
    for (const { op, into } of instructions) {
      if (op === 'closeIfZero' || (op === 'store' && into?.block === guarded?.block)) this.#isGateCurrent = false;
      if (into && addressOf(into) === addressOf(guarded)) this.#isGateCurrent = false;
    }
  }

  /** Begins a command. */
  #gate(unlessZero?: Slot): void {
    const guard = this.#guard;
    if (!this.#isGateCurrent) {
      this.#emit(
        guard ? { op: guard.runWhile === 'zero' ? 'openIfZero' : 'openUnlessZero', a: guard.slot } : { op: 'open' },
      );
    }
    this.#isGateCurrent = true;
    if (unlessZero) this.#emit({ op: 'closeIfZero', a: unlessZero });
  }

  scalars(ops: readonly ScalarOp[]): void {
    if (ops.length > 0) this.#gate();
    for (const op of ops) this.#emit(instructionOf(op));
  }

  /** The bits of a coefficient that the host knows. Any other is passed when the plan runs. */
  #factor(value: Coefficient, target: Target): number {
    if (typeof value === 'number' || !('sign' in value)) {
      single[0] = typeof value === 'number' ? value : value[0];
      return singleBits[0];
    }
    const { sign, numerator, denominator } = value;
    const pass = { op: 'passFactor', given: [target, sign < 0 ? SIGN_BIT : 0] } as const;
    this.#gate();
    if (denominator) this.#emit({ op: 'divide', a: numerator, b: denominator }, pass);
    else this.#emit({ ...pass, a: numerator });
    return 0;
  }

  /** Returns the number of its workgroups. */
  add(kernel: Kernel): number {
    const { sums, unlessZero } = kernel;
    const step = new Launch(kernel, Math.ceil(kernel.groups / this.#thinning));
    const { words } = step;
    for (const [, value] of present(kernel.integers)) {
      if (typeof value !== 'number') this.#emit({ op: 'passIndex', a: value, given: [{ step, word: words.length }] });
      words.push(typeof value === 'number' ? value : 0);
    }
    for (const [, value] of present(kernel.factors)) words.push(this.#factor(value, { step, word: words.length }));
    if (this.#guard || unlessZero) {
      this.#gate(unlessZero);
      this.#emit({ op: 'passGate', given: [{ step, word: 0 }] });
    }
    this.#push(step);
    if (kernel.touchesSlots) {
      this.#control = undefined;
      this.#isGateCurrent = false;
    }
    if (!sums) return step.groups;
    this.#control = this.#push(new Control(sums.kind, step.groups));
    // The gate is still the one that the kernel ran by, if it needed one.
    if (!unlessZero && !this.#guard) this.#gate();
    const takes = sums.into.flatMap((into, k): Instruction[] => (into ? [{ op: 'takeSum', into, given: [k] }] : []));
    this.#emit(...takes);
    if (sums.wantsRoot) this.#emit({ op: 'sqrt', into: sums.into[0], a: sums.into[0] });
    return step.groups;
  }

  /** The kernels that `plan` adds run that many times. They have no sums. */
  repeat(times: number, plan: () => void): void {
    this.passages.push({ steps: [], times });
    plan();
    this.passages.push({ steps: [], times: 1 });
    this.#control = undefined;
  }
}
