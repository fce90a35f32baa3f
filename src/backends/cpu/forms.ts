/** Puts the arrays of a matrix into a device's memory, in the form that its kernels read. */

import type { UploadOptions } from '../../device/contract.js';
import type { Block } from '../../device/storage.js';
import { bytesOf, type DType, partsOf, type Values } from '../../matrix/dtype.js';
import { recycled } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { BsrMatrix, CsrMatrix, DenseMatrix, Order } from '../../matrix/types.js';
import { Format } from './abi.js';
import { Cut, Piece, PieceKind, ROUNDED } from './layout/format.js';
import { chunkStartsOf, cutRows, lagOf, type Pieces } from './layout/pieces.js';
import { moveBlocks, planeLength } from './layout/planes.js';
import { inBatches, type Placer } from './placer.js';

/** The longest line of a dense tile. It streams well, and its x or its sums stay in the second-level cache. */
const LINE_BYTES = 131_072;
/** The least size of a dense tile, for the sake of long streams. */
const TILE_BYTES = 1_048_576;
const MOST_TILE_ROWS = 4096;
/** With this many columns in a column-major tile, partial sums add under 1% to the traffic. */
const FEWEST_TILE_COLUMNS = 252;

/** Rows are skewed when the longest has this many times the mean number of rows and entries. */
const SKEW = 12;
/** A matrix with fewer entries stays in the caches, so rounding its values gains nothing. */
const LEAST_ROUNDED_ENTRIES = 100_000;

/** By `PieceKind`. */
const LAYOUT_NAMES = ['csr', 'csr', 'diagonal-slices', 'ell-slices', 'ell-slices', 'column-sorted', 'paired-diagonals'];

/** What the matrix will be used for. Without a slicer, the rows of a CSR matrix stay as they are. */
export interface Use extends Pick<UploadOptions, 'productsOnly' | 'mayRound'> {
  readonly slicer?: Slicer;
  /** The CSR arrays, if the device has them already. */
  readonly arrays?: Record<keyof Addresses, Block>;
}

/** Of the arrays of a CSR matrix, in the device's memory. */
export type Addresses = Record<'rowPtr' | 'colIdx' | 'values', number>;

/** The pieces with their forms, and the block that holds those. */
export interface Sliced extends Pieces {
  readonly layout?: Block;
  /** For a square matrix without segments: no entry lies farther than this from the diagonal. */
  readonly reach?: number;
}

/** With `productsOnly`, only segments go on reading the CSR arrays. */
export type Slicer = (placer: Placer, A: CsrMatrix, addresses: Addresses, use: Use) => Steps<Sliced>;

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
  readonly Lag?: number;
}

export interface Placed {
  readonly description: Description;
  readonly layout: string;
  readonly values: Block;
  /** Given if `values` may hold only some of them. */
  readonly entries?: number;
  /** The bytes that its pieces take beside the CSR arrays. */
  readonly slicedBytes?: number;
}

export function gainsByRounding({ dtype, colIdx }: CsrMatrix): boolean {
  return dtype === 'f64' && colIdx.length >= LEAST_ROUNDED_ENTRIES;
}

function longestRowOf(rowPtr: Int32Array): number {
  let longest = 0;
  for (let row = 1; row < rowPtr.length; row++) {
    if (rowPtr[row] - rowPtr[row - 1] > longest) longest = rowPtr[row] - rowPtr[row - 1];
  }
  return longest;
}

/** The form that holds most of the matrix. */
function nameOf({ rows, rowPtr }: CsrMatrix, { pieces, path, segmentCount }: Pieces): string {
  if (segmentCount > 0 || longestRowOf(rowPtr) * rows > SKEW * path[path.length - 1]) return 'merge-path';
  const steps: Record<string, number> = { csr: 0 };
  for (let index = 0; index < path.length - 1; index++) {
    const name = LAYOUT_NAMES[pieces[index * Piece.Words + Piece.Kind] % ROUNDED];
    steps[name] = (steps[name] ?? 0) + path[index + 1] - path[index];
  }
  return Object.keys(steps).reduce((best, name) => (steps[name] > steps[best] ? name : best));
}

/** Copies the entries of the segments, and points those at the copies. */
function* keepSegments(placer: Placer, A: CsrMatrix, pieces: Int32Array): Steps<Record<'colIdx' | 'values', Block>> {
  const segments: Int32Array[] = [];
  for (let at = 0; at < pieces.length; at += Piece.Words) {
    if (pieces[at + Piece.Kind] === PieceKind.Segment) segments.push(pieces.subarray(at));
  }
  const entries = segments.reduce((sum, piece) => sum + piece[Piece.Count], 0);
  const [colIdx, values] = [4, bytesOf(A.dtype)].map((bytes) => placer.allocate(bytes * entries));
  let kept = 0;
  for (const piece of segments) {
    const [from, to] = [piece[Piece.Data], piece[Piece.Data] + piece[Piece.Count]];
    yield* placer.copyTo(colIdx.address + 4 * kept, A.colIdx.subarray(from, to));
    yield* placer.copyTo(values.address + bytesOf(A.dtype) * kept, A.values.subarray(from, to));
    piece[Piece.Data] = kept;
    kept += to - from;
  }
  return { colIdx, values };
}

/** The array in the device's memory: where it is, if it is there and may be borrowed, or else a copy that joins `copies`. */
function* locate(placer: Placer, array: Int32Array | Values, mayBorrow: boolean, copies: Block[]): Steps<Block> {
  if (mayBorrow && placer.memory.wasm.holds(array)) return { address: array.byteOffset, bytes: array.byteLength };
  copies.push(yield* placer.copy(array));
  return copies[copies.length - 1];
}

export function* placeCsr(placer: Placer, A: CsrMatrix, chunks: number, use: Use): Steps<Placed> {
  const { slicer, productsOnly } = use;
  const dropsArrays = slicer && productsOnly;
  const copies: Block[] = [];
  const mayBorrow = Boolean(dropsArrays);
  const given = use.arrays ?? {
    values: yield* locate(placer, A.values, mayBorrow, copies),
    rowPtr: yield* locate(placer, A.rowPtr, mayBorrow, copies),
    colIdx: yield* locate(placer, A.colIdx, mayBorrow, copies),
  };
  const addresses = { rowPtr: given.rowPtr.address, colIdx: given.colIdx.address, values: given.values.address };
  const sliced: Sliced = yield* slicer?.(placer, A, addresses, use) ?? cutRows(A);
  const { pieces, cuts, segmentCount, layout } = sliced;
  const starts = chunkStartsOf(sliced, chunks);
  const tables = recycled(Int32Array, pieces.length + starts.length + cuts.length);
  tables.set(pieces);
  tables.set([...starts, ...cuts], pieces.length);
  if (dropsArrays) for (const copy of copies) placer.release(copy);
  const { colIdx, values } = dropsArrays ? yield* keepSegments(placer, A, tables.subarray(0, pieces.length)) : given;
  const { address } = yield* placer.copy(tables);
  const description = {
    Format: Format.Csr,
    Rows: A.rows,
    Cols: A.cols,
    Values: values.address,
    RowPtr: dropsArrays ? 0 : addresses.rowPtr,
    ColIdx: colIdx.address,
    BlockSize: 1,
    Layout: layout?.address ?? 0,
    Pieces: address,
    ChunkStarts: address + 4 * pieces.length,
    Cuts: address + 4 * (pieces.length + starts.length),
    CutCount: cuts.length / Cut.Words,
    Partials: segmentCount,
    Lag: sliced.reach === undefined ? 0 : lagOf(sliced, starts, A.rows, sliced.reach),
  };
  const name = dropsArrays ? 'slices' : nameOf(A, sliced);
  return { description, layout: name, values, entries: A.colIdx.length, slicedBytes: layout?.bytes };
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
