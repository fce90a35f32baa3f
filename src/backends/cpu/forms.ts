/** Puts the arrays of a matrix into a device's memory, in the form that its kernels read. */

import type { Block } from '../../device/storage.js';
import { arrayTypeOf, bytesOf, type DType, partsOf, type Values } from '../../matrix/dtype.js';
import { inRanges, type Steps } from '../../matrix/steps.js';
import type { BsrMatrix, CsrMatrix, DenseMatrix, Order } from '../../matrix/types.js';
import { piecesOf } from '../../runtime/event-loop.js';
import { Format } from './abi.js';
import type { LayoutAllocator } from './layout/buffer.js';
import { moveBlocks, planeLength } from './layout/planes.js';
import { sliceCsr, type Use } from './layout/slices.js';
import type { DeviceMemory } from './memory.js';

/** The array elements that are copied between two pauses: a few milliseconds. */
const ELEMENTS_PER_PAUSE = 1 << 19;
/** The longest line of a dense tile. It streams well, and its x or its sums stay in the second-level cache. */
const LINE_BYTES = 131_072;
/** The least size of a dense tile, for the sake of long streams. */
const TILE_BYTES = 1_048_576;
const MOST_TILE_ROWS = 4096;
/** With this many columns in a column-major tile, partial sums add under 1% to the traffic. */
const FEWEST_TILE_COLUMNS = 252;

/** The words of `Form`, by name. Those that are left out are 0. */
export interface Description {
  readonly Format: Format;
  readonly Rows: number;
  readonly Cols: number;
  readonly Values: number;
  readonly RowPtr?: number;
  readonly ColIdx?: number;
  readonly Partials?: number;
  readonly Layout?: number;
  readonly Pieces?: number;
  readonly ChunkStarts?: number;
  readonly Cuts?: number;
  readonly CutCount?: number;
  readonly BlockSize?: number;
  readonly PlaneBytes?: number;
  readonly TileRows?: number;
  readonly TileCols?: number;
}

export interface Placed {
  readonly description: Description;
  readonly layout: string;
  readonly values: Block;
  /** Given if `values` may hold only some of them. */
  readonly entries?: number;
}

/** Takes blocks for a matrix, and remembers them. The memory may grow between steps, so no view of it outlasts one. */
export class Placer {
  readonly blocks: Block[] = [];
  private readonly memory: DeviceMemory;

  constructor(memory: DeviceMemory) {
    this.memory = memory;
  }

  allocate(bytes: number): Block {
    const block = this.memory.allocate(bytes);
    this.blocks.push(block);
    return block;
  }

  /** A layout is written where it will stay, which saves a copy, and the time that fresh pages take. */
  readonly allocateLayout: LayoutAllocator = (bytes) => {
    const { address } = this.allocate(bytes);
    return () => this.memory.bytesAt(address, bytes);
  };

  shrinkLast(bytes: number): Block {
    const block = this.memory.shrink(this.blocks.pop() as Block, bytes);
    this.blocks.push(block);
    return block;
  }

  /** Releases all blocks but the first `kept`. */
  releaseFrom(kept: number): void {
    for (const block of this.blocks.splice(kept)) this.memory.release(block);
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
function inBatches(count: number, elements: number, work: (from: number, to: number) => void): Steps<void> {
  return inRanges(count, Math.ceil(ELEMENTS_PER_PAUSE / Math.max(1, elements)), work);
}

export function* placeCsr(placer: Placer, A: CsrMatrix, chunks: number, use: Use): Steps<Placed> {
  const layout = yield* sliceCsr(A, chunks, use, placer.allocateLayout);
  const { address } = placer.shrinkLast(layout.bytes.length);
  const values = yield* placer.copy(layout.arrays.values);
  const rowPtr = yield* placer.copy(layout.arrays.rowPtr);
  const colIdx = yield* placer.copy(layout.arrays.colIdx);
  const description = {
    Format: Format.Csr,
    Rows: A.rows,
    Cols: A.cols,
    Values: values.address,
    RowPtr: rowPtr.address,
    ColIdx: colIdx.address,
    BlockSize: 1,
    Layout: address,
    Pieces: address + layout.pieces,
    ChunkStarts: address + layout.chunkStarts,
    Cuts: address + layout.cuts,
    CutCount: layout.cutCount,
    Partials: layout.segmentCount,
  };
  return { description, layout: layout.name, values, entries: A.colIdx.length };
}

/** Copies A's values into the planes, or back. Each column of the blocks is a pass, so a batch has to stay in cache. */
export function moveAllBlocks(placer: Placer, A: BsrMatrix, planes: Block, back = false): Steps {
  return inBatches(A.colIdx.length, 16 * A.blockSize ** 2, (from: number, to: number) =>
    moveBlocks(A, A.values, placer.valuesIn(planes, A.dtype), from, to, back),
  );
}

export function* placeBsr(placer: Placer, A: BsrMatrix): Steps<Placed> {
  const values = placer.allocate(A.values.byteLength);
  yield* moveAllBlocks(placer, A, values);
  const rowPtr = yield* placer.copyIndices(A.rowPtr, A.indexBase);
  const colIdx = yield* placer.copyIndices(A.colIdx, A.indexBase);
  const description = {
    Format: Format.Bsr,
    Rows: A.rows,
    Cols: A.cols,
    Values: values.address,
    RowPtr: rowPtr.address,
    ColIdx: colIdx.address,
    BlockSize: A.blockSize,
    PlaneBytes: planeLength(A) * bytesOf(A.dtype),
  };
  return { description, layout: 'bsr', values };
}

/** Describes a dense matrix without padding, and chooses its tiles. */
export function describeDense(dtype: DType, rows: number, cols: number, order: Order, address: number): Description {
  const size = bytesOf(dtype);
  const length = Math.max(1, order === 'row' ? cols : rows);
  const width = Math.min(length, 4 * Math.ceil(length / Math.ceil((length * size) / LINE_BYTES) / 4));
  // A smaller matrix still gets tiles for several threads. A step takes 4 rows, or 6 columns.
  const bytes = Math.min(TILE_BYTES, Math.max(TILE_BYTES / 8, (rows * cols * size) / 32));
  const step = order === 'row' ? 4 : 6;
  const fitting = step * Math.ceil(bytes / (step * width * size));
  const [TileRows, TileCols] =
    order === 'row' ? [Math.min(fitting, MOST_TILE_ROWS), width] : [width, Math.max(fitting, FEWEST_TILE_COLUMNS)];
  const Partials = cols > TileCols ? rows * Math.ceil(cols / TileCols) : 0;
  const format = order === 'row' ? Format.RowMajor : Format.ColumnMajor;
  return { Format: format, Rows: rows, Cols: cols, Values: address, TileRows, TileCols, Partials };
}

export function* placeDense(placer: Placer, A: DenseMatrix): Steps<Placed> {
  const [lines, length] = A.order === 'row' ? [A.rows, A.cols] : [A.cols, A.rows];
  const width = length * partsOf(A.dtype);
  const pitch = A.ld * partsOf(A.dtype);
  const values = placer.allocate(A.rows * A.cols * bytesOf(A.dtype));
  if (pitch === width) {
    yield* placer.copyTo(values.address, A.values);
  } else {
    yield* inBatches(lines, width, (from: number, to: number) => {
      const target = placer.valuesIn(values, A.dtype);
      for (let line = from; line < to; line++) {
        for (let k = 0; k < width; k++) target[line * width + k] = A.values[line * pitch + k];
      }
    });
  }
  return { description: describeDense(A.dtype, A.rows, A.cols, A.order, values.address), layout: 'dense', values };
}
