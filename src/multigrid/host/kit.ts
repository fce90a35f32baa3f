/** The sparse primitives on one thread of the host, for back ends that have none of their own. */

import { toCsrInTurns } from '../../device/bands.js';
import type { Backend, Block, Resident } from '../../device/contract.js';
import {
  type Aggregates,
  BALANCED_SHARE,
  DOMINANT_SHARE,
  type Modes,
  type Smoothing,
  type SparseKit,
  type Tentative,
  type Weighing,
} from '../../device/sparse.js';
import { type DType, isSingle, type Values } from '../../matrix/dtype.js';
import { MAX_INDEX } from '../../matrix/types.js';
import type { WorkContext } from '../../runtime/context.js';
import { aggregate, tentative } from './aggregate.js';
import { invert } from './invert.js';
import { multiply, transpose } from './multiply.js';
import { type HostArray, type HostSparse, type Ints, type Reals, Shop } from './shop.js';

class HostKit implements SparseKit {
  readonly #shop: Shop;
  readonly #backend: Backend;
  readonly #dtype: DType;
  readonly #context: WorkContext;

  constructor(shop: Shop, backend: Backend, dtype: DType, context: WorkContext) {
    this.#shop = shop;
    this.#backend = backend;
    this.#dtype = dtype;
    this.#context = context;
  }

  async open(resident: Resident): Promise<HostSparse> {
    this.#context.check();
    const downloaded = resident.peek?.() ?? (await resident.download(this.#context));
    const given = await toCsrInTurns(downloaded, this.#context);
    const A = this.#shop.blank(given.rows, given.cols, given.colIdx.length);
    for (const name of ['rowPtr', 'colIdx', 'values'] as const) await this.#shop.copy(given[name], A[name].view());
    return A;
  }

  load(values: Values): Reals {
    const array = this.#shop.reals(values.length);
    array.view().set(values);
    return array;
  }

  async weigh(A: HostSparse, noise: number, given?: Reals): Promise<Weighing<Reals>> {
    const shop = this.#shop;
    const [scales, strongest, weights] = [0, 1, 2].map(() => shop.reals(A.rows));
    const sizes = given ?? shop.reals(A.rows);
    await shop.overRows('scaleRows', A.rows, A, sizes, scales, weights, given !== undefined, noise, BALANCED_SHARE);
    await shop.overRows('weighRows', A.rows, A, scales, strongest, weights, DOMINANT_SHARE);
    return { sizes, scales, strongest, weights };
  }

  /** The couplings, with the rows of each node run together, times the matrix that takes each unknown to its node. */
  async condense(A: HostSparse, { scales }: Weighing<Reals>, blockSize: number): Promise<HostSparse> {
    const [shop, nodes] = [this.#shop, A.rows / blockSize];
    const [rowPtr, values] = [shop.ints(nodes + 1), shop.reals(A.entries)];
    const couplings = shop.matrix({ ...A, rows: nodes, rowPtr, values }, [rowPtr, values]);
    const toNodes = shop.blank(A.rows, nodes, A.rows);
    await shop.overRows('coupleRows', A.rows, A, scales, values);
    rowPtr.view().set(A.rowPtr.view().filter((_, i) => i % blockSize === 0));
    toNodes.rowPtr.view().set(toNodes.rowPtr.view().map((_, i) => i));
    toNodes.colIdx.view().set(toNodes.colIdx.view().map((_, i) => i / blockSize));
    toNodes.values.view().fill(1);
    const condensed = await multiply(shop, couplings, toNodes, MAX_INDEX, true);
    shop.free(couplings, toNodes);
    return condensed as HostSparse;
  }

  async link(A: HostSparse, { scales, strongest }: Weighing<Reals>, share: number): Promise<Ints> {
    const links = this.#shop.ints(A.entries);
    await this.#shop.overRows('linkRows', A.rows, A, scales, strongest, share, links);
    return links;
  }

  aggregate(A: HostSparse, weighing: Weighing<Reals>, links: Ints): Promise<Aggregates> {
    return aggregate(this.#shop, A, weighing, links);
  }

  tentative(aggregates: Aggregates<Ints>, modes: Modes<Reals>, sizes: Reals): Promise<Tentative> {
    return tentative(this.#shop, this.#dtype, aggregates, modes, sizes);
  }

  async smoother(A: HostSparse, { weights, omega, longest, filter }: Smoothing<HostArray>): Promise<HostSparse> {
    const values = this.#shop.reals(A.entries);
    await this.#shop.overRows(
      'smoothRows',
      A.rows,
      A,
      weights,
      omega,
      longest,
      filter?.links ?? A.colIdx,
      filter?.mode,
      values,
    );
    return this.#shop.matrix({ ...A, values }, [values]);
  }

  multiply(A: HostSparse, B: HostSparse, limit: number, use?: 'right factor'): Promise<HostSparse | undefined> {
    return multiply(this.#shop, A, B, limit, use === undefined);
  }

  transpose(A: HostSparse): Promise<HostSparse> {
    return transpose(this.#shop, A);
  }

  async invert(A: HostSparse, noise: number, sizes: Reals): Promise<HostSparse> {
    return invert(this.#shop, A, noise, sizes);
  }

  #rounded(values: Float64Array): Values {
    return isSingle(this.#dtype) ? new Float32Array(values) : values;
  }

  async publish(A: HostSparse): Promise<Resident> {
    this.#context.check();
    const { rows, cols, entries } = A;
    const [rowPtr, colIdx] = [A.rowPtr.view().subarray(0, rows + 1), A.colIdx.view().subarray(0, entries)];
    const values = this.#rounded(A.values.view().subarray(0, entries));
    const matrix = { format: 'csr', dtype: this.#dtype, rows, cols, rowPtr, colIdx, values } as const;
    const resident = await this.#backend.upload(matrix, { productsOnly: true, context: this.#context });
    this.#shop.free(A);
    return resident;
  }

  store(array: HostArray, into: Block): void {
    const view = array.view();
    this.#backend.write(into, 0, view instanceof Int32Array ? view : this.#rounded(view));
  }

  async recall(indices: Block, length: number): Promise<Ints> {
    const array = this.#shop.ints(length);
    await this.#backend.read(indices, 0, array.view());
    return array;
  }

  free(...unused: (HostSparse | HostArray | undefined)[]): void {
    this.#shop.free(...unused);
  }

  dispose(): void {
    this.#shop.close();
  }
}

export async function hostKit(backend: Backend, dtype: DType, context: WorkContext): Promise<SparseKit> {
  return new HostKit(await Shop.open(context), backend, dtype, context);
}
