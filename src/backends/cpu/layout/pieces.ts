/** Cuts the rows of a CSR matrix into pieces, and shares them among chunks. */
import type { Steps } from '../../../matrix/steps.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import { DIAGONAL_SLICE_ROWS, PIECE_ROWS, Piece, PieceKind } from './format.js';

/** A longer row is cut into segments, so that threads can share it. */
const SEGMENT_ENTRIES = 4096;
/** A piece ends at the first slice that takes it past this, so that it stays in cache for several columns of x. */
const PIECE_ENTRIES = 16_384;
/** How long to wait before looking again for scattered rows, since looking costs as much as a thousand rows. */
const ROWS_PER_PROBE = 32_768;
/** A millisecond of cutting. */
const PIECES_PER_PAUSE = 1024;

/** The tables of `format.ts`. A piece is `Rows`, a `Segment` or `Scattered`, and only a segment has its last two words. */
export interface Pieces {
  readonly pieces: ArrayLike<number>;
  /** Where each piece starts on the merge path, which takes a step for every row and every entry, and where that ends. */
  readonly path: number[];
  readonly cuts: number[];
  readonly segmentCount: number;
}

/** The row after the piece that starts at `first`, which is `first` itself if that is too long for one. */
function endOfPiece({ rowPtr, rows }: CsrMatrix, first: number): number {
  const last = Math.min(first + PIECE_ROWS, rows);
  let end = rowPtr[last] - rowPtr[first] <= SEGMENT_ENTRIES ? last : first;
  while (end < last && rowPtr[end + 1] - rowPtr[end] <= SEGMENT_ENTRIES) {
    end++;
    if (rowPtr[end] - rowPtr[first] >= PIECE_ENTRIES && (end - first) % DIAGONAL_SLICE_ROWS === 0) break;
  }
  return end - first > DIAGONAL_SLICE_ROWS ? end - ((end - first) % DIAGONAL_SLICE_ROWS) : end;
}

/** `scatteredRows` says how many rows from one should form a scattered piece. */
export function* cutRows(A: CsrMatrix, scatteredRows?: (first: number) => number): Steps<Pieces> {
  const { rowPtr } = A;
  const [pieces, path, cuts]: number[][] = [[], [0], []];
  let segmentCount = 0;
  const add = (steps: number, kind: PieceKind, row: number, count: number, data = 0, extra = 0): void => {
    pieces.push(kind, row, count, data, extra);
    path.push(path[path.length - 1] + steps);
  };
  for (let row = 0, nextProbe = 0, turn = 1; row < A.rows; turn++) {
    const scattered = row >= nextProbe ? (scatteredRows?.(row) ?? 0) : 0;
    if (row >= nextProbe && !scattered) nextProbe = row + ROWS_PER_PROBE;
    const count = scattered || endOfPiece(A, row) - row;
    if (count > 0) {
      add(count + rowPtr[row + count] - rowPtr[row], scattered ? PieceKind.Scattered : PieceKind.Rows, row, count);
    } else {
      cuts.push(row, segmentCount, Math.ceil((rowPtr[row + 1] - rowPtr[row]) / SEGMENT_ENTRIES));
      for (let k = rowPtr[row]; k < rowPtr[row + 1]; k += SEGMENT_ENTRIES) {
        const length = Math.min(SEGMENT_ENTRIES, rowPtr[row + 1] - k);
        add(length, PieceKind.Segment, row, length, k, segmentCount++);
      }
    }
    row += Math.max(1, count);
    if (turn % PIECES_PER_PAUSE === 0) yield;
  }
  return { pieces, path, cuts, segmentCount };
}

/** The index of each chunk's first piece, and then the number of pieces. Chunks get equal shares of the path. */
export function chunkStartsOf({ path }: Pieces, chunks: number): number[] {
  const count = path.length - 1;
  const starts = [0];
  for (let chunk = 1, piece = 0; chunk <= chunks; chunk++) {
    while (piece < count && path[piece] + path[piece + 1] < (2 * path[count] * chunk) / chunks) piece++;
    starts.push(piece);
  }
  return starts;
}

/**
 * How many chunks after its own hold the rows that a chunk's entries can reach, and at least 1. It is 0 if that is more
 * than an eighth of them.
 */
export function lagOf({ pieces }: Pieces, starts: readonly number[], rows: number, reach: number): number {
  const ends = starts.slice(1).map((piece) => pieces[piece * Piece.Words + Piece.Row] ?? rows);
  let lag = 1;
  for (let chunk = 0; chunk + lag < ends.length; chunk++) {
    while (ends[chunk + lag] < Math.min(rows, ends[chunk] + reach)) lag++;
  }
  return 8 * lag <= ends.length ? lag : 0;
}
