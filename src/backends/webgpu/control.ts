/** One program for kernels/control.ts, as it is being written. */

import { addressOf } from '../../device/scalar-code.js';
import type { Block, Slot } from '../../device/storage.js';
import { BANK_SHIFT, BANKS, CELLS, Layout, OPCODES, type Opcode, SUM_KINDS } from './kernels/control.js';

/** A word of a later step's record. */
export interface Target {
  readonly step: { readonly start: number };
  readonly word: number;
}

/** An operand that is left out is a register, which lasts until the end of the program. */
export interface Instruction {
  readonly op: Opcode;
  readonly into?: Slot;
  readonly a?: Slot;
  readonly b?: Slot;
  readonly given?: readonly [low: number | Target, high?: number];
}

/** An address in no bank. */
const REGISTER = 2 ** 32 - 1;

function slotsOf(instructions: readonly Instruction[]): Slot[] {
  return instructions.flatMap(({ into, a, b }) => [into, a, b]).filter((slot) => slot !== undefined);
}

/** Instructions, and the cells that hold their slots while they run. */
export class Control {
  /** Where its record begins on the tape, in words. */
  start = 0;
  readonly banks: Block[] = [];
  readonly #sumKind: number;
  readonly #partialCount: number;
  readonly #instructions: Instruction[] = [];
  readonly #addresses = [REGISTER];
  readonly #cells = new Map([[addressOf(undefined), 0]]);

  /** It begins by adding up that many partial sums. */
  constructor(sumKind: (typeof SUM_KINDS)[number] = 'none', partialCount = 0) {
    this.#sumKind = SUM_KINDS.indexOf(sumKind);
    this.#partialCount = partialCount;
  }

  /** The words of its record. */
  get length(): number {
    return Layout.code + 3 * this.#instructions.length;
  }

  /** Adds all of the instructions, or none if there is no room. */
  append(instructions: readonly Instruction[]): boolean {
    const slots = slotsOf(instructions);
    const banks = new Set([...this.banks, ...slots.map(({ block }) => block)]);
    const most = Math.max(this.#instructions.length + instructions.length, this.#addresses.length + slots.length);
    if (banks.size > BANKS || most > CELLS) return false;
    this.banks.splice(0, BANKS, ...banks);
    for (const slot of slots) {
      if (this.#cells.has(addressOf(slot))) continue;
      this.#cells.set(addressOf(slot), this.#addresses.length);
      this.#addresses.push(this.banks.indexOf(slot.block) * 2 ** BANK_SHIFT + slot.offset / 8);
    }
    this.#instructions.push(...instructions);
    return true;
  }

  /** Every step must have its start by now. */
  writeTo(tape: Uint32Array): void {
    const { start } = this;
    const cell = (slot: Slot | undefined): number => this.#cells.get(addressOf(slot)) as number;
    tape.set([this.#instructions.length, this.#addresses.length, this.#sumKind, this.#partialCount], start);
    tape.set(this.#addresses, start + Layout.addresses);
    for (const [line, { op, into, a, b, given: [low, high = 0] = [0] }] of this.#instructions.entries()) {
      const word = OPCODES.indexOf(op) | (cell(into) << 8) | (cell(a) << 16) | (cell(b) << 24);
      const first = typeof low === 'number' ? low : low.step.start + low.word - start;
      tape.set([word, first, high], start + Layout.code + 3 * line);
    }
  }
}
