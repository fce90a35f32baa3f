/**
 * The set-up of smoothed aggregation (Vaněk, Mandel and Brezina, 1996), with aggregates around a distance-two
 * independent set (Bell, Dalton and Olson, 2012). It is written once, over `SparseOperations`.
 */

import type {
  Aggregates,
  Coarsening,
  Modes,
  PendingLevel,
  RowMeasures,
  SparseOperations,
  WorkMatrix,
} from '../device/sparse.js';
import type { Block, Resident, Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { isSingle } from '../matrix/dtype.js';
import type { Communicator } from '../system/communicator.js';
import { type Examined, examine } from '../system/diagonal.js';

/** A level of at most this many rows is inverted. */
const COARSEST_ROWS = 100;

/** The share of the strongest coupling that makes a link. Nodes get few links at 0.25, and so coarsen slowly. */
const STRONG_SHARE = { rows: 0.25, nodes: 0.05 };

/** 4/3 over the largest eigenvalue of weights·A, which is near 0.9 for the given matrix and 0.7 for coarse ones. */
const OMEGA = { finest: 1.5, coarse: 1.8 };

/** A row is dense, and is not smoothed, if it has more links than both of these. */
const DENSE_ROW = { entries: 64, timesMean: 8 };

/** Coarsening ends when it would keep more than this share of the rows. */
const MOST_KEPT = 0.8;

/** The coarse matrices together hold at most this multiple of A's entries, and A·P this multiple of its level's. */
const MOST_FILL = 3;

/** Matrices of up to this many entries are never too full. */
const FEW_ENTRIES = 20_000;

/** A quadratic form is noise below this share of the sizes of its terms. Single precision has no room for a margin. */
const NOISE = { single: 2 ** -22, double: 2 ** -46 };

export interface Level {
  readonly A: Resident;
  /** Of the whole level, also where processes share it. */
  readonly rows: number;
  readonly entries: number;
  readonly weights: Span;
  /** Leads to the next level. */
  readonly transfer?: { readonly P: Resident; readonly R: Resident; readonly aggregates: StoredAggregates };
  /** The last level has one if it is small. Otherwise it is only smoothed. */
  readonly inverse?: Resident;
}

/** Aggregates as they are kept on the device. */
export interface StoredAggregates {
  readonly count: number;
  readonly nodes: number;
  readonly of: Block;
}

export interface BuiltLevels {
  /** Finest first. None if A has a singular row. */
  readonly levels: readonly Level[];
  /** What the weights of A are like. */
  readonly finest: Examined;
}

interface Coarsened {
  readonly P: WorkMatrix;
  readonly R: WorkMatrix;
  readonly coarse: WorkMatrix;
}

class Builder {
  readonly #operations: SparseOperations;
  readonly #workspace: Workspace;
  readonly #noise: number;

  constructor(operations: SparseOperations, workspace: Workspace) {
    this.#operations = operations;
    this.#workspace = workspace;
    this.#noise = isSingle(workspace.dtype) ? NOISE.single : NOISE.double;
  }

  async levels(
    given: Resident,
    modes: Modes,
    earlier: readonly Level[],
    communicator?: Communicator,
  ): Promise<BuiltLevels> {
    const [operations, workspace] = [this.#operations, this.#workspace];
    const toResident = async (A: WorkMatrix): Promise<Resident> => workspace.adopt(await operations.toResident(A));
    const levels: Level[] = [];
    let finest: Examined | undefined;
    let pending: PendingLevel | undefined = { A: await operations.fromResident(given), modes };
    for (let room = MOST_FILL * pending.A.entries; pending; ) {
      const { A, sizes }: PendingLevel = pending;
      const isFinest = levels.length === 0;
      const measures = await operations.measureRows(A, this.#noise, sizes);
      const weights = workspace.vector(measures.weights.length);
      operations.copyToDevice(measures.weights, weights.block);
      finest ??= await examine(weights, workspace, communicator);
      if ('singularRow' in finest) break;
      let rest: Pick<Level, 'inverse' | 'transfer'> = {};
      let next: PendingLevel | undefined;
      if (A.rows <= COARSEST_ROWS) {
        rest = { inverse: await toResident(await operations.invert(A, this.#noise, measures.sizes)) };
      } else {
        const known = earlier[levels.length]?.transfer?.aggregates;
        const step = await this.#coarsen(pending, measures, isFinest ? OMEGA.finest : OMEGA.coarse, room, known);
        if (step) {
          rest = {
            transfer: { P: await toResident(step.P), R: await toResident(step.R), aggregates: step.aggregates },
          };
          next = step.next;
          room -= next.A.entries;
        }
      }
      operations.free(...Object.values(measures), pending.modes.values);
      levels.push({ ...rest, A: isFinest ? given : await toResident(A), rows: A.rows, entries: A.entries, weights });
      pending = next;
    }
    return { levels, finest: finest as Examined };
  }

  async #coarsen(
    { A, modes }: PendingLevel,
    measures: RowMeasures,
    omega: number,
    room: number,
    known: StoredAggregates | undefined,
  ): Promise<(Coarsening & { aggregates: StoredAggregates }) | undefined> {
    const operations = this.#operations;
    const links = modes.blockSize === 1 ? await operations.strongLinks(A, measures, STRONG_SHARE.rows) : undefined;
    let aggregates: Aggregates;
    if (known) aggregates = { ...known, of: await operations.copyFromDevice(known.of, known.nodes) };
    else if (links) aggregates = await operations.aggregate(A, measures, links);
    else aggregates = await this.#aggregateNodes(A, measures, modes.blockSize);
    if (aggregates.count === 0 || aggregates.count * modes.count > MOST_KEPT * A.rows) return undefined;

    const { T, coarse: coarseModes, sizes } = await operations.tentative(aggregates, modes, measures.sizes);
    const S = await operations.smoother(A, {
      weights: measures.weights,
      omega,
      longest: Math.ceil(Math.max(DENSE_ROW.entries, (DENSE_ROW.timesMean * A.entries) / A.rows)),
      filter: links && modes.count === 1 ? { links, mode: modes.values } : undefined,
    });
    const limit = (entries: number): number => Math.max(FEW_ENTRIES, entries);
    const most = limit(MOST_FILL * A.entries * Math.ceil(modes.count / modes.blockSize));
    const smoothed = await operations.multiply(S, T, most);
    operations.free(S, links);
    // Where a smoothed P fills the next level, as on a graph of small diameter, the plain one serves.
    const made =
      (smoothed && (await this.#galerkin(A, smoothed, most, limit(Math.min(room, A.entries))))) ??
      (await this.#galerkin(A, T, most, limit(room)));
    if (!made) return undefined;
    if (made.P !== T) operations.free(T);
    const nodes = aggregates.of.length;
    const kept = { ...aggregates, nodes, of: this.#workspace.block(4 * nodes) };
    operations.copyToDevice(aggregates.of, kept.of);
    operations.free(aggregates.of);
    const step = { P: made.P, R: made.R, next: { A: made.coarse, modes: coarseModes, sizes } };
    return { ...((await operations.concentrate?.(step)) ?? step), aggregates: kept };
  }

  async #aggregateNodes(A: WorkMatrix, measures: RowMeasures, blockSize: number): Promise<Aggregates> {
    const operations = this.#operations;
    const nodes = await operations.amalgamate(A, measures, blockSize);
    const ofNodes = await operations.measureRows(nodes, 0);
    const links = await operations.strongLinks(nodes, ofNodes, STRONG_SHARE.nodes);
    const aggregates = await operations.aggregate(nodes, ofNodes, links);
    operations.free(nodes, links, ...Object.values(ofNodes));
    return aggregates;
  }

  /** PᵀAP, unless A·P or the result has more entries than its limit. Then P is freed. */
  async #galerkin(
    A: WorkMatrix,
    P: WorkMatrix,
    mostOfAP: number,
    mostOfCoarse: number,
  ): Promise<Coarsened | undefined> {
    const operations = this.#operations;
    const AP = await operations.multiply(A, P, mostOfAP, 'right factor');
    const R = AP && (await operations.transpose(P));
    const coarse = AP && R && (await operations.multiply(R, AP, mostOfCoarse));
    operations.free(AP);
    if (R && coarse) return { P, R, coarse };
    operations.free(P, R);
    return undefined;
  }
}

/** The levels, in the workspace's memory. Aggregates come from `earlier` as far as that goes. */
export function buildLevels(
  operations: SparseOperations,
  A: Resident,
  modes: Modes,
  workspace: Workspace,
  earlier: readonly Level[],
  communicator?: Communicator,
): Promise<BuiltLevels> {
  return new Builder(operations, workspace).levels(A, modes, earlier, communicator);
}
