/** Launches of kernels/multiply.cu. */
import { lanesFor } from '../../../device/lanes.js';
import { MAX_INDEX } from '../../../matrix/types.js';
import type { Arguments } from '../arguments.js';
import { type DeviceCsr, type ScratchPool, tooMany, withRows } from './scratch.js';

/** As in multiply.cu. */
const CURSORS = 8;

/** Teams hold the longest row whole, unless that is more than this multiple of the mean. */
const MOST_SKEW = 6;

/** The pieces' products overlap, so together they may pass the limit of their sum by this factor. */
const OVERLAP = 4;

/** A·B, where B is sorted, or the identity if it is absent. Nothing if that has more than `limit` entries. */
export async function multiply(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr | undefined,
  limit: number,
): Promise<DeviceCsr | undefined> {
  const lanes = lanesFor(Math.min(A.longestRow, (MOST_SKEW * A.entries) / Math.max(1, A.rows)) / CURSORS);
  if (A.longestRow > lanes * CURSORS) return inPieces(scratch, A, B, limit, lanes * CURSORS);
  const rowPtr = scratch.indices(A.rows + 1).block;
  const into =
    (C?: DeviceCsr) =>
    (args: Arguments): Arguments =>
      withRows(args, B, 1).pointers(rowPtr, C?.colIdx, C?.values);
  scratch.overRows('multiply.countProduct', A, into(), lanes);
  const { sum, largest } = await scratch.scan(rowPtr, A.rows);
  if (sum > limit) {
    scratch.free(rowPtr);
    return undefined;
  }
  const C = scratch.allocateMatrix({ rows: A.rows, cols: (B ?? A).cols, entries: sum, longestRow: largest, rowPtr });
  scratch.overRows('multiply.fillProduct', A, into(C), lanes);
  return C;
}

/** A = sums·pieces, where the rows of `pieces` are short, and share the arrays of A. */
async function inPieces(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr | undefined,
  limit: number,
  longest: number,
): Promise<DeviceCsr | undefined> {
  const firstPiece = scratch.indices(A.rows + 1).block;
  scratch.overRows('multiply.countPieces', A, (args) => args.ints(longest).pointers(firstPiece, undefined), 1);
  const { sum: count, largest } = await scratch.scan(firstPiece, A.rows);
  const piecePtr = scratch.indices(count + 1).block;
  scratch.overRows('multiply.layPieces', A, (args) => args.ints(longest).pointers(firstPiece, piecePtr));
  const pieces = { ...A, rows: count, longestRow: longest, rowPtr: piecePtr };
  const parts = await multiply(scratch, pieces, B, Math.min(MAX_INDEX, OVERLAP * limit));
  const sums = { rows: A.rows, cols: count, entries: count, longestRow: largest, rowPtr: firstPiece };
  const C = parts && (await multiply(scratch, sums, parts, limit));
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
