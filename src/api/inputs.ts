/** Copies of a caller's vectors and options. They are taken at the call, so that the caller may reuse them at once. */
import { allocateSpan, DeviceVector } from '../device/vector.js';
import { checkOptions } from '../matrix/arguments.js';

function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** From this size a new array takes fresh pages, whose first use costs several times the copy. */
const FRESH_BYTES = 2 ** 17;

/** The memory of the last such copy that is no longer read, until the collector wants it. */
let spare: WeakRef<ArrayBuffer> | undefined;

/** Owns the copies that it makes on devices. */
export class InputCopies implements Disposable {
  readonly #onDevice: DeviceVector[] = [];
  #passing: ArrayBuffer | undefined;

  /** Copies vectors, and arrays and plain objects that hold them. Anything else is left for the checks to judge. */
  of<T>(value: T): T {
    if (value instanceof DeviceVector) return this.#ofDevice(value) as T;
    if (ArrayBuffer.isView(value) && 'slice' in value) return (value as unknown as Float64Array).slice() as T;
    if (Array.isArray(value))
      return (typeof value[0] === 'object' ? value.map((one) => this.of(one)) : value.slice()) as T;
    if (!isPlain(value) || 'apply' in value) return value;
    return Object.fromEntries(Object.entries(value).map(([name, one]) => [name, this.of(one)])) as T;
  }

  /** As `of`, for a vector that nothing keeps after the call. */
  ofPassing<T>(vector: T): T {
    if (!(vector instanceof Float64Array) || vector.byteLength < FRESH_BYTES) return this.of(vector);
    const kept = spare?.deref();
    spare = undefined;
    this.#passing = kept && kept.byteLength >= vector.byteLength ? kept : new ArrayBuffer(vector.byteLength);
    const copy = new Float64Array(this.#passing, 0, vector.length);
    copy.set(vector);
    return copy as T;
  }

  /** The work has ended, and did not fail: after an abort it may still be reading. */
  recycle(): void {
    if (this.#passing) spare = new WeakRef(this.#passing);
  }

  /** Refuses unknown options, as `checkOptions` does, and copies the others. `out` and `signal` stay themselves. */
  options<T extends object>(options: T, known: readonly string[], owner: string, unlisted: readonly string[] = []): T {
    const given = checkOptions(options, known, owner, unlisted) as Record<string, unknown>;
    const copy: Record<string, unknown> = {};
    for (const name of [...known, ...unlisted]) {
      if (given[name] !== undefined)
        copy[name] = name === 'out' || name === 'signal' ? given[name] : this.of(given[name]);
    }
    return copy as T;
  }

  #ofDevice(vector: DeviceVector): DeviceVector {
    if (vector.isDisposed) return vector;
    const { connection, dtype, length } = vector;
    const copy = new DeviceVector(connection, allocateSpan(connection.backend, dtype, length));
    this.#onDevice.push(copy);
    copy.copy(vector);
    return copy;
  }

  [Symbol.dispose](): void {
    for (const vector of this.#onDevice) vector.dispose();
  }
}
