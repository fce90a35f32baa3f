/** Sparse triangles that the host has computed, such as incomplete factors. */

import type { Triangle, TriangularFactors } from '../../../device/factors.js';
import type { Block } from '../../../device/storage.js';
import type { Steps } from '../../../matrix/steps.js';
import type { WorkContext } from '../../../runtime/context.js';
import { inTurns } from '../../../runtime/event-loop.js';
import type { Allocations } from '../matrices/base.js';
import { addRowSweep, levelsOf, type RowSweep } from './rows.js';
import type { Sorted } from './sort.js';
import { type AddSweep, CudaFactors, type Numbering, Vector } from './substitution.js';

/** In the time of one level on the GPU, the host gets through this many rows and entries. */
const HOST_WORK_PER_LEVEL = 500;
/** The wait for the host and the two transfers take as long as this many levels. */
const ROUND_TRIP_LEVELS = 100;

class SparseTriangles extends CudaFactors {
  protected readonly numberings: readonly [Numbering, Numbering];
  readonly #sweeps: readonly RowSweep[];

  constructor(
    allocations: Allocations,
    { isComplex, rowScale }: TriangularFactors,
    numberings: readonly [Numbering, Numbering],
    sweeps: readonly RowSweep[],
  ) {
    super(allocations, { dtype: isComplex ? 'c128' : 'f64', n: rowScale.length, passed: 0 });
    this.numberings = numberings;
    this.#sweeps = sweeps;
  }

  protected planSweeps(add: AddSweep): void {
    for (const sweep of this.#sweeps) addRowSweep(add, sweep);
  }
}

export async function uploadTriangles(
  allocations: Allocations,
  factors: TriangularFactors,
  context: WorkContext,
): Promise<CudaFactors | undefined> {
  const { lower, upper, rowScale, columnScale, rowOrder, columnOrder } = factors;
  const n = rowScale.length;
  const sorted = ({ rowPtr, colIdx }: Triangle, isUpper: boolean): Steps<Sorted> =>
    levelsOf({ ptr: rowPtr, index: colIdx, from: 0, to: n, isUpper });
  const [down, up] = [await inTurns(sorted(lower, false), context), await inTurns(sorted(upper, true), context)];
  const hostWork = 4 * n + lower.rowPtr[n] + upper.rowPtr[n];
  if (down.ptr.length + up.ptr.length > ROUND_TRIP_LEVELS + hostWork / HOST_WORK_PER_LEVEL) return undefined;

  const upload = (array: ArrayBufferView): Promise<Block> => allocations.upload(array, context);
  const sweepOf = async ({ rowPtr, colIdx, values }: Triangle, { items }: Sorted, from: Vector): Promise<RowSweep> => ({
    order: await upload(items),
    rows: n,
    entries: rowPtr[n],
    ptr: await upload(rowPtr),
    index: await upload(colIdx.subarray(0, rowPtr[n])),
    values: await upload(values.subarray(0, rowPtr[n] * (factors.isComplex ? 2 : 1))),
    vectors: [from, from + 1, from + 1],
  });
  const sweeps = [
    { ...(await sweepOf(lower, down, Vector.Given)), inversePivots: await upload(factors.inversePivots) },
    await sweepOf(upper, up, Vector.Middle),
  ];
  const rows = { order: rowOrder && (await upload(rowOrder)), scale: await upload(rowScale) };
  const columns = { order: columnOrder && (await upload(columnOrder)), scale: await upload(columnScale) };
  return new SparseTriangles(allocations, factors, [rows, columns], sweeps);
}
