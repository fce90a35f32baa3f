/** Fetches, for a rank's ghost columns, what their owners hold. */
import type { Ghosts, WorkArray } from '../../device/sparse.js';
import { type Halo, planHalo } from '../halo.js';
import type { Team } from '../team.js';
import type { Columns } from './columns.js';
import { holdersOf, type Rank, type SplitMatrix } from './parts.js';

export interface GhostPlan extends Halo {
  /** The ghost that each incoming value is for: its number in the whole, and its local one. */
  readonly ghosts: Float64Array;
  readonly places: Int32Array;
}

const plans = new WeakMap<Columns, GhostPlan>();

/** For columns that get no more ghosts. All ranks ask together. */
export async function planFor(team: Team, columns: Columns): Promise<GhostPlan> {
  const known = plans.get(columns);
  if (known) return known;
  const ghosts = columns.sortedGhosts();
  const plan = { ...(await planHalo(team, columns.starts, ghosts, 'f64')), ghosts, places: columns.localsOf(ghosts) };
  plans.set(columns, plan);
  return plan;
}

/** Sends a value for each of the plan's `wanted`, and returns one for each of its `places`, good until the next call. */
export async function swap(team: Team, { outgoing, incoming }: Halo, values: Float64Array): Promise<Float64Array> {
  outgoing.values.set(values);
  await team.exchange(outgoing.messages, incoming.messages);
  return incoming.values as Float64Array;
}

/** Makes this rank's part of a square matrix square too. A matrix that is all on one rank has no ghosts. */
export async function ghostsOf({ team, local, editing }: Rank, A: SplitMatrix): Promise<Ghosts | undefined> {
  const { columns, local: given } = A;
  if (given.rows !== columns.count) {
    A.local = await editing.reshaped(given, columns.count, columns.count);
    local.free(given);
  }
  if (holdersOf(A.starts).length <= 1) return undefined;
  const plan = await planFor(team, columns);
  return {
    own: columns.own,
    first: columns.first,
    total: columns.total,
    async share(array: WorkArray, convert?: (value: number, ghost: number) => number): Promise<void> {
      const values = await swap(team, plan, await editing.pick(array, plan.wanted));
      editing.put(array, plan.places, convert ? values.map((value, k) => convert(value, plan.places[k])) : values);
    },
    any: async (condition) => (await team.vote('any', -Number(condition))) < 0,
  };
}
