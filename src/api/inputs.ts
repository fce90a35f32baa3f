/** Copies of a caller's vectors and options. They are taken at the call, so that the caller may reuse them at once. */
import { allocateSpan, DeviceVector } from '../device/vector.js';
import { checkOptions } from '../matrix/arguments.js';

function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Owns the copies that it makes on devices. */
export class InputCopies implements Disposable {
  readonly #onDevice: DeviceVector[] = [];

  /** Copies vectors, and arrays and plain objects that hold them. Anything else is left for the checks to judge. */
  of<T>(value: T): T {
    if (value instanceof DeviceVector) return this.#ofDevice(value) as T;
    if (ArrayBuffer.isView(value) && 'slice' in value) return (value as unknown as Float64Array).slice() as T;
    if (Array.isArray(value))
      return (typeof value[0] === 'object' ? value.map((one) => this.of(one)) : value.slice()) as T;
    if (!isPlain(value) || 'apply' in value) return value;
    return Object.fromEntries(Object.entries(value).map(([name, one]) => [name, this.of(one)])) as T;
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
