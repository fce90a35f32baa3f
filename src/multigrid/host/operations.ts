/** The sparse primitives on the host's threads, for back ends that have none of their own. */

import { toCsrInTurns } from '../../device/bands.js';
import type { Backend, UploadOptions } from '../../device/contract.js';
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
} from '../../device/sparse.js';
import type { Block, Resident } from '../../device/storage.js';
import { type DType, isSingle, type Values } from '../../matrix/dtype.js';
import { recycledAs } from '../../matrix/recycling.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../matrix/steps.js';
import { MAX_INDEX } from '../../matrix/types.js';
import type { WorkContext } from '../../runtime/context.js';
import { takingTurns } from '../../runtime/event-loop.js';
import { lazyModule } from '../../runtime/modules.js';
import { SHARED, threadsFor } from '../../runtime/pool.js';
import { aggregate, findRoots } from './aggregate.js';
import { BINARY } from './binary.js';
import { invert } from './invert.js';
import { multiply } from './multiply.js';
import { type HostArray, type HostCsr, type Ints, type Kernels, type Reals, ScratchPool } from './scratch.js';
import { tentative } from './tentative.js';
import { transpose } from './transpose.js';

/** What a set-up takes for each entry of a stencil or a mesh, at its peak. */
const BYTES_PER_ENTRY = 64;

/**
 * A set-up of up to this size, on a device that holds no more, works in the device's memory and copies no matrix. A
 * larger one has a memory of its own, which does not count against the device's limit and can go back to the system.
 */
const MOST_DEVICE_BYTES = 2 ** 30;

const loadKernels = lazyModule<Kernels>(async () => ({ BINARY }));

class HostOperations implements SparseOperations {
  readonly #scratch: ScratchPool;
  readonly #backend: Backend;
  readonly #dtype: DType;
  readonly #context: WorkContext;
  readonly #mayRound: boolean;
  readonly #run: <T>(steps: Steps<T>) => Promise<T>;

  constructor(scratch: ScratchPool, backend: Backend, dtype: DType, context: WorkContext, mayRound: boolean) {
    this.#mayRound = mayRound;
    this.#scratch = scratch;
    this.#backend = backend;
    this.#dtype = dtype;
    this.#context = context;
    this.#run = takingTurns(context);
  }

  async fromResident(resident: Resident): Promise<HostCsr> {
    this.#context.check();
    const downloaded = resident.peek?.() ?? (await resident.download(this.#context));
    const given = await toCsrInTurns(downloaded, this.#context);
    const borrowed = this.#scratch.borrow(given);
    if (borrowed) return borrowed;
    const A = this.#scratch.allocateMatrix(given.rows, given.cols, given.colIdx.length);
    for (const name of ['rowPtr', 'colIdx', 'values'] as const) {
      const copy = (from: number, to: number): void => A[name].view().set(given[name].subarray(from, to), from);
      await this.#run(inRanges(given[name].length, STEP_ELEMENTS, copy));
    }
    return A;
  }

  fromHost(values: Values): Reals {
    const array = this.#scratch.reals(values.length);
    array.view().set(values);
    return array;
  }

  async measureRows(A: HostCsr, noise: number, given?: Reals, ghosts?: Ghosts): Promise<RowMeasures<Reals>> {
    const scratch = this.#scratch;
    const [scales, strongest, weights] = [0, 1, 2].map(() => scratch.reals(A.rows));
    const sizes = given ?? scratch.reals(A.rows);
    await this.#run(
      scratch.overRows('scaleRows', A, sizes, scales, weights, given !== undefined, noise, BALANCED_SHARE),
    );
    await ghosts?.share(scales);
    await this.#run(scratch.overRows('weighRows', A, scales, strongest, weights, DOMINANT_SHARE));
    await ghosts?.share(strongest);
    return { sizes, scales, strongest, weights };
  }

  /** The couplings, with the rows of each node run together, times the matrix that takes each unknown to its node. */
  async amalgamate(A: HostCsr, { scales }: RowMeasures<Reals>, blockSize: number): Promise<HostCsr> {
    const [scratch, nodes] = [this.#scratch, A.rows / blockSize];
    const [rowPtr, values] = [scratch.ints(nodes + 1), scratch.reals(A.entries)];
    rowPtr.view()[0] = 0;
    const couplings = scratch.matrix({ ...A, rows: nodes, rowPtr, values }, [rowPtr, values]);
    const toNodes = scratch.allocateMatrix(A.rows, nodes, A.rows);
    await this.#run(scratch.overRows('coupleRows', A, scales, blockSize, couplings, toNodes));
    const amalgamated = await this.#run(multiply(scratch, couplings, toNodes, MAX_INDEX, true));
    scratch.free(couplings, toNodes);
    return amalgamated as HostCsr;
  }

  async strongLinks(A: HostCsr, { scales, strongest }: RowMeasures<Reals>, share: number): Promise<Ints> {
    const links = this.#scratch.ints(A.entries);
    await this.#run(this.#scratch.overRows('linkRows', A, scales, strongest, share, links));
    return links;
  }

  async aggregate(A: HostCsr, measures: RowMeasures<Reals>, links: Ints, ghosts?: Ghosts): Promise<Aggregates> {
    const roots = await findRoots(this.#scratch, A, links, this.#run, ghosts);
    return this.#run(aggregate(this.#scratch, A, measures, roots));
  }

  async hasStrays(
    A: HostCsr,
    { scales, strongest }: RowMeasures<Reals>,
    links: Ints,
    { of }: Aggregates<Ints>,
    share: number,
  ): Promise<boolean> {
    return (await this.#run(this.#scratch.overRows('countStrays', A, scales, strongest, links, of, share))) > 0;
  }

  tentative(aggregates: Aggregates<Ints>, modes: Modes<Reals>, sizes: Reals): Promise<Tentative> {
    return this.#run(tentative(this.#scratch, this.#dtype, aggregates, modes, sizes));
  }

  async smoother(A: HostCsr, { weights, omega, longest, filter }: Smoothing<HostArray>): Promise<HostCsr> {
    const scratch = this.#scratch;
    const [values, links] = [scratch.reals(A.entries), filter?.links ?? A.colIdx];
    await this.#run(scratch.overRows('smoothRows', A, weights, omega, longest, links, filter?.mode, values));
    return scratch.matrix({ ...A, values }, [values]);
  }

  multiply(A: HostCsr, B: HostCsr, limit: number, use?: 'right factor'): Promise<HostCsr | undefined> {
    return this.#run(multiply(this.#scratch, A, B, Math.min(limit, MAX_INDEX), use === undefined));
  }

  transpose(A: HostCsr): Promise<HostCsr> {
    return this.#run(transpose(this.#scratch, A));
  }

  async invert(A: HostCsr, noise: number, sizes: Reals): Promise<HostCsr> {
    return invert(this.#scratch, A, noise, sizes);
  }

  #rounded(values: Float64Array): Values {
    return isSingle(this.#dtype) ? recycledAs(Float32Array, values) : values;
  }

  async toResident(A: HostCsr, forPanels = false): Promise<Resident> {
    this.#context.check();
    const { rows, cols, entries } = A;
    const [rowPtr, colIdx] = [A.rowPtr.view().subarray(0, rows + 1), A.colIdx.view().subarray(0, entries)];
    const values = this.#rounded(A.values.view().subarray(0, entries));
    const matrix = { format: 'csr', dtype: this.#dtype, rows, cols, rowPtr, colIdx, values } as const;
    const use = forPanels ? { fewProducts: true } : { productsOnly: true, mayRound: this.#mayRound };
    const resident = await this.#backend.upload(matrix, { ...use, context: this.#context });
    this.#scratch.free(A);
    return resident;
  }

  copyToDevice(array: HostArray, into: Block): void {
    const view = array.view();
    const data = view instanceof Int32Array ? view : this.#rounded(view);
    if (this.#backend.lease?.memory.holds(data)) this.#scratch.copy(into.address, data);
    else this.#backend.write(into, 0, data);
  }

  async copyFromDevice(indices: Block, length: number): Promise<Ints> {
    const array = this.#scratch.ints(length);
    await this.#backend.read(indices, 0, array.view());
    return array;
  }

  async editing(): Promise<Editing> {
    return new (await import('./editing.js')).HostEditing(this.#scratch, this.#run);
  }

  free(...unused: (HostCsr | HostArray | undefined)[]): void {
    this.#scratch.free(...unused);
  }

  dispose(): void {
    this.#scratch.dispose();
  }
}

interface HostOptions extends Pick<UploadOptions, 'mayRound'> {
  /** Those of the finest matrix. They only choose the memory. */
  readonly entries?: number;
  readonly threads?: number;
}

export async function hostOperations(
  backend: Backend,
  dtype: DType,
  context: WorkContext,
  { entries = 0, threads = backend.threads, mayRound = false }: HostOptions = {},
): Promise<SparseOperations> {
  const [module, bytes] = [await loadKernels(), BYTES_PER_ENTRY * entries];
  const fitsDevice = SHARED && bytes <= MOST_DEVICE_BYTES && backend.memory().used <= MOST_DEVICE_BYTES;
  const scratch = new ScratchPool(module, (fitsDevice && backend.lease) || bytes, threadsFor(threads));
  return new HostOperations(scratch, backend, dtype, context, mayRound);
}
