/** The rows of a product, each cut into ranges of its columns. The kernels are in kernels/multiply.cu. */
import type { Block } from '../../../device/storage.js';
import { MAX_INDEX } from '../../../matrix/types.js';
import type { Arguments } from '../arguments.js';
import type { DeviceCsr, ScratchPool } from './scratch.js';

/** The terms of a segment, and so about the most steps of its team. A step takes 1 to 2 µs on an H200. */
export const SEGMENT_TERMS = 128;

export interface Segments {
  readonly count: number;
  /** For each row. */
  readonly first: Block;
  /** For each segment. */
  readonly rows: Block;
}

function operands(first: Block, pointers?: Block, out?: Block): (args: Arguments) => Arguments {
  return (args) => args.pointers(pointers).ints(SEGMENT_TERMS).pointers(first, out);
}

/** Nothing if A·B has more than `mostTerms` terms. */
export async function cutIntoSegments(
  scratch: ScratchPool,
  A: DeviceCsr,
  B: DeviceCsr,
  lanes: number,
  mostTerms: number,
): Promise<Segments | undefined> {
  const first = scratch.indices(A.rows + 1).block;
  scratch.overRows('multiply.countSegments', A, operands(first, B.rowPtr), lanes);
  const { sum: count } = await scratch.scan(first, A.rows);
  if (count > MAX_INDEX || (count - A.rows) * SEGMENT_TERMS > mostTerms) {
    scratch.free(first);
    return undefined;
  }
  const rows = scratch.indices(count).block;
  scratch.overRows('multiply.laySegments', A, operands(first, undefined, rows), 1);
  return { count, first, rows };
}

/** Replaces the pointers of C, which are those of the segments, by those of the rows. */
export async function joinSegments(scratch: ScratchPool, C: DeviceCsr, { first }: Segments): Promise<DeviceCsr> {
  const rowPtr = scratch.indices(C.rows + 1).block;
  scratch.overRows('multiply.joinSegments', C, operands(first, C.rowPtr, rowPtr), 1);
  const { largest } = await scratch.scan(rowPtr, C.rows);
  scratch.free(C.rowPtr);
  return { ...C, rowPtr, longestRow: largest };
}
