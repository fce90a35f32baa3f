/** The blocks of one matrix in a device's memory, and copies to and from them that can pause. */

import type { Block } from '../../device/storage.js';
import { arrayTypeOf, type DType, type Values } from '../../matrix/dtype.js';
import { inRanges, type Steps } from '../../matrix/steps.js';
import { piecesOf } from '../../runtime/event-loop.js';
import type { DeviceMemory } from './memory.js';

/** The array elements that are copied between two pauses: a few milliseconds. */
const ELEMENTS_PER_PAUSE = 1 << 19;

/** Takes blocks for a matrix, and remembers them. The memory may grow between steps, so no view of it outlasts one. */
export class Placer {
  readonly blocks: Block[] = [];
  readonly memory: DeviceMemory;

  constructor(memory: DeviceMemory) {
    this.memory = memory;
  }

  allocate(bytes: number): Block {
    const block = this.memory.allocate(bytes);
    this.blocks.push(block);
    return block;
  }

  /** As many of the bytes as there is room for. Pages that are never written cost nothing. */
  allocateUpTo(bytes: number): Block {
    const block = this.memory.allocateUpTo(bytes);
    this.blocks.push(block);
    return block;
  }

  shrink(block: Block, bytes: number): Block {
    const shorter = this.memory.shrink(block, bytes);
    this.blocks[this.blocks.indexOf(block)] = shorter;
    return shorter;
  }

  /** Releases all blocks but the first `kept`. */
  releaseFrom(kept: number): void {
    for (const block of this.blocks.splice(kept)) this.memory.release(block);
  }

  release(block: Block): void {
    this.memory.release(this.blocks.splice(this.blocks.indexOf(block), 1)[0]);
  }

  valuesIn(block: Block, dtype: DType): Values {
    const ArrayType = arrayTypeOf(dtype);
    return new ArrayType(
      this.memory.words.buffer as ArrayBuffer,
      block.address,
      block.bytes / ArrayType.BYTES_PER_ELEMENT,
    );
  }

  *copy(array: Int32Array | Values): Steps<Block> {
    const block = this.allocate(array.byteLength);
    yield* this.copyTo(block.address, array);
    return block;
  }

  *copyTo(address: number, array: ArrayBufferView): Steps<void> {
    for (const [at, piece] of piecesOf(array, 4 * ELEMENTS_PER_PAUSE)) {
      yield this.memory.bytesAt(address + at, piece.length).set(piece);
    }
  }

  /** Fills a host array from an address. */
  *copyFrom<T extends Int32Array | Values>(address: number, array: T): Steps<T> {
    for (const [at, piece] of piecesOf(array, 4 * ELEMENTS_PER_PAUSE)) {
      yield piece.set(this.memory.bytesAt(address + at, piece.length));
    }
    return array;
  }

  *copyIndices(indices: Int32Array, base: number): Steps<Block> {
    if (base === 0) return yield* this.copy(indices);
    const block = this.allocate(indices.byteLength);
    yield* inBatches(indices.length, 1, (from: number, to: number) => {
      const { words } = this.memory;
      for (let k = from, at = block.address / 4 + from; k < to; k++) words[at++] = indices[k] - base;
    });
    return block;
  }
}

/** Calls `work` on ranges of `count` items of `elements` array elements each. */
export function inBatches(count: number, elements: number, work: (from: number, to: number) => void): Steps<void> {
  return inRanges(count, Math.ceil(ELEMENTS_PER_PAUSE / Math.max(1, elements)), work);
}
