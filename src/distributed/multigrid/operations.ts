/**
 * The sparse primitives for matrices that are split among the ranks, over those of each rank. They give what one
 * process's give, but for the order of sums and of ties, so `multigrid/hierarchy.ts` builds the same levels from them.
 */
import type {
  Coarsening,
  Collected,
  Editing,
  Modes,
  RowMeasures,
  Smoothing,
  SparseOperations,
  Tentative,
  WorkMatrix,
} from '../../device/sparse.js';
import type { Block, Resident } from '../../device/storage.js';
import type { Workspace } from '../../device/workspace.js';
import type { Values } from '../../matrix/dtype.js';
import type { SplitResident } from '../product.js';
import { aggregate, hasStrays, type SplitAggregates, tentative } from './aggregates.js';
import { composed, concentrate, merged, movedArray, movedMatrix, mover } from './concentrate.js';
import { ghostsOf } from './ghosts.js';
import {
  type Composite,
  holdersOf,
  localMeasures,
  padded,
  type Rank,
  type SplitArray,
  type SplitMatrix,
  splitArray,
  splitMatrix,
} from './parts.js';
import { multiply, transpose } from './products.js';
import { fromResident, toResident } from './residents.js';

/** The finest level: how its rows are split, and how many a node has. */
export interface Finest {
  readonly starts: readonly number[];
  readonly blockSize: number;
}

export class SplitOperations implements SparseOperations {
  readonly #rank: Rank;
  readonly #finest: Finest;
  readonly #workspace: Workspace;

  constructor(rank: Rank, finest: Finest, workspace: Workspace) {
    this.#rank = rank;
    this.#finest = finest;
    this.#workspace = workspace;
  }

  fromResident(A: Resident): Promise<SplitMatrix> {
    return fromResident(this.#rank, A as SplitResident, this.#finest.starts, this.#finest.blockSize);
  }

  fromHost(values: Values): SplitArray {
    return splitArray(this.#rank.local.fromHost(values));
  }

  async measureRows(A: SplitMatrix, noise: number, sizes?: SplitArray): Promise<RowMeasures<SplitArray>> {
    const rank = this.#rank;
    const ghosts = await ghostsOf(rank, A);
    const found = await rank.local.measureRows(A.local, noise, sizes && padded(rank, sizes, A.local.rows), ghosts);
    const [scales, strongest, weights, own] = [found.scales, found.strongest, found.weights, found.sizes].map((array) =>
      splitArray(array, A.columns.own),
    );
    return { sizes: sizes ?? own, scales, strongest, weights };
  }

  async amalgamate(A: SplitMatrix, measures: RowMeasures<SplitArray>, blockSize: number): Promise<SplitMatrix> {
    const { team, local } = this.#rank;
    const columns = A.columns.ofNodes(blockSize);
    return splitMatrix(
      team,
      columns.starts,
      columns,
      await local.amalgamate(A.local, localMeasures(measures), blockSize),
    );
  }

  async strongLinks(A: SplitMatrix, measures: RowMeasures<SplitArray>, share: number): Promise<SplitArray> {
    return splitArray(await this.#rank.local.strongLinks(A.local, localMeasures(measures), share));
  }

  aggregate(A: SplitMatrix, measures: RowMeasures<SplitArray>, links: SplitArray): Promise<SplitAggregates> {
    return aggregate(this.#rank, A, measures, links);
  }

  hasStrays(
    A: SplitMatrix,
    measures: RowMeasures<SplitArray>,
    links: SplitArray,
    aggregates: SplitAggregates,
    share: number,
  ): Promise<boolean> {
    return hasStrays(this.#rank, A, measures, links, aggregates, share);
  }

  tentative(aggregates: SplitAggregates, modes: Modes<SplitArray>, sizes: SplitArray): Promise<Tentative> {
    return tentative(this.#rank, aggregates, modes, sizes);
  }

  async smoother(A: SplitMatrix, { weights, filter, ...rest }: Smoothing<SplitArray>): Promise<SplitMatrix> {
    const rank = this.#rank;
    const mode = filter?.mode && padded(rank, filter.mode, A.local.rows);
    if (mode) await (await ghostsOf(rank, A))?.share(mode);
    const smoothing = { ...rest, weights: weights.local, filter: filter && { links: filter.links.local, mode } };
    return { ...A, local: await rank.local.smoother(A.local, smoothing) };
  }

  multiply(A: SplitMatrix, B: SplitMatrix, limit: number, use?: 'right factor'): Promise<SplitMatrix | undefined> {
    return multiply(this.#rank, A, B, limit, use);
  }

  transpose(A: SplitMatrix): Promise<SplitMatrix> {
    return transpose(this.#rank, A);
  }

  /** On one rank. A coarse level is there already, but not a finest one that is so small. */
  async invert(A: SplitMatrix, noise: number, sizes: SplitArray): Promise<SplitMatrix | Composite> {
    const rank = this.#rank;
    const holders = holdersOf(A.starts).length;
    if (holders <= 1) {
      return { ...A, entries: A.rows ** 2, local: await rank.local.invert(A.local, noise, sizes.local) };
    }
    const [from, to] = [A.starts, merged(A.starts, holders)];
    const [whole, allSizes] = [await movedMatrix(rank, A, to), await movedArray(rank, sizes, [from, to])];
    const inverse = (await this.invert(whole, noise, allSizes)) as SplitMatrix;
    this.free(whole, allSizes);
    return composed(inverse, [await mover(rank, from, to), inverse, await mover(rank, to, from)]);
  }

  async collect(A: SplitMatrix, sizes: SplitArray): Promise<Collected> {
    const rank = this.#rank;
    const holders = holdersOf(A.starts).length;
    if (holders <= 1) return { A: A.local, sizes: sizes.local };
    const [from, to] = [A.starts, merged(A.starts, holders)];
    const [whole, allSizes] = [await movedMatrix(rank, A, to), await movedArray(rank, sizes, [from, to])];
    return { A: whole.local, sizes: allSizes.local, moves: [await mover(rank, from, to), await mover(rank, to, from)] };
  }

  concentrate(step: Coarsening): Promise<Coarsening> {
    return concentrate(this.#rank, step);
  }

  /** Of this rank's parts. */
  async editing(): Promise<Editing> {
    return this.#rank.editing;
  }

  toResident(A: WorkMatrix): Promise<Resident> {
    return toResident(this.#rank, A as SplitMatrix | Composite, this.#workspace);
  }

  copyToDevice(array: SplitArray, into: Block): void {
    const { local, editing } = this.#rank;
    const own = editing.extended(array.local, array.length, new Float64Array(0));
    local.copyToDevice(own, into);
    local.free(own);
  }

  async copyFromDevice(indices: Block, length: number): Promise<SplitArray> {
    return splitArray(await this.#rank.local.copyFromDevice(indices, length));
  }

  free(...unused: (SplitMatrix | SplitArray | undefined)[]): void {
    this.#rank.local.free(...unused.map((part) => part?.local));
  }

  dispose(): void {
    this.#rank.local.dispose();
  }
}
