/**
 * The set-up of smoothed aggregation (Vaněk, Mandel and Brezina, 1996), with aggregates around a distance-two
 * independent set (Bell, Dalton and Olson, 2012). It is written once, over the primitives of a `SparseKit`.
 */
import type { Block, Resident, Span } from '../device/contract.js';
import type { Aggregates, Held, Modes, Sparse, SparseKit, Weighing } from '../device/sparse.js';
import type { Workspace } from '../device/workspace.js';
import { isSingle } from '../matrix/dtype.js';
import { MAX_INDEX } from '../matrix/types.js';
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
  readonly entries: number;
  readonly weights: Span;
  /** Leads to the next level. */
  readonly transfer?: { readonly P: Resident; readonly R: Resident; readonly aggregates: Grouping };
  /** The last level has one if it is small. Otherwise it is only smoothed. */
  readonly inverse?: Resident;
}

/** Aggregates as they are kept on the device. */
export interface Grouping {
  readonly count: number;
  readonly of: Block;
}

export interface Built {
  /** Finest first. None if A has a singular row. */
  readonly levels: readonly Level[];
  /** What the weights of A are like. */
  readonly finest: Examined;
}

interface Coarsened {
  readonly P: Sparse;
  readonly R: Sparse;
  readonly coarse: Sparse;
}

/** A level in the making. */
interface Draft {
  readonly A: Sparse;
  readonly modes: Modes;
  readonly sizes?: Held;
}

class Builder {
  readonly #kit: SparseKit;
  readonly #workspace: Workspace;
  readonly #noise: number;

  constructor(kit: SparseKit, workspace: Workspace) {
    this.#kit = kit;
    this.#workspace = workspace;
    this.#noise = isSingle(workspace.dtype) ? NOISE.single : NOISE.double;
  }

  async levels(given: Resident, modes: Modes, earlier: readonly Level[]): Promise<Built> {
    const [kit, workspace] = [this.#kit, this.#workspace];
    const publish = async (A: Sparse): Promise<Resident> => workspace.adopt(await kit.publish(A));
    const levels: Level[] = [];
    let finest: Examined | undefined;
    let draft: Draft | undefined = { A: await kit.open(given), modes };
    for (let room = MOST_FILL * draft.A.entries; draft; ) {
      const { A, sizes }: Draft = draft;
      const isFinest = levels.length === 0;
      const weighing = await kit.weigh(A, this.#noise, sizes);
      const weights = workspace.vector(A.rows);
      kit.store(weighing.weights, weights.block);
      finest ??= await examine(weights, workspace);
      if ('singularRow' in finest) break;
      let rest: Pick<Level, 'inverse' | 'transfer'> = {};
      let next: Draft | undefined;
      if (A.rows <= COARSEST_ROWS) {
        rest = { inverse: await publish(await kit.invert(A, this.#noise, weighing.sizes)) };
      } else {
        const known = earlier[levels.length]?.transfer?.aggregates;
        const step = await this.#coarsen(draft, weighing, isFinest ? OMEGA.finest : OMEGA.coarse, room, known);
        if (step) {
          rest = { transfer: { P: await publish(step.P), R: await publish(step.R), aggregates: step.aggregates } };
          next = step.next;
          room -= next.A.entries;
        }
      }
      kit.free(...Object.values(weighing), draft.modes.values);
      levels.push({ ...rest, A: isFinest ? given : await publish(A), entries: A.entries, weights });
      draft = next;
    }
    return { levels, finest: finest as Examined };
  }

  async #coarsen(
    { A, modes }: Draft,
    weighing: Weighing,
    omega: number,
    room: number,
    known: Grouping | undefined,
  ): Promise<{ P: Sparse; R: Sparse; aggregates: Grouping; next: Draft } | undefined> {
    const kit = this.#kit;
    const nodes = A.rows / modes.blockSize;
    const links = modes.blockSize === 1 ? await kit.link(A, weighing, STRONG_SHARE.rows) : undefined;
    let aggregates: Aggregates;
    if (known) aggregates = { count: known.count, of: await kit.recall(known.of, nodes) };
    else if (links) aggregates = await kit.aggregate(A, weighing, links);
    else aggregates = await this.#aggregateNodes(A, weighing, modes.blockSize);
    if (aggregates.count === 0 || aggregates.count * modes.count > MOST_KEPT * A.rows) return undefined;

    const { T, coarse: coarseModes, sizes } = await kit.tentative(aggregates, modes, weighing.sizes);
    const S = await kit.smoother(A, {
      weights: weighing.weights,
      omega,
      longest: Math.ceil(Math.max(DENSE_ROW.entries, (DENSE_ROW.timesMean * A.entries) / A.rows)),
      filter: links && modes.count === 1 ? { links, mode: modes.values } : undefined,
    });
    const limit = (entries: number): number => Math.min(MAX_INDEX, Math.max(FEW_ENTRIES, entries));
    const most = limit(MOST_FILL * A.entries * Math.ceil(modes.count / modes.blockSize));
    const smoothed = await kit.multiply(S, T, most);
    kit.free(S, links);
    // Where a smoothed P fills the next level, as on a graph of small diameter, the plain one serves.
    const made =
      (smoothed && (await this.#galerkin(A, smoothed, most, limit(Math.min(room, A.entries))))) ??
      (await this.#galerkin(A, T, most, limit(room)));
    if (!made) return undefined;
    if (made.P !== T) kit.free(T);
    const kept = { count: aggregates.count, of: this.#workspace.block(4 * nodes) };
    kit.store(aggregates.of, kept.of);
    kit.free(aggregates.of);
    return { ...made, aggregates: kept, next: { A: made.coarse, modes: coarseModes, sizes } };
  }

  async #aggregateNodes(A: Sparse, weighing: Weighing, blockSize: number): Promise<Aggregates> {
    const kit = this.#kit;
    const nodes = await kit.condense(A, weighing, blockSize);
    const ofNodes = await kit.weigh(nodes, 0);
    const links = await kit.link(nodes, ofNodes, STRONG_SHARE.nodes);
    const aggregates = await kit.aggregate(nodes, ofNodes, links);
    kit.free(nodes, links, ...Object.values(ofNodes));
    return aggregates;
  }

  /** PᵀAP, unless A·P or the result has more entries than its limit. Then P is freed. */
  async #galerkin(A: Sparse, P: Sparse, mostOfAP: number, mostOfCoarse: number): Promise<Coarsened | undefined> {
    const kit = this.#kit;
    const AP = await kit.multiply(A, P, mostOfAP, 'right factor');
    const R = AP && (await kit.transpose(P));
    const coarse = AP && R && (await kit.multiply(R, AP, mostOfCoarse));
    kit.free(AP);
    if (R && coarse) return { P, R, coarse };
    kit.free(P, R);
    return undefined;
  }
}

/** The levels, in the workspace's memory. Aggregates come from `earlier` as far as that goes. */
export function buildLevels(
  kit: SparseKit,
  A: Resident,
  modes: Modes,
  workspace: Workspace,
  earlier: readonly Level[],
): Promise<Built> {
  return new Builder(kit, workspace).levels(A, modes, earlier);
}
