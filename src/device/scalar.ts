import { asComplex } from '../matrix/coefficient.js';
import { type Complex, type DType, isComplex, isSingle } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Coefficient, ScalarOp } from './commands.js';
import type { Backend } from './contract.js';
import { type Connection, owned, Resource } from './resource.js';
import { type Block, SLOT_BYTES, type Slot } from './storage.js';

/** A factor in a formula: a number, `[re, im]`, or a scalar that stays on the device. */
export type Factor = number | Complex | DeviceScalar;

/** What a scalar of the type reads as. */
export type ScalarValue<T extends DType> = T extends 'c64' | 'c128' ? Complex : number;

function releasing(block: Block): (backend: Backend) => void {
  return (backend) => backend.release(block);
}

/**
 * One number on the device. In its methods the receiver is the output, and none allocates or waits but `read`.
 * It is held in double precision, and rounded to its type when it is read or used as a factor.
 */
export class DeviceScalar<T extends DType = DType> extends Resource {
  readonly dtype: T;
  /** @internal */
  readonly slot: Slot;

  /** @internal */
  constructor(connection: Connection, value: number | Complex, dtype: T) {
    const initial = asComplex('value', value, dtype);
    const block = connection.backend.allocate(SLOT_BYTES);
    super(connection, releasing(block));
    this.dtype = dtype;
    this.slot = { block, offset: 0 };
    this.write(initial);
  }

  /** this = value */
  write(value: number | Complex): void {
    this.#run({ op: 'set', into: this.slot, value: asComplex('value', value, this.dtype) });
  }

  /** this = a */
  copy(a: DeviceScalar): void {
    this.#run({ op: 'copy', into: this.slot, a: this.#operand('a', a) });
  }

  /** this = −a */
  negate(a: DeviceScalar): void {
    this.#run({ op: 'negate', into: this.slot, a: this.#operand('a', a) });
  }

  /** this = a + b */
  add(a: DeviceScalar, b: DeviceScalar): void {
    this.#run({ op: 'add', into: this.slot, a: this.#operand('a', a), b: this.#operand('b', b) });
  }

  /** this = a · b */
  multiply(a: DeviceScalar, b: DeviceScalar): void {
    this.#run({ op: 'multiply', into: this.slot, a: this.#operand('a', a), b: this.#operand('b', b) });
  }

  /** this = a / b */
  divide(a: DeviceScalar, b: DeviceScalar): void {
    this.#run({ op: 'divide', into: this.slot, a: this.#operand('a', a), b: this.#operand('b', b) });
  }

  /** Waits for the work enqueued so far, and returns the value: a number, or `[re, im]` for a complex type. */
  async read(): Promise<ScalarValue<T>> {
    const parts = new Float64Array(2);
    await this.use('the scalar').read(this.slot.block, 0, parts);
    const [re, im] = isSingle(this.dtype) ? parts.map(Math.fround) : parts;
    return (isComplex(this.dtype) ? [re, im] : re) as ScalarValue<T>;
  }

  #operand(name: string, value: DeviceScalar): Slot {
    return inputSlot(name, value, this.connection, this.dtype);
  }

  #run(op: ScalarOp): void {
    this.use('the scalar').submit([{ kind: 'scalars', ops: [op] }]);
  }
}

function scalarOf(name: string, value: unknown, connection: Connection): DeviceScalar {
  return owned<DeviceScalar>(name, value, connection, DeviceScalar, 'a device scalar');
}

/** The slot of a scalar that is read where a value of `dtype` is needed. A real scalar serves as a complex one. */
function inputSlot(name: string, value: unknown, connection: Connection, dtype: DType): Slot {
  const scalar = scalarOf(name, value, connection);
  if (isSingle(scalar.dtype) !== isSingle(dtype) || (isComplex(scalar.dtype) && !isComplex(dtype))) {
    throw new SparsolveError('invalid-value', `${name} is ${scalar.dtype}, but ${dtype} is needed`);
  }
  return scalar.slot;
}

/** @internal The slot of a scalar that receives a result of `dtype`. It may be the wider of the two. */
export function outputSlot(name: string, value: unknown, connection: Connection, dtype: DType): Slot {
  const scalar = scalarOf(name, value, connection);
  if ((isComplex(dtype) && !isComplex(scalar.dtype)) || (isSingle(scalar.dtype) && !isSingle(dtype))) {
    throw new SparsolveError('invalid-value', `${name} is ${scalar.dtype}, but the result is ${dtype}`);
  }
  return scalar.slot;
}

/** @internal */
export function coefficientOf(name: string, value: Factor, connection: Connection, dtype: DType): Coefficient {
  if (value instanceof DeviceScalar) return { sign: 1, numerator: inputSlot(name, value, connection, dtype) };
  return typeof value === 'number' ? value : asComplex(name, value, dtype);
}
