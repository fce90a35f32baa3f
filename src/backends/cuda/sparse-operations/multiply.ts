/** Launches of kernels/multiply.cu. */
import { lanesFor } from '../../../device/lanes.js';
import type { Block } from '../../../device/storage.js';
import { MAX_INDEX } from '../../../matrix/types.js';
import type { Arguments } from '../arguments.js';
import { LONG_ROW } from '../context.js';
import { type DeviceCsr, type ScratchPool, tooMany, withRows } from './scratch.js';
import { cutIntoSegments, joinSegments, SEGMENT_TERMS, type Segments } from './segments.js';

/** As in multiply.cu. */
const CURSORS = 8;

/** Teams hold the longest row whole, unless that is more than this multiple of the mean. Pieces cost more. */
const MOST_SKEW = { pieces: 6, apart: 2 };

/** The pieces' products overlap, so together they may pass the limit of their sum by this factor. */
const OVERLAP = 4;

/** A matrix is skewed if its longest row has more entries than both of these. */
const SKEWED = { entries: 256, timesMean: 8 };

/** With fewer rows, a further pass over all of them costs less than setting some apart. */
const MANY_ROWS = 1000;

/** Rows of A that were multiplied by themselves. */
interface Apart {
  readonly rows: Block;
  readonly product: DeviceCsr;
}

const meanOf = ({ entries, rows }: DeviceCsr): number => entries / Math.max(1, rows);

function isSkewed(A: DeviceCsr | undefined): boolean {
  return A !== undefined && A.longestRow > Math.min(LONG_ROW, Math.max(SKEWED.entries, SKEWED.timesMean * meanOf(A)));
}

/** The rows of A with more than `longest` entries, as a matrix, and their numbers. */
async function setApart(scratch: ScratchPool, A: DeviceCsr, longest: number): Promise<[DeviceCsr, Block]> {
  const [index, starts] = [0, 1].map(() => scratch.indices(A.rows + 1).block);
  const into =
    (rows?: Block, L?: DeviceCsr) =>
    (args: Arguments): Arguments =>
      args.ints(longest).pointers(index, starts, rows, L?.rowPtr, L?.colIdx, L?.values);
  scratch.overRows('multiply.markApart', A, into(), 1);
  const { sum: count } = await scratch.scan(index, A.rows);
  const { sum: entries, largest: longestRow } = await scratch.scan(starts, A.rows);
  const [rows, rowPtr] = [count, count + 1].map((length) => scratch.indices(length).block);
  const L = scratch.allocateMatrix({ rows: count, cols: A.cols, entries, longestRow, rowPtr }, A.values !== undefined);
  scratch.overRows('multiply.copyApart', A, into(rows, L));
  scratch.free(index, starts);
  return [L, rows];
}

/** A·B, where a team of so many lanes holds any row of A that is not `apart`. */
async function merged(
  scratch: ScratchPool,
  [A, B]: readonly [DeviceCsr, DeviceCsr | undefined],
  limit: number,
  lanes: number,
  { segments, apart }: { readonly segments?: Segments; readonly apart?: Apart },
): Promise<DeviceCsr | undefined> {
  const tasks = { ...A, rows: segments?.count ?? A.rows };
  const pointers = scratch.indices(tasks.rows + 1).block;
  const pass = (verb: 'count' | 'fill', C?: DeviceCsr): void => {
    const ofTasks = (args: Arguments): Arguments =>
      withRows(args, B, 1).pointers(pointers, C?.colIdx, C?.values, segments?.first, segments?.rows);
    scratch.overRows(`multiply.${verb}${segments ? 'InSegments' : 'Product'}`, tasks, ofTasks, lanes);
    if (!apart) return;
    const ofApart = (args: Arguments): Arguments =>
      args.pointers(apart.rows, segments?.first, pointers, C?.colIdx, C?.values);
    scratch.overRows(`multiply.${verb}Apart`, apart.product, ofApart, C ? undefined : 1);
  };
  pass('count');
  const { sum, largest } = await scratch.scan(pointers, tasks.rows);
  if (sum > limit) {
    scratch.free(pointers);
    return undefined;
  }
  const shape = { rows: A.rows, cols: (B ?? A).cols, entries: sum, longestRow: largest, rowPtr: pointers };
  const C = scratch.allocateMatrix(shape);
  pass('fill', C);
  return segments ? joinSegments(scratch, C, segments) : C;
}

/**
 * A·B, where B is sorted, or the identity if it is absent. Nothing if that has more than `limit` entries. `mayBeLong` says
 * that a row of it may be so long that its team would keep all others waiting.
 */
export async function multiply(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr | undefined,
  limit: number,
  mayBeLong = isSkewed(A) || isSkewed(B),
): Promise<DeviceCsr | undefined> {
  const isFew = mayBeLong && A.rows < MANY_ROWS;
  const lanes = lanesFor(
    Math.min(A.longestRow, isFew ? Infinity : MOST_SKEW[mayBeLong ? 'apart' : 'pieces'] * meanOf(A)) / CURSORS,
  );
  const held = Math.min(A.longestRow, lanes * CURSORS);
  let apart: Apart | undefined;
  let segments: Segments | undefined;
  try {
    if (A.longestRow > held) {
      if (!mayBeLong || isFew || meanOf(A) > held) {
        return await inPieces(scratch, A, B, limit, held, mayBeLong);
      }
      const [L, rows] = await setApart(scratch, A, held);
      const product = await multiply(scratch, L, B, limit, true);
      scratch.free(L, product ? undefined : rows);
      if (!product) return undefined;
      apart = { rows, product };
    }
    if (B && mayBeLong && (apart ? isSkewed(B) : held * B.longestRow > SEGMENT_TERMS)) {
      segments = await cutIntoSegments(scratch, A, B, lanes, limit * held);
      if (!segments) return undefined;
    }
    return await merged(scratch, [A, B], limit, lanes, { segments, apart });
  } finally {
    scratch.free(apart?.rows, apart?.product, segments?.first, segments?.rows);
  }
}

/** A = sums·pieces, where the rows of `pieces` are short, and share the arrays of A. */
async function inPieces(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr | undefined,
  limit: number,
  longest: number,
  mayBeLong: boolean,
): Promise<DeviceCsr | undefined> {
  const firstPiece = scratch.indices(A.rows + 1).block;
  scratch.overRows('multiply.countPieces', A, (args) => args.ints(longest).pointers(firstPiece, undefined), 1);
  const { sum: count, largest } = await scratch.scan(firstPiece, A.rows);
  const piecePtr = scratch.indices(count + 1).block;
  scratch.overRows('multiply.layPieces', A, (args) => args.ints(longest).pointers(firstPiece, piecePtr));
  const pieces = { ...A, rows: count, longestRow: longest, rowPtr: piecePtr };
  const parts = await multiply(scratch, pieces, B, Math.min(MAX_INDEX, OVERLAP * limit), mayBeLong);
  const sums = { rows: A.rows, cols: count, entries: count, longestRow: largest, rowPtr: firstPiece };
  const C = parts && (await multiply(scratch, sums, parts, limit, mayBeLong));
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
