/** Cuts a CSR matrix into pieces, gives each the form that is fastest to multiply, and shares them among chunks. */
import type { UploadOptions } from '../../../device/contract.js';
import { bytesOf, isComplex } from '../../../matrix/dtype.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import { allocateOnHost, type LayoutAllocator, LayoutBuffer } from './buffer.js';
import { DiagonalWriter } from './diagonals.js';
import { EllWriter } from './ell.js';
import { Cut, DIAGONAL_SLICE_ROWS, PIECE_ROWS, PieceKind } from './format.js';
import { Remainder } from './remainder.js';
import { scatteredRows, writeScattered } from './scattered.js';

/** A longer row is cut into segments, so that threads can share it. */
const SEGMENT_ENTRIES = 4096;
/** A piece ends at the first slice that takes it past this, so that it stays in cache for several columns of x. */
const PIECE_ENTRIES = 16_384;
const MAX_PIECE_ENTRIES = PIECE_ENTRIES + DIAGONAL_SLICE_ROWS * SEGMENT_ENTRIES;
/** Rows are skewed when the longest has this many times the mean number of rows and entries. */
const SKEW = 12;
/** The part of a piece's CSR bytes that is set aside for the tables that lead to it. */
const TABLE_BYTES = 64;
/** How long to wait before looking again for scattered rows, since looking costs as much as a thousand rows. */
const ROWS_PER_PROBE = 32_768;
/** Slicing rows of this mean length takes longer than it saves in the products of a multigrid solve. */
const LONG_ROW = 16;
/** A few milliseconds of building. */
const ENTRIES_PER_PAUSE = 1 << 16;

/** What the matrix will be used for. */
export type Use = Pick<UploadOptions, 'productsOnly' | 'fewProducts'>;

export type LayoutName = 'diagonal-slices' | 'ell-slices' | 'column-sorted' | 'csr' | 'merge-path';

/** A layout in the format of `format.ts`. It supplements the CSR arrays, and its pieces are no larger than they. */
export interface SlicedLayout {
  readonly name: LayoutName;
  readonly bytes: Uint8Array;
  /** The CSR arrays that go with it. */
  readonly arrays: Pick<CsrMatrix, 'rowPtr' | 'colIdx' | 'values'>;
  /** The offset of the pieces, in the order of their rows. */
  readonly pieces: number;
  /** The offset of the index of each chunk's first piece, which is followed by the number of pieces. */
  readonly chunkStarts: number;
  /** The offset of the rows that were cut. */
  readonly cuts: number;
  readonly cutCount: number;
  readonly segmentCount: number;
}

class Slicer {
  private readonly A: CsrMatrix;
  readonly output: LayoutBuffer;
  private readonly diagonals: DiagonalWriter;
  private readonly ell: EllWriter;
  /** No rows are sliced. */
  private readonly isPlain: boolean;
  private readonly remainder: Remainder | undefined;
  private readonly pieces: number[] = [];
  private readonly cuts: number[] = [];
  /** Where each piece's middle lies on the merge path, which takes a step for every row and every entry. */
  private readonly middles: number[] = [];
  private readonly steps = { csr: 0, 'diagonal-slices': 0, 'ell-slices': 0, 'column-sorted': 0 };
  /** Rows before this one have been found not to be scattered. */
  private nextProbe = 0;
  private path = 0;
  private segments = 0;

  constructor(
    A: CsrMatrix,
    chunks: number,
    { productsOnly = false, fewProducts = false }: Use,
    allocateLayout: LayoutAllocator,
  ) {
    this.A = A;
    const entries = A.colIdx.length;
    this.isPlain = fewProducts || (productsOnly && entries >= LONG_ROW * A.rows);
    const maxEntries = Math.min(entries, MAX_PIECE_ENTRIES);
    // A piece may be drafted past its limit before it is refused. Pages that are never written cost nothing.
    const pieceBytes = isComplex(A.dtype) || this.isPlain ? 0 : this.csrBytes(A.rows, entries) + 16 * maxEntries;
    const tableBytes = TABLE_BYTES * (A.rows / PIECE_ROWS + (4 * entries) / SEGMENT_ENTRIES) + 4 * chunks;
    this.output = new LayoutBuffer(A.dtype, pieceBytes + tableBytes + 1024, allocateLayout);
    this.diagonals = new DiagonalWriter(A, this.output, maxEntries);
    this.ell = new EllWriter(A, this.output);
    this.remainder = productsOnly ? new Remainder(A) : undefined;
  }

  /** Adds the rows that start at `first`, up to one piece or one long row. Returns the row after them. */
  addFrom(first: number): number {
    const { rowPtr, rows } = this.A;
    const scattered = first >= this.nextProbe ? this.addScattered(first) : 0;
    if (scattered > 0) return first + scattered;
    const last = Math.min(first + PIECE_ROWS, rows);
    let end = first;
    while (end < last && rowPtr[end + 1] - rowPtr[end] <= SEGMENT_ENTRIES) {
      end++;
      if (rowPtr[end] - rowPtr[first] >= PIECE_ENTRIES && (end - first) % DIAGONAL_SLICE_ROWS === 0) break;
    }
    if (end === first) {
      this.addSegments(first);
      return first + 1;
    }
    if (end - first > DIAGONAL_SLICE_ROWS) end -= (end - first) % DIAGONAL_SLICE_ROWS;
    this.addRows(first, end - first);
    return end;
  }

  finish(chunks: number): SlicedLayout {
    const { output, middles } = this;
    const starts = [0];
    for (let chunk = 1, piece = 0; chunk <= chunks; chunk++) {
      while (piece < middles.length && middles[piece] < (this.path * chunk) / chunks) piece++;
      starts.push(piece);
    }
    return {
      name: this.name(),
      arrays: this.remainder?.arrays() ?? this.A,
      pieces: output.append(this.pieces),
      chunkStarts: output.append(starts),
      cuts: output.append(this.cuts),
      cutCount: this.cuts.length / Cut.Words,
      segmentCount: this.segments,
      bytes: output.bytes.subarray(0, output.end),
    };
  }

  private name(): LayoutName {
    const { steps } = this;
    const { rows, rowPtr } = this.A;
    let longest = 0;
    for (let row = 0; row < rows; row++) longest = Math.max(longest, rowPtr[row + 1] - rowPtr[row]);
    if (this.segments > 0 || longest * rows > SKEW * this.path) return 'merge-path';
    const names = Object.keys(steps) as (keyof typeof steps)[];
    return names.reduce((best, name) => (steps[name] > steps[best] ? name : best));
  }

  private csrBytes(rows: number, entries: number): number {
    return 4 * rows + (4 + bytesOf(this.A.dtype)) * entries;
  }

  /** Returns how many rows it took. */
  private addScattered(first: number): number {
    const { A, output } = this;
    const count = isComplex(A.dtype) || this.isPlain ? 0 : scatteredRows(A, first);
    const entries = A.rowPtr[first + count] - A.rowPtr[first];
    const data = output.end;
    if (count === 0 || !writeScattered(A, output, first, count, data + this.csrBytes(count, entries) - TABLE_BYTES)) {
      this.nextProbe = first + ROWS_PER_PROBE;
      return 0;
    }
    this.steps['column-sorted'] += count + entries;
    this.addPiece([PieceKind.Scattered, first, count, data, 0], count + entries);
    return count;
  }

  private addRows(first: number, count: number): void {
    const entries = this.A.rowPtr[first + count] - this.A.rowPtr[first];
    const data = this.output.end;
    const limit = data + this.csrBytes(count, entries) - TABLE_BYTES;
    const real = !isComplex(this.A.dtype);
    const mayBeDiagonals = real && !this.isPlain && !this.remainder && count % DIAGONAL_SLICE_ROWS === 0;
    const patches = mayBeDiagonals ? this.diagonals.write(first, count, limit) : undefined;
    if (patches !== undefined) {
      this.steps['diagonal-slices'] += count + entries;
      this.addPiece([PieceKind.Diagonals, first, count, data, patches], count + entries);
      return;
    }
    const ell = real && !this.isPlain ? this.ell.write(first, count, limit) : undefined;
    if (!ell) this.remainder?.keep(first, count);
    else if (this.remainder) for (const row of ell.unsliced.toSorted()) this.remainder.keep(first + row, 1);
    this.steps[ell ? 'ell-slices' : 'csr'] += count + entries;
    this.addPiece([ell?.kind ?? PieceKind.Rows, first, count, data, ell?.firstColumn ?? 0], count + entries);
  }

  private addSegments(row: number): void {
    const start = this.A.rowPtr[row];
    const end = this.A.rowPtr[row + 1];
    const moved = (this.remainder?.keep(row, 1) ?? start) - start;
    this.cuts.push(row, this.segments, Math.ceil((end - start) / SEGMENT_ENTRIES));
    for (let k = start; k < end; k += SEGMENT_ENTRIES) {
      const count = Math.min(SEGMENT_ENTRIES, end - k);
      this.addPiece([PieceKind.Segment, row, count, k + moved, this.segments++], count);
    }
  }

  /** The words are in the order of `Piece`. */
  private addPiece(words: readonly number[], steps: number): void {
    this.pieces.push(...words);
    this.middles.push(this.path + steps / 2);
    this.path += steps;
  }
}

/**
 * Builds the layout, with a pause every few milliseconds. Chunks get equal shares of rows plus entries. With
 * `productsOnly`, diagonals are not looked for, and the CSR arrays keep only the rows that the pieces do not hold.
 */
export function* sliceCsr(
  A: CsrMatrix,
  chunks: number,
  use: Use = {},
  allocateLayout = allocateOnHost,
): Generator<void, SlicedLayout> {
  const slicer = new Slicer(A, chunks, use, allocateLayout);
  for (let row = 0, pause = ENTRIES_PER_PAUSE; row < A.rows; ) {
    row = slicer.addFrom(row);
    if (row + A.rowPtr[row] < pause) continue;
    pause = row + A.rowPtr[row] + ENTRIES_PER_PAUSE;
    yield;
    slicer.output.refresh();
  }
  return slicer.finish(chunks);
}
