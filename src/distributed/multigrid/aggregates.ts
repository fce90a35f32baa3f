/**
 * Aggregates that cross ranks, and the tentative prolongator over them. An aggregate belongs to the rank of its root,
 * so aggregates have the numbers that they have in one process.
 */
import type { Aggregates, Modes, RowMeasures, Tentative, WorkArray } from '../../device/sparse.js';
import { messageBuffer } from '../halo.js';
import { elementsOf, ownersOf, range, shifted, startsOf } from '../indices.js';
import { Columns } from './columns.js';
import { ghostsOf, planFor, swap } from './ghosts.js';
import { localMeasures, type Rank, type SplitArray, type SplitMatrix, splitArray, splitMatrix } from './parts.js';
import { deliver, sendRows } from './send-rows.js';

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

/** The numbers in the whole of a rank's local aggregates: its own, and then those that stand in for ghosts'. */
interface Numbers {
  readonly first: number;
  readonly own: number;
  /** −1 until it is known. */
  readonly ofStandIns: Float64Array;
}

function countOf(aggregates: Float64Array): number {
  let count = 0;
  for (let k = 0; k < aggregates.length; k++) if (aggregates[k] >= 0) count++;
  return count;
}

function numbersOf(aggregates: Float64Array, { first, own, ofStandIns }: Numbers): Float64Array {
  const numbers = new Float64Array(aggregates.length);
  for (let k = 0; k < numbers.length; k++) {
    const local = aggregates[k];
    numbers[k] = local < 0 ? -1 : local < own ? first + local : ofStandIns[local - own];
  }
  return numbers;
}

function learn({ own, ofStandIns }: Numbers, standIns: Float64Array, numbers: Float64Array): void {
  for (let k = 0; k < standIns.length; k++) if (standIns[k] >= 0) ofStandIns[standIns[k] - own] = numbers[k];
}

/**
 * Of nodes that have joined a ghost's aggregate: those for which that is another rank's. `chosen` is left with what `of`
 * is to hold, since a node may also have reached one of its own rank's by way of a ghost.
 */
function joiningOthers(
  nodes: Int32Array,
  chosen: Float64Array,
  starts: readonly number[],
  rank: number,
): Pick<SplitAggregates, 'away' | 'joined'> {
  const { owners, counts } = ownersOf(starts, chosen);
  counts[rank] = 0;
  const next = startsOf(counts);
  const [away, joined] = [new Int32Array(next[counts.length]), new Float64Array(next[counts.length])];
  for (let k = 0; k < nodes.length; k++) {
    if (owners[k] !== rank) {
      away[next[owners[k]]] = nodes[k];
      joined[next[owners[k]]++] = chosen[k];
    }
    chosen[k] = owners[k] === rank ? chosen[k] - starts[rank] : -1;
  }
  return { away, joined };
}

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
  const own = count - countOf(standIns);
  const starts = startsOf(await team.gather(own));
  const numbers = { first: starts[team.wire.rank], own, ofStandIns: new Float64Array(count - own).fill(-1) };
  const offered = await editing.pick(of, plan.wanted);
  for (let hop = 0; hop < FARTHEST; hop++)
    learn(numbers, standIns, await swap(team, plan, numbersOf(offered, numbers)));

  const nodes = await editing.placesOf(of, A.columns.own, own);
  const chosen = numbersOf(await editing.pick(of, nodes), numbers);
  const departed = joiningOthers(nodes, chosen, starts, team.wire.rank);
  editing.put(of, nodes, chosen);
  return {
    count: starts[team.wire.size],
    of: splitArray(of, A.columns.own),
    starts,
    nodeStarts: A.starts,
    ...departed,
  };
}

/** Ghosts and nodes that are away get local names for their aggregates, so that a rank can test its own nodes. */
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
): ReturnType<typeof deliver> {
  const buffer = messageBuffer(
    counts.map((count) => count * width),
    'f64',
  );
  buffer.values.set(values);
  return deliver(rank.team, buffer);
}

/** The owner of an aggregate orthonormalizes its modes, with its members from other ranks, and sends their rows back. */
export async function tentative(
  rank: Rank,
  { of, starts, nodeStarts, away, joined }: SplitAggregates,
  { count, blockSize, values }: Modes<SplitArray>,
  sizes: SplitArray,
): Promise<Tentative<SplitMatrix, SplitArray>> {
  const { team, local, editing } = rank;
  const { rank: index } = team.wire;
  const { counts } = ownersOf(starts, joined);
  const withArrivals = async (array: SplitArray, width: number): Promise<WorkArray> => {
    const picked = await editing.pick(array.local, new Int32Array(elementsOf(away, width)));
    return editing.extended(array.local, array.length, (await sendForNodes(rank, counts, width, picked)).values);
  };
  const arrivals = await sendForNodes(rank, counts, 1, shifted(away, nodeStarts[index]));
  const theirs = shifted((await sendForNodes(rank, counts, 1, joined)).values, -starts[index]);
  const members = { count: starts[index + 1] - starts[index], of: editing.extended(of.local, of.length, theirs) };
  const modes = { count, blockSize, values: values && (await withArrivals(values, blockSize * count)) };
  const allSizes = await withArrivals(sizes, blockSize);
  const made = await local.tentative(members, modes, allSizes);
  local.free(members.of, modes.values, allSizes);

  const times = (firsts: readonly number[], size: number): number[] => firsts.map((first) => first * size);
  const [rows, columns] = [
    new Columns(times(nodeStarts, blockSize), index),
    new Columns(times(starts, count), index, count),
  ];
  const numbers = elementsOf(arrivals.values, blockSize);
  const outgoingRows = {
    rows: range(rows.own, rows.own + numbers.length),
    counts: times(arrivals.counts, blockSize),
    numbers,
  };
  const returned = await sendRows(rank, { local: made.T, columns }, outgoingRows, { rows, columns });
  const T = await editing.reshaped(made.T, rows.own, columns.count, returned);
  local.free(made.T);
  return {
    T: await splitMatrix(team, rows.starts, columns, T),
    coarse: { ...made.coarse, values: splitArray(made.coarse.values as WorkArray) },
    sizes: splitArray(made.sizes),
  };
}
