/** Launches of kernels/transform.cu. */
import type { Derivation, EntryPasses, FixingRows, Scales, Side } from '../../../device/entry-passes.js';
import { lanesFor } from '../../../device/lanes.js';
import type { Block, Resident } from '../../../device/storage.js';
import { DWARFED } from '../../../device/survey.js';
import { type DType, zeros } from '../../../matrix/dtype.js';
import type { WorkContext } from '../../../runtime/context.js';
import type { Arguments } from '../arguments.js';
import { LONG_ROW, WARP } from '../context.js';
import { type DeviceCsr, ScratchPool } from '../sparse-operations/scratch.js';
import type { Stream } from '../stream.js';

/** Takes the arrays of a matrix over from the scratch memory. */
type Adopt = (scratch: ScratchPool, A: DeviceCsr) => Resident;

async function uploaded(
  { allocations }: ScratchPool,
  { rows, columns }: Scales,
  context: WorkContext,
): Promise<Block[]> {
  const first = await allocations.upload(rows, context);
  return [first, rows === columns ? first : await allocations.upload(columns, context)];
}

export class CudaPasses implements EntryPasses<Resident> {
  readonly #stream: Stream;
  readonly #dtype: DType;
  readonly #A: DeviceCsr;
  readonly #adopt: Adopt;

  constructor(stream: Stream, dtype: DType, A: DeviceCsr, adopt: Adopt) {
    this.#stream = stream;
    this.#dtype = dtype;
    this.#A = A;
    this.#adopt = adopt;
  }

  async fixingRows(context: WorkContext): Promise<FixingRows> {
    const [stream, A] = [this.#stream, this.#A];
    const scratch = new ScratchPool(stream, this.#dtype, context);
    using own = scratch.allocations;
    const found = { rests: new Float64Array(A.rows), pivots: zeros(this.#dtype, A.rows) };
    const [rests, pivots] = [own.allocate(found.rests.byteLength), own.zeroed(found.pivots.byteLength)];
    scratch.overRows('transform.findFixingRows', A, (args) => args.doubles(DWARFED).pointers(rests, pivots));
    await stream.download(rests.address, found.rests, context);
    await stream.download(pivots.address, found.pivots, context);
    return found;
  }

  async largest(
    sides: readonly Side[],
    scales: Scales,
    ofLarger: boolean,
    into: Float64Array,
    context: WorkContext,
  ): Promise<void> {
    const scratch = new ScratchPool(this.#stream, this.#dtype, context);
    using own = scratch.allocations;
    const [factors, maxima] = [await uploaded(scratch, scales, context), own.zeroed(into.byteLength)];
    scratch.overRows('transform.findLargest', this.#A, (args) =>
      args
        .pointers(...factors)
        .ints(sides.includes('rows'), sides.includes('columns'), ofLarger)
        .pointers(maxima),
    );
    await this.#stream.download(maxima.address, into, context);
  }

  async derive(
    { elimination, scales }: Derivation,
    context: WorkContext,
  ): Promise<{ resident: Resident; nnz: number }> {
    const A = this.#A;
    const scratch = new ScratchPool(this.#stream, this.#dtype, context);
    using own = scratch.allocations;
    const roles = elimination && (await own.upload(elimination.roles, context));
    const factors = scales ? await uploaded(scratch, scales, context) : [undefined, undefined];
    const rowPtr = scratch.indices(A.rows + 1).block;
    const into =
      (C?: DeviceCsr) =>
      (args: Arguments): Arguments =>
        args
          .pointers(roles)
          .doubles(elimination?.placeholder ?? 0)
          .pointers(...factors, rowPtr, C?.colIdx, C?.values);
    scratch.overRows('transform.countKept', A, into());
    const { sum: entries, largest: longestRow } = await scratch.scan(rowPtr, A.rows);
    const C = scratch.allocateMatrix({ rows: A.rows, cols: A.cols, entries, longestRow, rowPtr });
    const lanes = A.longestRow > LONG_ROW ? WARP : lanesFor(A.entries / A.rows / 2);
    scratch.overRows('transform.fillKept', A, into(C), lanes);
    return { resident: this.#adopt(scratch, C), nnz: entries };
  }
}
