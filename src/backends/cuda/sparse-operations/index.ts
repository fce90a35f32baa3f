/** The sparse primitives on the GPU. Only counts come back to the host. */

import {
  type Aggregates,
  BALANCED_SHARE,
  DOMINANT_SHARE,
  type Editing,
  type Ghosts,
  type Modes,
  type RowMeasures,
  type Smoothing,
  type SparseOperations,
  type Tentative,
} from '../../../device/sparse.js';
import type { Block, Resident } from '../../../device/storage.js';
import type { DType, Values } from '../../../matrix/dtype.js';
import { MAX_INDEX } from '../../../matrix/types.js';
import type { WorkContext } from '../../../runtime/context.js';
import { Arguments } from '../arguments.js';
import { WARP } from '../context.js';
import type { CudaMatrix } from '../matrices/base.js';
import { CudaCsr } from '../matrices/csr.js';
import type { Stream } from '../stream.js';
import { aggregate, hasStrays, tentative } from './aggregate.js';
import { CudaEditing } from './editing.js';
import { canonical, multiply } from './multiply.js';
import { expand, transpose } from './rearrange.js';
import { type DeviceArray, type DeviceCsr, ScratchPool, withRows } from './scratch.js';

/** The `Weighing` struct of strength.cu. */
function withMeasures(args: Arguments, { sizes, scales, strongest, weights }: RowMeasures<DeviceArray>): Arguments {
  return args.pointers(sizes.block, scales.block, strongest.block, weights.block);
}

export class CudaOperations implements SparseOperations {
  readonly #scratch: ScratchPool;

  constructor(stream: Stream, dtype: DType, context: WorkContext) {
    this.#scratch = new ScratchPool(stream, dtype, context);
  }

  async fromResident(A: Resident): Promise<DeviceCsr> {
    return A instanceof CudaCsr ? A.lend() : expand(this.#scratch, A as CudaMatrix);
  }

  fromHost(values: Values): DeviceArray {
    return { length: values.length, block: this.#scratch.allocations.write(values) };
  }

  async measureRows(
    A: DeviceCsr,
    noise: number,
    given?: DeviceArray,
    ghosts?: Ghosts,
  ): Promise<RowMeasures<DeviceArray>> {
    const scratch = this.#scratch;
    const [scales, strongest, weights] = [0, 1, 2].map(() => scratch.numbers(A.rows));
    const measures = { sizes: given ?? scratch.numbers(A.rows), scales, strongest, weights };
    const rest = (args: Arguments): Arguments =>
      withMeasures(args, measures)
        .ints(given !== undefined)
        .doubles(noise, BALANCED_SHARE, DOMINANT_SHARE);
    scratch.overRows('strength.scaleRows', A, rest);
    await ghosts?.share(scales);
    scratch.overRows('strength.weighRows', A, rest);
    await ghosts?.share(strongest);
    return measures;
  }

  amalgamate(A: DeviceCsr, { scales }: RowMeasures<DeviceArray>, blockSize: number): Promise<DeviceCsr> {
    const scratch = this.#scratch;
    const [nodes, longestRow] = [A.rows / blockSize, A.longestRow * blockSize];
    const C = scratch.allocateMatrix({
      rows: nodes,
      cols: nodes,
      entries: A.entries,
      longestRow,
      rowPtr: scratch.indices(nodes + 1).block,
    });
    scratch.overRows('strength.coupleNodes', A, (args) =>
      args.pointers(scales.block).ints(blockSize).pointers(C.values, C.colIdx, C.rowPtr),
    );
    return canonical(scratch, C);
  }

  async strongLinks(A: DeviceCsr, measures: RowMeasures<DeviceArray>, share: number): Promise<DeviceArray> {
    const links = this.#scratch.indices(A.entries);
    this.#scratch.overRows('strength.linkRows', A, (args) =>
      withMeasures(args, measures).doubles(share).pointers(links.block),
    );
    return links;
  }

  aggregate(
    A: DeviceCsr,
    measures: RowMeasures<DeviceArray>,
    links: DeviceArray,
    ghosts?: Ghosts,
  ): Promise<Aggregates> {
    return aggregate(this.#scratch, A, measures, links, ghosts);
  }

  hasStrays(
    A: DeviceCsr,
    measures: RowMeasures<DeviceArray>,
    links: DeviceArray,
    aggregates: Aggregates<DeviceArray>,
    share: number,
  ): Promise<boolean> {
    return hasStrays(this.#scratch, A, measures, links, aggregates, share);
  }

  tentative(aggregates: Aggregates<DeviceArray>, modes: Modes<DeviceArray>, sizes: DeviceArray): Promise<Tentative> {
    return tentative(this.#scratch, aggregates, modes, sizes);
  }

  async smoother(A: DeviceCsr, { weights, omega, longest, filter }: Smoothing<DeviceArray>): Promise<DeviceCsr> {
    const values = this.#scratch.numbers(A.entries).block;
    this.#scratch.overRows('strength.smoothRows', A, (args) =>
      args
        .pointers(weights.block)
        .doubles(omega)
        .ints(longest)
        .pointers(filter?.links.block ?? A.colIdx, filter?.mode?.block, values),
    );
    return { ...A, values, owned: [values] };
  }

  multiply(A: DeviceCsr, B: DeviceCsr, limit: number): Promise<DeviceCsr | undefined> {
    return multiply(this.#scratch, A, B, Math.min(limit, MAX_INDEX));
  }

  transpose(A: DeviceCsr): Promise<DeviceCsr> {
    return transpose(this.#scratch, A);
  }

  /** The kernel holds up to 128 rows. */
  async invert(A: DeviceCsr, noise: number, sizes: DeviceArray): Promise<DeviceCsr> {
    const [scratch, n] = [this.#scratch, A.rows];
    const M = scratch.allocateMatrix({
      rows: n,
      cols: n,
      entries: n * n,
      longestRow: n,
      rowPtr: scratch.indices(n + 1).block,
    });
    const args = withRows(new Arguments(), A, 1).pointers(sizes.block).doubles(noise);
    scratch.launch('invert.invert', 1, args.pointers(M.rowPtr, M.colIdx, M.values), WARP * WARP);
    return M;
  }

  async toResident(A: DeviceCsr, forPanels?: boolean): Promise<Resident> {
    return CudaCsr.adopt(this.#scratch, A, { productsOnly: true, forPanels, longestRow: A.longestRow });
  }

  copyToDevice({ block }: DeviceArray, into: Block): void {
    this.#scratch.allocations.stream.copy(into, block, block.bytes);
  }

  async copyFromDevice(indices: Block, length: number): Promise<DeviceArray> {
    const array = this.#scratch.indices(length);
    this.#scratch.allocations.stream.copy(array.block, indices, array.block.bytes);
    return array;
  }

  async editing(): Promise<Editing> {
    return new CudaEditing(this.#scratch);
  }

  free(...unused: (DeviceCsr | DeviceArray | undefined)[]): void {
    this.#scratch.free(...unused);
  }

  dispose(): void {
    this.#scratch.allocations.dispose();
  }
}
