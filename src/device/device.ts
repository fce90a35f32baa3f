import { asValues, dtypeOf, oneOf, size } from '../matrix/arguments.js';
import { type Complex, DTYPES, type DType, partsOf } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Matrix, VectorInput } from '../matrix/types.js';
import { hasColumns, numbersOf } from '../matrix/vectors.js';
import { checkInTurns } from './bands.js';
import type { Backend, MemoryUse } from './contract.js';
import { DeviceMatrix } from './matrix.js';
import { DeviceOperator, type LinearMap } from './operator.js';
import { type DeviceRelaxOptions, relaxOnDevice } from './relax.js';
import { Connection } from './resource.js';
import { DeviceScalar } from './scalar.js';
import { type BackendName, checkComputable } from './traits.js';
import { allocateSpan, DeviceVector } from './vector.js';
import type { WebGpuDevice } from './webgpu.js';

/** A GPU or the CPU, with its own queue of work and its own pool of memory. */
export class Device implements Disposable {
  readonly backend: BackendName;
  /** On `webgpu`, the `GPUDevice` that it works on. */
  readonly gpuDevice: WebGpuDevice | undefined;
  /** @internal */
  readonly connection: Connection;
  readonly #describe: () => string;

  /** @internal */
  constructor(backend: Backend) {
    this.backend = backend.traits.name;
    this.#describe = () => backend.description;
    this.gpuDevice = backend.gpuDevice;
    this.connection = new Connection(backend);
  }

  /** The hardware, in words. */
  get description(): string {
    return this.#describe();
  }

  /** Checks a host matrix and uploads it. Its arrays must stay as they are until the promise settles. */
  async matrix(A: Matrix): Promise<DeviceMatrix> {
    const checked = await checkInTurns('A', A);
    checkComputable(this.connection.traits, 'matrices', checked.dtype);
    return DeviceMatrix.upload(this.connection, checked, true);
  }

  /** A vector of that many zeros, or a copy of a host's. `dtype` is a column's own, `f32` for a `Float32Array`, else `f64`. */
  vector(source: number | VectorInput, dtype?: DType): DeviceVector {
    const type = checkComputable(
      this.connection.traits,
      'vectors',
      dtypeOf(dtype ?? (hasColumns(source) ? source.dtype : undefined), source),
    );
    const values = typeof source === 'number' ? undefined : asValues('values', numbersOf('values', source, type), type);
    if (values && values.length % partsOf(type) !== 0) {
      throw new SparsolveError('invalid-size', `values has odd length ${values.length}, but ${type} takes pairs`);
    }
    const length = size('length', values ? values.length / partsOf(type) : (source as number));
    const vector = new DeviceVector(this.connection, allocateSpan(this.connection.backend, type, length));
    if (values) vector.write(values);
    else vector.fill(0);
    return vector;
  }

  /** A scalar that stays on the device. `dtype` is `c128` for `[re, im]`, else `f64`. */
  scalar(value?: number): DeviceScalar<'f64'>;
  /** A `c128` scalar that stays on the device. */
  scalar(value: Complex): DeviceScalar<'c128'>;
  /** A scalar of the given type that stays on the device. */
  scalar<T extends DType>(value: number | Complex, dtype: T): DeviceScalar<T>;
  scalar(value: number | Complex = 0, dtype?: DType): DeviceScalar {
    const type = oneOf('dtype', dtype ?? (Array.isArray(value) ? 'c128' : 'f64'), DTYPES);
    return new DeviceScalar(this.connection, value, checkComputable(this.connection.traits, 'scalars', type));
  }

  /** Wraps a function on this device's vectors, for a solver to use as its matrix or its preconditioner. */
  operator(map: LinearMap<DeviceVector>): DeviceOperator {
    const operator = new DeviceOperator(this.connection, map);
    checkComputable(this.connection.traits, 'operators', operator.dtype);
    return operator;
  }

  /** Enqueues sweeps of weighted Jacobi on x, in place. Boundary cells and padding keep their bits. */
  relax(options: DeviceRelaxOptions): void {
    relaxOnDevice(this.connection, options);
  }

  /** Waits for all work enqueued so far. */
  async finish(): Promise<void> {
    await this.connection.backend.finish();
  }

  /** How much device memory is in use, and how much is held. */
  memory(): MemoryUse {
    return this.connection.backend.memory();
  }

  /** Closes the device and frees all its memory, that of objects which were not disposed too. */
  dispose(): void {
    this.connection.close();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
