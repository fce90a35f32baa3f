/** Writes the struct that a kernel takes. Every field is eight bytes, in the order of the struct's declaration. */
import type { Coefficient, Weight } from '../../device/commands.js';
import type { Guard } from '../../device/contract.js';
import { addressOf } from '../../device/scalar-code.js';
import type { Block, Slot, Span } from '../../device/storage.js';
import { WARP } from './context.js';
import type { Script } from './script.js';

/** The most that a kernel's parameters may take on every driver and GPU. */
export const MAX_ARGUMENT_BYTES = 4096;

const scratch = new Uint8Array(MAX_ARGUMENT_BYTES);
const fields = new DataView(scratch.buffer);

/** All instances share one buffer, so each must be finished with `bytes` before the next is made. */
export class Arguments {
  #at = 0;

  /** `i64` fields, and pointers given as addresses. */
  ints(...values: (number | boolean)[]): this {
    for (const value of values) this.#pair(Number(value) >>> 0, Math.floor(Number(value) / 2 ** 32));
    return this;
  }

  #pair(low: number, high: number): void {
    fields.setInt32(this.#at, low, true);
    fields.setInt32(this.#at + 4, high, true);
    this.#at += 8;
  }

  /** An `i64` array of `capacity` elements, the unused ones zero. */
  array(values: readonly number[], capacity: number): this {
    return this.ints(...values).#zeros(8 * (capacity - values.length));
  }

  doubles(...values: number[]): this {
    for (const value of values) {
      fields.setFloat64(this.#at, value, true);
      this.#at += 8;
    }
    return this;
  }

  raw(bytes: Uint8Array): this {
    scratch.set(bytes, this.#at);
    this.#at += bytes.length;
    return this;
  }

  #zeros(bytes: number): this {
    scratch.fill(0, this.#at, this.#at + bytes);
    this.#at += bytes;
    return this;
  }

  /** Whatever is absent becomes a null pointer. */
  pointers(...targets: (Block | Span | Slot | undefined)[]): this {
    for (const target of targets) {
      if (!target) this.ints(0);
      else if ('address' in target) this.ints(target.address);
      else this.ints('offset' in target ? addressOf(target) : target.block.address);
    }
    return this;
  }

  guard(guard: Guard | undefined): this {
    return this.pointers(guard?.slot).ints(guard?.runWhile === 'zero');
  }

  coefficient(value: Coefficient): this {
    if (typeof value === 'number') return this.doubles(value, 0).ints(0, 0);
    if ('sign' in value) return this.doubles(value.sign, 0).pointers(value.numerator, value.denominator);
    return this.doubles(value[0], value[1]).ints(0, 0);
  }

  weight(weight: Weight): this {
    return typeof weight === 'number' ? this.ints(0).doubles(weight) : this.pointers(weight).doubles(0);
  }

  /** Without a script, one that does nothing. */
  script({ lanes, instructions }: Script = { lanes: [], instructions: [] }): this {
    const constants = lanes.reduce<number>(
      (bits, value, lane) => (typeof value === 'number' ? bits : bits | (1 << lane)),
      0,
    );
    this.#pair(instructions.length, constants);
    for (const value of lanes) {
      if (typeof value === 'number') this.ints(value, 0);
      else this.doubles(...value);
    }
    this.#zeros(16 * (WARP - lanes.length));
    for (const [fields, immediate] of instructions) this.#pair(fields, immediate);
    return this.#zeros(8 * (WARP - instructions.length));
  }

  /** A copy from Node's pool, which is quicker than one with memory of its own. */
  bytes(): Uint8Array {
    return Buffer.from(scratch.subarray(0, this.#at));
  }
}
