/** Launches of kernels/multiply.cu. */
import { lanesFor } from '../../../device/lanes.js';
import type { Block } from '../../../device/storage.js';
import { MAX_INDEX } from '../../../matrix/types.js';
import type { Arguments } from '../arguments.js';
import { type DeviceCsr, LONG_ROW, type ScratchPool, tooMany, withRows } from './scratch.js';

/** As in multiply.cu. */
const CURSORS = 8;

/** Teams hold the longest row whole, unless that is more than this multiple of the mean. */
const MOST_SKEW = 6;

/** The pieces' products overlap, so together they may pass the limit of their sum by this factor. */
const OVERLAP = 4;

/** The terms of a segment, and so about the most steps of its team. */
const SEGMENT_TERMS = 512;

/** The rows of a product, each cut into ranges of its columns. */
interface Segments {
  readonly count: number;
  readonly first: Block;
  readonly rows: Block;
}

function withSegments(first: Block, pointers?: Block, out?: Block): (args: Arguments) => Arguments {
  return (args) => args.pointers(pointers).ints(SEGMENT_TERMS).pointers(first, out);
}

/** Nothing if the terms alone show that the product has more than `limit` entries. */
async function cutIntoSegments(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr,
  lanes: number,
  limit: number,
): Promise<Segments | undefined> {
  const first = scratch.indices(A.rows + 1).block;
  scratch.overRows('multiply.countSegments', A, withSegments(first, B.rowPtr), lanes);
  const { sum: count } = await scratch.scan(first, A.rows);
  if (count > MAX_INDEX || (count - A.rows) * SEGMENT_TERMS > limit * A.longestRow) {
    scratch.free(first);
    return undefined;
  }
  const rows = scratch.indices(count).block;
  scratch.overRows('multiply.laySegments', A, withSegments(first, undefined, rows), 1);
  return { count, first, rows };
}

/** A·B, where a team of so many lanes holds any row of A. */
async function merged(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr | undefined,
  limit: number,
  lanes: number,
  segments?: Segments,
): Promise<DeviceCsr | undefined> {
  const tasks = { ...A, rows: segments?.count ?? A.rows };
  const pointers = scratch.indices(tasks.rows + 1).block;
  const into =
    (C?: DeviceCsr) =>
    (args: Arguments): Arguments =>
      withRows(args, B, 1).pointers(pointers, C?.colIdx, C?.values, segments?.first, segments?.rows);
  scratch.overRows(segments ? 'multiply.countInSegments' : 'multiply.countProduct', tasks, into(), lanes);
  const { sum, largest } = await scratch.scan(pointers, tasks.rows);
  if (sum > limit) {
    scratch.free(pointers);
    return undefined;
  }
  const shape = { rows: A.rows, cols: (B ?? A).cols, entries: sum, longestRow: largest, rowPtr: pointers };
  const C = scratch.allocateMatrix(shape);
  scratch.overRows(segments ? 'multiply.fillInSegments' : 'multiply.fillProduct', tasks, into(C), lanes);
  if (!segments) return C;
  const rowPtr = scratch.indices(A.rows + 1).block;
  scratch.overRows('multiply.joinSegments', A, withSegments(segments.first, pointers, rowPtr), 1);
  const joined = await scratch.scan(rowPtr, A.rows);
  scratch.free(pointers);
  return { ...C, rowPtr, longestRow: joined.largest };
}

/** A·B, where B is sorted, or the identity if it is absent. Nothing if that has more than `limit` entries. */
export async function multiply(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr | undefined,
  limit: number,
  hasLongRows = Math.max(A.longestRow, B?.longestRow ?? 0) > LONG_ROW,
): Promise<DeviceCsr | undefined> {
  const lanes = lanesFor(Math.min(A.longestRow, (MOST_SKEW * A.entries) / Math.max(1, A.rows)) / CURSORS);
  if (A.longestRow > lanes * CURSORS) return inPieces(scratch, A, B, limit, lanes * CURSORS, hasLongRows);
  if (!B || !hasLongRows || A.longestRow * B.longestRow <= SEGMENT_TERMS) return merged(scratch, A, B, limit, lanes);
  const segments = await cutIntoSegments(scratch, A, B, lanes, limit);
  const C = segments && (await merged(scratch, A, B, limit, lanes, segments));
  scratch.free(segments?.first, segments?.rows);
  return C;
}

/** A = sums·pieces, where the rows of `pieces` are short, and share the arrays of A. */
async function inPieces(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr | undefined,
  limit: number,
  longest: number,
  hasLongRows: boolean,
): Promise<DeviceCsr | undefined> {
  const firstPiece = scratch.indices(A.rows + 1).block;
  scratch.overRows('multiply.countPieces', A, (args) => args.ints(longest).pointers(firstPiece, undefined), 1);
  const { sum: count, largest } = await scratch.scan(firstPiece, A.rows);
  const piecePtr = scratch.indices(count + 1).block;
  scratch.overRows('multiply.layPieces', A, (args) => args.ints(longest).pointers(firstPiece, piecePtr));
  const pieces = { ...A, rows: count, longestRow: longest, rowPtr: piecePtr };
  const parts = await multiply(scratch, pieces, B, Math.min(MAX_INDEX, OVERLAP * limit));
  const sums = { rows: A.rows, cols: count, entries: count, longestRow: largest, rowPtr: firstPiece };
  const C = parts && (await multiply(scratch, sums, parts, limit, hasLongRows));
  scratch.free(parts, piecePtr, firstPiece);
  return C;
}

/** Sorts the rows of A, sums what repeats and drops zeros. A is freed. */
export async function canonical(scratch: ScratchPool, A: DeviceCsr): Promise<DeviceCsr> {
  const sorted = await multiply(scratch, A, undefined, MAX_INDEX);
  scratch.free(A);
  if (!sorted) throw tooMany();
  return sorted;
}
