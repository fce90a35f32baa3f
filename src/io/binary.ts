/** Numbers as binary files store them, in either byte order. */
import { bytesIn } from '../matrix/bytes.js';
import type { DType, Values } from '../matrix/dtype.js';
import { allocate, allocateValues } from './arrays.js';
import { parseError } from './errors.js';

export type Getter = (view: DataView, at: number, little: boolean) => number;

/** The sum of the two halves rounds once, and so correctly. */
function long(getHigh: Getter): Getter {
  return (view, at, little) =>
    getHigh(view, at + (little ? 4 : 0), little) * 2 ** 32 + view.getUint32(at + (little ? 0 : 4), little);
}

const i4: Getter = (view, at, little) => view.getInt32(at, little);
const u4: Getter = (view, at, little) => view.getUint32(at, little);

/** By NumPy's codes: signed, unsigned or floating, and the size in bytes. */
export const GETTERS = {
  i1: (view, at) => view.getInt8(at),
  u1: (view, at) => view.getUint8(at),
  i2: (view, at, little) => view.getInt16(at, little),
  u2: (view, at, little) => view.getUint16(at, little),
  i4,
  u4,
  i8: long(i4),
  u8: long(u4),
  f4: (view, at, little) => view.getFloat32(at, little),
  f8: (view, at, little) => view.getFloat64(at, little),
} satisfies Record<string, Getter>;

export type NumberType = keyof typeof GETTERS;

/** Numbers of one type, left in the bytes of their file. */
export class Stored {
  readonly length: number;
  readonly #view: DataView;
  readonly #get: Getter;
  readonly #size: number;
  readonly #little: boolean;

  constructor(bytes: Uint8Array, type: NumberType, little: boolean) {
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#get = GETTERS[type];
    this.#size = Number(type[1]);
    this.#little = little;
    this.length = Math.floor(bytes.length / this.#size);
  }

  at(k: number): number {
    return this.#get(this.#view, k * this.#size, this.#little);
  }

  /** Throws unless there are so many. */
  need(count: number, what: string): this {
    if (this.length >= count) return this;
    throw parseError(`the file is damaged: expected ${count} ${what}, found ${this.length}`);
  }

  /** The first `count`, each a whole number from 0 to `most`. */
  indices(count: number, most: number, what: string): Int32Array {
    this.need(count, what);
    const indices = allocate(Int32Array, count);
    for (let k = 0; k < count; k++) {
      const index = this.at(k);
      indices[k] = index;
      if (index < 0 || index > most || indices[k] !== index) {
        throw parseError(`the file is damaged: among the ${what} is ${index}, which is not from 0 to ${most}`);
      }
    }
    return indices;
  }
}

/** The first `count` numbers of each array, taken in turn. */
export function interleaved(dtype: DType, count: number, arrays: readonly Stored[]): Values {
  for (const array of arrays) array.need(count, 'values');
  const values = allocateValues(dtype, count * arrays.length);
  for (const [part, array] of arrays.entries()) {
    for (let k = 0; k < count; k++) values[k * arrays.length + part] = array.at(k);
  }
  return values;
}

const BLOCK = 32768;

/** The bytes of every `stride`th number from `first` on, a block at a time. */
export function* packed(
  numbers: ArrayLike<number>,
  type: 'i4' | 'f4' | 'f8',
  little: boolean,
  first = 0,
  stride = 1,
): Generator<Uint8Array> {
  const size = Number(type[1]);
  const set = ({ i4: 'setInt32', f4: 'setFloat32', f8: 'setFloat64' } as const)[type];
  for (let from = first; from < numbers.length; ) {
    const view = new DataView(new ArrayBuffer(size * Math.min(BLOCK, Math.ceil((numbers.length - from) / stride))));
    for (let at = 0; at < view.byteLength; at += size, from += stride) view[set](at, numbers[from], little);
    yield bytesIn(view);
  }
}
