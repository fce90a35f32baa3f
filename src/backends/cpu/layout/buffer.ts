import { roundUp } from '../../../matrix/bytes.js';
import { arrayTypeOf, type DType, type Values } from '../../../matrix/dtype.js';

/** Finds room for a layout. The function that it returns says where that is now. Its contents may be anything. */
export type LayoutAllocator = (bytes: number) => () => Uint8Array;

export const allocateOnHost: LayoutAllocator = (length) => {
  const bytes = new Uint8Array(length);
  return () => bytes;
};

const SHARED_RECORDS = 1024;

/** The bytes of a layout, seen as each of the types that it holds. */
export class LayoutBuffer {
  bytes!: Uint8Array;
  halves!: Uint16Array;
  words!: Int32Array;
  values!: Values;
  /** Where the next piece goes: a multiple of 16. */
  end = 0;
  /** The offsets and lengths of shared records, by their hashes. One that is pushed out is merely stored again. */
  private readonly sharedAt = new Int32Array(SHARED_RECORDS);
  private readonly sharedWords = new Int32Array(SHARED_RECORDS);
  private readonly dtype: DType;
  private readonly locate: () => Uint8Array;

  constructor(dtype: DType, capacity: number, allocateLayout: LayoutAllocator) {
    this.dtype = dtype;
    this.locate = allocateLayout(roundUp(capacity, 16));
    this.refresh();
  }

  /** Makes the views anew, since the memory may have grown. */
  refresh(): void {
    this.bytes = this.locate();
    const { byteOffset, length } = this.bytes;
    const [buffer, Type] = [this.bytes.buffer as ArrayBuffer, arrayTypeOf(this.dtype)];
    this.halves = new Uint16Array(buffer, byteOffset, length / 2);
    this.words = new Int32Array(buffer, byteOffset, length / 4);
    this.values = new Type(buffer, byteOffset, length / Type.BYTES_PER_ELEMENT);
  }

  /** Returns the offset of the words. */
  append(words: ArrayLike<number>): number {
    const start = this.end;
    this.words.set(words, start / 4);
    this.end = roundUp(start + 4 * words.length, 16);
    return start;
  }

  /** The offset of a record equal to the words `from` to `to`, which is appended if it is new. */
  share(words: Int32Array, from: number, to: number): number {
    const { sharedAt, sharedWords } = this;
    let hash = 0;
    for (let k = from; k < to; k++) hash = Math.imul(hash ^ (hash >>> 15) ^ words[k], 0x9e3779b1);
    const key = (hash >>> 16) % SHARED_RECORDS;
    if (sharedWords[key] === to - from) {
      let k = from;
      for (let at = sharedAt[key] / 4; k < to && this.words[at] === words[k]; at++) k++;
      if (k === to) return sharedAt[key];
    }
    sharedWords[key] = to - from;
    sharedAt[key] = this.append(words.subarray(from, to));
    return sharedAt[key];
  }
}
