/** The sparse primitives on the GPU. Only counts come back to the host. */

import type { Block, Resident } from '../../../device/contract.js';
import {
  type Aggregates,
  BALANCED_SHARE,
  DOMINANT_SHARE,
  type Modes,
  type Smoothing,
  type SparseKit,
  type Tentative,
  type Weighing,
} from '../../../device/sparse.js';
import type { DType, Values } from '../../../matrix/dtype.js';
import type { WorkContext } from '../../../runtime/context.js';
import { Arguments } from '../arguments.js';
import { WARP } from '../context.js';
import type { CudaMatrix } from '../matrices/base.js';
import { CudaCsr } from '../matrices/csr.js';
import type { Stream } from '../stream.js';
import { aggregate, tentative } from './aggregate.js';
import { canonical, multiply } from './multiply.js';
import { expand, transpose } from './rearrange.js';
import { type DeviceArray, type DeviceSparse, Shop, withRows } from './shop.js';

/** The `Weighing` struct of strength.cu. */
function withWeighing(args: Arguments, { sizes, scales, strongest, weights }: Weighing<DeviceArray>): Arguments {
  return args.pointers(sizes.block, scales.block, strongest.block, weights.block);
}

export class CudaKit implements SparseKit {
  readonly #shop: Shop;

  constructor(stream: Stream, dtype: DType, context: WorkContext) {
    this.#shop = new Shop(stream, dtype, context);
  }

  async open(A: Resident): Promise<DeviceSparse> {
    if (!(A instanceof CudaCsr)) return expand(this.#shop, A as CudaMatrix);
    const { rows, cols, longestRow, arrays } = A;
    return { ...arrays, rows, cols, longestRow, entries: arrays.values.length, values: arrays.values.block, owned: [] };
  }

  load(values: Values): DeviceArray {
    return { length: values.length, block: this.#shop.holdings.write(values) };
  }

  async weigh(A: DeviceSparse, noise: number, given?: DeviceArray): Promise<Weighing<DeviceArray>> {
    const shop = this.#shop;
    const [scales, strongest, weights] = [0, 1, 2].map(() => shop.numbers(A.rows));
    const weighing = { sizes: given ?? shop.numbers(A.rows), scales, strongest, weights };
    const rest = (args: Arguments): Arguments =>
      withWeighing(args, weighing)
        .ints(given !== undefined)
        .doubles(noise, BALANCED_SHARE, DOMINANT_SHARE);
    shop.overRows('strength.scaleRows', A, rest);
    shop.overRows('strength.weighRows', A, rest);
    return weighing;
  }

  condense(A: DeviceSparse, { scales }: Weighing<DeviceArray>, blockSize: number): Promise<DeviceSparse> {
    const shop = this.#shop;
    const [nodes, longestRow] = [A.rows / blockSize, A.longestRow * blockSize];
    const C = shop.blank({
      rows: nodes,
      cols: nodes,
      entries: A.entries,
      longestRow,
      rowPtr: shop.indices(nodes + 1).block,
    });
    shop.overRows('strength.coupleNodes', A, (args) =>
      args.pointers(scales.block).ints(blockSize).pointers(C.values, C.colIdx, C.rowPtr),
    );
    return canonical(shop, C);
  }

  async link(A: DeviceSparse, weighing: Weighing<DeviceArray>, share: number): Promise<DeviceArray> {
    const links = this.#shop.indices(A.entries);
    this.#shop.overRows('strength.linkRows', A, (args) =>
      withWeighing(args, weighing).doubles(share).pointers(links.block),
    );
    return links;
  }

  aggregate(A: DeviceSparse, weighing: Weighing<DeviceArray>, links: DeviceArray): Promise<Aggregates> {
    return aggregate(this.#shop, A, weighing, links);
  }

  tentative(aggregates: Aggregates<DeviceArray>, modes: Modes<DeviceArray>, sizes: DeviceArray): Promise<Tentative> {
    return tentative(this.#shop, aggregates, modes, sizes);
  }

  async smoother(A: DeviceSparse, { weights, omega, longest, filter }: Smoothing<DeviceArray>): Promise<DeviceSparse> {
    const values = this.#shop.numbers(A.entries).block;
    this.#shop.overRows('strength.smoothRows', A, (args) =>
      args
        .pointers(weights.block)
        .doubles(omega)
        .ints(longest)
        .pointers(filter?.links.block ?? A.colIdx, filter?.mode?.block, values),
    );
    return { ...A, values, owned: [values] };
  }

  multiply(A: DeviceSparse, B: DeviceSparse, limit: number): Promise<DeviceSparse | undefined> {
    return multiply(this.#shop, A, B, limit);
  }

  transpose(A: DeviceSparse): Promise<DeviceSparse> {
    return transpose(this.#shop, A);
  }

  /** The kernel holds up to 128 rows. */
  async invert(A: DeviceSparse, noise: number, sizes: DeviceArray): Promise<DeviceSparse> {
    const [shop, n] = [this.#shop, A.rows];
    const M = shop.blank({ rows: n, cols: n, entries: n * n, longestRow: n, rowPtr: shop.indices(n + 1).block });
    const args = withRows(new Arguments(), A, 1).pointers(sizes.block).doubles(noise);
    shop.launch('invert.invert', 1, args.pointers(M.rowPtr, M.colIdx, M.values), WARP * WARP);
    return M;
  }

  async publish(A: DeviceSparse): Promise<Resident> {
    const { dtype, holdings: shared } = this.#shop;
    const { rows, cols, longestRow, rowPtr, colIdx, values } = A as Required<DeviceSparse>;
    const holdings = shared.handOver(rowPtr, colIdx, values);
    const arrays = { rowPtr, colIdx, values: { block: values, dtype, length: A.entries } };
    try {
      return new CudaCsr(holdings, { format: 'csr', dtype, rows, cols }, arrays, { productsOnly: true, longestRow });
    } catch (error) {
      holdings.dispose();
      throw error;
    }
  }

  store({ block }: DeviceArray, into: Block): void {
    this.#shop.holdings.stream.copy(into, block, block.bytes);
  }

  async recall(indices: Block, length: number): Promise<DeviceArray> {
    const array = this.#shop.indices(length);
    this.#shop.holdings.stream.copy(array.block, indices, array.block.bytes);
    return array;
  }

  free(...unused: (DeviceSparse | DeviceArray | undefined)[]): void {
    this.#shop.free(...unused);
  }

  dispose(): void {
    this.#shop.holdings.dispose();
  }
}
