import { asVector, oneOf, sameLength, show } from '../matrix/arguments.js';
import { arrayTypeOf, bytesOf, type DType, isSingle, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { STEP_ELEMENTS } from '../matrix/steps.js';
import type { VectorInput } from '../matrix/types.js';
import { vectorOf } from '../matrix/vectors.js';
import type { WorkContext } from '../runtime/context.js';
import { eachInTurns, piecesOf } from '../runtime/event-loop.js';
import type { Command } from './commands.js';
import type { Backend } from './contract.js';
import { type Connection, owned, Resource } from './resource.js';
import { coefficientOf, type DeviceScalar, type Factor, outputSlot } from './scalar.js';
import type { Span } from './storage.js';
import type { WebGpuBuffer } from './webgpu.js';

/** @internal A vector with undefined contents. */
export function allocateSpan(backend: Backend, dtype: DType, length: number): Span {
  return { block: backend.allocate(length * bytesOf(dtype)), dtype, length };
}

/** @internal Checks an array that is to receive a vector. */
export function outputArray(name: string, into: Values, dtype: DType, length: number): Values {
  const type = arrayTypeOf(dtype);
  if (into instanceof type) return asVector(name, into, dtype, length);
  throw new SparsolveError('invalid-value', `${name} must be a ${type.name}, not ${show(into)}`);
}

/** @internal A copy of a host array, made while the event loop runs. */
export async function uploadVector(
  connection: Connection,
  values: Values,
  dtype: DType,
  context?: WorkContext,
): Promise<DeviceVector> {
  const span = allocateSpan(connection.backend, dtype, values.byteLength / bytesOf(dtype));
  const vector = new DeviceVector(connection, span);
  try {
    await eachInTurns(piecesOf(values, 16 * STEP_ELEMENTS), context, ([offset, piece]) =>
      connection.backend.write(span.block, offset, piece),
    );
    return vector;
  } catch (error) {
    vector.dispose();
    throw error;
  }
}

/** A vector on the device. Its methods enqueue work and return at once; only `read` waits. */
export class DeviceVector extends Resource {
  readonly dtype: DType;
  /** The number of values. A complex value counts once. */
  readonly length: number;
  /** @internal */
  readonly span: Span;

  /** @internal Takes the span over, unless it is only borrowed. */
  constructor(connection: Connection, span: Span, ownership: 'owned' | 'borrowed' = 'owned') {
    super(connection, DeviceVector.#releasing(span, ownership));
    this.span = span;
    this.dtype = span.dtype;
    this.length = span.length;
  }

  static #releasing(span: Span, ownership: 'owned' | 'borrowed'): (backend: Backend) => void {
    return (backend) => {
      if (ownership === 'owned') backend.release(span.block);
    };
  }

  /**
   * On `webgpu`, the `GPUBuffer` that holds the values, from its start; it may be longer. Getting it submits the work
   * enqueued so far, so that commands which the application submits next see the results. It is lent until `dispose`.
   */
  get gpuBuffer(): WebGpuBuffer | undefined {
    return this.use('the vector').bufferOf?.(this.span.block);
  }

  /** Copies a host array in. The array may be changed as soon as the call returns. */
  write(values: VectorInput): void {
    this.use('the vector').write(this.span.block, 0, vectorOf('values', values, this.dtype, this.length));
  }

  /** Waits for the work enqueued so far, and returns the values in `into` or in a new array. */
  async read(into?: Values): Promise<Values> {
    const values = into ? outputArray('into', into, this.dtype, this.length) : zeros(this.dtype, this.length);
    await this.use('the vector').read(this.span.block, 0, values);
    return values;
  }

  /** thisᵢ = value */
  fill(value: Factor): void {
    this.#run({ kind: 'fill', out: this.span, value: coefficientOf('value', value, this.connection, this.dtype) });
  }

  /** this = x */
  copy(x: DeviceVector): void {
    this.#run({ kind: 'copy', out: this.span, x: this.#operand('x', x) });
  }

  /** this = αx + β·this. A term whose factor is zero is never read. */
  axpby(alpha: Factor, x: DeviceVector, beta: Factor): void {
    this.#run({
      kind: 'combine',
      out: this.span,
      alpha: coefficientOf('alpha', alpha, this.connection, this.dtype),
      x: this.#operand('x', x),
      beta: coefficientOf('beta', beta, this.connection, this.dtype),
      y: this.span,
    });
  }

  /** thisᵢ = uᵢ · vᵢ */
  multiply(u: DeviceVector, v: DeviceVector): void {
    this.#run({ kind: 'multiply', out: this.span, x: this.#operand('u', u), y: this.#operand('v', v) });
  }

  /** into = Σ conj(thisᵢ) · yᵢ */
  dot(y: DeviceVector, into: DeviceScalar): void {
    const slot = outputSlot('into', into, this.connection, this.dtype);
    this.#run({ kind: 'dot', x: this.span, y: this.#operand('y', y), into: slot });
  }

  /** into = Σ thisᵢ */
  sum(into: DeviceScalar): void {
    const slot = outputSlot('into', into, this.connection, this.dtype);
    this.#run({ kind: 'reduce', reduction: 'sum', x: this.span, into: slot });
  }

  /** into = ‖this‖, of order 1, 2 (the default) or Infinity, safe from overflow and underflow. */
  norm(into: DeviceScalar, order: number = 2): void {
    const slot = outputSlot('into', into, this.connection, isSingle(this.dtype) ? 'f32' : 'f64');
    const reduction = oneOf('order', order, [1, 2, Infinity]) === 1 ? 'norm1' : order === 2 ? 'norm2' : 'normInf';
    this.#run({ kind: 'reduce', reduction, x: this.span, into: slot });
  }

  #operand(name: string, value: DeviceVector): Span {
    return spanOf(name, value, this.connection, this.dtype, this.length);
  }

  #run(command: Command): void {
    this.use('the vector').submit([command]);
  }
}

/** @internal Checks a vector argument's owner and, where they are given, its type and length. */
export function spanOf(name: string, value: unknown, connection: Connection, dtype?: DType, length?: number): Span {
  const { span } = owned(name, value, connection, DeviceVector, 'a device vector');
  if (dtype && span.dtype !== dtype) {
    throw new SparsolveError('invalid-value', `${name} is ${span.dtype}, but ${dtype} is needed`);
  }
  if (length !== undefined) sameLength(name, span.length, length, 'the sizes must agree');
  return span;
}

/** @internal */
export function distinct(outputName: string, output: Span, inputName: string, input: Span): void {
  if (output.block === input.block) {
    throw new SparsolveError('invalid-value', `${outputName} and ${inputName} must not be the same vector`);
  }
}
