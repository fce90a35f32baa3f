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
  WorkArray,
  WorkMatrix,
} from '../device/sparse.js';
import type { Block, Resident, Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { isSingle } from '../matrix/dtype.js';
import type { WorkContext } from '../runtime/context.js';
import type { Communicator } from '../system/communicator.js';
import { type Examined, examine } from '../system/diagonal.js';
import type { CoarsestFactors } from './coarsest.js';
import type { MultigridSettings } from './settings.js';

/** A level of at most this many rows is inverted. */
const COARSEST_ROWS = 100;

/** A larger last level is factored, unless it has more entries than this, whose ordering alone could take seconds. */
const MOST_FACTORED_ENTRIES = 2 ** 20;

/**
 * A coarse level of a slender body has few rows, and few neighbours to a node. Its factors are cheap, while aggregates of
 * such nodes bend badly. Factoring it took a beam from 53 iterations to 28, and a cube gained nothing.
 */
const SLENDER = { rows: 5000, neighbours: 15 };

/** The share of the strongest coupling that makes a link. Nodes get few links at 0.25, and so coarsen slowly. */
const STRONG_SHARE = { rows: 0.25, nodes: 0.05 };

/**
 * Aggregates serve new values while every linked node is coupled to its own by this part of that share. New ones add about
 * a sixth to a set-up, which two iterations repay, so the margin is narrow.
 */
const KEPT_SHARE = 2 / 3;

/** They also serve only while the next level has at most this multiple of the entries that they first gave it. */
const KEPT_FILL = 1.25;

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
  /** What the cycle multiplies by. Its values may be rounded, on the finest level too. */
  readonly A: Resident;
  /** Of the whole level, also where processes share it. */
  readonly rows: number;
  readonly entries: number;
  readonly weights: Span;
  /** Leads to the next level. */
  readonly transfer?: { readonly P: Resident; readonly R: Resident; readonly aggregates: StoredAggregates };
  /** The last level has an inverse if it is small, and else factors. Without either, it is only smoothed. */
  readonly inverse?: Resident;
  readonly factors?: CoarsestFactors & { readonly moves?: readonly Resident[] };
}

/** Aggregates as they are kept on the device. */
interface StoredAggregates {
  readonly count: number;
  readonly nodes: number;
  readonly of: Block;
  /** What they first gave: whether the prolongator was smoothed, and the entries of the next level. */
  readonly first: { readonly isSmoothed: boolean; readonly entries: number };
}

export interface BuiltLevels {
  /** Finest first. None if A has a singular row. */
  readonly levels: readonly Level[];
  /** The signs of the weights of A and their value if it is constant, or a singular row. */
  readonly finest: Examined;
}

interface Coarsened {
  readonly P: WorkMatrix;
  readonly R: WorkMatrix;
  readonly coarse: WorkMatrix;
}

/** What the levels are built with. They go into the workspace's memory. */
interface SetUp extends Pick<MultigridSettings, 'threads' | 'coarsening' | 'forPanels'> {
  readonly operations: SparseOperations;
  readonly workspace: Workspace;
  readonly context: WorkContext;
  readonly communicator?: Communicator;
}

/** What aggregates are made from: the matrix of nodes, or A itself if each is one row. */
interface Graph {
  readonly nodes: WorkMatrix;
  readonly measures: RowMeasures;
  readonly links: WorkArray;
  readonly share: number;
}

/** A level is `dominant` if the smoother alone leaves a few hundredths of its error. */
type Outcome = (Coarsening & { readonly aggregates: StoredAggregates }) | 'dominant' | 'stalled';

function isSlender({ A: { rows, entries }, modes: { blockSize } }: PendingLevel): boolean {
  return blockSize > 1 && rows <= SLENDER.rows && entries <= SLENDER.neighbours * blockSize * rows;
}

class Builder {
  readonly #setUp: SetUp;
  readonly #operations: SparseOperations;
  readonly #noise: number;

  constructor(setUp: SetUp) {
    this.#setUp = setUp;
    this.#operations = setUp.operations;
    this.#noise = isSingle(setUp.workspace.dtype) ? NOISE.single : NOISE.double;
  }

  async levels(given: Resident, modes: Modes, earlier: readonly Level[]): Promise<BuiltLevels> {
    const { operations, workspace, context, communicator } = this.#setUp;
    const levels: Level[] = [];
    let finest: Examined | undefined;
    let pending: PendingLevel | undefined = { A: await operations.fromResident(given), modes };
    const finestEntries = pending.A.entries;
    for (let room = MOST_FILL * finestEntries, mayKeep = true; pending; ) {
      const { A, sizes }: PendingLevel = pending;
      const isFinest = levels.length === 0;
      const measures = await operations.measureRows(A, this.#noise, sizes);
      const weights = workspace.vector(measures.weights.length);
      operations.copyToDevice(measures.weights, weights.block);
      finest ??= await examine(weights, workspace, communicator);
      if ('singularRow' in finest) break;
      const rest: { -readonly [Key in 'inverse' | 'factors' | 'transfer']?: Level[Key] } = {};
      let next: PendingLevel | undefined;
      if (A.rows <= COARSEST_ROWS) {
        rest.inverse = await this.#toResident(await operations.invert(A, this.#noise, measures.sizes));
      } else if (!isFinest && isSlender(pending)) rest.factors = await this.#factors(A, measures.sizes, finestEntries);
      if (!rest.inverse && !rest.factors && this.#setUp.coarsening !== 'none') {
        const omega = isFinest ? OMEGA.finest : OMEGA.coarse;
        const known: StoredAggregates | undefined = mayKeep ? earlier[levels.length]?.transfer?.aggregates : undefined;
        let step: Outcome = known ? await this.#coarsen(pending, measures, omega, room, known) : 'stalled';
        mayKeep = step !== 'stalled';
        if (!mayKeep) step = await this.#coarsen(pending, measures, omega, room);
        if (step === 'stalled') rest.factors = await this.#factors(A, measures.sizes, finestEntries);
        else if (step !== 'dominant') {
          const [P, R] = [await this.#toResident(step.P), await this.#toResident(step.R)];
          rest.transfer = { P, R, aggregates: step.aggregates };
          next = step.next;
          room -= next.A.entries;
        }
      }
      operations.free(...Object.values(measures), pending.modes.values);
      const rounded = isFinest && next && !this.#setUp.forPanels ? await given.rounded?.(context) : undefined;
      const resident = isFinest ? (rounded ? workspace.adopt(rounded) : given) : await this.#toResident(A);
      levels.push({ ...rest, A: resident, rows: A.rows, entries: A.entries, weights });
      pending = next;
    }
    return { levels, finest: finest as Examined };
  }

  async #toResident(A: WorkMatrix): Promise<Resident> {
    return this.#setUp.workspace.adopt(await this.#operations.toResident(A, this.#setUp.forPanels));
  }

  /** Nothing if they would cost too much. */
  async #factors(A: WorkMatrix, given: WorkArray, finestEntries: number): Promise<Level['factors']> {
    if (A.entries > MOST_FACTORED_ENTRIES) return undefined;
    const { operations, ...rest } = this.#setUp;
    const [{ factorCoarsest }, editing] = [await import('./coarsest.js'), await operations.editing()];
    const whole = (await operations.collect?.(A, given)) ?? { A, sizes: given };
    const all = Int32Array.from({ length: whole.A.rows }, (_, i) => i);
    const request = { ...rest, sizes: await editing.pick(whole.sizes, all), noise: this.#noise, finestEntries };
    const factors = await factorCoarsest(await editing.pickRows(whole.A, all), request);
    if (!factors) return undefined;
    const moves = whole.moves && [await this.#toResident(whole.moves[0]), await this.#toResident(whole.moves[1])];
    return { ...factors, moves };
  }

  /** With `known` aggregates, it has `stalled` if they no longer suit A. */
  async #coarsen(
    { A, modes }: PendingLevel,
    measures: RowMeasures,
    omega: number,
    room: number,
    known?: StoredAggregates,
  ): Promise<Outcome> {
    const operations = this.#operations;
    const graph = await this.#graphOf(A, measures, modes.blockSize);
    const aggregates = await this.#aggregatesOf(graph, known);
    const links = graph.nodes === A ? graph.links : undefined;
    if (!links) operations.free(graph.nodes, graph.links, ...Object.values(graph.measures));
    if (!aggregates || aggregates.count === 0 || aggregates.count * modes.count > MOST_KEPT * A.rows) {
      operations.free(links, aggregates?.of);
      return aggregates?.count === 0 ? 'dominant' : 'stalled';
    }

    const { T, coarse: coarseModes, sizes } = await operations.tentative(aggregates, modes, measures.sizes);
    const S = await operations.smoother(A, {
      weights: measures.weights,
      omega,
      longest: Math.ceil(Math.max(DENSE_ROW.entries, (DENSE_ROW.timesMean * A.entries) / A.rows)),
      filter: links && modes.count === 1 ? { links, mode: modes.values } : undefined,
    });
    const limit = (entries: number): number => Math.max(FEW_ENTRIES, entries);
    const most = limit(MOST_FILL * A.entries * Math.ceil(modes.count / modes.blockSize));
    const smoothed = this.#setUp.coarsening === 'plain' ? undefined : await operations.multiply(S, T, most);
    operations.free(S, links);
    // Where a smoothed P fills the next level, as on a graph of small diameter, the plain one serves.
    const within = (entries: number): number =>
      Math.min(limit(entries), Math.ceil(KEPT_FILL * (known?.first.entries ?? Infinity)));
    const made =
      (smoothed && (await this.#galerkin(A, smoothed, most, within(Math.min(room, A.entries))))) ??
      (known?.first.isSmoothed ? undefined : await this.#galerkin(A, T, most, within(room)));
    if (!made) {
      operations.free(T, coarseModes.values, sizes, aggregates.of);
      return 'stalled';
    }
    if (made.P !== T) operations.free(T);
    const nodes = aggregates.of.length;
    const first = known?.first ?? { isSmoothed: made.P !== T, entries: made.coarse.entries };
    const kept = { ...aggregates, nodes, of: this.#setUp.workspace.block(4 * nodes), first };
    operations.copyToDevice(aggregates.of, kept.of);
    operations.free(aggregates.of);
    const step = { P: made.P, R: made.R, next: { A: made.coarse, modes: coarseModes, sizes } };
    return { ...((await operations.concentrate?.(step)) ?? step), aggregates: kept };
  }

  async #graphOf(A: WorkMatrix, given: RowMeasures, blockSize: number): Promise<Graph> {
    const operations = this.#operations;
    const nodes = blockSize === 1 ? A : await operations.amalgamate(A, given, blockSize);
    const measures = nodes === A ? given : await operations.measureRows(nodes, 0);
    const share = nodes === A ? STRONG_SHARE.rows : STRONG_SHARE.nodes;
    return { nodes, measures, links: await operations.strongLinks(nodes, measures, share), share };
  }

  /** New ones, or the known ones if they still suit the graph. */
  async #aggregatesOf(
    { nodes, measures, links, share }: Graph,
    known?: StoredAggregates,
  ): Promise<Aggregates | undefined> {
    const operations = this.#operations;
    if (!known) return operations.aggregate(nodes, measures, links);
    const aggregates = { ...known, of: await operations.copyFromDevice(known.of, known.nodes) };
    if (!(await operations.hasStrays(nodes, measures, links, aggregates, KEPT_SHARE * share))) return aggregates;
    operations.free(aggregates.of);
    return undefined;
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

/** Aggregates come from `earlier`, down to the first level that they no longer suit. */
export function buildLevels(setUp: SetUp, A: Resident, modes: Modes, earlier: readonly Level[]): Promise<BuiltLevels> {
  return new Builder(setUp).levels(A, modes, earlier);
}
