/** Which values of a vector a rank needs from others, and which they need from it. */
import { arrayTypeOf, bytesOf, type DType, partsOf, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { MAX_INDEX } from '../matrix/types.js';
import { ownersOf, startsOf } from './indices.js';
import type { Team } from './team.js';
import type { Message } from './wire.js';

/** Values in the order of the ranks, and the part of each rank that has one. */
export interface MessageBuffer {
  readonly values: Values;
  readonly messages: readonly Message[];
}

/** A rank's messages in a product, with their buffers. */
export interface Halo {
  /** The local row of each outgoing value. */
  readonly wanted: Int32Array;
  readonly outgoing: MessageBuffer;
  /** A value for each ghost column. */
  readonly incoming: MessageBuffer;
}

function messagesIn(array: Int32Array | Values, counts: readonly number[], width = 1): Message[] {
  const starts = startsOf(counts);
  const all = counts.map((_, rank) => ({ rank, data: array.subarray(starts[rank] * width, starts[rank + 1] * width) }));
  return all.filter(({ data }) => data.length > 0);
}

function sum(counts: readonly number[]): number {
  return startsOf(counts)[counts.length];
}

/** Room for that many values to or from each rank. */
export function messageBuffer(counts: readonly number[], dtype: DType): MessageBuffer {
  const bytes = Math.max(...counts) * bytesOf(dtype);
  if (bytes > MAX_INDEX) {
    throw new SparsolveError('too-large', `two ranks would exchange ${bytes} bytes at once; the limit is ${MAX_INDEX}`);
  }
  const values = new (arrayTypeOf(dtype))(new ArrayBuffer(sum(counts) * bytesOf(dtype)));
  return { values, messages: messagesIn(values, counts, partsOf(dtype)) };
}

/** The row that each ghost is on its owner. */
function rowsAtOwners(starts: readonly number[], ghosts: Float64Array, owners: Int32Array): Int32Array {
  const rows = new Int32Array(new ArrayBuffer(4 * ghosts.length));
  for (let k = 0; k < ghosts.length; k++) rows[k] = ghosts[k] - starts[owners[k]];
  return rows;
}

/** Each rank tells the owners of its ghost columns which of their rows it needs. */
export async function planHalo(
  team: Team,
  starts: readonly number[],
  ghosts: Float64Array,
  dtype: DType,
): Promise<Halo> {
  const { owners, counts: needs } = ownersOf(starts, ghosts);
  const requests = rowsAtOwners(starts, ghosts, owners);
  const owes = await team.allToAll(needs);
  const [outgoing, incoming] = [messageBuffer(owes, dtype), messageBuffer(needs, dtype)];
  const wanted = new Int32Array(new ArrayBuffer(4 * sum(owes)));
  await team.exchange(messagesIn(requests, needs), messagesIn(wanted, owes));
  return { wanted, outgoing, incoming };
}
