/**
 * Aggregates that cross ranks, and the tentative prolongator over them. An aggregate belongs to the rank of its root,
 * so aggregates have the numbers that they have in one process.
 */
import type { Aggregates, Modes, RowMeasures, Tentative, WorkArray } from '../../device/sparse.js';
import { placeIn } from '../../matrix/rows.js';
import { mailFor } from '../halo.js';
import { startsOf } from '../matrix.js';
import { Columns } from './columns.js';
import { ghostsOf, planFor, swap } from './ghosts.js';
import { countsByOwner, post, sendRows } from './mail.js';
import {
  elementsOf,
  localMeasures,
  type Rank,
  range,
  type SplitArray,
  type SplitMatrix,
  splitArray,
  splitMatrix,
} from './parts.js';

/** `of` counts from this rank's first aggregate, and is −1 for a node that has joined another rank's. */
export interface SplitAggregates extends Aggregates<SplitArray> {
  /** The first aggregate, and the first node, of each rank. */
  readonly starts: readonly number[];
  readonly nodeStarts: readonly number[];
  /** Those nodes, in the order of the ranks that they have joined, and their aggregates. */
  readonly away: Int32Array;
  readonly joined: Float64Array;
}

/** A node is at most this many links from its root, so the number of its aggregate takes as many exchanges to arrive. */
const FARTHEST = 2;

export async function aggregate(
  rank: Rank,
  A: SplitMatrix,
  measures: RowMeasures<SplitArray>,
  links: SplitArray,
): Promise<SplitAggregates> {
  const { team, local, editing } = rank;
  const { count, of } = await local.aggregate(A.local, localMeasures(measures), links.local, await ghostsOf(rank, A));
  const plan = await planFor(team, A.columns);
  // The aggregates that stand in for those of ghosts are numbered last.
  const standIns = await editing.pick(of, plan.places);
  const own = standIns.reduce((left, standIn) => left - Number(standIn >= 0), count);
  const starts = startsOf(await team.gather(own));
  const first = starts[team.wire.rank];

  const numbers = new Float64Array(count - own).fill(-1);
  const numberOf = (index: number): number => (index < 0 ? -1 : index < own ? first + index : numbers[index - own]);
  const offered = await editing.pick(of, plan.wanted);
  for (let hop = 0; hop < FARTHEST; hop++) {
    const found = await swap(team, plan, offered.map(numberOf));
    for (let k = 0; k < found.length; k++) if (standIns[k] >= 0) numbers[standIns[k] - own] = found[k];
  }

  // A node may have reached one of its own rank's aggregates by way of a ghost.
  const nodes = await editing.placesOf(of, A.columns.own, own);
  const chosen = (await editing.pick(of, nodes)).map(numberOf);
  const isOwn = (number: number): boolean => number >= first && number < first + own;
  editing.put(
    of,
    nodes,
    chosen.map((number) => (isOwn(number) ? number - first : -1)),
  );
  const leaving = range(0, nodes.length).filter((k) => chosen[k] >= 0 && !isOwn(chosen[k]));
  const next = startsOf(
    countsByOwner(
      starts,
      Float64Array.from(leaving, (k) => chosen[k]),
    ),
  );
  const [away, joined] = [new Int32Array(leaving.length), new Float64Array(leaving.length)];
  for (const k of leaving) {
    const place = next[placeIn(starts, chosen[k])]++;
    away[place] = nodes[k];
    joined[place] = chosen[k];
  }
  const whole = starts[team.wire.size];
  return { count: whole, of: splitArray(of, A.columns.own), starts, nodeStarts: A.starts, away, joined };
}

/** Ghosts and nodes that are away get local names for their aggregates, so that a rank can judge its own nodes. */
export async function hasStrays(
  rank: Rank,
  A: SplitMatrix,
  measures: RowMeasures<SplitArray>,
  links: SplitArray,
  { of, starts, away, joined }: SplitAggregates,
  share: number,
): Promise<boolean> {
  const { team, local, editing } = rank;
  const [first, end] = starts.slice(team.wire.rank);
  const foreign: number[] = [];
  const names = new Map<number, number>();
  const nameOf = (number: number): number => {
    if (number < 0 || (number >= first && number < end)) return Math.max(-1, number - first);
    if (!names.has(number)) names.set(number, end - first + foreign.push(number) - 1);
    return names.get(number) as number;
  };
  const numberOf = (name: number): number => (name < 0 ? -1 : (foreign[name - (end - first)] ?? first + name));
  const named = editing.extended(of.local, of.length, new Float64Array(A.local.rows - of.length));
  editing.put(named, away, joined.map(nameOf));
  const plan = await planFor(team, A.columns);
  const numbers = await swap(team, plan, (await editing.pick(named, plan.wanted)).map(numberOf));
  editing.put(named, plan.places, numbers.map(nameOf));
  const count = end - first + foreign.length;
  const has = await local.hasStrays(A.local, localMeasures(measures), links.local, { count, of: named }, share);
  local.free(named);
  return (await team.gather(has)).some(Boolean);
}

/** Sends `width` values for each node that is away, to the rank that it has joined. */
function sendForNodes(
  rank: Rank,
  counts: readonly number[],
  width: number,
  values: ArrayLike<number>,
): ReturnType<typeof post> {
  const mail = mailFor(
    counts.map((count) => count * width),
    'f64',
  );
  mail.values.set(values);
  return post(rank.team, mail);
}

/** The owner of an aggregate orthonormalizes its modes, with other ranks' members as guests, and sends their rows back. */
export async function tentative(
  rank: Rank,
  { of, starts, nodeStarts, away, joined }: SplitAggregates,
  { count, blockSize, values }: Modes<SplitArray>,
  sizes: SplitArray,
): Promise<Tentative<SplitMatrix, SplitArray>> {
  const { team, local, editing } = rank;
  const { rank: index } = team.wire;
  const counts = countsByOwner(starts, joined);
  const withGuests = async (array: SplitArray, width: number): Promise<WorkArray> => {
    const picked = await editing.pick(array.local, elementsOf(away, width));
    return editing.extended(array.local, array.length, (await sendForNodes(rank, counts, width, picked)).values);
  };
  const guests = await sendForNodes(rank, counts, 1, away);
  const theirs = (await sendForNodes(rank, counts, 1, joined)).values.map((number) => number - starts[index]);
  const members = { count: starts[index + 1] - starts[index], of: editing.extended(of.local, of.length, theirs) };
  const modes = { count, blockSize, values: values && (await withGuests(values, blockSize * count)) };
  const allSizes = await withGuests(sizes, blockSize);
  const made = await local.tentative(members, modes, allSizes);
  local.free(members.of, modes.values, allSizes);

  const [rows, labels] = [of.length * blockSize, elementsOf(new Int32Array(guests.values), blockSize)];
  const consignment = {
    rows: range(rows, rows + labels.length),
    counts: guests.counts.map((nodes) => nodes * blockSize),
    labelOf: (k: number) => labels[k],
  };
  const columns = new Columns(
    starts.map((start) => start * count),
    index,
    count,
  );
  const returned = await sendRows(rank, { local: made.T, columns }, consignment, columns, (row) => row);
  const T = await editing.reshaped(made.T, rows, columns.count, returned);
  local.free(made.T);
  return {
    T: await splitMatrix(
      team,
      nodeStarts.map((start) => start * blockSize),
      columns,
      T,
    ),
    coarse: { ...made.coarse, values: splitArray(made.coarse.values as WorkArray) },
    sizes: splitArray(made.sizes),
  };
}
